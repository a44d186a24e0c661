// A table's replication slot and publication on the source: made with its first snapshot, moved on after each commit.

import { createHash } from 'node:crypto';
import { connectPostgres, postgresOpening } from '../../engines/postgres/connect.ts';
import type { Connection } from '../../sql/connection.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { quoteText } from '../../support/sql-text.ts';
import type { ExtractOptions, Replication } from '../extract/extraction.ts';
import { addressOfSource, type SourceTable } from '../extract/source-table.ts';
import type { DatabaseSource } from '../source-config.ts';

type Reach = Pick<ExtractOptions, 'settings' | 'signal'>;

/** The same in every run, so that a run which is killed before its commit leaves no second slot behind. */
export const slotNameOf = (owner: string): string =>
  `troth_${createHash('sha256').update(owner).digest('hex').slice(0, 20)}`;

/** The log's values are written as this session would write them. It is in no transaction. */
const sessionSettings = postgresOpening.slice(1).map((statement) => statement.replace('SET LOCAL', 'SET'));

/** Lends a connection that has the slot to itself, since only one session at a time may read or move it. */
export async function withSlot<Result>(
  source: DatabaseSource,
  slot: string,
  { settings, signal }: Reach,
  work: (connection: Connection) => Promise<Result>,
): Promise<Result> {
  const connection = await connectPostgres(addressOfSource(source, settings), { opening: sessionSettings });
  const query: Connection['query'] = (sql) => connection.query(sql, { signal });
  try {
    await query(`SELECT pg_advisory_lock(hashtextextended(${quoteText(slot)}, 0))`);
    return await work({ ...connection, query });
  } finally {
    await connection.close();
  }
}

export async function firstRow(connection: Connection, sql: string): Promise<(string | undefined)[]> {
  return ((await connection.query(sql)).rows[0] ?? []).map((cell) => cell ?? undefined);
}

/** Unset when there is no such slot, or the server has given up keeping its log. */
export async function describeSlot(
  connection: Connection,
  slot: string,
): Promise<{ lsn: string; lagBytes: number } | undefined> {
  const [lsn, lag] = await firstRow(
    connection,
    `SELECT confirmed_flush_lsn, greatest(0, pg_current_wal_flush_lsn() - confirmed_flush_lsn) FROM pg_replication_slots
     WHERE slot_name = ${quoteText(slot)} AND database = current_database() AND wal_status <> 'lost'`,
  );
  return lsn === undefined ? undefined : { lsn, lagBytes: Number(lag) };
}

export async function assertCanCapture(connection: Connection): Promise<void> {
  const [level, version, isReplica] = await firstRow(
    connection,
    "SELECT current_setting('wal_level'), current_setting('server_version_num'), pg_is_in_recovery()",
  );
  if (level !== 'logical') {
    throw new TrothError(
      'cdc-unavailable',
      `Change data capture needs wal_level = logical, and the server has ${level}`,
      {
        hint: 'Run ALTER SYSTEM SET wal_level = logical and restart it. On Amazon RDS set rds.logical_replication to 1, and on Cloud SQL cloudsql.logical_decoding to on.',
      },
    );
  }
  if (Number(version) < 130_000 || isReplica === 'true') {
    throw new TrothError('cdc-unavailable', 'Change data capture needs a primary server with PostgreSQL 13 or later');
  }
}

const explained =
  (hint: string) =>
  (error: unknown): never => {
    throw error instanceof TrothError ? new TrothError('cdc-unavailable', describeError(error), { hint }) : error;
  };

async function remove(connection: Connection, slot: string): Promise<void> {
  await connection.query(
    `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = ${quoteText(slot)}`,
  );
  await connection.query(`DROP PUBLICATION IF EXISTS ${slot}`);
}

/** Starts the slot afresh, and resolves to where it starts. With no `publication`, it makes one of the slot's name. */
export async function createSlot(
  connection: Connection,
  slot: string,
  table: SourceTable,
  publication: string | undefined,
): Promise<string> {
  const needsRole = explained('The role needs REPLICATION, and the server a free slot under max_replication_slots.');
  await remove(connection, slot).catch(needsRole);
  if (publication === undefined) {
    await connection
      .query(`CREATE PUBLICATION ${slot} FOR TABLE ${table.from} WITH (publish_via_partition_root = true)`)
      .catch(explained("The table's owner can create a publication, which incremental.publication then names."));
  }
  try {
    const [lsn] = await firstRow(
      connection,
      `SELECT lsn FROM pg_create_logical_replication_slot(${quoteText(slot)}, 'pgoutput')`,
    );
    return String(lsn);
  } catch (error) {
    await connection.query(`DROP PUBLICATION IF EXISTS ${slot}`).catch(() => {});
    return needsRole(error);
  }
}

/** Lets the server discard the log up to where it has been loaded. Call it only once that load is committed. */
export async function advanceSlot(source: DatabaseSource, { slot, lsn }: Replication, reach: Reach): Promise<void> {
  await withSlot(source, slot, reach, (connection) =>
    connection.query(`SELECT pg_replication_slot_advance(slot_name, ${quoteText(lsn)}) FROM pg_replication_slots
      WHERE slot_name = ${quoteText(slot)} AND confirmed_flush_lsn < ${quoteText(lsn)}`),
  );
}

export function dropSlot(source: DatabaseSource, slot: string, reach: Reach): Promise<void> {
  return withSlot(source, slot, reach, (connection) => remove(connection, slot));
}
