// `troth diff`: lists the changes between two versions of a contract.

import { Option } from 'commander';
import { defineCommand } from '../define-command.ts';
import { tokenOption } from '../registry-flags.ts';
import { runDiff } from '../run-diff.ts';

const examples = [
  'troth diff orders.v1.yaml orders.v2.yaml',
  'troth diff --against origin/main contracts/ --output markdown',
  'troth diff --name orders --old-version 1.0.0 --new-version 1.1.0',
  'troth diff --name orders orders.odcs.yaml',
];

export const main = defineCommand('diff', examples, (command) => {
  command
    .argument('[paths...]', 'the old and the new contract or folder; with --against, files, folders or globs')
    .option('--old <location>', 'the old contract')
    .option('--new <location>', 'the new contract')
    .option('--against <ref>', 'compare with a git branch, tag or commit')
    .option('-n, --name <contract>', 'take the old contract, or both, from the registry')
    .option('--old-version <version>', 'with --name (default, beside a file: the current one)')
    .option('--new-version <version>', 'with --name')
    .option('-r, --registry-url <url>', 'default: TROTH_REGISTRY_URL, else the local store')
    .addOption(tokenOption())
    .option('--config-file <file>', 'connection settings (default: ./datacontract-config.yaml)')
    .addOption(
      new Option('-o, --output <format>', 'what to print')
        .choices(['text', 'json', 'full-json', 'markdown'])
        .default('text'),
    )
    .addOption(
      new Option('--fail-on <what>', 'exit 1 on any breaking change, or on a version that lacks the bump it needs')
        .choices(['breaking', 'version', 'never'])
        .default('breaking'),
    )
    .action(runDiff);
});
