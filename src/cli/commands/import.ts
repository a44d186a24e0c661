// `troth import`: makes a contract from another format.

import { basename, resolve } from 'node:path';
import { Option } from 'commander';
import { loadSettings } from '../../config/load-settings.ts';
import { withSchemaComment } from '../../contract-files/editor-comment.ts';
import { stdinLabel } from '../../contract-files/read-document.ts';
import { type ContractFormat, contractDocument } from '../../convert/export/contract-document.ts';
import { importContract, importFormats } from '../../convert/import/import-contract.ts';
import { readSource } from '../../convert/import/read-source.ts';
import { checkOutput, deliver } from '../../convert/output.ts';
import { yamlText } from '../../convert/yaml-text.ts';
import { redact } from '../../support/secrets.ts';
import { defineCommand, interrupted } from '../define-command.ts';

interface ImportFlags {
  source?: string;
  output?: string;
  overwrite?: boolean;
  as: ContractFormat;
  id?: string;
  owner?: string;
  dialect?: string;
  table?: string[];
  json?: boolean;
}

export const main = defineCommand(
  'import',
  [
    'troth import sql schema.sql --output shop.odcs.yaml',
    'pg_dump --schema-only shop | troth import sql - --id shop',
    'troth import dbt target/manifest.json --table orders',
  ],
  (command) =>
    command
      .argument('<format>', importFormats.join(', '))
      .argument('[source]', "a file or URL, - for stdin, or a dbt project's folder")
      .option('--source <path>', 'the same as the argument')
      .option('-o, --output <path>', 'write to this file, not to stdout')
      .option('--overwrite', 'replace the file if it exists')
      .addOption(new Option('--as <format>', "the contract's format").choices(['odcs', 'akad']).default('odcs'))
      .option('--id <id>', "the contract's id (default: its only table's name, or the file's)")
      .option('--owner <team>', 'the team that owns the data')
      .option('--dialect <name>', 'the SQL dialect, which decides how quotes are escaped')
      .option('--table <name>', 'only this table or model; may be repeated', (name, names: string[] = []) => [
        ...names,
        name,
      ])
      .action(async (format: string, argument: string | undefined, flags: ImportFlags) => {
        const location = argument ?? flags.source ?? command.error('error: name the file to import');
        checkOutput(flags);
        const file = location === '-' ? stdinLabel : redact(/^[./]+$/.test(location) ? resolve(location) : location);
        const source = await readSource(location, { settings: loadSettings(), signal: interrupted }, format);
        const imported = importContract(format, source, { ...flags, file, tables: flags.table });
        const { document, notes } = contractDocument(imported.contract, flags.as);
        const text = withSchemaComment(
          yamlText(document, [`Imported from ${basename(file)}.`]),
          flags.as,
          flags.output,
        );
        const notesHeading = 'Not expressed in the contract';
        deliver(
          {
            text,
            notes: [...imported.notes, ...notes],
            notesHeading,
            what: 'contract',
            details: { contract: document },
          },
          flags,
        );
      }),
);
