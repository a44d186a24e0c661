// Checks a foreign key whose two tables are on different servers, by fetching the distinct keys of each.

import { parsePhysicalType } from '../contract/physical-type.ts';
import { comparable } from '../sql/condition-sql.ts';
import type { Cell } from '../sql/connection.ts';
import { keyName } from '../sql/key-queries.ts';
import { sampleSize } from '../sql/samples.ts';
import { groupByKeys } from '../sql/standard-dialect.ts';
import { present } from '../support/present.ts';
import { bucketsOf, fetchBuckets, onEach, type Rows } from './buckets.ts';
import { type FetchedRow, type ReconcileOptions, withFetchedRows } from './fetched-rows.ts';
import type { Side } from './sides.ts';

export interface Orphans {
  rowCount: number;
  /** The most frequent first. */
  keys: { key: Cell[]; rowCount: number }[];
}

/** A row for each whole key, and then how many rows hold it. */
function distinctKeys({ dialect, from, query, cells, keys }: Side): Rows {
  const exact = cells.map((sql) => comparable({ sql, type: parsePhysicalType('text') }, dialect));
  const columns = exact.map(({ sql }, index) => `${sql} AS ${keyName(index)}`);
  const isWhole = keys.map(({ sql }) => `${sql} IS NOT NULL`).join(' AND ');
  const grouped = `SELECT ${columns.join(', ')}, count(*) AS troth_count FROM ${from} WHERE ${isWhole} ${groupByKeys(
    exact.map(({ sql }) => sql),
    dialect,
  )}`;
  const values = exact.map(({ type }, index) => ({ sql: keyName(index), type }));
  const count = { sql: 'troth_count', type: parsePhysicalType('bigint') };
  return {
    dialect,
    query,
    from: `(${grouped}) AS troth_keys`,
    keys: values,
    cells: [...values, count].map((value) => dialect.toText(value)),
  };
}

export function findOrphans(sides: [child: Side, parent: Side], options: ReconcileOptions): Promise<Orphans> {
  return withFetchedRows(options, async (add, database) => {
    await onEach(sides, async (side, isParent) => {
      const rows = distinctKeys(side);
      const [buckets] = await bucketsOf([rows]);
      for await (const page of fetchBuckets(rows, present(buckets), () => true, options))
        await add(page.map((row): FetchedRow => [side.canonical(row), [], isParent ? -1 : Number(row.at(-1))]));
    });
    const orphans = await database.rows<{ key: string; rows: number; total: number }>(
      `SELECT key, sum(weight) AS rows, sum(sum(weight)) OVER () AS total FROM fetched GROUP BY key HAVING min(weight) > 0
       ORDER BY rows DESC, length(key), key LIMIT ${sampleSize}`,
    );
    return {
      rowCount: orphans[0]?.total ?? 0,
      keys: orphans.map(({ key, rows }) => ({ key: JSON.parse(key), rowCount: rows })),
    };
  });
}
