// Makes a table readable again that was copied while it was written to.

import type { ObjectStore } from '../../storage/object-store.ts';
import { type Action, removalOf } from './actions.ts';
import { appendToLog } from './append-log.ts';
import { keyOf, listLog, logFolder } from './log.ts';
import { loadSnapshot, oldestVersion } from './snapshot.ts';
import type { Snapshot, TableFile } from './table-state.ts';

const detachedFolder = '_troth/v1/detached/';

/** Commits after a gap cannot be applied. They are moved aside, so that the gap can be written to. */
async function detachAfterGap(store: ObjectStore): Promise<number> {
  const { commits, checkpoints } = await listLog(store);
  let last = [...checkpoints.keys()].at(-1) ?? -1;
  while (commits.has(last + 1)) last++;
  const beyond = [...commits].filter(([version]) => version > last).reverse();
  for (const [, { key }] of beyond) {
    await store.put(key.replace(logFolder, detachedFolder), (await store.get(key)) ?? '');
    await store.delete(key);
  }
  return beyond.length;
}

const partitionName = ({ partition }: TableFile): string => JSON.stringify(partition);

function filesByPartition({ files }: Snapshot): Map<string, TableFile[]> {
  const groups = new Map<string, TableFile[]>();
  for (const file of files) if (!groups.get(partitionName(file))?.push(file)) groups.set(partitionName(file), [file]);
  return groups;
}

/** Each partition that lacks a file goes back to its newest version that is whole, or else is removed. */
export async function mendTable(store: ObjectStore): Promise<{ detachedCommits: number; absentFiles: number }> {
  const detachedCommits = await detachAfterGap(store);
  const log = await listLog(store);
  if (log.latest === undefined) return { detachedCommits, absentFiles: 0 };
  const latest = await loadSnapshot(store, log, log.latest);
  const sizes = new Map((await store.list()).map(({ key, size }) => [key, size]));
  const isPresent = ({ add }: TableFile): boolean => sizes.get(keyOf(store, add.path)) === add.size;
  const absent = latest.files.filter((file) => !isPresent(file));
  if (absent.length === 0) return { detachedCommits, absentFiles: 0 };

  const broken = new Set(absent.map(partitionName));
  const actions: Action[] = latest.files
    .filter((file) => broken.has(partitionName(file)))
    .map(({ add }) => removalOf(add));
  for (let version = latest.version - 1; version >= oldestVersion(log) && broken.size > 0; version--) {
    const earlier = await loadSnapshot(store, log, version).catch(() => undefined);
    const types = new Map(earlier?.fields.map(({ name, type }) => [name, JSON.stringify(type)]));
    if (!earlier || latest.fields.some(({ name, type }) => types.has(name) && types.get(name) !== JSON.stringify(type)))
      break;
    const groups = filesByPartition(earlier);
    for (const name of broken) {
      const files = groups.get(name) ?? [];
      if (!files.every(isPresent)) continue;
      actions.push(...files.map(({ add }) => ({ add: { ...add, dataChange: true } })));
      broken.delete(name);
    }
  }
  await appendToLog(store, latest, { operation: 'FSCK', parameters: {}, metadata: undefined, actions });
  return { detachedCommits, absentFiles: absent.length };
}
