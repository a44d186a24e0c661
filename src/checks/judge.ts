import { formatThreshold } from '../contract/rules.ts';
import type { Scalar } from '../contract/scalars.ts';
import { numberOrText } from '../support/decimal.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { expectedBand, fewestPoints } from './anomaly.ts';
import type { HistoryPoint } from './history.ts';
import { formatDuration, judgeAge } from './judge-age.ts';
import type { Measure, Reading, Request } from './measure.ts';
import { newCheck } from './outcome.ts';
import type { CheckHead, Expectation, MeasuredCheck, Verdict } from './planned-check.ts';
import type { Check } from './run.ts';
import { percentMeets, valueMeets } from './thresholds.ts';

export interface Circumstances {
  rowCount: number;
  now: Date;
  /** This check's earlier values. Unset when runs are not recorded. */
  history?: HistoryPoint[] | undefined;
}

type Of<Kind extends Expectation['kind']> = Extract<Expectation, { kind: Kind }>;

// `toLocaleString` loads ICU's data, which takes longer than a small run's checks.
const formatCount = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ',');
const rounded = (value: number): number => Number(value.toPrecision(6));

function countHolds({ threshold, unit }: Of<'count'>, count: number, rowCount: number): boolean {
  return unit === 'percent' ? percentMeets(count, rowCount, threshold) : valueMeets(count, threshold);
}

function metricOf(measure: Measure): string {
  if (measure.kind === 'violations') {
    const first = measure.condition.is === 'any' ? measure.condition.of[0] : measure.condition;
    return first?.is === 'missing' ? 'missing_count' : 'invalid_count';
  }
  if (measure.kind === 'statistic') return measure.statistic;
  const named: Partial<Record<Measure['kind'], string>> = {
    rowCount: 'row_count',
    duplicates: 'duplicate_count',
    sql: 'custom_sql',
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
  const isPlain = threshold.operator === '=' && threshold.value === 0;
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
  measured: Scalar | null,
  { rowCount, now, history }: Circumstances,
): Verdict {
  const { subject, asPercent, sensitivity } = expectation;
  if (measured === null) return { result: 'warning', reason: `${subject} is unknown, as there are no values` };
  const value = asPercent ? (100 * Number(measured)) / Math.max(rowCount, 1) : Number(measured);
  const observed = `${rounded(value)}${asPercent ? ' %' : ''}`;
  const band = history && expectedBand(history, now, sensitivity);
  if (!band) {
    const why = history ? `there are ${history.length}` : 'record runs with --record or a registry';
    return {
      result: 'warning',
      observed,
      diagnostics: { value },
      reason: `Too little history: ${fewestPoints} earlier runs are needed; ${why}`,
    };
  }
  const diagnostics = { value, expected_band: band };
  if (value >= band.low && value <= band.high) return { result: 'passed', observed, diagnostics };
  const reason = `${subject} is ${observed}; its history suggests ${rounded(band.low)} to ${rounded(band.high)}`;
  return { result: 'failed', observed, diagnostics, reason };
}

function verdictOn(planned: MeasuredCheck, value: Scalar | null, circumstances: Circumstances): Verdict {
  const { expectation, measure, hidesValue = false } = planned;
  switch (expectation.kind) {
    case 'count':
      return judgeCount(expectation, measure, Number(value ?? 0), circumstances.rowCount);
    case 'value':
      return judgeValue(expectation, value, circumstances.rowCount, hidesValue);
    case 'age':
      return judgeAge(expectation, value === null ? null : String(value), circumstances.now, hidesValue);
    case 'usual':
      return judgeUsual(expectation, value, circumstances);
  }
}

function expectedOf(expectation: Expectation): string {
  if (expectation.kind === 'age') return `at most ${formatDuration(expectation.maxAgeSeconds)} old`;
  if (expectation.kind === 'usual') return 'in line with its history';
  const isPercent = expectation.kind === 'count' && expectation.unit === 'percent';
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
    implementation: reading.sql ?? null,
    diagnostics: {
      metric: metricOf(measure),
      ...(planned.head.field && { field: planned.head.field }),
      ...('threshold' in expectation && { threshold: formatThreshold(expectation.threshold) }),
      ...planned.head.diagnostics,
    },
  };
  try {
    if ('error' in reading) throw reading.error;
    const verdict = verdictOn(planned, reading.value, circumstances);
    if (verdict.result !== 'failed') return checkWithVerdict(head, verdict);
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

export function requestFor({ measure, expectation }: MeasuredCheck, samples: boolean): Request {
  const holds = (count: number, rowCount: number): boolean => {
    if (expectation.kind === 'count') return countHolds(expectation, count, rowCount);
    return (
      expectation.kind !== 'value' ||
      typeof expectation.threshold.value !== 'number' ||
      valueMeets(count, expectation.threshold)
    );
  };
  return {
    measure,
    tolerant: holds(1000, 100_000) || !holds(0, 100_000),
    wantsSamples: (count, rowCount) => samples && count > 0 && !holds(count, rowCount),
  };
}
