import { type ResourceState, readState, writeState } from '../../ingest/resource-state.ts';
import type { SqlSession } from '../../ingest/sql-session.ts';
import { quoteName } from '../../support/sql-text.ts';
import { readCatalog, tableName } from './warehouse.ts';

export interface StateKey {
  schema: string;
  table: string;
  source: string;
  resource: string;
}

const states = tableName('_axiomatic_state', 'resources');
// axiomatic-engine's own table, so that a download which it has loaded is not loaded again.
const checkpoints = tableName('_axiomatic_state', 'checkpoints');

export async function createStateTables(sql: SqlSession, schema: string): Promise<void> {
  await sql.run(`
    CREATE SCHEMA IF NOT EXISTS warehouse.${quoteName(schema)};
    CREATE SCHEMA IF NOT EXISTS warehouse._axiomatic_state;
    CREATE TABLE IF NOT EXISTS ${states} (schema_name VARCHAR, table_name VARCHAR, source_name VARCHAR, state VARCHAR);
    CREATE TABLE IF NOT EXISTS ${checkpoints} (source_name VARCHAR, resource_name VARCHAR, last_loaded_at TIMESTAMPTZ,
      etag VARCHAR, content_hash VARCHAR, PRIMARY KEY (source_name, resource_name));
    CREATE TABLE IF NOT EXISTS ${tableName(schema, '_dlt_loads')} (load_id VARCHAR NOT NULL, schema_name VARCHAR,
      status BIGINT NOT NULL, inserted_at TIMESTAMPTZ NOT NULL, schema_version_hash VARCHAR)`);
}

const ofTable = 'schema_name = lower($1) AND table_name = $2';

/** Names belong to the table. A cursor belongs to one source, since several may load the same table. */
export async function loadState(sql: SqlSession, key: StateKey): Promise<ResourceState> {
  const kept = await readCatalog(sql, '_axiomatic_state');
  const rows = kept.has('resources')
    ? await sql.rows<{ source_name: string; state: string }>(
        `SELECT source_name, state FROM ${states} WHERE ${ofTable} ORDER BY rowid DESC`,
        [key.schema, key.table],
      )
    : [];
  const own = rows.find((row) => row.source_name === key.source);
  if (rows[0]) {
    const { tables, columns } = readState(rows[0].state);
    return { ...(own && readState(own.state)), tables, columns };
  }
  if (!kept.has('checkpoints')) return {};
  const [checkpoint] = await sql.rows<{ etag: string | null }>(
    `SELECT etag FROM ${checkpoints} WHERE source_name = $1 AND resource_name = $2`,
    [key.source, key.resource],
  );
  return checkpoint?.etag ? { fingerprints: { token: checkpoint.etag } } : {};
}

export async function forgetState(sql: SqlSession, key: StateKey): Promise<void> {
  await sql.run(`DELETE FROM ${states} WHERE ${ofTable}`, [key.schema, key.table]);
}

export async function saveState(sql: SqlSession, key: StateKey, state: ResourceState): Promise<void> {
  const identity = [key.schema, key.table, key.source];
  await sql.run(`DELETE FROM ${states} WHERE ${ofTable} AND source_name = $3`, identity);
  await sql.run(`INSERT INTO ${states} VALUES (lower($1), $2, $3, $4)`, [...identity, writeState(state)]);
  if (state.fingerprints?.url === undefined) return;
  await sql.run(`INSERT OR REPLACE INTO ${checkpoints} VALUES ($1, $2, now(), $3, $4)`, [
    key.source,
    key.resource,
    state.fingerprints.token ?? null,
    state.fingerprints.hash ?? null,
  ]);
}

export async function recordLoad(sql: SqlSession, schema: string, source: string, loadId: string): Promise<void> {
  await sql.run(`INSERT INTO ${tableName(schema, '_dlt_loads')} VALUES ($1, $2, 0, now(), NULL)`, [loadId, source]);
}
