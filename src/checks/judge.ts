// Turns a check's reading into its verdict.

import { formatThreshold } from '../contract/rules.ts';
import type { Scalar } from '../contract/scalars.ts';
import { numberOrText, shownNumber } from '../support/decimal.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { formatCount } from '../support/format-count.ts';
import { present } from '../support/present.ts';
import { expectedBand } from './anomaly.ts';
import { judgePastDrift } from './drift-history.ts';
import { type HistoryPoint, tooLittleHistory } from './history.ts';
import { formatDuration, judgeAge } from './judge-age.ts';
import { judgeDrift } from './judge-drift.ts';
import { judgeGroups } from './judge-groups.ts';
import type { Comparison, Group, Measure, Reading, Request } from './measure.ts';
import { newCheck } from './outcome.ts';
import type { CheckHead, Expectation, MeasuredCheck, Verdict } from './planned-check.ts';
import { judgeAgreement } from './reconciliation.ts';
import type { Check } from './run.ts';
import { percentMeets, valueMeets } from './thresholds.ts';

export interface Circumstances {
  rowCount: number;
  now: Date;
  /** The values of the check's companions. */
  companions?: number[] | undefined;
  /** The groups of the companion that has any. */
  companionGroups?: Group[] | undefined;
  comparison?: Comparison | undefined;
  /** This check's earlier values. Unset when runs are not recorded. */
  history?: HistoryPoint[] | undefined;
}

type Taken = Exclude<Reading, { error: unknown }>;
type Of<Kind extends Expectation['kind']> = Extract<Expectation, { kind: Kind }>;

const rounded = (value: number): number => Number(value.toPrecision(6));

function countHolds({ threshold, unit }: Of<'count'>, count: number, rowCount: number): boolean {
  return unit === 'percent' ? percentMeets(count, rowCount, threshold) : valueMeets(count, threshold);
}

function metricOf(measure: Measure): string {
  if (measure.kind === 'scoped') return metricOf(measure.measure);
  if (measure.kind === 'summary') return measure.summary;
  if (measure.kind === 'violations') {
    const first = measure.condition.is === 'any' ? measure.condition.of[0] : measure.condition;
    return first?.is === 'missing' ? 'missing_count' : 'invalid_count';
  }
  if (measure.kind === 'statistic') return measure.statistic;
  const named: Partial<Record<Measure['kind'], string>> = {
    rowCount: 'row_count',
    duplicates: 'duplicate_count',
    sql: 'custom_sql',
    gaps: 'gaps',
  };
  return named[measure.kind] ?? 'invalid_count';
}

/** Makes "1 rows have" read "1 row has". */
function singular(offence: string): string {
  const verbs: Record<string, string> = { have: 'has', are: 'is', do: 'does' };
  return offence.startsWith('of ')
    ? offence.replace(/ occur (?=more than once$)/, ' occurs ')
    : offence.replace(/^\w+/, (verb) => verbs[verb] ?? `${verb}s`);
}

function judgeCount(expectation: Of<'count'>, measure: Measure, count: number, rowCount: number): Verdict {
  const { threshold, unit, offence } = expectation;
  const fraction = rowCount === 0 ? 0 : count / rowCount;
  const noun = measure.kind === 'duplicates' && measure.counting === 'repeatedValues' ? 'value' : 'row';
  const amount = `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
  const percent = rounded(fraction * 100);
  const observed = unit === 'percent' ? `${percent} % (${amount})` : amount;
  const diagnostics = {
    value: count,
    row_count: rowCount,
    failed_fraction: fraction,
    ...(unit === 'percent' && { unit, percent }),
  };
  if (countHolds(expectation, count, rowCount)) return { result: 'passed', observed, diagnostics };
  const isPlain = formatThreshold(threshold) === '= 0';
  const limit =
    unit === 'percent'
      ? ` (${percent} %); expected ${formatThreshold(threshold)} %`
      : isPlain
        ? ''
        : `; expected ${formatThreshold(threshold)}`;
  return {
    result: 'failed',
    observed,
    diagnostics,
    reason: `${amount} ${count === 1 ? singular(offence) : offence}${limit}`,
  };
}

function judgeValue(expectation: Of<'value'>, value: Scalar | null, rowCount: number, hidden: boolean): Verdict {
  const { threshold, subject, passesOnNoRows } = expectation;
  const holds = value === null ? passesOnNoRows && rowCount === 0 : valueMeets(value, threshold);
  const observed = value === null ? 'null' : hidden ? 'withheld' : String(value);
  const diagnostics = hidden ? {} : { value: typeof value === 'string' ? numberOrText(value) : value };
  if (holds) return { result: 'passed', observed, diagnostics };
  return {
    result: 'failed',
    observed,
    diagnostics,
    reason: `${subject} is ${observed}; expected ${formatThreshold(threshold)}`,
  };
}

function judgeUsual(
  expectation: Of<'usual'>,
  measure: Measure,
  measured: Scalar | null,
  { rowCount, now, history }: Circumstances,
): Verdict {
  const { subject, asPercent, sensitivity } = expectation;
  if (measured === null) return { result: 'warning', reason: `${subject} is unknown, as there are no values` };
  const value = asPercent ? (100 * Number(measured)) / Math.max(rowCount, 1) : Number(measured);
  const isCount = measure.kind === 'rowCount';
  const observed = `${isCount ? value : rounded(value)}${asPercent ? ' %' : ''}`;
  const band = history && expectedBand(history, now, { sensitivity, isCount });
  if (!band) return { result: 'warning', observed, diagnostics: { value }, reason: tooLittleHistory(history?.length) };
  const diagnostics = { value, expected_band: band };
  if (value >= band.low && value <= band.high) return { result: 'passed', observed, diagnostics };
  const expected = [band.low, band.high].map(isCount ? Number : rounded).join(' to ');
  const reason = `${subject} is ${observed}; its history suggests ${expected}`;
  return { result: 'failed', expected, observed, diagnostics, reason };
}

function verdictOn(planned: MeasuredCheck, value: Scalar | null, circumstances: Circumstances): Verdict {
  const { expectation, hidesValue = false } = planned;
  const measure = planned.measure.kind === 'scoped' ? planned.measure.measure : planned.measure;
  switch (expectation.kind) {
    case 'drift': {
      const { companions = [], rowCount } = circumstances;
      return judgeDrift(expectation, companions, rowCount - Number(value), rowCount);
    }
    case 'pastDrift': {
      const { companions: values = [], companionGroups: groups = [], rowCount } = circumstances;
      const total = rowCount - Number(value);
      return judgePastDrift(expectation, { values, groups, total, rowCount });
    }
    case 'agreement':
      return judgeAgreement(expectation, Number(value), present(circumstances.comparison));
    case 'count':
      return judgeCount(expectation, measure, Number(value ?? 0), circumstances.rowCount);
    case 'value': {
      // A query's result may be text that only looks like a number, where it is compared with text.
      const isNumber =
        typeof value === 'string' && (measure.kind !== 'sql' || typeof expectation.threshold.value === 'number');
      return judgeValue(expectation, isNumber ? shownNumber(value) : value, circumstances.rowCount, hidesValue);
    }
    case 'varies':
      return Number(value) === 0
        ? { result: 'passed', observed: 'not constant' }
        : { result: 'failed', observed: 'one value', reason: `Every value of ${expectation.subject} is the same` };
    case 'age':
      return judgeAge(expectation, value === null ? null : String(value), circumstances.now, hidesValue);
    case 'usual':
      return judgeUsual(expectation, measure, value, circumstances);
  }
}

function verdictOnReading(planned: MeasuredCheck, reading: Taken, circumstances: Circumstances): Verdict {
  const { value, groups, aggregates, comparison, skipped } = reading;
  if (skipped) return { result: 'skipped', reason: skipped };
  if (groups) {
    return judgeGroups(planned, groups, (group) =>
      verdictOn(planned, group.value, { ...circumstances, rowCount: group.rowCount }),
    );
  }
  if (!aggregates) return verdictOn(planned, value, { ...circumstances, comparison });
  // The rule is about the table, so its count is only ever 0 or 1.
  const observed = planned.hidesValue ? 'withheld' : aggregates.join(', ');
  const expected = 'true';
  if (Number(value) === 0)
    return { result: 'passed', expected, observed, diagnostics: { metric: 'expression', value: 0 } };
  const reason = `The rule does not hold${planned.hidesValue ? '' : `: ${observed}`}`;
  return { result: 'failed', expected, observed, reason, diagnostics: { metric: 'expression', value: 1 } };
}

/** Whether the rule is about a figure that these rows do not have. A count or a sum of no rows is 0, and so is known. */
function hasNoValues({ expectation }: MeasuredCheck, { value, groups, aggregates }: Taken, rowCount: number): boolean {
  const { kind } = expectation;
  if (aggregates) return rowCount === 0;
  if (kind === 'count' || kind === 'agreement') return false;
  if (groups) return groups.length === 0;
  if (kind === 'drift' || kind === 'pastDrift') return rowCount === Number(value);
  return value === null || (kind === 'varies' && rowCount === 0);
}

function isExpression(measure: Measure): boolean {
  return (measure.kind === 'scoped' ? measure.measure : measure).kind === 'expression';
}

function expectedOf(expectation: Expectation): string {
  if (expectation.kind === 'age') return `at most ${formatDuration(expectation.maxAgeSeconds)} old`;
  if (expectation.kind === 'varies') return 'different values';
  if (expectation.kind === 'usual') return 'in line with its history';
  const isPercent = 'unit' in expectation && expectation.unit === 'percent';
  if (expectation.kind === 'agreement' && !isPercent) {
    const limit = formatThreshold(expectation.threshold);
    return `${limit === '= 0' ? 'no' : limit} differences`;
  }
  return `${formatThreshold(expectation.threshold)}${isPercent ? ' %' : ''}`;
}

export function checkWithVerdict(head: CheckHead, { diagnostics, ...verdict }: Verdict): Check {
  const merged = { ...head.diagnostics, ...diagnostics };
  const language = verdict.result === 'skipped' ? null : 'introspection';
  return newCheck({
    key: head.type,
    language,
    ...head,
    ...verdict,
    diagnostics: Object.keys(merged).length > 0 ? merged : null,
  });
}

/** Bad data fails; a reading that could not be taken is an error. */
export function judge(planned: MeasuredCheck, reading: Reading, circumstances: Circumstances): Check {
  const { expectation, measure } = planned;
  const head: CheckHead = {
    expected: expectedOf(expectation),
    ...planned.head,
    language: 'sql',
    // An expression's statement holds the values of its aggregates.
    implementation: planned.hidesValue && isExpression(measure) ? null : (reading.sql ?? null),
    diagnostics: {
      metric: metricOf(measure),
      ...(planned.head.field && { field: planned.head.field }),
      ...('threshold' in expectation && { threshold: formatThreshold(expectation.threshold) }),
      ...planned.head.diagnostics,
    },
  };
  try {
    if ('error' in reading) throw reading.error;
    const verdict = verdictOnReading(planned, reading, circumstances);
    if (verdict.result !== 'failed') {
      const isUnknown = verdict.result !== 'skipped' && hasNoValues(planned, reading, circumstances.rowCount);
      return checkWithVerdict(
        head,
        isUnknown ? { ...verdict, diagnostics: { ...verdict.diagnostics, no_values: true } } : verdict,
      );
    }
    const check = checkWithVerdict(head, { ...verdict, result: planned.onlyWarns ? 'warning' : 'failed' });
    if (!reading.samples?.length) return check;
    const locations =
      reading.samples.some(({ location }) => location) && reading.samples.map(({ location }) => location ?? {});
    return {
      ...check,
      failedSamples: reading.samples.map(({ values }) => values),
      ...(locations && { sampleLocations: locations }),
    };
  } catch (error) {
    // The column holds another kind of value than the rule is about, which is the data's fault.
    const code = error instanceof TrothError ? error.code : undefined;
    const reason = describeError(error);
    if (code === 'value-kind' && head.category === 'schema')
      return checkWithVerdict(head, { result: 'failed', reason });
    return checkWithVerdict(head, { result: 'error', reason, ...(code && { diagnostics: { code } }) });
  }
}

/** The check's own measure, then its scope if it has one, then its companions. */
export function requestsFor(
  { measure, expectation, scope, companions = [] }: MeasuredCheck,
  samples: boolean,
): Request[] {
  const holds = (count: number, rowCount: number): boolean => {
    if (expectation.kind === 'agreement') return false;
    if (expectation.kind === 'count') return countHolds(expectation, count, rowCount);
    return (
      expectation.kind !== 'value' ||
      typeof expectation.threshold.value !== 'number' ||
      valueMeets(count, expectation.threshold)
    );
  };
  const isCount = expectation.kind === 'count';
  const showsRows =
    samples && (isCount ? !expectation.blamesNoRow : measure.kind !== 'scoped' || expectation.kind === 'agreement');
  // A percentage of the scope cannot be judged until the scope has been counted.
  const mayFail = scope !== undefined && isCount && expectation.unit === 'percent';
  const own: Request = {
    measure,
    tolerant: holds(1000, 100_000) || !holds(0, 100_000),
    wantsSamples: (count, rowCount) => showsRows && count > 0 && (mayFail || !holds(count, rowCount)),
  };
  const counts = [...(scope ? [scope] : []), ...companions];
  return [own, ...counts.map((count) => ({ measure: count, tolerant: true, wantsSamples: () => false }))];
}

/** Takes the readings of `requestsFor` apart. An error in any of them is the check's. */
export function combineReadings(
  { scope }: MeasuredCheck,
  readings: Reading[],
  tableRows: number,
): { reading: Reading } & Pick<Circumstances, 'rowCount' | 'companions' | 'companionGroups'> {
  const counts = readings.slice(1).map((each) => ('value' in each ? Number(each.value) : 0));
  return {
    reading: readings.find((each) => 'error' in each) ?? present(readings[0]),
    rowCount: scope ? present(counts.shift()) : tableRows,
    companions: counts,
    companionGroups: readings.slice(1).flatMap((each) => ('groups' in each && each.groups) || []),
  };
}
