// `troth test`: tests contracts against their data.

import { Option } from 'commander';
import { defineCommand } from '../define-command.ts';
import { runTests } from '../run-tests.ts';
import { addReportFlags, addTestFlags, type TestFlags } from '../test-flags.ts';

export const main = defineCommand(
  'test',
  [
    'troth test orders.odcs.yaml',
    'troth test orders.odcs.yaml --data exports/march.csv --failed-rows bad.csv',
    'troth test contracts/ --server production --output report.html',
    'troth test --name orders --registry-url https://troth.example.com --notify',
  ],
  (command) =>
    addReportFlags(addTestFlags(command))
      // `ci` and `validate` are gates, which must not open without a test.
      .optionsGroup('Without testing:')
      .addOption(
        new Option('--dry-run', 'list the checks, and open no data').conflicts(['explain', 'failedRows', 'quarantine']),
      )
      .argument('[contracts...]', 'files, folders, globs or URLs, or - for stdin')
      .action(async (paths: string[], flags: TestFlags) => {
        await runTests(paths, flags);
      }),
);
