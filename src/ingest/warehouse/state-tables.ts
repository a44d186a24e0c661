// The warehouse's own tables: each resource's state and ledger, and the list of loads.

import { createHash } from 'node:crypto';
import type { Destination, TableRef } from '../load/destination.ts';
import { type ResourceState, readState, writeState } from '../resource-state.ts';
import { timestampType } from '../stage/convert.ts';

export interface StateKey extends TableRef {
  source: string;
  resource: string;
}

const stateSchema = '_axiomatic_state';
const states: TableRef = { schema: stateSchema, table: 'resources' };
// axiomatic-engine's own table, so that a download which it has loaded is not loaded again.
const checkpoints: TableRef = { schema: stateSchema, table: 'checkpoints' };

export const loadsOf = (schema: string): TableRef => ({ schema, table: '_dlt_loads' });

export function ledgerOf({ schema, table, source }: StateKey): TableRef {
  const identity = createHash('sha1')
    .update(JSON.stringify([schema.toLowerCase(), table, source]))
    .digest('hex');
  return { schema: stateSchema, table: `rows_${table.slice(0, 30)}_${identity.slice(0, 12)}` };
}

export async function createStateTables(destination: Destination, schema: string): Promise<void> {
  const types: Record<string, string> = { status: 'BIGINT', last_loaded_at: timestampType, inserted_at: timestampType };
  const create = (table: TableRef, ...names: string[]): Promise<void> =>
    destination.ensureColumns(
      table,
      names.map((name) => ({ name, type: types[name] ?? 'VARCHAR' })),
    );
  await create(states, 'schema_name', 'table_name', 'source_name', 'state');
  await create(checkpoints, 'source_name', 'resource_name', 'last_loaded_at', 'etag', 'content_hash');
  await create(loadsOf(schema), 'load_id', 'schema_name', 'status', 'inserted_at', 'schema_version_hash');
}

export interface StoredState {
  table: string;
  source: string;
  state: ResourceState;
}

/** Of every table in a schema, the one that was loaded last at the end. */
export async function statesIn(destination: Destination, schema: string): Promise<StoredState[]> {
  if (!(await destination.readCatalog(stateSchema)).has(states.table)) return [];
  const rows = await destination.rows<{ table_name: string; source_name: string; state: string }>(
    `SELECT table_name, source_name, state FROM ${destination.nameOf(states)} WHERE schema_name = lower($1)`,
    [schema],
  );
  return rows
    .map((row) => ({ table: row.table_name, source: row.source_name, state: readState(row.state) }))
    .sort((a, b) => Number(a.state.loadId ?? 0) - Number(b.state.loadId ?? 0));
}

/** Names belong to the table. A cursor belongs to one source, since several may load the same table. */
export async function loadState(destination: Destination, key: StateKey): Promise<ResourceState> {
  const all = (await statesIn(destination, key.schema)).filter(({ table }) => table === key.table);
  const latest = all.at(-1)?.state;
  if (latest)
    return {
      ...all.find(({ source }) => source === key.source)?.state,
      tables: latest.tables,
      columns: latest.columns,
    };
  if (!(await destination.readCatalog(stateSchema)).has(checkpoints.table)) return {};
  const [checkpoint] = await destination.rows<{ etag: string | null }>(
    `SELECT etag FROM ${destination.nameOf(checkpoints)} WHERE source_name = $1 AND resource_name = $2`,
    [key.source, key.resource],
  );
  return checkpoint?.etag ? { fingerprints: { token: checkpoint.etag } } : {};
}

const ofTable = 'schema_name = lower($1) AND table_name = $2';

export async function forgetState(destination: Destination, key: StateKey): Promise<void> {
  await destination.run(`DELETE FROM ${destination.nameOf(states)} WHERE ${ofTable}`, [key.schema, key.table]);
}

export async function saveState(destination: Destination, key: StateKey, state: ResourceState): Promise<void> {
  const identity = [key.schema, key.table, key.source];
  await destination.run(`DELETE FROM ${destination.nameOf(states)} WHERE ${ofTable} AND source_name = $3`, identity);
  await destination.run(`INSERT INTO ${destination.nameOf(states)} VALUES (lower($1), $2, $3, $4)`, [
    ...identity,
    writeState(state),
  ]);
  const { url, token, hash } = state.fingerprints ?? {};
  if (url === undefined) return;
  const [table, values] = [destination.nameOf(checkpoints), [key.source, key.resource, token ?? null, hash ?? null]];
  const updated = await destination.run(
    `UPDATE ${table} SET last_loaded_at = now(), etag = $3, content_hash = $4 WHERE source_name = $1 AND resource_name = $2`,
    values,
  );
  if (updated === 0) await destination.run(`INSERT INTO ${table} VALUES ($1, $2, now(), $3, $4)`, values);
}

export async function recordLoad(
  destination: Destination,
  schema: string,
  source: string,
  loadId: string,
): Promise<void> {
  await destination.run(`INSERT INTO ${destination.nameOf(loadsOf(schema))} VALUES ($1, $2, 0, now(), NULL)`, [
    loadId,
    source,
  ]);
}
