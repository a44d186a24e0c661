// The store on SQLite.

import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  CompiledQuery,
  type DatabaseConnection,
  type Driver,
  Kysely,
  type SqliteDatabase,
  SqliteDialect,
  SqliteDriver,
  type SqliteStatement,
} from 'kysely';
import Database from 'libsql';
import { type Backend, mostPreparedStatements, storable } from './backend.ts';
import type { Tables } from './tables.ts';
import { storeUnavailable } from './unavailable.ts';

const busyTimeoutMs = 30_000;
const outageCodes = /^SQLITE_(FULL|IOERR|READONLY|BUSY|CANTOPEN|CORRUPT)/;

/** A transaction that reads and then writes would otherwise fail at once when another process writes. */
class ImmediateDriver extends SqliteDriver {
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw('begin immediate'));
  }

  /** On a full disk SQLite has rolled back by itself, and its complaint about that would hide the cause. */
  override async rollbackTransaction(connection: DatabaseConnection): Promise<void> {
    await super.rollbackTransaction(connection).catch((error) => {
      if (!String(error).includes('no transaction is active')) throw error;
    });
  }
}

export async function openSqlite(path: string): Promise<Backend> {
  mkdirSync(dirname(path), { recursive: true });
  createPrivately(path);
  const file = new Database(path);
  file.exec(`pragma busy_timeout = ${busyTimeoutMs}`);
  await useWriteAheadLog(file);
  file.exec('pragma synchronous = full; pragma foreign_keys = on');
  const database = withStatementCache(file, path);
  const dialect = new SqliteDialect({ database });
  dialect.createDriver = (): Driver => new ImmediateDriver({ database });
  const system = new Kysely<Tables>({ dialect });
  return { kind: 'sqlite', location: path, system, guarded: () => system, close: () => system.destroy() };
}

// Only a new file is opened here: closing any handle on a database drops this process's locks on it.
function createPrivately(path: string): void {
  try {
    closeSync(openSync(path, 'wx', 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
}

// This pragma ignores the busy timeout, so two first starts collide on it.
async function useWriteAheadLog(file: Database.Database): Promise<void> {
  const deadline = Date.now() + busyTimeoutMs;
  for (;;) {
    try {
      file.exec('pragma journal_mode = wal');
      return;
    } catch (error) {
      if (!String((error as { code?: string }).code).startsWith('SQLITE_BUSY') || Date.now() > deadline) throw error;
      await sleep(20 * Math.random());
    }
  }
}

// libsql binds every JavaScript number as a float.
const bind = (values: readonly unknown[]): unknown[] =>
  values.map(storable).map((value) => (Number.isSafeInteger(value) ? BigInt(value as number) : value));

function withStatementCache(file: Database.Database, path: string): SqliteDatabase {
  const statements = new Map<string, SqliteStatement>();
  function attempt<Result>(call: () => Result): Result {
    try {
      return call();
    } catch (error) {
      throw outageCodes.test(String((error as { code?: string }).code)) ? storeUnavailable(path, error) : error;
    }
  }
  return {
    close: () => file.close(),
    get inTransaction() {
      return file.inTransaction;
    },
    prepare(sql) {
      const cached = statements.get(sql);
      if (cached) return cached;
      const prepared = file.prepare(sql);
      const statement: SqliteStatement = {
        reader: prepared.reader,
        all: (values) => attempt(() => prepared.all(bind(values))),
        run: (values) => attempt(() => prepared.run(bind(values))),
        iterate: (values) => prepared.iterate(bind(values)),
      };
      if (statements.size < mostPreparedStatements) statements.set(sql, statement);
      return statement;
    },
  };
}
