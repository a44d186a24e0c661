// Finds the product folders among a command's paths.

import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { contractsAt, findContracts, isSkippedFolder } from '../../contract-files/find-contracts.ts';
import { manifestNames } from '../../products/manifest/product.ts';
import { isProductFolder } from '../../products/manifest/product-files.ts';

const deepest = 3;

function productsUnder(path: string, depth: number): string[] {
  if (isProductFolder(path)) return [path];
  if (depth === deepest) return [];
  return readdirSync(path, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !isSkippedFolder(entry.name))
    .flatMap((entry) => productsUnder(join(path, entry.name), depth + 1))
    .sort();
}

function productsAt(path: string): string[] {
  if (!existsSync(path)) return [];
  if (statSync(path).isDirectory()) return productsUnder(path, 0);
  const isManifest = manifestNames.some((name) => basename(path) === `${name}.yaml`) && isProductFolder(dirname(path));
  return isManifest ? [dirname(path)] : [];
}

/** The products that are among `paths`, in folders among them, or that own a manifest among them. */
export function findProducts(paths: string[]): string[] {
  return [...new Set(paths.flatMap(productsAt).map((folder) => join(folder, '.')))];
}

/** Products and contracts. With no path, it is the product or the contract in the working directory. */
export async function splitPaths(given: string[]): Promise<{ products: string[]; contracts: string[] }> {
  const paths = given.length === 0 && isProductFolder('.') ? ['.'] : given;
  const products = findProducts(paths);
  if (products.length === 0) return { products, contracts: await findContracts(paths) };
  const contracts: string[] = [];
  for (const path of paths) {
    if (productsAt(path).length === 0) contracts.push(...(await findContracts([path])));
    else if (statSync(path).isDirectory() && !isProductFolder(path)) contracts.push(...(await contractsAt(path)));
  }
  return { products, contracts: [...new Set(contracts)] };
}
