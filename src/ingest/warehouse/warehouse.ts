// Opens the warehouse, a DuckDB file or a PostgreSQL database, beside a stage, and keeps other runs out of it.

import { randomUUID } from 'node:crypto';
import { chmodSync, existsSync, linkSync, mkdirSync, realpathSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DuckDb } from '../../duckdb/duckdb.ts';
import type { DatabaseAddress } from '../../engines/common/address.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { quoteText } from '../../support/sql-text.ts';
import type { Destination } from '../load/destination.ts';
import { DuckDbDestination } from '../load/duckdb-destination.ts';
import { SqlSession, stageThreads, usualMemoryLimit } from '../sql-session.ts';
import type { PostgresSession } from './postgres-destination.ts';

export interface WarehouseOptions {
  /** An absolute path or `:memory:`; for PostgreSQL, its URL with no credentials. */
  path: string;
  /** Set for PostgreSQL. */
  address?: DatabaseAddress | undefined;
  /** In PostgreSQL, only runs that load the same schema wait for each other. */
  schema: string;
  readOnly?: boolean | undefined;
  lockTimeoutSeconds: number;
  memoryLimit?: number | undefined;
  signal?: AbortSignal | undefined;
  onWait?: (() => void) | undefined;
}

// The newest format would lock out the DuckDB that dbt or a BI tool brings.
const storageVersion = 'v1.2.0';
const turnSuffix = '.lock';

// The operating system's lock keeps other processes out, but not a second run in this one.
const openHere = new Set<string>();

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

async function withPostgres<Result>(
  address: DatabaseAddress,
  options: WarehouseOptions,
  lock: 'turn' | 'load' | undefined,
  work: (session: PostgresSession) => Promise<Result>,
): Promise<Result> {
  const session = await (await import('./postgres-destination.ts')).PostgresSession.open(address, options);
  try {
    if (lock) await session.lock(`troth ${lock} ${options.schema}`);
    return await work(session);
  } finally {
    await session.close();
  }
}

/** Holds the warehouse alone while `work` runs. A transaction that `work` leaves open is rolled back. */
export async function withWarehouse<Result>(
  options: WarehouseOptions,
  work: (sql: SqlSession, destination: Destination) => Promise<Result>,
): Promise<Result> {
  const { address, signal, memoryLimit = usualMemoryLimit } = options;
  const database = await DuckDb.open({ signal, memoryLimit });
  let held: string | undefined;
  try {
    await database.run(`SET threads = ${stageThreads}`);
    if (options.path === ':memory:') await database.run("ATTACH ':memory:' AS warehouse");
    else if (!address) {
      if (!existsSync(options.path)) await createFile(database, options.path);
      const path = realpathSync(options.path);
      await attach(database, path, options);
      held = path;
    }
    return await SqlSession.lend(database, signal, async (sql) => {
      sql.flexibleLimit = options.memoryLimit === undefined ? usualMemoryLimit : undefined;
      if (!address) return work(sql, new DuckDbDestination(sql));
      const { PostgresDestination } = await import('./postgres-destination.ts');
      // The turn of a killed run ends at once, while the server may still be committing its load.
      return withPostgres(address, options, options.readOnly ? undefined : 'load', (session) =>
        work(sql, new PostgresDestination(session, sql)),
      );
    });
  } finally {
    // Closing alone keeps the file locked for as long as any result of this instance awaits collection.
    if (held) await database.run('DETACH warehouse').catch(() => {});
    database.close();
    if (held) openHere.delete(held);
  }
}

/**
 * Keeps other runs out while `work` runs, also when it lets go of the warehouse for dbt. The lock is an advisory one in
 * PostgreSQL, or DuckDB's own on an empty database beside the warehouse, so it ends with the process however that dies.
 */
export function withTurn<Result>(options: WarehouseOptions, work: () => Promise<Result>): Promise<Result> {
  const { path, address } = options;
  if (address) return withPostgres(address, options, 'turn', work);
  if (path === ':memory:') return work();
  return withWarehouse({ ...options, path: (existsSync(path) ? realpathSync(path) : path) + turnSuffix }, work);
}

/** DuckDB leaves deleted rows in its file, so this copies what is left to a new one. Call it within `withTurn`. */
export async function compactWarehouse(options: WarehouseOptions): Promise<void> {
  if (options.address || options.path === ':memory:') return;
  const path = realpathSync(options.path);
  const draft = `${path}.compacted`;
  for (const left of [draft, `${draft}.wal`]) rmSync(left, { force: true });
  await withWarehouse(options, async (sql) => {
    const [own] = await sql.rows<{ version: string }>(
      "SELECT tags['storage_version'] AS version FROM duckdb_databases() WHERE database_name = 'warehouse'",
    );
    const version = /v[\d.]+/.exec(own?.version ?? '')?.[0] ?? storageVersion;
    await sql.run(`CHECKPOINT warehouse; ATTACH ${quoteText(draft)} AS draft (STORAGE_VERSION '${version}')`);
    chmodSync(draft, statSync(path).mode);
    await sql.run('COPY FROM DATABASE warehouse TO draft; DETACH draft');
  });
  renameSync(draft, path);
}
