import duckdb from '@duckdb/node-bindings';
import type { DuckDbDriver } from '../../sql/duckdb/driver.ts';
import { keysOf } from '../../sql/key-queries.ts';
import type { Job } from '../../sql/measure.ts';
import type { ProbeOf, Target } from '../../sql/probes.ts';
import { mayShow } from '../../sql/samples.ts';
import { countDuplicatesByHash } from '../hash-keys.ts';
import { RepeatedHashes, wordsOf } from '../repeated-hashes.ts';
import { type HashFiles, HashFinder } from './hash-files.ts';
import { digestOf, type KeptHashes } from './measure-cache.ts';
import type { Narrow, TrackedFile } from './tracked-files.ts';

/** Keys stay unique across files by their hashes. Only the files that share one are read again, for the exact count. */

const mostToLookFor = 500_000;

export interface KeyScope {
  files: TrackedFile[];
  narrow: Narrow;
  driver: DuckDbDriver;
  hashFiles: HashFiles;
  budgetBytes: number;
}

/** Unset for a sensitive key: a short value can be found again from its hash. */
export function keyIdOf(probe: ProbeOf<'duplicates'>, target: Target): string | undefined {
  if (!probe.fields.every((field) => mayShow(field, target))) return undefined;
  return digestOf(keysOf(probe, target.relation, target.dialect, 'files'));
}

async function hashKeys(
  id: string,
  probe: ProbeOf<'duplicates'>,
  some: TrackedFile[],
  { narrow, driver, hashFiles }: KeyScope,
): Promise<void> {
  const { target, files } = await narrow(some);
  const { from, values, hasKey } = keysOf(probe, target.relation, target.dialect);
  const sql = `SELECT hash(${values.map((value) => value.sql).join(', ')}), troth_file::UINTEGER FROM ${from} WHERE ${hasKey}`;
  const written = files.map(() => hashFiles.create());
  await driver.stream(sql, ({ chunk, rowCount }) => {
    const column = (index: number, bytes: number): Uint32Array =>
      wordsOf(duckdb.vector_get_data(duckdb.data_chunk_get_vector(chunk, index), rowCount * bytes));
    const [hashes, owners] = [column(0, 8), column(1, 4)];
    for (let start = 0, end = 1; start < rowCount; end++) {
      if (owners[end] === owners[start]) continue;
      hashFiles.append(written[owners[start] as number] as KeptHashes, hashes.subarray(2 * start, 2 * end));
      start = end;
    }
  });
  for (const [index, file] of files.entries()) if (file) file.measures[id] = written[index] as KeptHashes;
}

/** Brings each file's `mayRepeat` up to date, unless some hashes prove damaged. Returns those. */
function markRepeats(all: KeptHashes[], added: Set<KeptHashes>, scope: KeyScope): Set<KeptHashes> {
  const damaged = new Set<KeptHashes>();
  const read = (kept: KeptHashes, visit: (words: Uint32Array) => void): void => {
    if (!scope.hashFiles.read(kept, visit)) damaged.add(kept);
  };
  const holdsAny = (kept: KeptHashes, finder: HashFinder): boolean => {
    let found = false;
    read(kept, (words) => {
      found ||= finder.findsAny(words);
    });
    return found;
  };

  let suspects = all;
  const addedCount = [...added].reduce((sum, { count }) => sum + count, 0);
  if (addedCount <= mostToLookFor) {
    const finder = new HashFinder(addedCount);
    for (const kept of added) read(kept, (words) => finder.add(words));
    suspects = all.filter((kept) => kept.mayRepeat || (addedCount > 0 && holdsAny(kept, finder)));
  }
  if (suspects.length === 0) return damaged;

  const hashes = new RepeatedHashes(scope.driver.database.scratch, scope.budgetBytes);
  for (const kept of suspects) read(kept, (words) => hashes.add(words));
  const repeats = hashes.find(mostToLookFor);
  const finder = new HashFinder(repeats?.length ?? 0);
  finder.add(new Uint32Array(BigUint64Array.from(repeats ?? []).buffer));
  const marks = suspects.map((kept) => !repeats || (repeats.length > 0 && holdsAny(kept, finder)));
  for (const [index, kept] of suspects.entries()) kept.mayRepeat = damaged.size > 0 || (marks[index] as boolean);
  return damaged;
}

/** Returns whether the files' hashes are sound. The job is left alone when a full count is the better way. */
export async function mergeKeys(job: Job, probe: ProbeOf<'duplicates'>, id: string, scope: KeyScope): Promise<boolean> {
  const { files, narrow, driver, budgetBytes } = scope;
  const hashesOf = ({ measures }: TrackedFile): KeptHashes => measures[id] as KeptHashes;
  let toHash = files.filter(({ measures }) => !(id in measures));
  for (let attempt = 0; attempt < 3; attempt++) {
    if (toHash.length > 0) await hashKeys(id, probe, toHash, scope);
    const damaged = markRepeats(files.map(hashesOf), new Set(toHash.map(hashesOf)), scope);
    toHash = files.filter((file) => damaged.has(hashesOf(file)));
    if (toHash.length > 0) continue;

    const sharing = files.filter((file) => hashesOf(file).mayRepeat);
    if (sharing.length === 0) job.reading = { value: 0 };
    else await countDuplicatesByHash(job, probe, (await narrow(sharing)).target, driver, budgetBytes);
    return true;
  }
  return false;
}
