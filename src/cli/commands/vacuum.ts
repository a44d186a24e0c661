// `troth vacuum`: deletes the files of old table versions.

import { defineCommand } from '../define-command.ts';
import { operate, printReport } from '../products/operate.ts';
import { serverOption } from '../products/remote.ts';
import type { RegistryFlags } from '../registry-flags.ts';

export const main = defineCommand(
  'vacuum',
  ['troth vacuum daily-orders', 'troth vacuum daily-orders --retain 7d'],
  (command) =>
    command
      .argument('<product>', 'its name, or NAME@MAJOR')
      .option(
        '--retain <duration>',
        "keep the versions that were current within this time; 0s keeps only the latest (default: the product's retention)",
      )
      .addOption(serverOption())
      .action(async (product: string, flags: RegistryFlags & { retain?: string }) =>
        printReport(flags, await operate(flags, 'vacuum', { product, retain: flags.retain })),
      ),
);
