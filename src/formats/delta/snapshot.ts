// Replays a Delta log to one version.

import type { PartitionValues } from '../../storage/hive-partitions.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { TrothError } from '../../support/errors.ts';
import { mapLimited, parallelRequests } from '../../support/map-limited.ts';
import {
  type Action,
  type AddFile,
  identityOf,
  type Protocol,
  type RemoveFile,
  type TableMetadata,
  type Transaction,
} from './actions.ts';
import { readCheckpoint } from './checkpoint.ts';
import { commitInfoOf, commitKey, commitTime, damagedLog, type LogListing, readActions } from './log.ts';
import { assertReadable, columnMappingMode } from './protocol.ts';
import { type DeltaField, physicalName } from './schema.ts';
import type { Snapshot } from './table-state.ts';

/** Applies a log's actions, oldest first. */
export function replay(store: ObjectStore, version: number, committedAt: Date, actions: Action[]): Snapshot {
  const live = new Map<string, AddFile>();
  const tombstones = new Map<string, RemoveFile>();
  const transactions = new Map<string, Transaction>();
  let protocol: Protocol | undefined;
  let metadata: TableMetadata | undefined;
  for (const { add, remove, txn, ...action } of actions) {
    if (remove?.path) {
      live.delete(identityOf(remove));
      tombstones.set(identityOf(remove), remove);
    }
    if (add?.path) {
      live.set(identityOf(add), add);
      tombstones.delete(identityOf(add));
    }
    if (txn?.appId) transactions.set(txn.appId, txn);
    if (action.protocol?.minReaderVersion) protocol = action.protocol;
    if (action.metaData?.schemaString) metadata = action.metaData;
  }
  if (!protocol || !metadata) throw damagedLog(store, `it has no ${protocol ? 'schema' : 'protocol'}`);

  const fields: DeltaField[] = JSON.parse(metadata.schemaString).fields;
  const isMapped = columnMappingMode({ protocol, metadata }) !== 'none';
  const partitionFields = (metadata.partitionColumns ?? []).flatMap((name) =>
    fields.filter((field) => field.name.toLowerCase() === name.toLowerCase()),
  );
  // The protocol reads an empty value as null.
  const partitionOf = ({ partitionValues }: AddFile): PartitionValues =>
    Object.fromEntries(
      partitionFields.map((field) => {
        const value = partitionValues?.[isMapped ? physicalName(field) : field.name] || null;
        // A time is logged with a T and a Z, or without. Both are in UTC, and one partition must have one name.
        return [field.name, value && field.type === 'timestamp' ? value.replace(/T(.*)Z$/, ' $1') : value];
      }),
    );
  return {
    location: store.location,
    version,
    committedAt,
    fields,
    partitionColumns: partitionFields.map(({ name }) => name),
    files: [...live.values()].map((add) => ({ add, partition: partitionOf(add) })),
    protocol,
    metadata,
    tombstones: [...tombstones.values()],
    transactions: [...transactions.values()],
  };
}

/** The oldest version that the log can still rebuild. */
export function oldestVersion({ commits, checkpoints }: LogListing): number {
  const [firstCheckpoint = 0] = checkpoints.keys();
  return commits.has(0) ? 0 : firstCheckpoint;
}

export async function loadSnapshot(store: ObjectStore, log: LogListing, version: number): Promise<Snapshot> {
  if (!Number.isInteger(version) || version < oldestVersion(log) || version > (log.latest ?? -1)) {
    throw new TrothError('delta-version-missing', `The Delta table ${store.location} has no version ${version}`, {
      hint: `It has versions ${oldestVersion(log)} to ${log.latest}.`,
    });
  }
  const [start = -1, parts] = [...log.checkpoints].findLast(([checkpoint]) => checkpoint <= version) ?? [];
  const versions = Array.from({ length: version - start }, (_, index) => start + 1 + index);
  const readCommit = (each: number): Promise<Action[]> => readActions(store, commitKey(each));
  const [checkpoint, commits] = await Promise.all([
    parts ? readCheckpoint(store, parts) : [],
    mapLimited(versions, parallelRequests, readCommit),
  ]);
  const lastCommit = commits.at(-1) ?? (log.commits.has(version) ? await readCommit(version) : []);
  const committedAt = commitTime(commitInfoOf(lastCommit), log.commits.get(version) ?? parts?.[0]);
  const snapshot = replay(store, version, committedAt, [checkpoint, ...commits].flat());
  assertReadable(snapshot);
  return snapshot;
}
