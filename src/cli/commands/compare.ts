// `troth compare`: reconciles two tables that have no contract.

import { Option } from 'commander';
import { exitCodeOf } from '../../checks/outcome.ts';
import { loadSettings } from '../../config/load-settings.ts';
import { renderReport } from '../../report/report-file.ts';
import { renderTerminal, wantsColour } from '../../report/terminal.ts';
import { type CompareOptions, compareLocations } from '../../run/compare-locations.ts';
import { defineCommand, interrupted } from '../define-command.ts';
import { bytes, filled, list } from '../test-flags.ts';

export const main = defineCommand(
  'compare',
  [
    'troth compare exports/orders.parquet postgresql://reader@localhost/shop --table orders',
    'troth compare yesterday.csv today.csv --key order_id --exclude loaded_at',
  ],
  (command) =>
    command
      .argument('<source>', 'the original: a file, folder, glob or URL, or a connection string', filled)
      .argument('<target>', 'the copy, in the same way', filled)
      .option('--table <name>', "a database's table, such as orders or mart.orders", filled)
      .option('--target-table <name>', 'its name in the target, if that is another', filled)
      .option('--key <columns>', "what identifies a row (default: a table's primary key)", list)
      .option('--columns <columns>', 'compare only these, beside the key', list)
      .option('--exclude <columns>', 'compare all but these', list)
      .addOption(new Option('--by <measure>', 'what to compare').choices(['rows', 'sums', 'rowCount']).default('rows'))
      .option('--filter <sql>', 'compare only the rows that meet this condition, on both sides', filled)
      .option('--no-samples', 'show no differing rows')
      .option('--memory-limit <size>', 'such as 1GB; past it the engine spills to disk', bytes)
      .action(async (source: string, target: string, flags: CompareOptions & { json?: boolean }) => {
        if (source === '-' || target === '-')
          command.error('error: a table is read twice, so it cannot come from stdin');
        const run = await compareLocations(source, target, { ...flags, settings: loadSettings(), signal: interrupted });
        const colour = wantsColour(process.stdout);
        process.stdout.write(flags.json ? await renderReport([run], 'json') : renderTerminal(run, { colour }));
        process.exitCode = exitCodeOf([run]);
      }),
);
