// A small pool of database connections.

import type { Connection } from '../../sql/connection.ts';

/** Lends each statement a connection of its own, opening more only while statements are waiting. */
export class Pool {
  readonly #all: Connection[];
  readonly #idle: Connection[];
  readonly #waiting: ((connection: Connection) => void)[] = [];
  readonly #opening: Promise<void>[] = [];
  readonly #openAnother: () => Promise<Connection>;
  readonly #size: number;

  /** Where a connection can run statements side by side, `openAnother` is left out. */
  constructor(first: Connection, size = 1, openAnother: () => Promise<Connection> = async () => first) {
    this.#all = [first];
    this.#idle = [first];
    this.#size = size;
    this.#openAnother = openAnother;
  }

  async use<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    const connection = this.#idle.pop() ?? (await this.#nextFree());
    try {
      return await work(connection);
    } finally {
      this.#release(connection);
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.#opening);
    await Promise.all([...new Set(this.#all)].map((connection) => connection.close()));
  }

  #nextFree(): Promise<Connection> {
    if (this.#opening.length + 1 < this.#size) {
      const add = (connection: Connection): void => {
        this.#all.push(connection);
        this.#release(connection);
      };
      // A server at its connection limit refuses, and the statements then take turns on the ones we have.
      this.#opening.push(this.#openAnother().then(add, () => {}));
    }
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  #release(connection: Connection): void {
    const next = this.#waiting.shift();
    if (next) next(connection);
    else this.#idle.push(connection);
  }
}
