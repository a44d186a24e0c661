// The checks that did not pass, each with the measure that finds its rows.

import type { Measure } from './measure.ts';
import type { PlannedCheck } from './planned-check.ts';
import type { Check } from './run.ts';

/** A check that did not pass. With no measure it is about a whole column, and so about every row. */
export interface Breach {
  key: string;
  name: string;
  measure?: Measure | undefined;
  /** False for a warning, which lists a row without rejecting it. */
  rejects: boolean;
}

/** The rows behind a missed limit on the smallest or largest value are those beyond it. */
function rowMeasureOf(planned: PlannedCheck): Measure | undefined {
  if (!('measure' in planned)) return undefined;
  const { measure, expectation } = planned;
  const blamesNoRow =
    expectation.kind === 'count'
      ? expectation.blamesNoRow
      : ['drift', 'pastDrift', 'agreement'].includes(expectation.kind);
  const countsRows = measure.kind === 'scoped' && measure.measure.kind === 'rowCount';
  if (blamesNoRow || countsRows) return { kind: 'rowCount' };
  if (measure.kind !== 'statistic' || expectation.kind !== 'value') return measure;
  const opposites: Record<string, '<' | '<=' | '>' | '>=' | undefined> = {
    'min>=': '<',
    'min>': '<=',
    'max<=': '>',
    'max<': '>=',
  };
  const is = opposites[`${measure.statistic}${expectation.threshold.operator}`];
  return is
    ? { kind: 'violations', field: measure.field, condition: { is, bound: String(expectation.threshold.value) } }
    : measure;
}

export function breachesOf(checks: { planned?: PlannedCheck | undefined; check: Check }[]): Breach[] {
  return checks.flatMap(({ planned, check: { key, name, result, category } }) => {
    const isBreach = result === 'failed' || (result === 'warning' && planned && 'measure' in planned);
    if (!planned || !isBreach || ('verdict' in planned && category === 'servicelevel')) return [];
    const couldBeMeasured =
      checks.some(({ check }) => check.key === key && check.diagnostics?.value !== undefined) || category !== 'schema';
    return [{ key, name, measure: couldBeMeasured ? rowMeasureOf(planned) : undefined, rejects: result === 'failed' }];
  });
}
