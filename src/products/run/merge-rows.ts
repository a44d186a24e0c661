import type { DuckDb } from '../../duckdb/duckdb.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteName } from '../../support/sql-text.ts';
import { didYouMean } from '../../support/suggest.ts';
import { seenAs } from '../logic/cast.ts';
import { describeQuery, parquetRelation, type Relations, writeParquet } from '../logic/sandbox.ts';
import type { TableFiles } from './input-state.ts';

const ids = ['_dlt_id', '_dlt_parent_id'];

/** The columns of a key, which must exist and have no null. A nested field is written `customer.id`. */
async function keyColumns(database: DuckDb, table: string, query: string, key: string[]): Promise<string[]> {
  const seen = await describeQuery(database, query);
  const columns = key.map((name) => {
    const found = seenAs(seen, name) ?? seenAs(seen, name.replaceAll('.', '__'));
    if (found) return quoteName(found.name);
    const hint = didYouMean(
      name,
      seen.map((column) => column.name),
    );
    throw new TrothError('input-key-invalid', `The input ${table} has no column "${name}" for its primary_key`, {
      hint,
    });
  });
  const [keyless] = await database.rows(
    `SELECT 1 FROM (${query}) WHERE ${columns.join(' IS NULL OR ')} IS NULL LIMIT 1`,
  );
  if (keyless)
    throw new TrothError('input-key-invalid', `The input ${table} has a row with no value for its primary_key`);
  return columns;
}

// Two pulls may give one field different types.
const sameKey = (columns: string[]): string =>
  columns.map((name) => `earlier.${name}::VARCHAR = later.${name}::VARCHAR`).join(' AND ');

/**
 * Adds what arrived to what was kept. A row replaces the kept one with its key, and takes that row's nested lists
 * with it. `root` names the top-level table; the others hold lists.
 */
export async function mergeRows(
  database: DuckDb,
  root: string,
  kept: TableFiles,
  arrived: Relations,
  key: string[],
): Promise<TableFiles> {
  if (arrived.size === 0) return kept;
  const keptQueries = new Map([...kept].map(([name, path]) => [name, parquetRelation(path).query]));
  const offset = await nextId(database, [...keptQueries.values()]);
  const merged: TableFiles = new Map();
  const parents: string[] = [];
  // A list's table has a longer name than its parent's.
  for (const name of [...new Set([...kept.keys(), ...arrived.keys()])].sort((a, b) => a.length - b.length)) {
    let [earlier, later] = [keptQueries.get(name), arrived.get(name)?.query];
    if (later) {
      const shifted = (await describeQuery(database, later)).filter((column) => ids.includes(column.name));
      const shifts = shifted.map((column) => `${column.name}::BIGINT + ${offset} AS ${column.name}`);
      if (shifts.length > 0) later = `SELECT * REPLACE (${shifts.join(', ')}) FROM (${later})`;
    }
    if (name === root && later && key.length > 0) {
      const columns = await keyColumns(database, root, later, key);
      earlier &&= `SELECT earlier.* FROM (${earlier}) AS earlier ANTI JOIN (${later}) AS later ON ${sameKey(columns)}`;
    } else if (name !== root && earlier) {
      earlier = `FROM (${earlier}) WHERE _dlt_parent_id IN (${parents.join(' UNION ALL ')})`;
    }
    const parts = [earlier, later].flatMap((query) => (query ? `(${query})` : []));
    const { path } = await writeParquet(database, parts.join(' UNION ALL BY NAME '));
    merged.set(name, path);
    parents.push(idsOf(parquetRelation(path).query));
  }
  return merged;
}

const idsOf = (query: string): string =>
  `SELECT _dlt_id FROM ((${query}) UNION ALL BY NAME (SELECT NULL::BIGINT AS _dlt_id LIMIT 0))`;

async function nextId(database: DuckDb, queries: string[]): Promise<string> {
  if (queries.length === 0) return '0';
  const [row] = await database.rows(
    `SELECT coalesce(max(_dlt_id) + 1, 0)::VARCHAR AS id FROM (${queries.map(idsOf).join(' UNION ALL ')})`,
  );
  return String(row?.id);
}

/** The rows that differ between two snapshots, with `_change` as `insert`, `update` or `delete`. */
export async function changesBetween(
  database: DuckDb,
  table: string,
  before: string | undefined,
  now: string,
  key: string[],
): Promise<string> {
  const columns = await keyColumns(database, table, now, key);
  const [repeated] = await database.rows(
    `SELECT 1 FROM (${now}) GROUP BY ${columns.join(', ')} HAVING count(*) > 1 LIMIT 1`,
  );
  if (repeated) throw new TrothError('input-key-invalid', `The input ${table} has several rows with one primary_key`);
  if (before === undefined) return `SELECT *, 'insert' AS _change FROM (${now})`;
  const earlierColumns = await describeQuery(database, before);
  const differs = (await describeQuery(database, now))
    .filter(({ name }) => !ids.includes(name))
    .map(
      ({ name }) =>
        `later.${quoteName(name)}::VARCHAR IS DISTINCT FROM ${seenAs(earlierColumns, name) ? `earlier.${quoteName(name)}::VARCHAR` : 'NULL'}`,
    );
  const isNew = `earlier.${columns[0]} IS NULL`;
  return `SELECT later.*, CASE WHEN ${isNew} THEN 'insert' ELSE 'update' END AS _change
    FROM (${now}) AS later LEFT JOIN (${before}) AS earlier ON ${sameKey(columns)} WHERE ${[isNew, ...differs].join(' OR ')}
    UNION ALL BY NAME
    SELECT earlier.*, 'delete' AS _change FROM (${before}) AS earlier ANTI JOIN (${now}) AS later ON ${sameKey(columns)}`;
}
