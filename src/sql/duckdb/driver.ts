// Runs statements on the embedded DuckDB.

import type { DuckDBConnection, DuckDBDataChunk, DuckDBVector } from '@duckdb/node-api';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { type Cell, toCell } from '../connection.ts';
import type { Driver, StatementOptions } from '../dialect.ts';
import { ecmaMatchFunction } from './dialect.ts';
import { mixesNanosecondsAndZones, withNowInUtc } from './nanosecond-clock.ts';
import { assertReadOnlyQuery } from './query-guard.ts';

export interface DuckDbDriverOptions {
  /** The tables that users' SQL may read. */
  tableNames(): Iterable<string>;
  ruleTimeoutSeconds(): number;
  /** Called before users' SQL first runs. */
  confine(): Promise<void>;
  translate(error: unknown): unknown;
  /** Makes the tables that users' SQL may name. Most rules are folded into the scan and never need them. */
  defineTables?(): Promise<void>;
}

async function registerEcmaMatcher(database: DuckDb): Promise<void> {
  const { BOOLEAN, DuckDBScalarFunction, VARCHAR } = await import('../../duckdb/library.ts');
  const match = (await import('../patterns/timed-matcher.ts')).timedMatcher();
  const matcher = DuckDBScalarFunction.create({
    name: ecmaMatchFunction,
    returnType: BOOLEAN,
    parameterTypes: [VARCHAR, VARCHAR],
    mainFunction(info, input, output) {
      try {
        const results = match(
          String(input.getColumnVector(1).getItem(0)),
          input.getColumnValues(0) as (string | null)[],
        );
        for (const [row, result] of results.entries()) (output as DuckDBVector<boolean>).setItem(row, result);
        output.flush();
      } catch (error) {
        info.setError(describeError(error));
      }
    },
  });
  await database.withConnection(async (connection) => connection.registerScalarFunction(matcher));
}

export class DuckDbDriver implements Driver {
  readonly database: DuckDb;
  readonly #options: DuckDbDriverOptions;
  #matcher: Promise<void> | undefined;
  #confined: Promise<void> | undefined;
  #defined: Promise<void> | undefined;

  constructor(database: DuckDb, options: DuckDbDriverOptions) {
    this.database = database;
    this.#options = options;
  }

  /** Whether a JavaScript function has been added to the engine. */
  get hasMatcher(): boolean {
    return this.#matcher !== undefined;
  }

  /** Runs `work`, which sends `sql`, under the time limit that applies, and translates what it throws. */
  async execute<Result>(
    sql: string,
    { untrusted, signal }: StatementOptions,
    work: (connection: DuckDBConnection) => Promise<Result>,
  ): Promise<Result> {
    if (sql.includes(ecmaMatchFunction)) this.#matcher ??= registerEcmaMatcher(this.database);
    await this.#matcher;
    const seconds = this.#options.ruleTimeoutSeconds();
    return this.database.withConnection(async (connection) => {
      let isLate = false;
      const stop = (): void => {
        isLate = true;
        connection.interrupt();
      };
      const timer = untrusted ? setTimeout(stop, Math.min(seconds * 1000, 2 ** 31 - 1)) : undefined;
      const cancel = (): void => connection.interrupt();
      signal?.addEventListener('abort', cancel);
      try {
        signal?.throwIfAborted();
        return await work(connection).catch(async (error) => {
          if (!untrusted || !this.#options.defineTables || !/^Catalog Error: Table/.test(error?.message)) throw error;
          this.#defined ??= this.#options.defineTables();
          await this.#defined;
          return work(connection);
        });
      } catch (error) {
        if (!isLate) throw this.#options.translate(error);
        throw new TrothError('rule-timeout', `The query was stopped after ${seconds} s`, {
          hint: 'Raise --rule-timeout if it needs longer.',
        });
      } finally {
        clearTimeout(timer);
        signal?.removeEventListener('abort', cancel);
      }
    });
  }

  query(sql: string, options: StatementOptions = {}): Promise<{ names: string[]; rows: Cell[][] }> {
    return this.execute(sql, options, async (connection) => {
      const { maxRows } = options;
      const limited = maxRows === undefined ? sql : `SELECT * FROM (${sql}\n) LIMIT ${maxRows}`;
      const reader = await connection.runAndReadAll(limited).catch((error) => {
        if (!mixesNanosecondsAndZones(error)) throw error;
        return connection.runAndReadAll(withNowInUtc(limited));
      });
      return { names: reader.columnNames(), rows: reader.getRowsJson().map((row) => row.map(toCell)) };
    });
  }

  /** Hands over a long result as it is made. */
  stream(sql: string, take: (chunk: DuckDBDataChunk) => void): Promise<void> {
    return this.execute(sql, {}, async (connection) => {
      await connection.run("SET streaming_buffer_size = '16MB'");
      const result = await connection.stream(sql);
      try {
        for (let chunk = await result.fetchChunk(); chunk?.rowCount; chunk = await result.fetchChunk()) take(chunk);
      } finally {
        result.closeSync();
      }
    });
  }

  async assertReadOnly(sql: string): Promise<void> {
    this.#confined ??= this.#options.confine();
    await this.#confined;
    await assertReadOnlyQuery(this.database, sql, this.#options.tableNames());
  }
}
