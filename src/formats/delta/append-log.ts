// Writes the next version of a Delta log.

import { randomUUID } from 'node:crypto';
import type { ObjectStore } from '../../storage/object-store.ts';
import { TrothError } from '../../support/errors.ts';
import { trothVersion } from '../../support/package.ts';
import { type Action, type CommitInfo, formatActions } from './actions.ts';
import { writeCheckpoint } from './checkpoint.ts';
import { commitKey } from './log.ts';
import { replay } from './snapshot.ts';
import type { Snapshot } from './table-state.ts';

const checkpointInterval = 10;

export interface LogEntry {
  operation: string;
  parameters: Record<string, string>;
  metadata: Record<string, unknown> | undefined;
  actions: Action[];
}

function actionsOf({ protocol, metadata, transactions, tombstones, files }: Snapshot): Action[] {
  return [
    { protocol },
    { metaData: metadata },
    ...transactions.map((txn) => ({ txn })),
    ...tombstones.map((remove) => ({ remove })),
    ...files.map(({ add }) => ({ add })),
  ];
}

/** Writes the version after `base`, or throws `delta-conflict` if another writer has. */
export async function appendToLog(store: ObjectStore, base: Snapshot | undefined, entry: LogEntry): Promise<Snapshot> {
  const version = (base?.version ?? -1) + 1;
  // Reading as of a time needs times that rise, whatever the writers' clocks say.
  const timestamp = Math.max(Date.now(), (base?.committedAt.getTime() ?? 0) + 1);
  const commitInfo: CommitInfo = {
    timestamp,
    operation: entry.operation,
    operationParameters: entry.parameters,
    engineInfo: `troth/${trothVersion}`,
    txnId: randomUUID(),
    ...(entry.metadata && { userMetadata: JSON.stringify(entry.metadata) }),
  };
  const text = formatActions([{ commitInfo }, ...entry.actions]);
  // A put whose reply was lost is sent again and then finds itself in the way.
  const hasWon =
    (await store.putIfAbsent(commitKey(version), text)) || String(await store.get(commitKey(version))) === text;
  if (!hasWon) {
    throw new TrothError('delta-conflict', `Another writer committed version ${version} of ${store.location} first`, {
      hint: 'Nothing was changed. Run again.',
    });
  }
  const snapshot = replay(store, version, new Date(timestamp), [...(base ? actionsOf(base) : []), ...entry.actions]);
  // The commit stands without its checkpoint, and the next one makes up for it.
  if (version > 0 && version % checkpointInterval === 0) await writeCheckpoint(store, snapshot).catch(() => {});
  return snapshot;
}
