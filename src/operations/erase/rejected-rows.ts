// Erases rows from the files of rows that a product's gate turned away.

import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { rejectedFiles, rejectedFolder } from '../../products/run/rejected-rows.ts';
import { copyWhole } from '../../support/write-file.ts';
import type { Erasure, FoundCopy } from './erasure.ts';
import { parquetRows, RowFinder, type Selection } from './find-rows.ts';

export async function findInRejected(erasure: Erasure, product: string, selection: Selection): Promise<FoundCopy> {
  const files = rejectedFiles(erasure.context, product);
  const rewritten = new Map<string, string>();
  let rows = 0;
  await RowFinder.use(erasure.context, [...files, ...(selection.keys?.files ?? [])], async (finder) => {
    // One at a time, since rows that failed may have any types.
    for (const path of files) {
      const count = (await finder.find(parquetRows([{ path }]), selection)).get(0);
      if (count === undefined) continue;
      rows += count;
      await erasure.noteValues(finder);
      rewritten.set(path, await erasure.keep((await finder.without(path, 0)).path));
    }
  });
  async function remove(): Promise<void> {
    const folder = rejectedFolder(erasure.context, product);
    const unfinished = existsSync(folder) ? readdirSync(folder).filter((name) => !name.endsWith('.parquet')) : [];
    for (const name of unfinished) rmSync(join(folder, name), { force: true });
    for (const [path, rest] of rewritten) copyWhole(rest, path, 0o600);
  }
  return { place: 'rejected rows', rows, remove };
}
