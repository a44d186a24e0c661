// Holds the rows fetched from two servers in an embedded database, which spills to disk when they are many.

import { DuckDb } from '../duckdb/duckdb.ts';
import type { Cell } from '../sql/connection.ts';
import type { Tuning } from './buckets.ts';

export interface ReconcileOptions extends Tuning {
  /** Bytes. */
  memoryLimit?: number | undefined;
  signal?: AbortSignal | undefined;
}

/** `key` and `cells` are JSON lists. `weight` is how many rows it stands for, and is negative for the other server's. */
export type FetchedRow = [key: Cell[], cells: Cell[], weight: number];

const usualMemory = 200 * 2 ** 20;

/** `work` adds rows, and then queries them as the table `fetched(key, cells, weight)`. */
export async function withFetchedRows<Result>(
  { memoryLimit, signal }: ReconcileOptions,
  work: (add: (rows: FetchedRow[]) => Promise<void>, database: DuckDb) => Promise<Result>,
): Promise<Result> {
  const database = new DuckDb({ memoryLimit: memoryLimit ? memoryLimit / 3 : usualMemory, signal });
  try {
    await database.run(
      'SET GLOBAL threads = 2; SET GLOBAL preserve_insertion_order = false; CREATE TABLE fetched (key VARCHAR, cells VARCHAR, weight DOUBLE)',
    );
    const add = (rows: FetchedRow[]): Promise<void> =>
      database.withConnection(async (connection) => {
        const appender = await connection.createAppender('fetched');
        for (const [key, cells, weight] of rows) {
          appender.appendVarchar(JSON.stringify(key));
          appender.appendVarchar(JSON.stringify(cells));
          appender.appendDouble(weight);
          appender.endRow();
        }
        appender.closeSync();
      });
    return await work(add, database);
  } finally {
    database.close();
  }
}
