// The DuckDB session in which rows are staged.

import { availableParallelism, totalmem } from 'node:os';
import type { DuckDBConnection, DuckDBValue } from '@duckdb/node-api';
import type { DuckDb } from '../duckdb/duckdb.ts';

const bytesForEachColumn = 3 * 2 ** 20;
export const usualMemoryLimit: number = 480 * 2 ** 20;
/** Each one holds buffers of its own. */
export const stageThreads: number = Math.min(availableParallelism(), 4);

/** One DuckDB connection, so that temporary tables and a transaction last from statement to statement. */
export class SqlSession {
  readonly database: DuckDb;
  /** The memory limit, when it is Troth's own choice and so may be raised. */
  flexibleLimit: number | undefined;
  readonly #connection: DuckDBConnection;
  readonly #signal: AbortSignal | undefined;
  #named = 0;

  private constructor(database: DuckDb, connection: DuckDBConnection, signal: AbortSignal | undefined) {
    this.database = database;
    this.#connection = connection;
    this.#signal = signal;
  }

  static lend<Result>(
    database: DuckDb,
    signal: AbortSignal | undefined,
    work: (sql: SqlSession) => Promise<Result>,
  ): Promise<Result> {
    return database.withConnection((connection) => work(new SqlSession(database, connection, signal)));
  }

  /** Resolves to the number of rows changed. */
  async run(sql: string, values?: DuckDBValue[]): Promise<number> {
    this.#signal?.throwIfAborted();
    return (await this.#connection.run(sql, values)).rowsChanged;
  }

  async rows<Row>(sql: string, values?: DuckDBValue[]): Promise<Row[]> {
    this.#signal?.throwIfAborted();
    return (await this.#connection.runAndReadAll(sql, values)).getRowObjectsJson() as Row[];
  }

  /** How many rows of a relation meet each condition, in one scan. */
  async count(relation: string, conditions: string[] = ['true']): Promise<number[]> {
    if (conditions.length === 0) return [];
    const counts = conditions.map((condition) => `count(CASE WHEN ${condition} THEN 1 END)`);
    const [row] = await this.rows<{ counts: string[] }>(`SELECT [${counts.join(', ')}] AS counts FROM ${relation}`);
    return (row?.counts ?? []).map(Number);
  }

  /** DuckDB spills rows to disk, but each column that it is writing holds buffers that must stay in memory. */
  async makeRoomFor(columns: number): Promise<void> {
    const needed = Math.floor(Math.min(columns * bytesForEachColumn, totalmem() * 0.8));
    if (this.flexibleLimit === undefined || needed <= this.flexibleLimit) return;
    this.flexibleLimit = needed;
    await this.run(`SET memory_limit = '${needed}B'`);
  }

  /** Runs a statement on one thread, which gives its rows out steadily and leaves the other cores to their reader. */
  async runOnOneThread(sql: string): Promise<number> {
    const [before] = await this.rows<{ threads: string }>("SELECT current_setting('threads') AS threads");
    await this.run('SET threads = 1');
    const count = await this.run(sql);
    await this.run(`SET threads = ${before?.threads}`);
    return count;
  }

  /** Keeps a query's rows in a temporary table, and resolves to its name. */
  async materialise(query: string): Promise<string> {
    const name = `temp.main.staged_${this.#named++}`;
    await this.run(`CREATE TEMP TABLE ${name} AS ${query}`);
    return name;
  }
}
