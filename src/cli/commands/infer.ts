// `troth infer`: writes a contract from data.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Option } from 'commander';
import { loadSettings } from '../../config/load-settings.ts';
import { withSchemaComment } from '../../contract-files/editor-comment.ts';
import { loadContract } from '../../contract-files/load-contract.ts';
import type { ContractFormat } from '../../convert/export/contract-document.ts';
import { formatNotes } from '../../convert/note.ts';
import { checkOutput, deliver } from '../../convert/output.ts';
import { compact } from '../../convert/plain-data.ts';
import { inferContract, inferContracts } from '../../infer/infer-contract.ts';
import { type InferOptions, type InferSource, type Strictness, strictnesses } from '../../infer/options.ts';
import { commonLocation } from '../../infer/subject.ts';
import { TrothError } from '../../support/errors.ts';
import { writeWhole } from '../../support/write-file.ts';
import { defineCommand, interrupted } from '../define-command.ts';
import { bytes } from '../test-flags.ts';

interface InferFlags {
  name?: string;
  format?: string;
  location?: string;
  connectionString?: string;
  tableName?: string[];
  contract?: string;
  server?: string;
  as: ContractFormat;
  output?: string;
  overwrite?: boolean;
  ownerTeam?: string;
  ownerEmail?: string;
  schema?: string[];
  include?: string[];
  exclude?: string[];
  strictness?: Strictness;
  outputDir?: string;
  update?: string;
  dryRun?: boolean;
  recordsPath?: string;
  sheet?: string;
  delimiter?: string;
  encoding?: string;
  quote?: string;
  skipRows?: number;
  nullValue?: string[];
  decimalSeparator?: string;
  dateFormat?: string;
  endpointUrl?: string;
  memoryLimit?: number;
  json?: boolean;
}

const repeated = (value: string, values: string[] = []): string[] => [...values, value];

const printJson = (value: object): unknown => process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);

async function writeEach(source: InferSource, options: InferOptions, folder: string, flags: InferFlags): Promise<void> {
  const { schema: schemas = [undefined], as, overwrite, json } = flags;
  const results = [];
  for (const schema of schemas) {
    const isOneOfSeveral = schemas.length > 1;
    const own = {
      ...options,
      ...(isOneOfSeveral && { name: schema }),
      serverOptions: compact({ ...options.serverOptions, schema }),
    };
    for (const [file, { text, notes, rowCounts }] of await inferContracts(source, own))
      results.push({
        output: join(folder, isOneOfSeveral ? encodeURIComponent(String(schema)) : '', file),
        text,
        notes,
        rowCounts,
      });
  }
  for (const { output } of results) checkOutput({ output, overwrite });
  for (const { output, text } of results) writeWhole(output, withSchemaComment(text, as, output));
  if (json) return void printJson({ contracts: results });
  process.stdout.write(
    `Wrote ${results.length} starter ${results.length === 1 ? 'contract' : 'contracts'} to ${folder}\n`,
  );
  const notes = results.flatMap((result) => result.notes);
  if (notes.length > 0) console.error(formatNotes('To review', notes));
}

async function update(file: string, data: string | undefined, options: InferOptions, flags: InferFlags): Promise<void> {
  if (!existsSync(file)) throw new TrothError('usage', `--update needs a local contract, and there is no file ${file}`);
  const [{ updateContract }, { createTwoFilesPatch }] = await Promise.all([
    import('../../infer/update.ts'),
    import('diff'),
  ]);
  const before = readFileSync(file, 'utf8');
  const { text, notes } = await updateContract(before, file, { ...options, server: flags.server, data });
  const changed = text !== before;
  const diff = changed ? createTwoFilesPatch(file, file, before, text).replace(/^(Index:.*\n)?=+\n/, '') : '';
  if (changed && !flags.dryRun) writeWhole(file, text);
  if (flags.json) return void printJson({ output: file, changed, diff, text, notes });
  process.stdout.write(
    changed ? `${diff}${flags.dryRun ? 'Would update' : 'Updated'} ${file}\n` : `${file} is up to date\n`,
  );
  if (notes.length > 0) console.error(formatNotes('To review', notes));
}

export const main = defineCommand(
  'infer',
  [
    'troth infer orders.csv --output orders.odcs.yaml',
    'troth infer "lake/orders/**/*.parquet" --as akad --owner-team Sales',
    'troth infer postgresql://reader@localhost/shop --exclude "tmp_*" --output-dir contracts',
    'troth infer dump/*.csv --output shop.odcs.yaml',
    'troth infer --update orders.odcs.yaml',
  ],
  (command) =>
    command
      .argument(
        '[sources...]',
        'a file, folder, glob, URL or connection string, or several files that are a table each',
      )
      .option('-o, --output <path>', 'write to this file, not to stdout')
      .addOption(new Option('--output-dir <folder>', 'write one contract for each table').conflicts('output'))
      .option('--overwrite', 'replace the file if it exists')
      .addOption(
        new Option('--update <contract>', 'add new columns and refresh the inferred rules, in place').conflicts([
          'output',
          'outputDir',
          'contract',
          'include',
          'exclude',
          'name',
        ]),
      )
      .option('--dry-run', 'with --update, only show the difference')
      .addOption(
        new Option('--strictness <level>', 'how much to promise (default: normal, or strict under 20 rows)').choices(
          strictnesses,
        ),
      )
      .addOption(new Option('--as <format>', "the contract's format").choices(['odcs', 'akad']).default('odcs'))
      .option('-n, --name <name>', "the contract's name (default: the file's or the table's)")
      .option('--owner-team <team>', 'the team that owns the data')
      .option('--owner-email <address>', "the owner's address")
      .option(
        '-f, --format <format>',
        'csv, json, parquet, xlsx, avro, arrow, delta, iceberg or sql (default: by the name)',
      )
      .option('--location <path>', 'the source, as Akad spells it')
      .option('--connection-string <url>', 'the source, as Akad spells it')
      .option('--table-name <name>', 'a table or topic; may be repeated', repeated)
      .option('--include <pattern>', 'only tables with such a name; may be repeated', repeated)
      .option('--exclude <pattern>', 'no tables with such a name; may be repeated', repeated)
      .option('--schema <name>', 'the database schema; may be repeated with --output-dir', repeated)
      .option('--records-path <path>', 'where the rows are in a JSON document, such as features')
      .option('--contract <path>', "profile the data behind this contract's server")
      .option('--server <name>', 'which of its servers (default: the first)')
      .option('--date-format <pattern>', 'such as dd/MM/yyyy, where the data does not show the order')
      .option('--decimal-separator <mark>', '"." or ",", where the data does not show it')
      .option('--null-value <text>', 'text that means null; may be repeated', repeated)
      .option('--delimiter <text>', 'between CSV fields')
      .option('--quote <character>', 'none, for text whose quotes are a part of its values')
      .option('--encoding <name>', 'such as windows-1252')
      .option('--skip-rows <count>', 'lines above the header', (count) => (/^\d+$/.test(count) ? Number(count) : count))
      .option('--sheet <name>', 'of a workbook')
      .option('--endpoint-url <url>', 'of an S3-compatible store')
      .option('--memory-limit <size>', 'such as 1GB; past it the engine spills to disk', bytes)
      .action(async (sources: string[], flags: InferFlags) => {
        checkOutput(flags);
        const {
          sheet,
          delimiter,
          quote,
          encoding,
          skipRows,
          nullValue: nullValues,
          decimalSeparator,
          endpointUrl,
          recordsPath,
        } = flags;
        const [schema, anotherSchema] = flags.schema ?? [];
        const files = sources.length > 1 ? commonLocation(sources) : undefined;
        const [named, another] = [
          files?.location ?? sources[0],
          flags.location,
          flags.connectionString,
          flags.contract,
        ].filter(Boolean);
        if ((!named && !flags.update) || another)
          command.error('error: give one source: a path or URL, --location, --connection-string or --contract');
        if (anotherSchema && !flags.outputDir)
          command.error('error: a contract has one schema, so several need --output-dir');
        if (flags.dryRun && !flags.update) command.error('error: --dry-run goes with --update');
        const access = { settings: loadSettings(), signal: interrupted };
        const options: InferOptions = {
          ...flags,
          ...access,
          format: flags.connectionString ? 'sql' : flags.format,
          tables: flags.tableName ?? files?.tables,
          owner: { team: flags.ownerTeam, email: flags.ownerEmail },
          serverOptions: compact({
            schema,
            sheet,
            delimiter,
            quote,
            encoding,
            skipRows,
            nullValues,
            decimalSeparator,
            endpointUrl,
            recordsPath,
          }),
        };
        if (flags.update) return update(flags.update, named, options, flags);
        const source = flags.contract
          ? { contract: await loadContract(flags.contract, access), server: flags.server }
          : String(named);
        if (flags.outputDir) return writeEach(source, options, flags.outputDir, flags);
        const { contract, text, notes, rowCounts } = await inferContract(source, options);
        const details = { contract: contract.origin.document, rowCounts };
        const saved = withSchemaComment(text, flags.as, flags.output);
        deliver({ text: saved, notes, notesHeading: 'To review', what: 'starter contract', details }, flags);
      }),
);
