// Notices a PostgreSQL server that has gone silent.

import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';

const askAfterMs = 1000;
const answerWithinMs = 3000;

/**
 * Tells a database that has gone silent from a statement that is slow, which a timeout cannot. While a call waits, a
 * new connection is tried. If nothing answers, calls fail, and go on failing at once until something does.
 */
export class SilenceWatch {
  readonly #url: string;
  readonly #waiting = new Map<(silence: Error) => void, number>();
  #answers = 0;
  #silence: Error | undefined;
  #isWatching = false;
  #isClosed = false;

  constructor(url: string) {
    this.#url = url;
  }

  /** `isAnswer` is false for a call that can end without a word from the database. */
  async during<Result>(call: () => Promise<Result>, isAnswer = true): Promise<Result> {
    if (this.#silence) throw this.#silence;
    return new Promise((resolve, reject) => {
      this.#waiting.set(reject, performance.now());
      if (!this.#isWatching) void this.#watch();
      call().then(
        (result) => {
          this.#waiting.delete(reject);
          if (isAnswer) this.#answers++;
          resolve(result);
        },
        (error) => {
          this.#waiting.delete(reject);
          reject(error);
        },
      );
    });
  }

  close(): void {
    this.#isClosed = true;
  }

  async #watch(): Promise<void> {
    this.#isWatching = true;
    while (this.#silence || this.#waiting.size > 0) {
      await sleep(askAfterMs / 2, undefined, { ref: false });
      if (this.#isClosed) return;
      const [oldest = performance.now()] = this.#waiting.values();
      if (!this.#silence && performance.now() - oldest < askAfterMs) continue;
      const answers = this.#answers;
      // A process that was itself held up may not have read the first answer in time, so it asks twice.
      const silence = (await this.#probe()) && (this.#silence ?? (await this.#probe()));
      this.#silence = answers === this.#answers ? silence : undefined;
      if (!this.#silence) continue;
      for (const fail of this.#waiting.keys()) fail(this.#silence);
      this.#waiting.clear();
    }
    this.#isWatching = false;
  }

  /** Why nothing answered. A refusal by the database, as when it is full, is an answer. */
  async #probe(): Promise<Error | undefined> {
    const client = new pg.Client({ connectionString: this.#url, connectionTimeoutMillis: answerWithinMs });
    client.on('error', () => {});
    try {
      await client.connect();
      return undefined;
    } catch (cause) {
      return cause instanceof pg.DatabaseError ? undefined : new Error('it does not answer', { cause });
    } finally {
      client.end().catch(() => {});
    }
  }
}
