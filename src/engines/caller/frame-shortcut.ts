// Readings of a frame that need less than a scan or a grouping. SQL takes every reading that these cannot prove.

import { alternativesOf, type Condition } from '../../checks/measure.ts';
import type { StoredColumn } from '../../checks/shape.ts';
import type { DataType } from '../../contract/physical-type.ts';
import { passesThroughArray } from '../../sql/field-sql.ts';
import { type Job, pending } from '../../sql/job.ts';
import { duplicateCountQuery, type Keys, keysOf, repeatedKeysQuery } from '../../sql/key-queries.ts';
import { type Shortcut, takeReadings } from '../../sql/measure.ts';
import { fromClause, type ProbeOf, type Target } from '../../sql/probes.ts';
import { sampleRepeatedKeys } from '../../sql/samples.ts';
import { unlessFaulty } from '../../sql/shared-scan.ts';
import { isSingleFloat } from '../../sql/standard-dialect.ts';
import { compareDecimals, parseDecimal } from '../../support/decimal.ts';
import type { Caller, ColumnStatistics } from './caller.ts';

export interface ScannedFrame {
  caller: Caller;
  statistics: Map<StoredColumn, ColumnStatistics>;
  rowCount: number;
  signal: AbortSignal | undefined;
}

const sampledRows = 8192;

const hashOf = ({ values }: Keys): string => `hash(${values.map(({ sql }) => sql).join(', ')})`;

/** The sign of `value - bound`, with the bound rounded as SQL rounds it. NaN when that is not certain. */
function compare(value: string, bound: string, type: DataType): number {
  const [exactValue, exactBound] = [parseDecimal(value), parseDecimal(bound)];
  if (!exactValue || !exactBound) return Number.NaN;
  if (type.family === 'integer') return compareDecimals(exactValue, exactBound);
  const nearest = Number(bound);
  // Between two 32-bit floats, rounding twice could land on either.
  const margin = isSingleFloat(type) && Math.fround(nearest) !== nearest ? Math.abs(nearest) * 2 ** -22 + 1e-44 : 0;
  const difference = Number(value) - nearest;
  return margin > 0 && Math.abs(difference) <= margin ? Number.NaN : Math.sign(difference);
}

/** Whether the statistics show that no value meets the condition. */
export function rulesOut(condition: Condition, type: DataType, statistics: ColumnStatistics): boolean {
  const { nullCount, mayHoldNaN = type.family === 'float', range } = statistics;
  if (condition.is === 'any') return condition.of.every((part) => rulesOut(part, type, statistics));
  if (condition.is === 'missing') return nullCount === 0 && !mayHoldNaN;
  if (!range) return false;
  const [least, greatest] = range;
  switch (condition.is) {
    case 'infinite':
      return range.every((end) => Number.isFinite(Number(end)));
    case '<':
      return compare(least, condition.bound, type) >= 0;
    case '<=':
      return compare(least, condition.bound, type) > 0;
    case '>':
      return compare(greatest, condition.bound, type) <= 0;
    case '>=':
      return compare(greatest, condition.bound, type) < 0;
    default:
      return false;
  }
}

/** Sorting hashes is several times faster than grouping keys. Only the rows whose hash repeats are then grouped. */
async function readDuplicates(
  job: Job,
  probe: ProbeOf<'duplicates'>,
  target: Target,
  isWhole: boolean,
  repeatedValues: (sql: string) => Promise<string[] | null>,
): Promise<void> {
  const { relation, dialect, driver } = target;
  const keys = keysOf(probe, relation, dialect);
  const hash = hashOf(keys);
  const repeated = await repeatedValues(`SELECT ${hash} FROM ${keys.from}${isWhole ? '' : ` WHERE ${keys.hasKey}`}`);
  if (repeated === null) return;
  if (repeated.length === 0) {
    job.reading = { value: 0 };
    job.sample = async () => [];
    return;
  }
  const hasKey = `${keys.hasKey} AND ${hash} IN (SELECT unnest('[${repeated.join(',')}]'::UBIGINT[]))`;
  const { rows } = await driver.query(duplicateCountQuery(probe, `(${repeatedKeysQuery({ ...keys, hasKey })})`));
  job.reading = { value: rows[0]?.[0] ?? null };
  const numbered = { ...keysOf(probe, relation, dialect, relation.positions?.from), hasKey };
  job.sample = () =>
    sampleRepeatedKeys(`(${repeatedKeysQuery(numbered, relation.positions)})`, probe.fields, keys.values, target);
}

const isNeverMissing = (column: StoredColumn, { statistics }: ScannedFrame): boolean => {
  const known = statistics.get(column);
  return known !== undefined && rulesOut({ is: 'missing' }, column.type, known);
};

function readFromStatistics(jobs: Job[], { statistics }: ScannedFrame): void {
  for (const job of jobs) {
    const { measure } = job.request;
    if (measure.kind !== 'violations' || measure.field.steps.length > 0) continue;
    const { stored } = measure.field;
    const known = statistics.get(stored);
    if (known && rulesOut(measure.condition, stored.type, known)) job.reading = { value: 0 };
  }
}

/** Grouping a column of few values costs a fraction of matching each row, so its rules are asked of each value once. */
async function readByDistinctValues(jobs: Job[], { relation, driver }: Target): Promise<void> {
  const byColumn = new Map<StoredColumn, { job: Job; condition: string }[]>();
  const matched = new Set<StoredColumn>();
  for (const job of jobs) {
    const { probe, request } = job;
    if (request.measure.kind !== 'violations' || probe?.form !== 'rows') continue;
    const { field, condition } = request.measure;
    if (field.stored.readByValue || field.stored.type.family !== 'text') continue;
    byColumn.set(field.stored, [...(byColumn.get(field.stored) ?? []), { job, condition: probe.condition }]);
    if (alternativesOf(condition).some(({ is }) => is === 'notMatching')) matched.add(field.stored);
  }
  if (matched.size === 0) return;
  const from = fromClause(relation);
  const names = [...matched].map((column) => relation.value(column).sql);
  const sample = await driver.query(
    `SELECT ${names.map((name) => `count(DISTINCT ${name})`)} FROM (SELECT ${names} FROM ${from} LIMIT ${sampledRows})`,
  );
  for (const [index, column] of [...matched].entries()) {
    if (Number(sample.rows[0]?.[index]) > sampledRows / 2) continue;
    const own = byColumn.get(column) ?? [];
    const counts = own.map(({ condition }) => `sum(CASE WHEN ${condition} THEN troth_rows ELSE 0 END)`);
    const grouped = `SELECT ${names[index]}, count(*) AS troth_rows FROM ${from} GROUP BY 1`;
    const { rows } = await driver.query(`SELECT ${counts.join(', ')} FROM (${grouped})`);
    for (const [place, { job }] of own.entries()) job.reading = { value: rows[0]?.[place] ?? 0 };
  }
}

/** On a small frame a statement costs more than its rows do, so the keys share the one scan. */
async function readInOneScan(jobs: Job[], target: Target): Promise<number | undefined> {
  const screens = new Map<Job, Job>();
  for (const job of jobs) {
    if (job.probe?.form !== 'duplicates' || job.probe.fields.some(passesThroughArray)) continue;
    const hash = hashOf(keysOf(job.probe, target.relation, target.dialect));
    const sql = `count(*) - list_unique(list(${hash}))`;
    screens.set(job, { request: job.request, probe: { form: 'aggregate', sql, fields: [] } });
  }
  const rowCount = await takeReadings([...jobs.filter((job) => !screens.has(job)), ...screens.values()], target);
  for (const [job, { reading }] of screens)
    if (reading && 'value' in reading && reading.value === '0') job.reading = reading;
  return rowCount;
}

async function readLargeFrame(jobs: Job[], target: Target, frame: ScannedFrame): Promise<void> {
  const asked = new Map<string, Promise<string[] | null>>();
  const repeatedValues = (sql: string): Promise<string[] | null> => {
    // Where this fails, the plain statement reports why.
    const answer = asked.get(sql) ?? frame.caller.repeatedValues(sql, frame.signal).catch(() => null);
    asked.set(sql, answer);
    return answer;
  };
  for (const job of jobs) {
    if (job.probe?.form !== 'duplicates') continue;
    const isWhole = job.probe.fields.every(({ stored, steps }) => steps.length === 0 && isNeverMissing(stored, frame));
    await unlessFaulty(readDuplicates(job, job.probe, target, isWhole, repeatedValues));
  }
  await unlessFaulty(readByDistinctValues(jobs, target));
}

export function frameShortcut(frame: ScannedFrame): Shortcut {
  return async (jobs, target, { filter }) => {
    let rowCount = filter === undefined ? frame.rowCount : undefined;
    readFromStatistics(pending(jobs), frame);
    for (const job of pending(jobs))
      if (job.request.measure.kind === 'rowCount' && rowCount !== undefined) job.reading = { value: rowCount };
    if (frame.rowCount > sampledRows) await readLargeFrame(pending(jobs), target, frame);
    else if (pending(jobs).length > 0) rowCount = await readInOneScan(pending(jobs), target);
    return rowCount !== undefined && pending(jobs).length === 0 ? { ...target, rowCount } : target;
  };
}
