// The handle on an embedded DuckDB.

import type { DuckDBConnection, DuckDBInstance, DuckDBValue, Json } from '@duckdb/node-api';
import { asDiskFault } from '../support/disk-fault.ts';
import { Scratch } from '../support/scratch.ts';
import { quoteText } from '../support/sql-text.ts';

export interface DuckDbOptions {
  /** A database file. The default is in memory. */
  path?: string | undefined;
  readOnly?: boolean | undefined;
  /** Bytes. Past it the engine spills to a private temporary folder. */
  memoryLimit?: number | undefined;
  /** Interrupts whatever is running. */
  signal?: AbortSignal | undefined;
}

/** Lossless: BIGINT, DECIMAL, dates and times come back as text. */
export type JsonRow = Record<string, Json>;

/** An embedded DuckDB that works in UTC and never downloads an extension. */
export class DuckDb {
  readonly scratch: Scratch = new Scratch();
  readonly #options: DuckDbOptions;
  #starting: Promise<DuckDBInstance> | undefined;
  #instance: DuckDBInstance | undefined;
  #isClosed = false;
  readonly #busy = new Set<DuckDBConnection>();
  #signal: AbortSignal | undefined;
  #isConfined = false;
  #drops: string[] = [];
  #named = 0;

  /** The engine is loaded for the first statement, which takes longer than scanning a small file does. */
  constructor(options: DuckDbOptions = {}) {
    this.#options = options;
    this.listenTo(options.signal);
  }

  static async open(options: DuckDbOptions = {}): Promise<DuckDb> {
    const database = new DuckDb(options);
    try {
      await database.start();
      return database;
    } catch (error) {
      database.close();
      throw error;
    }
  }

  /** Loads the engine, unless that has been done. */
  start(): Promise<DuckDBInstance> {
    this.#starting ??= this.#create();
    return this.#starting;
  }

  async #create(): Promise<DuckDBInstance> {
    const { path = ':memory:', readOnly, memoryLimit } = this.#options;
    const settings = {
      autoinstall_known_extensions: 'false',
      autoload_known_extensions: 'false',
      // It keeps only remote files, which the engine never reads, and costs time for each local one.
      enable_external_file_cache: 'false',
      temp_directory: this.scratch.newPath('-spill'),
      ...(readOnly && { access_mode: 'READ_ONLY' }),
      ...(memoryLimit && { memory_limit: `${Math.floor(memoryLimit)}B` }),
    };
    const instance = await (await import('./library.ts')).DuckDBInstance.create(path, settings);
    const connection = await instance.connect();
    await connection.run("SET GLOBAL TimeZone = 'UTC'");
    connection.closeSync();
    if (this.#isClosed) instance.closeSync();
    else this.#instance = instance;
    return instance;
  }

  /** Replaces the signal that interrupts whatever is running. */
  listenTo(signal: AbortSignal | undefined): void {
    this.#signal?.removeEventListener('abort', this.#interrupt);
    this.#signal = signal;
    signal?.addEventListener('abort', this.#interrupt);
  }

  /** For long work outside the engine. */
  get signal(): AbortSignal | undefined {
    return this.#signal;
  }

  /** Lends a connection of its own to `work`, for transactions, streams and appenders. */
  async withConnection<Result>(work: (connection: DuckDBConnection) => Promise<Result>): Promise<Result> {
    this.#signal?.throwIfAborted();
    const connection = await (await this.start()).connect();
    this.#busy.add(connection);
    try {
      return await work(connection);
    } catch (error) {
      throw asDiskFault(error);
    } finally {
      this.#busy.delete(connection);
      connection.closeSync();
    }
  }

  async run(sql: string, values?: DuckDBValue[]): Promise<void> {
    await this.withConnection((connection) => connection.run(sql, values));
  }

  rows<Row = JsonRow>(sql: string, values?: DuckDBValue[]): Promise<Row[]> {
    return this.withConnection(
      async (connection) => (await connection.runAndReadAll(sql, values)).getRowObjectsJson() as Row[],
    );
  }

  /**
   * From here on only these files and folders can be reached, and no setting can change.
   * They stay writable, so users' SQL must also pass `assertReadOnlyQuery`.
   */
  async confine(allowed: { files?: string[]; folders?: string[] }): Promise<void> {
    this.#isConfined = true;
    const list = (paths: string[] = []): string => `[${paths.map(quoteText).join(', ')}]`;
    await this.run(
      `SET allowed_paths = ${list(allowed.files)}; SET allowed_directories = ${list(allowed.folders)};
       SET allowed_configs = ['streaming_buffer_size'];
       SET enable_external_access = false; SET lock_configuration = true`,
    );
  }

  /** A name that nothing uses yet, for a table that `empty` is to drop. */
  newName(purpose: string): string {
    const name = `troth_${purpose}${this.#named++}`;
    this.#drops.push(`DROP TABLE IF EXISTS ${name}`);
    return name;
  }

  /** Runs `work`, and then removes the tables and scratch files that it named. */
  async temporarily(work: () => Promise<void>): Promise<void> {
    const [earlier, sweep] = [this.#drops.length, this.scratch.mark()];
    await work();
    if (this.#drops.length > earlier) await this.run(this.#drops.splice(earlier).join(';'));
    sweep();
  }

  /** Drops all that has a `newName`. False when more would be left: a confinement, a statement or scratch files. */
  async empty(): Promise<boolean> {
    if (this.#isConfined || this.#busy.size > 0 || !this.scratch.isEmpty) return false;
    if (this.#drops.length > 0) await this.run(this.#drops.splice(0).join(';'));
    this.scratch.lease = {};
    return true;
  }

  close(): void {
    this.listenTo(undefined);
    this.#interrupt();
    this.#isClosed = true;
    this.#instance?.closeSync();
    this.scratch.remove();
  }

  readonly #interrupt = (): void => {
    for (const connection of this.#busy) connection.interrupt();
  };
}
