import { randomUUID } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DuckDb } from '../../duckdb/duckdb.ts';
import { SqlSession } from '../../ingest/sql-session.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';

export interface WarehouseOptions {
  /** An absolute path, or `:memory:`. */
  path: string;
  readOnly?: boolean | undefined;
  lockTimeoutSeconds: number;
  memoryLimit?: number | undefined;
  signal?: AbortSignal | undefined;
  onWait?: (() => void) | undefined;
}

/** Table name to column name to type, all names in lower case. */
export type Catalog = Map<string, Map<string, string>>;

// The newest format would lock out the DuckDB that dbt or a BI tool brings.
const storageVersion = 'v1.2.0';
const turnSuffix = '.lock';
const threads = Math.min(availableParallelism(), 4);
const usualMemoryLimit = 480 * 2 ** 20;

// The operating system's lock keeps other processes out, but not a second run in this one.
const openHere = new Set<string>();

export function tableName(schema: string, table: string): string {
  return `warehouse.${quoteName(schema)}.${quoteName(table)}`;
}

/** Under another name first, so that a kill cannot leave half a header at `path`. */
async function createFile(database: DuckDb, path: string): Promise<void> {
  mkdirSync(dirname(path), { recursive: true });
  const draft = `${path}.${randomUUID()}.new`;
  await database.run(`ATTACH ${quoteText(draft)} AS draft (STORAGE_VERSION '${storageVersion}'); DETACH draft`);
  try {
    linkSync(draft, path);
  } catch {
    // Another run was first, or this file system has no links.
    if (!existsSync(path)) renameSync(draft, path);
  }
  rmSync(draft, { force: true });
}

async function attach(database: DuckDb, path: string, options: WarehouseOptions): Promise<void> {
  const shown = path.endsWith(turnSuffix) ? path.slice(0, -turnSuffix.length) : path;
  const deadline = Date.now() + options.lockTimeoutSeconds * 1000;
  for (let tries = 0; ; tries++) {
    if (!openHere.has(path)) {
      openHere.add(path);
      try {
        return await database.run(
          `ATTACH ${quoteText(path)} AS warehouse (TYPE duckdb${options.readOnly ? ', READ_ONLY' : ''})`,
        );
      } catch (cause) {
        openHere.delete(path);
        if (!/Could not set lock|another process/i.test(describeError(cause))) {
          throw new TrothError('warehouse-unreadable', `${path} cannot be opened: ${describeError(cause)}`, { cause });
        }
      }
    }
    if (Date.now() >= deadline) {
      throw new TrothError('warehouse-locked', `${shown} is in use by another run or program`, {
        hint: 'Close it there, or raise warehouse.lock_timeout_seconds.',
      });
    }
    if (tries === 0) options.onWait?.();
    await sleep(100, undefined, { signal: options.signal });
  }
}

/** Holds the warehouse alone while `work` runs. A transaction that `work` leaves open is rolled back. */
export async function withWarehouse<Result>(
  options: WarehouseOptions,
  work: (sql: SqlSession) => Promise<Result>,
): Promise<Result> {
  const { signal, memoryLimit = usualMemoryLimit } = options;
  const database = await DuckDb.open({ signal, memoryLimit });
  let held: string | undefined;
  try {
    await database.run(`SET threads = ${threads}`);
    if (options.path === ':memory:') await database.run("ATTACH ':memory:' AS warehouse");
    else {
      if (!existsSync(options.path)) await createFile(database, options.path);
      const path = realpathSync(options.path);
      await attach(database, path, options);
      held = path;
    }
    return await SqlSession.lend(database, signal, (sql) => {
      sql.flexibleLimit = options.memoryLimit === undefined ? usualMemoryLimit : undefined;
      return work(sql);
    });
  } finally {
    // Closing alone keeps the file locked for as long as any result of this instance awaits collection.
    if (held) await database.run('DETACH warehouse').catch(() => {});
    database.close();
    if (held) openHere.delete(held);
  }
}

/**
 * Keeps other runs out while `work` runs, also when it lets go of the warehouse for dbt. The lock is DuckDB's own, on
 * an empty database beside the warehouse, so it ends with the process however that dies.
 */
export function withTurn<Result>(options: WarehouseOptions, work: () => Promise<Result>): Promise<Result> {
  const { path } = options;
  if (path === ':memory:') return work();
  return withWarehouse({ ...options, path: (existsSync(path) ? realpathSync(path) : path) + turnSuffix }, work);
}

export async function readCatalog(sql: SqlSession, schema: string): Promise<Catalog> {
  const columns = await sql.rows<{ owner: string; name: string; type: string }>(
    `SELECT lower(table_name) AS owner, lower(column_name) AS name, data_type AS type FROM duckdb_columns()
     WHERE database_name = 'warehouse' AND lower(schema_name) = lower($1) ORDER BY table_name, column_index`,
    [schema],
  );
  const catalog: Catalog = new Map();
  for (const { owner, name, type } of columns) catalog.set(owner, (catalog.get(owner) ?? new Map()).set(name, type));
  return catalog;
}

/** A table's child tables at any depth, parents first. */
export function childTablesOf(catalog: Catalog, table: string): string[] {
  return [...catalog]
    .filter(([name, columns]) => name.startsWith(`${table}__`) && columns.has('_dlt_parent_id'))
    .map(([name]) => name)
    .sort((a, b) => a.split('__').length - b.split('__').length);
}
