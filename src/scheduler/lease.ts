// A running entry's hold on the queue, which also carries its log to the store and a cancellation back.

import type { Db } from '../store/open-store.ts';
import type { Claimed } from './claims.ts';
import { cancellation } from './queue.ts';

/** A cancellation is noticed within this time. */
const longestRenewalMs = 1000;
const mostLogCharacters = 64_000;

export class Lease {
  readonly entry: Claimed;
  readonly #db: Db;
  readonly #stop = new AbortController();
  readonly #renewal: NodeJS.Timeout;
  #renewing: Promise<void> | undefined;
  #log: string;
  #cancelledBy: string | null;

  constructor(db: Db, entry: Claimed, leaseMs: number, onFault: (error: unknown) => void) {
    this.entry = entry;
    this.#db = db;
    this.#log = entry.log ?? '';
    this.#cancelledBy = entry.cancelled_by;
    if (this.#cancelledBy !== null) this.stop();
    const renew = (): void => {
      this.#renewing ??= this.#extendTo(Date.now() + leaseMs)
        .catch(onFault)
        .finally(() => {
          this.#renewing = undefined;
        });
    };
    this.#renewal = setInterval(renew, Math.min(leaseMs / 4, longestRenewalMs));
  }

  /** Aborts when the run is cancelled, taken over or stopped. */
  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  /** Whether the run has been stopped for another server to carry on. */
  get isLost(): boolean {
    return this.signal.aborted && this.#cancelledBy === null;
  }

  /** Why the signal has aborted, if it has. */
  get interruption(): { code: string; reason: string } | undefined {
    if (this.#cancelledBy !== null) return cancellation(this.#cancelledBy);
    return this.isLost
      ? { code: 'run-interrupted', reason: 'Its server stopped, and the run was handed over' }
      : undefined;
  }

  get logText(): string {
    return this.#log;
  }

  /** A long log keeps its end. */
  log(line: string, at: Date): void {
    this.#log = `${this.#log}${at.toISOString()} ${line}\n`.slice(-mostLogCharacters);
  }

  stop(): void {
    this.#stop.abort();
  }

  release(): void {
    clearInterval(this.#renewal);
  }

  /** Lets another server take the run at once. */
  async handOver(): Promise<void> {
    this.release();
    await this.#renewing;
    await this.#extendTo(0);
  }

  async #extendTo(lease_until: number): Promise<void> {
    const { id, claim } = this.entry;
    const held = await this.#db
      .updateTable('run_queue')
      .set({ lease_until, log: this.#log })
      .where((where) => where.and({ id, claim }))
      .returning('cancelled_by')
      .executeTakeFirst();
    if (held) this.#cancelledBy = held.cancelled_by;
    if (held?.cancelled_by !== null) this.stop();
  }
}
