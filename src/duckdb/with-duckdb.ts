// Lends a short-lived DuckDB.

import type { DuckDb } from './duckdb.ts';

/** Lends `work` a database of its own. DuckDB is loaded only now, as most files need no preparing. */
export async function withDuckDb<Result>(
  work: (database: DuckDb) => Promise<Result>,
  signal?: AbortSignal,
): Promise<Result> {
  const { DuckDb } = await import('./duckdb.ts');
  const database = await DuckDb.open({ signal });
  try {
    return await work(database);
  } finally {
    database.close();
  }
}
