// `troth validate`: Akad's form of `test`, and Akili's check of a product.

import { Option } from 'commander';
import { defineCommand } from '../define-command.ts';
import { addProductCheckFlags, productsToValidate } from '../products/check-flags.ts';
import { addTestFlags, filled, type TestFlags } from '../test-flags.ts';

export const main = defineCommand(
  'validate',
  [
    'troth validate --contract daily_sales.yaml',
    'troth validate -c daily_sales.yaml --output json',
    'troth validate daily-orders --check-deploy',
  ],
  (command) =>
    addTestFlags(
      addProductCheckFlags(command)
        .option('--strict', 'products: also check style, and fail on warnings')
        .argument('[paths...]', 'contracts, as for --contract, or product folders')
        .option('-c, --contract <path>', 'the contract to test', filled)
        .addOption(new Option('-o, --output <format>', 'what to print').choices(['text', 'json']).default('text')),
    ).action(async (paths: string[], { contract, output, ...flags }: TestFlags & { contract?: string }) => {
      const json = flags.json || output === 'json';
      const contracts = contract === undefined ? paths : [contract, ...paths];
      const products = productsToValidate(contracts, { ...flags, json });
      if (products.length > 0)
        return (await import('../products/validate-command.ts')).validateCommand(products, { ...flags, json });
      const [{ runTests }, { renderJson }, { renderAkadStatus, toAkadSummary }] = await Promise.all([
        import('../run-tests.ts'),
        import('../../report/json.ts'),
        import('../../report/akad.ts'),
      ]);
      const runs = await runTests(contracts, { ...flags, json }, (all) => renderJson(all, toAkadSummary));
      if (!json && !flags.explain) process.stdout.write(runs.map(renderAkadStatus).join(''));
    }),
);
