// The measures that can be taken file by file.

import type { Cell } from '../../sql/connection.ts';
import type { Driver } from '../../sql/dialect.ts';
import { flatten } from '../../sql/field-sql.ts';
import type { Job } from '../../sql/job.ts';
import { querySamples } from '../../sql/measure.ts';
import { fromClause, type Target } from '../../sql/probes.ts';
import { mayShow, sampleSize } from '../../sql/samples.ts';
import { groupBy } from '../../support/collections.ts';
import { quoteText } from '../../support/sql-text.ts';
import { digestOf } from './measure-cache.ts';
import type { Narrow, TrackedFile } from './tracked-files.ts';

/** An aggregate that can be taken file by file, and put together afterwards. */
export interface Mergeable {
  id: string;
  sql: string;
  untrusted?: boolean;
  /** Unset for a count. */
  extreme?: { order: 'ASC' | 'DESC'; type: string };
}

const mergeable = (sql: string, rest: Partial<Mergeable> = {}): Mergeable => ({ id: digestOf(sql), sql, ...rest });
export const rowTotal = (): Mergeable => mergeable('count(*)');

export function mergeableOf(
  { probe, request: { measure } }: Job,
  target: Target,
  isStable: (condition: string) => boolean,
): Mergeable | undefined {
  const { dialect, relation } = target;
  if (measure.kind === 'rowCount') return rowTotal();
  if (probe?.form === 'rows') {
    const { condition, untrusted } = probe;
    return !untrusted || isStable(condition) ? mergeable(dialect.countIf(condition), { untrusted }) : undefined;
  }
  // A mean of floats depends on the order of adding, and a smallest or largest value is one of the data's own.
  if (probe?.form !== 'aggregate' || measure.kind !== 'statistic' || measure.statistic === 'mean') return undefined;
  const [value] = flatten([measure.field], relation, dialect).values;
  if (!value || value.type.family === 'null' || !mayShow(measure.field, target)) return undefined;
  const type = value.type.family === 'text' ? 'TIMESTAMPTZ' : value.type.written;
  return mergeable(probe.sql, { extreme: { order: measure.statistic === 'min' ? 'ASC' : 'DESC', type } });
}

/** Reads each file for just the measures that it lacks. */
export async function measureMissing(wanted: Mergeable[], files: TrackedFile[], narrow: Narrow): Promise<void> {
  const lacking = ({ measures }: TrackedFile): Mergeable[] => wanted.filter(({ id }) => !(id in measures));
  for (const group of groupBy(files, (file) => String(lacking(file).map(({ id }) => id)))) {
    const missing = lacking(group[0]);
    if (missing.length === 0) continue;
    const { target, files: byIndex } = await narrow(group);
    const { rows } = await target.driver.query(
      `SELECT ${missing.map(({ sql }) => sql).join(', ')}, troth_file FROM ${fromClause(target.relation)} GROUP BY troth_file`,
      { untrusted: missing.some(({ untrusted }) => untrusted) },
    );
    const found = new Map(rows.map((row) => [byIndex[Number(row.at(-1))], row]));
    for (const file of group) {
      for (const [index, { id }] of missing.entries()) file.measures[id] = found.get(file)?.[index] ?? null;
    }
  }
}

export function totalOf({ id }: Mergeable, files: TrackedFile[]): number {
  return files.reduce((sum, { measures }) => sum + Number(measures[id]), 0);
}

export async function extremeAmong(
  texts: Cell[],
  { order, type }: NonNullable<Mergeable['extreme']>,
  driver: Driver,
): Promise<Cell> {
  const distinct = [...new Set(texts.flatMap((text) => text ?? []))];
  const { rows } = await driver.query(
    `SELECT found FROM unnest([${distinct.map(quoteText).join(', ')}]::VARCHAR[]) AS files(found)
     ORDER BY found::${type} ${order} LIMIT 1`,
  );
  return rows[0]?.[0] ?? null;
}

export async function mergeInto(
  job: Job,
  measure: Mergeable,
  files: TrackedFile[],
  { driver }: Target,
  narrow: Narrow,
): Promise<void> {
  const { id, extreme } = measure;
  if (extreme) {
    const texts = files.map(({ measures }) => measures[id] as Cell);
    job.reading = { value: await extremeAmong(texts, extreme, driver) };
    return;
  }
  job.reading = { value: String(totalOf(measure, files)) };
  const { probe } = job;
  if (probe?.form !== 'rows') return;
  // No value is kept, so examples come from the first files that have any.
  job.sample = async () => {
    const first: TrackedFile[] = [];
    for (const file of files) {
      if (Number(file.measures[id]) > 0 && totalOf(measure, first) < sampleSize) first.push(file);
    }
    return querySamples(probe, (await narrow(first)).target);
  };
}
