// A Delta table: its versions, history and commits.

import type { FileSet, StoreAccess } from '../../storage/data-file.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { openObjectStore } from '../../storage/open-store.ts';
import { TrothError } from '../../support/errors.ts';
import { mapLimited, parallelRequests } from '../../support/map-limited.ts';
import type { Scratch } from '../../support/scratch.ts';
import { type Commit, commitRows } from './commit.ts';
import { commitInfoOf, commitTime, listLog, listRecentLog, readActions, versionAt } from './log.ts';
import { type CleanUp, cleanUp, type Retention, restoreVersion } from './retention.ts';
import { loadSnapshot } from './snapshot.ts';
import { type FileChoice, snapshotFiles } from './snapshot-files.ts';
import type { Snapshot } from './table-state.ts';

/** A version, or the time at which it was current. */
export type AsOf = number | Date;

export interface HistoryEntry {
  version: number;
  committedAt: Date;
  /** `WRITE` or `RESTORE`, or whatever another writer recorded. */
  operation: string | undefined;
  /** For a restore, `version` is the one brought back. */
  parameters: Record<string, string>;
  /** What the commit was given. Another writer's free text comes as `{ text }`. */
  metadata: Record<string, unknown> | undefined;
}

/** Reads `7`, `2026-01-31` or `2026-01-31T09:00:00+01:00`. A time without a zone is UTC. */
export function parseAsOf(text: string): AsOf {
  if (/^\d+$/.test(text)) return Number(text);
  const [, day, clock = '00:00', zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+) ?(Z|[+-]\d\d:?\d\d)?)?$/i.exec(text) ?? [];
  const time = new Date(`${day}T${clock}${zone}`);
  if (!Number.isNaN(time.getTime()) && new Date(`${day}`).toISOString().startsWith(`${day}`)) return time;
  throw new TrothError('as-of-invalid', `"${text}" is neither a version nor a time`, {
    hint: 'Write a whole number, or a time such as 2026-01-31T09:00:00Z.',
  });
}

function parseUserMetadata(text: string | undefined): HistoryEntry['metadata'] {
  if (typeof text !== 'string') return undefined;
  try {
    return text.startsWith('{') ? JSON.parse(text) : { text };
  } catch {
    return { text };
  }
}

/** A Delta table in a folder or an object store. It need not exist until the first commit. */
export class DeltaTable {
  readonly store: ObjectStore;

  constructor(store: ObjectStore) {
    this.store = store;
  }

  static async open(location: string, access: StoreAccess): Promise<DeltaTable> {
    return new DeltaTable(await openObjectStore(location, access));
  }

  /** Undefined when nothing has been committed. */
  async latest(): Promise<Snapshot | undefined> {
    const log = await listRecentLog(this.store);
    return log.latest === undefined ? undefined : loadSnapshot(this.store, log, log.latest);
  }

  async snapshot(asOf?: AsOf): Promise<Snapshot> {
    const { store } = this;
    const log = await (asOf === undefined ? listRecentLog(store) : listLog(store));
    if (log.latest === undefined) {
      throw new TrothError('data-missing', `There is no Delta table at ${store.location}: it has no _delta_log`);
    }
    if (!(asOf instanceof Date)) return loadSnapshot(store, log, asOf ?? log.latest);
    const version = await versionAt(store, log, asOf);
    if (version !== undefined) return loadSnapshot(store, log, version);
    const message = `The Delta table ${store.location} has no version as old as ${asOf.toISOString()}`;
    throw new TrothError('delta-version-missing', message);
  }

  /** A version's rows as local files. `tableQuery` turns them into SQL. */
  files(snapshot: Snapshot, scratch: Scratch, choice?: FileChoice): Promise<FileSet> {
    return snapshotFiles(this.store, snapshot, scratch, choice);
  }

  /** Newest first. */
  async history(limit = Number.POSITIVE_INFINITY): Promise<HistoryEntry[]> {
    const commits = [...(await listLog(this.store)).commits].reverse().slice(0, limit);
    return mapLimited(commits, parallelRequests, async ([version, file]) => {
      const info = commitInfoOf(await readActions(this.store, file.key));
      return {
        version,
        committedAt: commitTime(info, file),
        operation: info.operation,
        parameters: info.operationParameters ?? {},
        metadata: parseUserMetadata(info.userMetadata),
      };
    });
  }

  /** Throws `delta-conflict`, and changes nothing, if `commit.base` is no longer the latest version. */
  commit(commit: Commit): Promise<Snapshot> {
    return commitRows(this.store, commit);
  }

  /** Brings back an earlier version as a new one. */
  async restore(asOf: AsOf, metadata?: Record<string, unknown>): Promise<Snapshot> {
    return restoreVersion(this.store, await this.snapshot(), await this.snapshot(asOf), metadata);
  }

  async cleanUp(retention: Retention): Promise<CleanUp> {
    return cleanUp(this.store, await this.snapshot(), retention);
  }
}
