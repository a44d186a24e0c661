// Keys stay unique across files by their hashes. Only the files that share one are read again, for the exact count.

import type { Job } from '../../sql/job.ts';
import { keysOf } from '../../sql/key-queries.ts';
import { querySamples, takeReadings } from '../../sql/measure.ts';
import type { ProbeOf, Target } from '../../sql/probes.ts';
import { mayShow } from '../../sql/samples.ts';
import { KeyStore } from '../keys/key-store.ts';
import type { ScanTable } from '../scan-table.ts';
import { type HashFiles, HashFinder } from './hash-files.ts';
import { digestOf, type KeptHashes } from './measure-cache.ts';
import type { Narrow, TrackedFile } from './tracked-files.ts';

const mostToLookFor = 500_000;

export interface KeptKey {
  job: Job;
  probe: ProbeOf<'duplicates'>;
  /** Its hashes are the prefilter's, and have this id. Unset once they must be SQL's. */
  ownId: string | undefined;
  sqlId: string;
}

export interface KeyScope {
  table: ScanTable;
  files: TrackedFile[];
  narrow: Narrow;
  hashFiles: HashFiles;
  /** Those that this run has written. */
  added: Set<KeptHashes>;
}

export const idOf = ({ ownId, sqlId }: KeptKey): string => ownId ?? sqlId;

/** `form` is set where the prefilter can hash it. Unset for a sensitive key: a short value can be found again from its hash. */
export function keptKey(job: Job, form: string | undefined, files: TrackedFile[], target: Target): KeptKey | undefined {
  const { probe } = job;
  if (probe?.form !== 'duplicates' || !probe.fields.every((field) => mayShow(field, target))) return undefined;
  const sqlId = digestOf(keysOf(probe, target.relation, target.dialect, 'files'));
  const isOwn = form !== undefined && !files.some(({ measures }) => sqlId in measures);
  return { job, probe, sqlId, ownId: isOwn ? digestOf([sqlId, form]) : undefined };
}

export function newHashes({ hashFiles, added }: KeyScope): KeptHashes {
  const kept = hashFiles.create();
  added.add(kept);
  return kept;
}

async function hashInSql({ probe, sqlId }: KeptKey, some: TrackedFile[], scope: KeyScope): Promise<void> {
  const { hashKeysInSql } = await import('../keys/sql-hashes.ts');
  const { target, files } = await scope.narrow(some);
  const written = files.map(() => newHashes(scope));
  await hashKeysInSql(probe, target, ({ words }, file) => scope.hashFiles.append(written[file] as KeptHashes, words));
  for (const [index, file] of files.entries()) if (file) file.measures[sqlId] = written[index] as KeptHashes;
}

/** Brings each file's `mayRepeat` up to date, unless some hashes prove damaged. Returns those. */
async function markRepeats(all: KeptHashes[], { table, hashFiles, added }: KeyScope): Promise<Set<KeptHashes>> {
  const damaged = new Set<KeptHashes>();
  const read = (kept: KeptHashes, visit: (words: Int32Array) => void): void => {
    if (!hashFiles.read(kept, visit)) damaged.add(kept);
  };
  const fresh = all.filter((kept) => added.has(kept));
  const freshCount = fresh.flatMap(({ lengths }) => lengths).reduce((sum, length) => sum + length / 2, 0);
  let suspects = all;
  if (freshCount <= mostToLookFor) {
    const finder = new HashFinder(freshCount);
    for (const kept of fresh) read(kept, (words) => finder.add(words));
    suspects = all.filter((kept) => {
      let isSuspect = kept.mayRepeat;
      if (!isSuspect && freshCount > 0) {
        read(kept, (words) => {
          isSuspect ||= finder.findsAny(words);
        });
      }
      return isSuspect;
    });
  }
  const store = new KeyStore<KeptHashes>(table);
  for (const kept of suspects) {
    read(kept, (lent) => {
      const words = new Int32Array(new SharedArrayBuffer(lent.byteLength));
      words.set(lent);
      store.add({ words, firstRow: 0 }, kept);
    });
  }
  if (damaged.size > 0 || suspects.length === 0) return damaged;
  const repeats = await store.findRepeats();
  const owners = new Set(repeats?.map(({ owner }) => owner) ?? suspects);
  for (const kept of suspects) kept.mayRepeat = owners.has(kept);
  return damaged;
}

/** Returns whether the files' hashes are sound. `rescan` has the prefilter hash the files that lack theirs. */
export async function mergeKey(key: KeptKey, scope: KeyScope, rescan: () => Promise<void>): Promise<boolean> {
  const { files, narrow } = scope;
  const hashesOf = ({ measures }: TrackedFile): KeptHashes => measures[idOf(key)] as KeptHashes;
  for (let attempt = 0; attempt < 3; attempt++) {
    if (attempt > 0 && key.ownId) await rescan();
    if (!files.every(hashesOf)) key.ownId = undefined;
    const unhashed = files.filter((file) => !hashesOf(file));
    if (unhashed.length > 0) await hashInSql(key, unhashed, scope);
    const damaged = await markRepeats(files.map(hashesOf), scope);
    for (const file of files) if (damaged.has(hashesOf(file))) delete file.measures[idOf(key)];
    if (damaged.size > 0) continue;

    const sharing = files.filter((file) => hashesOf(file).mayRepeat);
    if (sharing.length === 0) key.job.reading = { value: 0 };
    else {
      const { target } = await narrow(sharing);
      await takeReadings([key.job], target);
      key.job.sample = () => querySamples(key.probe, target);
    }
    return true;
  }
  return false;
}
