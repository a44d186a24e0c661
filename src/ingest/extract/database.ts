// Reads a PostgreSQL or MySQL table in one snapshot, whole or from its cursor on.

import { randomUUID } from 'node:crypto';
import type { Connection, ExportingConnection } from '../../sql/connection.ts';
import { quoteText } from '../../support/sql-text.ts';
import { isNumberText } from '../cursor/ordering.ts';
import { cursorOf, type DatabaseSource } from '../source-config.ts';
import { asParquet } from './exported-rows.ts';
import type { Extraction, ExtractRequest } from './extraction.ts';
import { addressOfSource, findTable, type SourceTable, selectFrom, type TableResource } from './source-table.ts';

function connect(source: DatabaseSource, { settings }: ExtractRequest): Promise<ExportingConnection> {
  const address = addressOfSource(source, settings);
  return source.kind === 'postgres'
    ? import('../../engines/postgres/connect.ts').then(({ connectPostgres }) => connectPostgres(address))
    : import('../../engines/mysql/connect.ts').then(({ connectMysql }) => connectMysql(address));
}

// Any role may see these. The locks show a transaction that has not written yet, whose now() is fixed already. The
// snapshot shows one that is prepared, or runs on the primary of this replica.
const openInPostgres = `
  SELECT virtualtransaction FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE locktype = 'virtualxid' AND datname = current_database() AND usesysid IS NOT NULL AND application_name <> 'troth'
  UNION
  SELECT xid::text FROM txid_current_snapshot() AS seen,
    LATERAL (SELECT txid_snapshot_xip(seen) UNION SELECT txid_snapshot_xmin(seen)) AS running (xid)
  WHERE xid < txid_snapshot_xmax(seen) AND (xid % 4294967296)::text NOT IN (
    SELECT backend_xid::text FROM pg_stat_activity WHERE backend_xid IS NOT NULL AND datname <> current_database())`;

/** Transactions that may yet commit rows whose cursor is below the highest that this snapshot sees. */
async function openTransactions(connection: Connection, source: DatabaseSource): Promise<string[]> {
  if (source.kind === 'postgres') return (await connection.query(openInPostgres)).rows.map(String);
  return connection
    .query('SELECT trx_id FROM information_schema.innodb_trx WHERE trx_mysql_thread_id <> CONNECTION_ID()')
    .then(
      ({ rows }) => rows.map(String),
      // Without the PROCESS privilege, one is taken to be open at every read.
      () => [randomUUID()],
    );
}

/** Rows with no cursor come too, so that they are noticed. */
function fromStart(source: DatabaseSource, column: string, start: string): string {
  // MySQL's session is in UTC, and MariaDB reads no offset.
  const value =
    source.kind === 'mysql' ? start.replace(/(?<=:\d\d(\.\d+)?)(Z|\+00(:00)?)$/, '').replaceAll('\\', '\\\\') : start;
  return ` WHERE ${column} >= ${quoteText(value)} OR ${column} IS NULL`;
}

/** A column that is new must be filled for the rows that are loaded already. */
function hasNewColumn({ columns }: SourceTable, { known }: ExtractRequest): boolean {
  return known?.columns !== undefined && columns.some(({ name }) => !known.columns?.includes(name));
}

export async function readDatabase(
  source: DatabaseSource,
  resource: TableResource,
  request: ExtractRequest,
): Promise<Extraction> {
  const { scratch, signal } = request;
  const config = cursorOf(resource);
  const connection = await connect(source, request);
  try {
    // First, so that it is asked at the instant of the snapshot.
    const open = config && (await openTransactions(connection, source));
    const table = await findTable(connection, source, resource, request);
    const cursor = config && table.column(config.cursor_field);
    const start = hasNewColumn(table, request) ? undefined : request.start;
    const isText = /char|text/.test(cursor?.type ?? '');
    // As text, 10 is below 9, and a time with an offset may be below an earlier one.
    const canFilter = start !== undefined && !(isText && (isNumberText(start) || /:\d\d[.\d]*[+-]\d/.test(start)));
    const filter = cursor && canFilter ? fromStart(source, table.quote(cursor.name), start) : '';

    const path = scratch.newPath('.csv');
    const { columns, rowCount } = await connection.exportCsv(selectFrom(table) + filter, path, { signal });
    request.onProgress?.(rowCount);
    return {
      kind: 'files',
      files: await asParquet(path, columns, table.name, request),
      fingerprints: { origin: table.origin, columns: table.columns.map(({ name }) => name) },
      table: { columns: table.allColumns.map(({ name }) => name), filtersByCursor: !isText, openTransactions: open },
    };
  } finally {
    await connection.close();
  }
}
