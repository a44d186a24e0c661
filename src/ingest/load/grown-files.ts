// Files that have grown since they were loaded: their old rows are left out, and a half-written one is taken back.

import { createReadStream, createWriteStream } from 'node:fs';
import { basename } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { DataFile } from '../../storage/data-file.ts';
import type { ExtractedFiles, ExtractOptions } from '../extract/extraction.ts';
import { dispositionOf } from '../source-config.ts';
import { dropRows, isAmong, type Staged } from '../stage/staged.ts';
import type { Load } from './load.ts';

/** Copies of the files that have grown, as they were when last loaded. */
export async function earlierVersions(
  { files, loadedBytes }: ExtractedFiles,
  { scratch }: ExtractOptions,
): Promise<ExtractedFiles> {
  const copies: DataFile[] = [];
  for (const [file, size] of loadedBytes ?? []) {
    const path = scratch.newPath(`-${basename(file.path)}`);
    await pipeline(createReadStream(file.path, { end: size - 1 }), createWriteStream(path));
    copies.push({ ...file, path, size });
  }
  return { kind: 'files', files: { ...files, files: copies } };
}

/** `earlier` has the rows of `earlierVersions`. One of them that is no longer in its file was the unfinished last line. */
export async function dropEarlierRows(
  { sql, staged, table, target, resource, warnings }: Load,
  earlier: Staged,
): Promise<void> {
  const seen = await sql.materialise(`SELECT _hash FROM ${earlier.root.relation}`);
  await dropRows(sql, earlier, 'alreadyLoaded', isAmong(earlier.root.relation, staged.root.relation));
  if (earlier.rows > 0) {
    await target.conform?.(earlier);
    const removed = await table.deleteIds(`SELECT id FROM ${await table.twinsOf(earlier)}`);
    if (removed > 0) warnings.push(`A last line was only half written when it was loaded, and is now replaced`);
    // Half a key may have overwritten another row, which is restored by merging the file again.
    if (dispositionOf(resource) === 'merge') return;
  }
  await dropRows(sql, staged, 'alreadyLoaded', isAmong(staged.root.relation, seen));
}
