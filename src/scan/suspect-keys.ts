import type { AssembledColumn } from '../formats/table/assemble.ts';
import type { DuckDbDriver } from '../sql/duckdb/driver.ts';
import { duplicateCountQuery, type Keys, keysOf, repeatedKeysQuery } from '../sql/key-queries.ts';
import type { Job } from '../sql/measure.ts';
import type { ProbeOf, Target } from '../sql/probes.ts';
import { sampleRepeatedKeys } from '../sql/samples.ts';

/** Hashes only point to keys that may repeat. The count comes from the keys themselves. */

/** Takes the job's reading from `suspects`, which has every row whose key repeats, and their positions if the table has any. */
export async function compareExactly(
  job: Job,
  probe: ProbeOf<'duplicates'>,
  suspects: Keys,
  target: Target,
  driver: DuckDbDriver,
): Promise<void> {
  const repeated = driver.database.newName('repeated');
  await driver.query(`CREATE TABLE ${repeated} AS ${repeatedKeysQuery(suspects, target.relation.positions)}`);
  job.reading = { value: (await driver.query(duplicateCountQuery(probe, repeated))).rows[0]?.[0] ?? null };
  job.sample = () => sampleRepeatedKeys(repeated, probe.fields, suspects.values, target);
}

export interface Suspects {
  column: AssembledColumn;
  /** They count the column's duplicates. */
  jobs: Job[];
  /** Every row whose key repeats is among them. Unset when they are too many. */
  positions: number[] | undefined;
}

/** `rowsAt` gives a relation of just those rows. The jobs are left alone if it lacks any. */
export async function judgeSuspects(
  { column, jobs, positions }: Suspects,
  rowsAt: (positions: number[]) => Promise<string>,
  target: Target,
  driver: DuckDbDriver,
): Promise<void> {
  if (!positions?.length) {
    for (const job of jobs) Object.assign(job, positions ? { reading: { value: 0 } } : { repeatsOften: true });
    return;
  }
  const table = driver.database.newName('suspects');
  const { rows } = await driver.query(
    `CREATE TABLE ${table} AS SELECT ${column.sqlNames.join(', ')}, troth_position FROM ${await rowsAt(positions)}`,
  );
  if (Number(rows[0]?.[0]) !== positions.length) return;
  for (const job of jobs) {
    if (job.probe?.form === 'duplicates')
      await compareExactly(job, job.probe, keysOf(job.probe, target.relation, target.dialect, table), target, driver);
  }
}
