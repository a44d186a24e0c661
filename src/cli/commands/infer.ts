// `troth infer`: writes a contract from data.

import { Option } from 'commander';
import { loadSettings } from '../../config/load-settings.ts';
import { withSchemaComment } from '../../contract-files/editor-comment.ts';
import { loadContract } from '../../contract-files/load-contract.ts';
import type { ContractFormat } from '../../convert/export/contract-document.ts';
import { checkOutput, deliver } from '../../convert/output.ts';
import { compact } from '../../convert/plain-data.ts';
import { inferContract } from '../../infer/infer-contract.ts';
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
  schema?: string;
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

export const main = defineCommand(
  'infer',
  [
    'troth infer orders.csv --output orders.odcs.yaml',
    'troth infer "lake/orders/**/*.parquet" --as akad --owner-team Sales',
    'troth infer postgresql://reader@localhost/shop --table-name orders --table-name customers',
  ],
  (command) =>
    command
      .argument('[source]', 'a file, folder, glob or URL, or a connection string')
      .option('-o, --output <path>', 'write to this file, not to stdout')
      .option('--overwrite', 'replace the file if it exists')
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
      .option('--schema <name>', 'the database schema')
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
      .action(async (argument: string | undefined, flags: InferFlags) => {
        checkOutput(flags);
        const {
          schema,
          sheet,
          delimiter,
          quote,
          encoding,
          skipRows,
          nullValue: nullValues,
          decimalSeparator,
          endpointUrl,
        } = flags;
        const access = { settings: loadSettings(), signal: interrupted };
        const [named, another] = [argument, flags.location, flags.connectionString, flags.contract].filter(Boolean);
        if (!named || another)
          command.error('error: give one source: a path or URL, --location, --connection-string or --contract');
        const source = flags.contract
          ? { contract: await loadContract(flags.contract, access), server: flags.server }
          : String(named);
        const { contract, text, notes, rowCounts } = await inferContract(source, {
          ...flags,
          ...access,
          format: flags.connectionString ? 'sql' : flags.format,
          tables: flags.tableName,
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
          }),
        });
        const details = { contract: contract.origin.document, rowCounts };
        const saved = withSchemaComment(text, flags.as, flags.output);
        deliver({ text: saved, notes, notesHeading: 'To review', what: 'starter contract', details }, flags);
      }),
);
