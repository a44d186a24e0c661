// Rows from all over a table, from which distributions are learnt.

import { isNumeric, isTemporal } from '../contract/physical-type.ts';
import type { Dialect } from '../sql/dialect.ts';
import { functionName } from '../sql/standard-dialect.ts';
import { inBatches } from '../support/collections.ts';
import { TrothError } from '../support/errors.ts';
import { inferLimits, type Profile } from './profile.ts';
import type { Engine } from './queries.ts';

/** Runs of neighbours show how values cluster, and cannot fall in step with a cycle as every nth row can. */
export const sampling = { runs: 100, rowsInRun: 40 } as const;
/** Numbering more rows than this takes a database too long, so it gives its first rows. */
const mostNumbered = 100_000_000;

function valueSql({ reading: { value } }: Profile, dialect: Dialect): string {
  const { type, written, sql } = value;
  if (isNumeric(type) || isTemporal(type) || type.family === 'boolean') return dialect.toText(value);
  if (type.family === 'text')
    return `${functionName('substr', dialect)}(${dialect.toText(value)}, 1, ${inferLimits.sampledLength})`;
  return `CASE WHEN ${written ? `NOT ${written.missing}` : `${sql} IS NOT NULL`} THEN 'present' END`;
}

/** Sets the `values` of columns that have the same `from`. */
export async function takeSample(profiles: Profile[], rowCount: number, { dialect, driver }: Engine): Promise<void> {
  const { runs, rowsInRun } = sampling;
  // A little over the size is not worth numbering.
  const most = 1.5 * runs * rowsInRun;
  for (const batch of inBatches(profiles, dialect.selectWidth - 1)) {
    const cells = batch.map((profile, index) => `${valueSql(profile, dialect)} AS troth_${index}`).join(', ');
    const from = batch[0]?.from;
    const spread = (order: string): string =>
      `SELECT * FROM (SELECT ${cells}, row_number() OVER (${order}) AS troth_row FROM ${from}) AS troth_rows
       WHERE ${dialect.modulo('troth_row', String(Math.ceil(rowCount / runs)))} < ${rowsInRun} ORDER BY troth_row`;
    const { rows } =
      rowCount <= most || rowCount > mostNumbered
        ? await driver.query(dialect.limit(`SELECT ${cells} FROM ${from}`, most))
        : await driver.query(spread('')).catch((error) => {
            // Some engines number rows only in an order.
            if (error instanceof TrothError && error.code === 'query-failed')
              return driver.query(spread('ORDER BY (SELECT 1)'));
            throw error;
          });
    for (const [index, profile] of batch.entries()) profile.values = rows.map((row) => row[index] ?? null);
  }
}
