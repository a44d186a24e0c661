// `troth deploy`: deploys data products and pipelines.

import { pipelinesAt } from '../../pipelines/find-pipelines.ts';
import { deployProducts } from '../../products/deploy.ts';
import { filesInFolder } from '../../products/manifest/product-files.ts';
import { deployReportOf } from '../../products/validate/deploy-report.ts';
import { TrothError } from '../../support/errors.ts';
import { defineCommand, printJson } from '../define-command.ts';
import { findProducts } from '../products/find-products.ts';
import { withProducts } from '../products/local-context.ts';
import { remoteOf, serverOption } from '../products/remote.ts';
import type { RegistryFlags } from '../registry-flags.ts';

export const main = defineCommand(
  'deploy',
  ['troth deploy daily-orders', 'troth deploy products/', 'troth deploy pipeline.yml'],
  (command) =>
    command
      .argument('<paths...>', 'products, folders that hold them, or pipeline files')
      .addOption(serverOption())
      .action(async (given: string[], flags: RegistryFlags) => {
        // A folder of products may also hold a pipeline that is not meant for the server.
        const files = given.flatMap((path) => (findProducts([path]).length === 0 ? pipelinesAt(path) : []));
        const paths = given.filter((path) => findProducts([path]).length > 0 || pipelinesAt(path).length === 0);
        const empty = paths.find((path) => findProducts([path]).length === 0);
        if (empty !== undefined)
          throw new TrothError('product-not-found', `There is no product or pipeline in ${empty}`);
        const pipelines =
          files.length > 0 ? await (await import('../deployed-pipeline.ts')).deployPipelines(files, flags) : undefined;
        if (paths.length === 0) return flags.json ? printJson({ deployed: [], validations: [], pipelines }) : undefined;
        const folders = findProducts(paths).map(filesInFolder);
        const remote = await remoteOf(flags);
        const { validations, deployed, text } = await (remote?.deploy(folders) ??
          withProducts((context) => deployProducts(context, folders).then(deployReportOf), { creates: true }));
        if (deployed.length === 0) process.exitCode = 1;
        if (flags.json) return printJson({ deployed, validations, pipelines });
        process.stdout.write(text);
        for (const { name, version, outcome, notes = [] } of deployed) {
          console.log([`${name} ${version}: ${outcome}`, ...notes].join('\n  '));
        }
        if (deployed.length === 0) console.log(`\n${pipelines ? 'No product' : 'Nothing'} was deployed.`);
      }),
);
