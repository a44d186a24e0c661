// The changes table of a `snapshot_diff` input.

import type { DuckDb } from '../../duckdb/duckdb.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteName } from '../../support/sql-text.ts';
import { didYouMean } from '../../support/suggest.ts';
import { seenAs } from '../logic/cast.ts';
import { describeQuery } from '../logic/sandbox.ts';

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
