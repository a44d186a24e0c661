// Keeps the rows that a product's checks turned away.

import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { copyWhole } from '../../support/write-file.ts';
import type { ProductContext } from '../context.ts';

const keptFiles = 20;

export const rejectedFolder = ({ workFolder }: ProductContext, product: string): string =>
  join(workFolder, product, 'rejected');

/** The Parquet files of rows that the product's gate turned away, oldest first. */
export function rejectedFiles(context: ProductContext, product: string): string[] {
  const folder = rejectedFolder(context, product);
  return existsSync(folder)
    ? readdirSync(folder)
        .filter((name) => name.endsWith('.parquet'))
        .sort()
        .map((name) => join(folder, name))
    : [];
}

export function keepRejected(context: ProductContext, product: string, runId: string, staged: string): string {
  const folder = rejectedFolder(context, product);
  const path = join(folder, `${new Date().toISOString().replace(/[-:.]/g, '')}-${runId.slice(0, 8)}.parquet`);
  copyWhole(staged, path, 0o600);
  for (const old of rejectedFiles(context, product).slice(0, -keptFiles)) rmSync(old, { force: true });
  return path;
}
