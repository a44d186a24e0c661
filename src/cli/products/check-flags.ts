// The flags for checking data products.

import { type Command, Option } from 'commander';
import { isProductFolder } from '../../products/manifest/product-files.ts';
import { TrothError } from '../../support/errors.ts';
import { findProducts } from './find-products.ts';

export interface ProductCheckFlags {
  fast?: boolean;
  checkDeploy?: boolean;
  strict?: boolean;
  against?: string;
  json?: boolean;
}

export function addProductCheckFlags(command: Command): Command {
  return command
    .addOption(
      new Option('--fast', 'products: check each file against its schema and no more').conflicts([
        'checkDeploy',
        'strict',
        'against',
      ]),
    )
    .option('--check-deploy', "products: also check connections, consumers' contract tests and clearance")
    .option('--against <dir-or-git-ref>', 'products: the earlier version (default: the deployed one)');
}

/** The products that `validate` was given, or none when it was given contracts. It takes only one kind at a time. */
export function productsToValidate(paths: string[], flags: ProductCheckFlags): string[] {
  const folders = findProducts(paths.length === 0 && isProductFolder('.') ? ['.'] : paths);
  if (folders.length === 0 && !(flags.fast || flags.checkDeploy || flags.strict || flags.against)) return [];
  const other = paths.find((path) => findProducts([path]).length === 0);
  if (folders.length > 0 && other === undefined) return folders;
  throw new TrothError('product-not-found', `There is no product in ${other ?? 'this folder'}`);
}
