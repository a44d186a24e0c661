// `troth publish`: stores contracts in the registry.

import { withRegistry } from '../../registry/open-registry.ts';
import { type PublishedFile, publishFiles } from '../../registry/publish-files.ts';
import { printable } from '../../report/wording.ts';
import { defineCommand, printJson } from '../define-command.ts';
import { type RegistryFlags, registryOf, registryUrlOption, tokenOption } from '../registry-flags.ts';

interface Flags extends RegistryFlags {
  contract?: string;
  force?: boolean;
  dryRun?: boolean;
}

const verbs = { published: 'Published', unchanged: 'Unchanged', 'would-publish': 'Would publish' };

function print(file: PublishedFile): void {
  if ('message' in file)
    console.error(`Not published: ${[file.path, ...file.message.split('\n')].map(printable).join('\n  ')}`);
  else console.log(printable(`${verbs[file.outcome]} ${file.name} v${file.version}`));
}

export const main = defineCommand(
  'publish',
  ['troth publish contracts/ --registry-url http://localhost:8000', 'troth publish orders.odcs.yaml --dry-run'],
  (command) =>
    command
      .argument('[paths...]', 'contracts, or folders of them')
      .option('-c, --contract <path>', 'a contract, as Akad names it')
      .addOption(registryUrlOption())
      .addOption(tokenOption())
      .option('--force', 'accept a breaking change that has no new major version')
      .option('--dry-run', 'say what would happen, and store nothing')
      .action(async (paths: string[], flags: Flags) => {
        const given = paths.concat(flags.contract ?? []);
        if (given.length === 0) command.error('Error: name a contract or a folder to publish');
        const target = registryOf(flags);
        const files: PublishedFile[] = [];
        await withRegistry(target, async (registry) => {
          const options = { force: flags.force, dryRun: flags.dryRun, settings: target.settings };
          for await (const file of publishFiles(registry, given, options)) {
            files.push(file);
            if (!flags.json) print(file);
          }
        });
        if (flags.json) printJson(files);
        const has = (outcome: string): boolean => files.some((file) => file.outcome === outcome);
        process.exitCode = has('refused') ? 1 : has('failed') ? 2 : 0;
      }),
);
