// `troth undeploy`: stops running and serving a product.

import { defineCommand } from '../define-command.ts';
import { operate, printReport } from '../products/operate.ts';
import { serverOption } from '../products/remote.ts';
import type { RegistryFlags } from '../registry-flags.ts';

export const main = defineCommand(
  'undeploy',
  ['troth undeploy daily-orders', 'troth undeploy daily-orders@1'],
  (command) =>
    command
      .argument('<product>', 'its name for every major, or NAME@MAJOR')
      .addOption(serverOption())
      .action(async (product: string, flags: RegistryFlags) =>
        printReport(flags, await operate(flags, 'undeploy', { product })),
      ),
);
