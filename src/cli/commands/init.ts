// `troth init`: writes a starter contract, product or pipeline.

import { Option } from 'commander';
import { initContract } from '../../contract-files/init-contract.ts';
import { defineCommand, printJson } from '../define-command.ts';

interface InitFlags {
  contract?: boolean;
  pipeline?: boolean;
  project?: string;
  outputDir?: string;
  from?: 'file' | 'rest';
  url?: string;
  template?: string;
  overwrite?: boolean;
  json?: boolean;
}

export const main = defineCommand(
  'init',
  ['troth init --contract orders.odcs.yaml', 'troth init --pipeline shop', 'troth init daily-orders --from rest'],
  (command) => {
    command
      .argument('[target]', "a contract's file (default: datacontract.yaml), or a name for a new product")
      .option('--contract', 'write a starter contract')
      .option('--pipeline', 'write a pipeline project into a new folder named by the target')
      .option('--project <name>', 'the same as --pipeline with this target')
      .option('--output-dir <folder>', 'with --pipeline: where the new folder goes')
      .addOption(new Option('--from <source>', 'what a new product reads').choices(['file', 'rest']))
      .option('--url <address>', "with --from rest: the API's base URL")
      .option('--template <location>', 'with --contract: a file or URL to copy in place of the starter')
      .option('--overwrite', 'replace a file that exists')
      .action(async (target: string | undefined, flags: InitFlags) => {
        if (flags.pipeline || flags.project) {
          const { scaffoldPipeline } = await import('../../pipelines/scaffold.ts');
          const files = scaffoldPipeline(flags.project ?? target ?? 'pipeline', flags.outputDir);
          return flags.json
            ? printJson({ files })
            : console.log(`Wrote ${files.join(', ')}.\nIn that folder, run: troth run`);
        }
        if (flags.from || (target && !flags.contract && !flags.template && !/\.\w+$/.test(target))) {
          return (await import('../products/init-command.ts')).initProductCommand(target, flags);
        }
        const path = await initContract(target, flags);
        if (flags.json) printJson({ files: [path] });
        else console.log(`Wrote ${path}. Edit it to describe your data, then run: troth test ${path}`);
      });
  },
);
