// Writes runs that arrive together in one commit.

import { setImmediate } from 'node:timers/promises';
import type { Db } from '../store/open-store.ts';
import type { BeforeReading } from './drafts.ts';
import { type RunRow, recordRuns } from './record-runs.ts';
import type { RecordedRun } from './registry.ts';

interface Waiting {
  row: RunRow;
  resolve(recorded: RecordedRun): void;
  reject(error: unknown): void;
}

const largestBatch = 32;

/** Runs that arrive together share one commit, and so one wait for the disk. None is answered before its commit. */
export class RunWriter {
  readonly #queues = new Map<Db, Waiting[]>();

  readonly #beforeReading: BeforeReading;

  constructor(beforeReading: BeforeReading) {
    this.#beforeReading = beforeReading;
  }

  write(db: Db, row: RunRow): Promise<RecordedRun> {
    return new Promise((resolve, reject) => {
      const queue = this.#queues.get(db);
      if (queue) queue.push({ row, resolve, reject });
      else void this.#drain(db, [{ row, resolve, reject }]);
    });
  }

  async #drain(db: Db, queue: Waiting[]): Promise<void> {
    this.#queues.set(db, queue);
    while (queue.length > 0) {
      await setImmediate();
      await commit(db, queue.splice(0, largestBatch), this.#beforeReading);
    }
    this.#queues.delete(db);
  }
}

async function commit(db: Db, batch: Waiting[], beforeReading: BeforeReading): Promise<void> {
  try {
    const stored = await recordRuns(
      db,
      batch.map(({ row }) => row),
      { beforeReading },
    );
    for (const [index, recorded] of stored.entries()) batch[index]?.resolve(recorded);
  } catch (error) {
    // One run that cannot be stored must not take the others with it.
    if (batch.length > 1) for (const one of batch) await commit(db, [one], beforeReading);
    else batch[0]?.reject(error);
  }
}
