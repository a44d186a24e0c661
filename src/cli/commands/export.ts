// `troth export`: writes a contract in another format.

import { loadSettings } from '../../config/load-settings.ts';
import { loadContract } from '../../contract-files/load-contract.ts';
import { exportContract, exportFormats } from '../../convert/export/export-contract.ts';
import { dialectNames } from '../../convert/export/sql/dialects.ts';
import { checkOutput, deliver, isSameFile } from '../../convert/output.ts';
import { isProductFolder } from '../../products/manifest/product-files.ts';
import { defineCommand, interrupted } from '../define-command.ts';

interface ExportFlags {
  output?: string;
  overwrite?: boolean;
  server?: string;
  schemaName?: string;
  dialect?: string;
  json?: boolean;
}

export const main = defineCommand(
  'export',
  [
    'troth export typescript orders.odcs.yaml --output src/orders.ts',
    'troth export sql orders.odcs.yaml --dialect snowflake',
    'troth export odcs orders.akad.yaml --output orders.odcs.yaml',
  ],
  (command) =>
    command
      .argument('<format>', exportFormats.join(', '))
      .argument('[contract]', "a file, a URL, a product's folder, or - for stdin", 'datacontract.yaml')
      .option('-o, --output <path>', 'write to this file, not to stdout')
      .option('--overwrite', 'let odcs or akad replace an existing file')
      .option('--schema-name <names>', 'only these tables, separated by commas')
      .option('--server <name>', 'the server to export for (default: the first)')
      .option('--dialect <name>', `for sql and dbt (default: the server's): ${dialectNames.join(', ')}`)
      .action(async (format: string, location: string, flags: ExportFlags) => {
        // Generated code is there to be replaced; a contract may hold somebody's edits.
        const isGenerated = !/^(odcs|akad)$/i.test(format) && !isSameFile(flags.output, location);
        const output = { ...flags, overwrite: flags.overwrite || isGenerated };
        checkOutput(output);
        const contract = isProductFolder(location)
          ? (await import('../../products/folder-contract.ts')).contractInFolder(location)
          : await loadContract(location, { settings: loadSettings(), signal: interrupted });
        const tables = flags.schemaName === 'all' ? undefined : flags.schemaName?.split(',');
        const { text, notes, format: name } = exportContract(contract, format, { ...flags, tables });
        deliver(
          { text, notes, notesHeading: `Not expressed in ${name}`, what: name, details: { format: name } },
          output,
        );
      }),
);
