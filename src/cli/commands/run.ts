// `troth run`: runs a data product or a pipeline.

import type { PlanRequest } from '../../products/run/plan-run.ts';
import { TrothError } from '../../support/errors.ts';
import { defineCommand } from '../define-command.ts';
import { addPipelineOptions, type PipelineFlags, runPipelineCommand } from '../pipeline-command.ts';
import { serverOption } from '../products/remote.ts';
import type { RegistryFlags } from '../registry-flags.ts';

export const main = defineCommand(
  'run',
  [
    'troth run --config pipeline.yml',
    'troth run --force-reload --skip-transforms',
    'troth run daily-orders --upstream --partition 2026-03-01',
    'troth run --stale',
  ],
  (command) =>
    addPipelineOptions(
      command
        .argument('[product]', 'a deployed product, or NAME@MAJOR; without one, the pipeline runs')
        .option('--partition <key>', 'product: the partition (default: the last complete one)')
        .option('--from <key>', 'product: the first partition of a range')
        .option('--to <key>', 'product: the last partition of a range')
        .option('--upstream', 'product: first run the products that it reads')
        .option('--stale', 'build the stale, missing and failed partitions of the product, or of all products')
        .option('--pipeline <name>', 'run a deployed pipeline')
        .addOption(serverOption()),
    ).action(
      async (
        product: string | undefined,
        flags: PipelineFlags & PlanRequest & RegistryFlags & { pipeline?: string },
      ) => {
        if (flags.pipeline !== undefined) {
          if (product !== undefined) throw new TrothError('usage', 'Name a product or a pipeline, not both');
          return (await import('../deployed-pipeline.ts')).runDeployedPipeline(flags.pipeline, flags);
        }
        if (product !== undefined || flags.stale)
          return (await import('../products/run-command.ts')).runProductCommand(product, flags);
        if (flags.partition || flags.from || flags.to || flags.upstream || flags.registryUrl)
          throw new TrothError('usage', 'Name the product to run');
        await runPipelineCommand(flags);
      },
    ),
);
