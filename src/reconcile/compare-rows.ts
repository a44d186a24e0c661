// Compares two tables row by row. Only the buckets whose hashes differ are fetched.

import type { Cell } from '../sql/connection.ts';
import { sampleSize } from '../sql/samples.ts';
import { TrothError } from '../support/errors.ts';
import { present } from '../support/present.ts';
import { type Buckets, bucketsOf, fetchBuckets, onEach } from './buckets.ts';
import { type ReconcileOptions, withFetchedRows } from './fetched-rows.ts';
import { rowHashes } from './row-hash.ts';
import type { Side } from './sides.ts';

export type Difference = 'missing' | 'extra' | 'changed';

export interface RowDifferences extends Record<Difference, number> {
  rowCounts: number[];
  fetchedRows: number;
  /** For each column, the changed rows in which it differs. */
  changedCells: number[];
  /** `here` and `there` are whole rows. */
  samples: { difference: Difference; here: Cell[] | undefined; there: Cell[] | undefined }[];
}

/**
 * Rows are compared as multisets, so a repeated or null key needs no special case. Of a key's rows that have no equal
 * on the other side, as many as can be paired are changed, and the rest are missing or extra.
 */
const findUnequal = `CREATE TABLE unequal AS
  SELECT key, here, there, least(ours, theirs) AS changed, ours - changed AS extra, theirs - changed AS missing FROM (
    SELECT key, sum(greatest(surplus, 0)) AS ours, sum(greatest(-surplus, 0)) AS theirs,
      min(cells) FILTER (surplus > 0) AS here, min(cells) FILTER (surplus < 0) AS there
    FROM (SELECT key, cells, sum(weight) AS surplus FROM fetched GROUP BY ALL HAVING surplus <> 0) GROUP BY ALL)`;

const cellsOf = (json: string): string => `unnest(from_json(${json}, '["VARCHAR"]'))`;
const countChangedCells = `SELECT place, sum(changed) AS rows FROM (
    SELECT changed, ${cellsOf('here')} AS ours, ${cellsOf('there')} AS theirs, unnest(range(json_array_length(here)::INT)) AS place
    FROM unequal WHERE changed > 0)
  WHERE ours IS DISTINCT FROM theirs GROUP BY ALL`;

const differences: Difference[] = ['changed', 'missing', 'extra'];

/** An engine may refuse the hash, as one that only speaks another's protocol does. The rows can still be fetched. */
async function hashedBuckets(sides: Side[], keyLength: number): Promise<Buckets[]> {
  const keyed = keyLength > 0 ? sides.map((side) => ({ ...side, keys: side.keys.slice(0, keyLength) })) : sides;
  const hashes = rowHashes(sides);
  try {
    if (hashes) return await bucketsOf(keyed, hashes);
  } catch (error) {
    if (!(error instanceof TrothError) || error.code !== 'query-failed') throw error;
  }
  return bucketsOf(keyed);
}

/** The first `keyLength` columns are the key. With none, a changed row is one missing and one extra. */
export async function compareRows(
  sides: [Side, Side],
  keyLength: number,
  options: ReconcileOptions,
): Promise<RowDifferences> {
  const buckets = await hashedBuckets(sides, keyLength);
  const differs = (label: Cell): boolean => {
    const [ours, theirs] = buckets.map(({ totals }) => totals.get(label));
    return !ours?.hash || ours?.rowCount !== theirs?.rowCount || ours?.hash !== theirs?.hash;
  };
  const found: RowDifferences = {
    ...{ missing: 0, extra: 0, changed: 0, fetchedRows: 0, changedCells: [], samples: [] },
    rowCounts: buckets.map(({ totals }) => [...totals.values()].reduce((sum, { rowCount }) => sum + rowCount, 0)),
  };
  if (!buckets.some(({ totals }) => [...totals.keys()].some(differs))) return found;

  const keyEnd = keyLength || sides[0].columns.length;
  return withFetchedRows(options, async (add, database) => {
    await onEach(sides, async (side, index) => {
      for await (const page of fetchBuckets(side, present(buckets[index]), differs, options)) {
        found.fetchedRows += page.length;
        await add(page.map(side.canonical).map((row) => [row.slice(0, keyEnd), row.slice(keyEnd), index ? -1 : 1]));
      }
    });
    await database.run(findUnequal);
    for (const { place, rows } of await database.rows(countChangedCells))
      found.changedCells[keyEnd + Number(place)] = Number(rows);
    for (const difference of differences) {
      const [total] = await database.rows(`SELECT sum(${difference}) AS rows FROM unequal`);
      found[difference] = Number(total?.rows ?? 0);
      const samples = await database.rows<{ key: string; here: string; there: string }>(
        `SELECT key, here, there FROM unequal WHERE ${difference} > 0 ORDER BY length(key), key LIMIT ${sampleSize}`,
      );
      for (const { key, here, there } of samples) {
        const whole = (cells: string): Cell[] => [...JSON.parse(key), ...JSON.parse(cells)];
        found.samples.push({
          difference,
          here: difference === 'missing' ? undefined : whole(here),
          there: difference === 'extra' ? undefined : whole(there),
        });
      }
    }
    return found;
  });
}
