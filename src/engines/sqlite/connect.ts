// Opens a SQLite file, read-only.

import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import Database from 'libsql/promise';
import { type Connection, cancellable, type Rows, toCell, withinGracePeriod } from '../../sql/connection.ts';
import { connectionFailure, queryFailure } from '../common/failures.ts';

const product = 'SQLite';
const interruptEveryMs = 20;

/** The file, opened read-only and held in one snapshot. */
export async function connectSqlite(path: string): Promise<Connection> {
  const open = async (): Promise<{ database: Database; encoding: string }> => {
    const database = new Database(`${pathToFileURL(path)}?mode=ro`, {});
    // The file's own views and triggers may not call the functions that reach other files.
    await database.exec(
      'PRAGMA busy_timeout = 15000; PRAGMA trusted_schema = OFF; BEGIN; SELECT count(*) FROM sqlite_master',
    );
    const [{ encoding }] = await (await database.prepare('PRAGMA encoding')).all();
    return { database, encoding };
  };
  const { database, encoding } = await open().catch((error) => Promise.reject(connectionFailure(product, path, error)));
  const decoder = new TextDecoder(encoding, { ignoreBOM: true });

  const run = async (sql: string, maxRows: number | undefined): Promise<Rows> => {
    const names: string[] = (await database.prepare(sql)).columns().map(({ name }: { name: string }) => name);
    const columns = names.map((_, index) => `c${index}`);
    // Text travels as bytes, because the library aborts the process on text that is not valid. The rows are
    // gathered in the first step, which is the one that runs off this thread and can be interrupted.
    const statement = await database.prepare(
      `WITH troth_all(${columns}) AS (\n${sql}\n), troth_rows AS MATERIALIZED (SELECT * FROM troth_all LIMIT ${maxRows ?? -1})
       SELECT ${columns.map((name) => `CASE typeof(${name}) WHEN 'text' THEN CAST(${name} AS BLOB) WHEN 'blob' THEN '\\x' || lower(hex(${name})) ELSE ${name} END`)} FROM troth_rows`,
    );
    const rows: unknown[][] = await statement.raw().safeIntegers().all();
    return {
      names,
      rows: rows.map((row) =>
        row.map((value) => (typeof value === 'object' && value ? decoder.decode(value as Uint8Array) : toCell(value))),
      ),
    };
  };
  return {
    query: (sql, { signal, maxRows } = {}) => {
      let isRunning = true;
      const work = (): Promise<Rows> =>
        run(sql, maxRows)
          .catch((error) => Promise.reject(queryFailure(product, error)))
          .finally(() => {
            isRunning = false;
          });
      return cancellable(signal, work, async () => {
        // SQLite forgets an interrupt that comes before the statement has started.
        for (; isRunning; await sleep(interruptEveryMs)) database.interrupt();
      });
    },
    // Closing alone keeps the file locked until the statements are garbage-collected.
    close: () => withinGracePeriod(database.exec('ROLLBACK')).then(() => database.close()),
  };
}
