import { alternativesOf, type Condition } from '../checks/measure.ts';
import type { StoredColumn } from '../checks/shape.ts';
import { groupBy } from '../formats/table/part.ts';
import { fromClause, type Target } from '../sql/probes.ts';
import { type RowJob, soleColumn } from './screen.ts';

/** Counts that Parquet can give without decoding each row, provided that a query asks for nothing else. */

const listsValues = (condition: Condition): boolean => alternativesOf(condition).some(({ is }) => is === 'notIn');

export interface ColumnCount {
  jobs: RowJob[];
  /** Gives one count for each job. */
  sql: string;
}

/** A column of allowed values has few of them, so each is tested once, straight from the file's dictionary. */
export function planColumnCounts(jobs: RowJob[], { relation }: Target): ColumnCount[] {
  const onText = jobs.filter((job) => soleColumn(job)?.type.family === 'text' && !soleColumn(job)?.readByValue);
  return groupBy(onText, (job) => soleColumn(job)?.name ?? '')
    .filter((group) =>
      group.some(({ request: { measure } }) => measure.kind === 'violations' && listsValues(measure.condition)),
    )
    .map((group) => {
      const { sql } = relation.value(soleColumn(group[0]) as StoredColumn);
      const counts = group.map(({ probe }) => `coalesce(sum(troth_rows) FILTER (${probe.condition}), 0)`);
      const values = `SELECT ${sql}, count(*) AS troth_rows FROM ${fromClause(relation)} GROUP BY ${sql}`;
      return { jobs: group, sql: `SELECT ${counts.join(', ')} FROM (${values})` };
    });
}

export async function takeColumnCount({ jobs, sql }: ColumnCount, { driver }: Target): Promise<void> {
  const { rows } = await driver.query(sql);
  for (const [index, job] of jobs.entries()) job.reading = { value: rows[0]?.[index] ?? 0 };
}
