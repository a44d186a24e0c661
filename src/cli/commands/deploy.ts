import { deployProducts } from '../../products/deploy.ts';
import { filesInFolder } from '../../products/manifest/product-files.ts';
import { deployReportOf } from '../../products/validate/deploy-report.ts';
import { TrothError } from '../../support/errors.ts';
import { defineCommand, printJson } from '../define-command.ts';
import { findProducts } from '../products/find-products.ts';
import { withProducts } from '../products/local-context.ts';
import { remoteOf, serverOption } from '../products/remote.ts';
import type { RegistryFlags } from '../registry-flags.ts';

export const main = defineCommand('deploy', ['troth deploy daily-orders', 'troth deploy products/'], (command) =>
  command
    .argument('<folders...>', 'products, or folders that hold them')
    .addOption(serverOption())
    .action(async (paths: string[], flags: RegistryFlags) => {
      const empty = paths.find((path) => findProducts([path]).length === 0);
      if (empty !== undefined) throw new TrothError('product-not-found', `There is no product in ${empty}`);
      const folders = findProducts(paths).map(filesInFolder);
      const remote = await remoteOf(flags);
      const { validations, deployed, text } = await (remote?.deploy(folders) ??
        withProducts((context) => deployProducts(context, folders).then(deployReportOf), { creates: true }));
      if (deployed.length === 0) process.exitCode = 1;
      if (flags.json) return printJson({ deployed, validations });
      process.stdout.write(text);
      for (const { name, version, outcome, notes = [] } of deployed) {
        console.log([`${name} ${version}: ${outcome}`, ...notes].join('\n  '));
      }
      if (deployed.length === 0) console.log('\nNothing was deployed.');
    }),
);
