// Readings of a frame that need less than a scan or a grouping. SQL takes every reading that these cannot prove.

import type { Condition } from '../../checks/measure.ts';
import type { StoredColumn } from '../../checks/shape.ts';
import type { DataType } from '../../contract/physical-type.ts';
import { duplicateCountQuery, keysOf, repeatedKeysQuery } from '../../sql/key-queries.ts';
import { type Job, pending, type Shortcut } from '../../sql/measure.ts';
import type { ProbeOf, Target } from '../../sql/probes.ts';
import { sampleRepeatedKeys } from '../../sql/samples.ts';
import { isSingleFloat } from '../../sql/standard-dialect.ts';
import { compareDecimals, parseDecimal } from '../../support/decimal.ts';
import type { Caller, ColumnStatistics } from './caller.ts';

export interface ScannedFrame {
  caller: Caller;
  statistics: Map<StoredColumn, ColumnStatistics>;
  rowCount: number;
  signal: AbortSignal | undefined;
}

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
  repeatedValues: (sql: string) => Promise<string[] | null>,
): Promise<void> {
  const { relation, dialect, driver } = target;
  const keys = keysOf(probe, relation, dialect);
  const hash = `hash(${keys.values.map(({ sql }) => sql).join(', ')})`;
  const repeated = await repeatedValues(`SELECT ${hash} FROM ${keys.from} WHERE ${keys.hasKey}`);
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

export function frameShortcut({ caller, statistics, rowCount, signal }: ScannedFrame): Shortcut {
  return async (jobs, target, { filter }) => {
    const asked = new Map<string, Promise<string[] | null>>();
    const repeatedValues = (sql: string): Promise<string[] | null> => {
      // Where this fails, the plain statement reports why.
      const answer = asked.get(sql) ?? caller.repeatedValues(sql, signal).catch(() => null);
      asked.set(sql, answer);
      return answer;
    };
    for (const job of pending(jobs)) {
      const { measure } = job.request;
      if (measure.kind === 'rowCount' && filter === undefined) job.reading = { value: rowCount };
      if (job.probe?.form === 'duplicates') await readDuplicates(job, job.probe, target, repeatedValues);
      if (measure.kind !== 'violations' || measure.field.steps.length > 0) continue;
      const { stored } = measure.field;
      const known = statistics.get(stored);
      if (known && rulesOut(measure.condition, stored.type, known)) job.reading = { value: 0 };
    }
    return filter === undefined && pending(jobs).length === 0 ? { ...target, rowCount } : target;
  };
}
