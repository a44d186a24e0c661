// Sorts the paths given to `check` into contracts, products and pipelines.

import { existsSync, statSync } from 'node:fs';
import { contractsAt, defaultContract } from '../contract-files/find-contracts.ts';
import { pipelinesAt } from '../pipelines/find-pipelines.ts';
import { findProducts, splitPaths } from './products/find-products.ts';

export interface CheckTargets {
  products: string[];
  contracts: string[];
  pipelines: string[];
}

/** What `check` is to read. A folder that holds a pipeline need hold nothing else. */
export async function checkTargets(paths: string[]): Promise<CheckTargets> {
  const isPipelineHere = paths.length === 0 && !existsSync(defaultContract) && findProducts(['.']).length === 0;
  const pipelines = (isPipelineHere ? ['.'] : paths).flatMap(pipelinesAt);
  if (pipelines.length === 0) return { ...(await splitPaths(paths)), pipelines };
  const others: string[] = [];
  for (const path of paths) {
    const holdsMore = async (): Promise<boolean> =>
      statSync(path).isDirectory() && (findProducts([path]).length > 0 || (await contractsAt(path)).length > 0);
    if (pipelinesAt(path).length === 0 || (await holdsMore())) others.push(path);
  }
  return { products: [], contracts: [], ...(others.length > 0 && (await splitPaths(others))), pipelines };
}
