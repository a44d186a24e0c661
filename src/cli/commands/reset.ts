// `troth reset`: drops the kept rows and cursors of a product's inputs.

import { defineCommand } from '../define-command.ts';
import { operate, printReport } from '../products/operate.ts';
import { serverOption } from '../products/remote.ts';
import type { RegistryFlags } from '../registry-flags.ts';

export const main = defineCommand('reset', ['troth reset daily-orders --input orders'], (command) =>
  command
    .argument('<product>', 'its name, or NAME@MAJOR')
    .option('--input <id>', 'the connector input whose kept rows and cursor to drop (default: every one)')
    .addOption(serverOption())
    .action(async (product: string, flags: RegistryFlags & { input?: string }) =>
      printReport(flags, await operate(flags, 'reset', { product, input: flags.input })),
    ),
);
