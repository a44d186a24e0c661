import { DuckDb } from '../../duckdb/duckdb.ts';

/**
 * Starting an engine costs more than checking a small table, so one run may hand its engine to the next. An engine
 * serves one run at a time, is emptied in between, and is closed for good once it has been confined.
 */

const idleMilliseconds = 2000;
const spares = new Map<DuckDb, NodeJS.Timeout>();

export async function borrowEngine(signal: AbortSignal | undefined): Promise<DuckDb> {
  const [spare] = spares;
  if (!spare) return new DuckDb({ signal });
  const [database, timer] = spare;
  clearTimeout(timer);
  spares.delete(database);
  database.listenTo(signal);
  return database;
}

export async function returnEngine(database: DuckDb): Promise<void> {
  database.listenTo(undefined);
  if (!(await database.empty().catch(() => false))) return database.close();
  const expire = (): void => {
    spares.delete(database);
    database.close();
  };
  spares.set(database, setTimeout(expire, idleMilliseconds).unref());
}
