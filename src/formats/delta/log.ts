// Lists and reads the files of a Delta log.

import type { ObjectStore, StoredObject } from '../../storage/object-store.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import type { Action, CommitInfo } from './actions.ts';

export const logFolder = '_delta_log/';
export const lastCheckpointKey = `${logFolder}_last_checkpoint`;

export const versionPrefix = (version: number): string => logFolder + String(version).padStart(20, '0');
export const commitKey = (version: number): string => `${versionPrefix(version)}.json`;

export interface LogListing {
  commits: Map<number, StoredObject>;
  /** The files of each checkpoint that has all its parts. */
  checkpoints: Map<number, StoredObject[]>;
  /** Undefined when the listing is empty. */
  latest: number | undefined;
}

const logFileName =
  /^(\d{20})\.(?:json|(checkpoint)(?:\.\d{10}\.(\d{10})\.parquet|\.parquet|\.[\w-]{36}\.(?:json|parquet)))$/;

export async function listLog(store: ObjectStore, fromVersion = 0): Promise<LogListing> {
  const log: LogListing = { commits: new Map(), checkpoints: new Map(), latest: undefined };
  const partsSeen = new Map<string, StoredObject[]>();
  for (const object of await store.list(logFolder, versionPrefix(fromVersion))) {
    const [, digits, isCheckpoint, partCount = '1'] = logFileName.exec(object.key.slice(logFolder.length)) ?? [];
    if (digits === undefined) continue;
    const version = Number(digits);
    if (isCheckpoint) {
      const group = Number(partCount) > 1 ? `${version}/${partCount}` : object.key;
      const parts = [...(partsSeen.get(group) ?? []), object];
      partsSeen.set(group, parts);
      if (parts.length < Number(partCount) || object.size === 0) continue;
      log.checkpoints.set(version, parts);
    } else {
      log.commits.set(version, object);
    }
    log.latest = version;
  }
  return log;
}

/** Only from the last checkpoint on, when the table says where that is. The pointer is a hint and may be stale. */
export async function listRecentLog(store: ObjectStore): Promise<LogListing> {
  const pointer = /"version"\s*:\s*(\d+)/.exec(String(await store.get(lastCheckpointKey)));
  const recent = pointer ? await listLog(store, Number(pointer[1])) : undefined;
  return recent?.checkpoints.size ? recent : listLog(store);
}

export function damagedLog(store: ObjectStore, problem: string): TrothError {
  return new TrothError('delta-log-damaged', `The log of the Delta table ${store.location} is damaged: ${problem}`);
}

export async function readActions(store: ObjectStore, key: string): Promise<Action[]> {
  const text = (await store.get(key))?.toString();
  if (!text?.trim()) throw damagedLog(store, `${key} is ${text === undefined ? 'missing' : 'empty'}`);
  return text.split('\n').flatMap((line, index) => {
    if (!line.trim()) return [];
    const where = `line ${index + 1} of ${key}`;
    let action: Action;
    try {
      action = JSON.parse(line) ?? {};
    } catch (error) {
      throw damagedLog(store, `${where} is not JSON (${describeError(error)})`);
    }
    // To pass over such a line would drop rows, or bring deleted ones back.
    if ([action.add, action.remove].some((file) => file && !(typeof file.path === 'string' && file.path)))
      throw damagedLog(store, `${where} names no file`);
    return [action];
  });
}

export function commitInfoOf(actions: Action[]): CommitInfo {
  return actions.find((action) => action.commitInfo)?.commitInfo ?? {};
}

/** The time that the writer recorded, which survives copying the table, or else the file's. */
export function commitTime(info: CommitInfo, file: StoredObject | undefined): Date {
  return new Date(info.inCommitTimestamp ?? info.timestamp ?? file?.modifiedAt ?? 0);
}

/** The version that was current at `time`, or undefined when the log starts later. */
export async function versionAt(store: ObjectStore, { commits }: LogListing, time: Date): Promise<number | undefined> {
  const entries = [...commits];
  let [low, high] = [0, entries.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    const [version, file] = entries[middle] as [number, StoredObject];
    if (commitTime(commitInfoOf(await readActions(store, commitKey(version))), file) <= time) low = middle + 1;
    else high = middle;
  }
  return entries[low - 1]?.[0];
}

/** The store's key for a path in the log. */
export function keyOf(store: ObjectStore, uri: string): string {
  const key = decodeURIComponent(uri)
    .replace(/^file:\/+/, '/')
    .replace(/^s3[an]:/, 's3:');
  if (key.startsWith(`${store.location}/`))
    return keyOf(store, encodeURIComponent(key.slice(store.location.length + 1)));
  if (!/^\/|^[a-z][a-z0-9+.-]*:\/|(^|[/\\])\.\.[/\\]/i.test(key)) return key;
  const message = `The Delta table ${store.location} refers to ${key}, outside its folder, as a shallow clone does`;
  throw new TrothError('delta-feature-unsupported', message, { hint: 'Check the source table or a deep clone.' });
}
