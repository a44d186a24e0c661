// `troth undeploy`: stops running and serving a product, or running a pipeline.

import { TrothError } from '../../support/errors.ts';
import { defineCommand } from '../define-command.ts';
import { operate, printReport } from '../products/operate.ts';
import { serverOption } from '../products/remote.ts';
import type { RegistryFlags } from '../registry-flags.ts';

export const main = defineCommand(
  'undeploy',
  ['troth undeploy daily-orders', 'troth undeploy daily-orders@1', 'troth undeploy --pipeline shop'],
  (command) =>
    command
      .argument('[product]', 'its name for every major, or NAME@MAJOR')
      .option('--pipeline <name>', 'a deployed pipeline, in place of a product')
      .addOption(serverOption())
      .action(async (product: string | undefined, { pipeline, ...flags }: RegistryFlags & { pipeline?: string }) => {
        if (product !== undefined && pipeline === undefined)
          return printReport(flags, await operate(flags, 'undeploy', { product }));
        if (product !== undefined || pipeline === undefined)
          throw new TrothError('usage', 'Name one product, or one pipeline with --pipeline');
        await (await import('../deployed-pipeline.ts')).undeployPipelineNamed(pipeline, flags);
      }),
);
