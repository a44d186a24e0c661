// Vacuums a Delta table, and restores an earlier version.

import { randomUUID } from 'node:crypto';
import { isHousekeepingFolder } from '../../storage/choose-files.ts';
import type { ObjectStore, StoredObject } from '../../storage/object-store.ts';
import { TrothError } from '../../support/errors.ts';
import { mapLimited, parallelRequests } from '../../support/map-limited.ts';
import { type Action, identityOf, removalOf } from './actions.ts';
import { appendToLog } from './append-log.ts';
import { commitKey, keyOf, listLog, readActions, versionAt } from './log.ts';
import { assertWritable } from './protocol.ts';
import { loadSnapshot, oldestVersion } from './snapshot.ts';
import type { Snapshot } from './table-state.ts';

// A restore brings back files that a clean-up is free to delete. Each leaves a marker before it looks for the
// other's, so at least one of them sees the other and gives way.
const cleanedMarker = '_troth/v1/cleaned-before-';
const restoringMarker = '_troth/v1/restoring-';

/** A writer is taken for dead, and its files and markers for abandoned, after this long. */
const longestWriteMs = 24 * 3600_000;

const markedVersion = (prefix: string, { key }: StoredObject): number => Number.parseInt(key.slice(prefix.length), 10);
const isAbandoned = ({ modifiedAt }: StoredObject): boolean =>
  Date.now() - Number(modifiedAt ?? Date.now()) > longestWriteMs;

export interface Retention {
  /** Every version that was current at some time in this span stays readable. */
  retainMs: number;
  /** So do this many of the latest versions, whatever their age. At least 1. */
  retainVersions?: number | undefined;
}

export interface CleanUp {
  oldestRetained: number;
  deletedFiles: number;
}

async function filesInUse(store: ObjectStore, oldest: number): Promise<{ used: Set<string>; removed: Set<string> }> {
  const log = await listLog(store);
  const snapshot = await loadSnapshot(store, log, oldest);
  const later = [...log.commits.keys()].filter((version) => version > oldest);
  const commits = await mapLimited(later, parallelRequests, (version) => readActions(store, commitKey(version)));
  const adds = [...snapshot.files, ...commits.flat()].flatMap(({ add }) => (add ? [add] : []));
  const keys = (files: { path: string }[]): Set<string> => new Set(files.map(({ path }) => keyOf(store, path)));
  return { used: keys(adds), removed: keys(snapshot.tombstones) };
}

/** Deletes the data files and checkpoints that no retained version needs. Commits stay, so the history is complete. */
export async function cleanUp(store: ObjectStore, latest: Snapshot, retention: Retention): Promise<CleanUp> {
  assertWritable(latest);
  const log = await listLog(store);
  const byAge = (await versionAt(store, log, new Date(Date.now() - retention.retainMs))) ?? 0;
  const byCount = latest.version + 1 - Math.max(retention.retainVersions ?? 1, 1);
  const wanted = Math.max(Math.min(byAge, byCount), oldestVersion(log));

  const earlierMarkers = await store.list(cleanedMarker);
  await store.put(cleanedMarker + wanted, '');
  const restores = (await store.list(restoringMarker)).filter((marker) => !isAbandoned(marker));
  const oldestRetained = Math.min(wanted, ...restores.map((marker) => markedVersion(restoringMarker, marker)));

  const { used, removed } = await filesInUse(store, oldestRetained);
  const isDataFile = (key: string): boolean =>
    /\.parquet$|\.tmp$/.test(key) &&
    key
      .split('/')
      .slice(0, -1)
      .every((step) => step.includes('=') && !isHousekeepingFolder(step));
  const unused = (await store.list()).filter(
    (object) => !used.has(object.key) && (removed.has(object.key) || (isDataFile(object.key) && isAbandoned(object))),
  );
  const outdated = earlierMarkers.filter((marker) => markedVersion(cleanedMarker, marker) < wanted);
  const oldCheckpoints = [...log.checkpoints].filter(([version]) => version <= oldestRetained).slice(0, -1);
  outdated.push(...oldCheckpoints.flatMap(([, parts]) => parts));
  await mapLimited([...unused, ...outdated], parallelRequests, ({ key }) => store.delete(key));
  return { oldestRetained, deletedFiles: unused.length };
}

/** Commits `target`'s rows and columns as the version after `base`. */
export async function restoreVersion(
  store: ObjectStore,
  base: Snapshot,
  target: Snapshot,
  metadata: Record<string, unknown> | undefined,
): Promise<Snapshot> {
  assertWritable(base);
  const lacking = (snapshot: Snapshot, other: Snapshot): Snapshot['files'] => {
    const present = new Set(snapshot.files.map(({ add }) => identityOf(add)));
    return other.files.filter(({ add }) => !present.has(identityOf(add)));
  };
  const returning = lacking(base, target);
  const actions: Action[] = [
    ...(JSON.stringify(target.metadata) === JSON.stringify(base.metadata) ? [] : [{ metaData: target.metadata }]),
    ...lacking(target, base).map(({ add }) => removalOf(add)),
    ...returning.map(({ add }) => ({ add: { ...add, dataChange: true } })),
  ];
  const marker = `${restoringMarker}${target.version}-${randomUUID()}`;
  await store.put(marker, '');
  try {
    const isCleaned = (await store.list(cleanedMarker)).some(
      (each) => markedVersion(cleanedMarker, each) > target.version,
    );
    const stored = new Set((await store.list()).map(({ key }) => key));
    if (returning.some(({ add }) => isCleaned || !stored.has(keyOf(store, add.path)))) {
      const message = `Version ${target.version} of ${store.location} cannot be restored: a clean-up has removed it`;
      throw new TrothError('delta-version-missing', message);
    }
    const parameters = { version: String(target.version) };
    return await appendToLog(store, base, { operation: 'RESTORE', parameters, metadata, actions });
  } finally {
    await store.delete(marker).catch(() => {});
  }
}
