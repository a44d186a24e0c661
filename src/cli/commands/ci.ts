// `troth ci`: `test`, with annotations for a CI system.

import { renderJson, toCompactReport } from '../../report/json.ts';
import { writeCiOutput } from '../ci-output.ts';
import { defineCommand } from '../define-command.ts';
import { runTests } from '../run-tests.ts';
import { addReportFlags, addTestFlags, type TestFlags } from '../test-flags.ts';

export const main = defineCommand(
  'ci',
  ['troth ci contracts/', 'troth ci orders.odcs.yaml --fail-on warning --output junit.xml'],
  (command) =>
    addReportFlags(addTestFlags(command))
      .argument('[contracts...]', 'files, folders, globs or URLs, or - for stdin')
      .action(async (paths: string[], flags: TestFlags) => {
        // A CI log has more readers than the data.
        const samples = flags.samples !== false && flags.includeFailedSamples === true;
        const runs = await runTests(paths, { ...flags, samples }, (all) => renderJson(all, toCompactReport));
        const printsReport = flags.json || (flags.outputFormat && !flags.output);
        writeCiOutput(runs, printsReport ? process.stderr : process.stdout);
      }),
);
