// Plans and judges a column's drift from the distributions that earlier runs recorded.

import { hash } from 'node:crypto';
import { declaredType } from '../contract/declared-type.ts';
import { isNumeric } from '../contract/physical-type.ts';
import type { HistoryReference, Threshold } from '../contract/rules.ts';
import { present } from '../support/present.ts';
import { redact } from '../support/secrets.ts';
import { commonCategories, countFrom, edgesNear, pastOfCategories, pastOfNumbers, sum } from './drift-reference.ts';
import { type Distribution, fewestPoints, type HistoryPoint, tooLittleHistory } from './history.ts';
import { bucketCounts, judgeDrift, valuesLeftOut } from './judge-drift.ts';
import type { Group, Measure } from './measure.ts';
import type { Expectation, MeasuredCheck, Verdict } from './planned-check.ts';
import { inWords, type Outline, type RuleContext } from './rule-outline.ts';
import { holdsSensitive } from './sensitive.ts';
import type { Field } from './shape.ts';

type PastDrift = Extract<Expectation, { kind: 'pastDrift' }>;

const deciles = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];
/** These bound what a run records. */
const [mostCategories, longestCategory] = [200, 200];
/** With less than this share in common categories, no change in the column would show. */
const leastCoverage = 0.1;

export function pastDriftOutline(
  { edges, since }: HistoryReference,
  threshold: Threshold,
  label: string,
  { fields }: RuleContext,
): Outline {
  return {
    type: 'field_drift_history',
    name: `The drift of ${label} from its history is ${inWords(threshold)}`,
    plan(field) {
      // History is kept in reports, and holds the column's categories or deciles.
      if (holdsSensitive(field, fields))
        return { result: 'error', reason: `${label} is classified as sensitive, so its values cannot be recorded` };
      return {
        measure: valuesLeftOut(field),
        expectation: { kind: 'pastDrift', threshold, subject: `The drift of ${label}`, field, edges, since },
      };
    },
  };
}

function kindOf({ column, type }: Field): 'number' | 'text' | 'other' {
  const { logical } = declaredType(column);
  if (logical ? logical === 'integer' || logical === 'number' : type && isNumeric(type)) return 'number';
  return (type ? type.family === 'text' && type.name !== 'uuid' : logical === 'string') ? 'text' : 'other';
}

/** Adds the measures that compare this run with the earlier ones. */
export function againstHistory(check: MeasuredCheck, points: HistoryPoint[], now: Date): MeasuredCheck {
  const { expectation, measure: own } = check;
  if (expectation.kind !== 'pastDrift') return check;
  const { field, edges, since } = expectation;
  const scope = own.kind === 'scoped' ? own : undefined;
  const rows = scope?.where && hash('sha256', redact(scope.where), 'base64url').slice(0, 11);
  const start = since === undefined ? 0 : Date.parse(since);
  const earlier = points.filter(
    ({ at, distribution }) => at < now && at.getTime() >= start && distribution && distribution.rows === rows,
  );
  const sound = earlier.flatMap(({ failed, distribution }) => (failed ? [] : present(distribution)));
  const kind = edges ? 'number' : kindOf(field);
  const past =
    kind === 'number'
      ? pastOfNumbers(sound, edges)
      : pastOfCategories(sound, earlier.at(-1)?.distribution, kind === 'text');

  const scoped = (measure: Measure): Measure => (scope && measure.kind !== 'scoped' ? { ...scope, measure } : measure);
  const survey: Measure[] =
    kind === 'number'
      ? deciles.map((fraction) => ({ kind: 'summary', field, summary: 'percentile', fraction }))
      : [{ ...scope, kind: 'scoped', measure: { kind: 'rowCount' }, groupBy: [field] }];
  const companions = [...bucketCounts(field, past.counted), ...(past.surveys ? survey : [])].map(scoped);
  return { ...check, companions, expectation: { ...expectation, past, rows } };
}

function distributionOf({ past, rows }: PastDrift, values: number[], groups: Group[], total: number): Distribution {
  const { counted, surveys } = present(past);
  const common = { total, ...(rows && { rows }) };
  if ('edges' in counted) {
    const { edges } = counted;
    const found = surveys && { nextEdges: edgesNear(values.slice(edges.length)) };
    return { ...common, edges, counts: values.slice(0, edges.length), ...found };
  }
  const seen = surveys
    ? groups.flatMap(({ key: [name], rowCount }) => (typeof name === 'string' ? { name, count: rowCount } : []))
    : counted.categories.map((name, index) => ({ name, count: values[index] ?? 0 }));
  const kept = seen
    .filter(({ name, count }) => count > 0 && name.length <= longestCategory)
    .sort((a, b) => b.count - a.count || (a.name < b.name ? -1 : 1))
    .slice(0, mostCategories);
  return { ...common, categories: kept.map(({ name }) => name), counts: kept.map(({ count }) => count) };
}

function isTooVaried(distribution: Distribution): boolean {
  const { shares } = commonCategories([distribution]);
  return sum(shares.slice(0, -1)) < leastCoverage * distribution.total;
}

/** `total` leaves out missing values. */
export function judgePastDrift(
  drift: PastDrift,
  { values, groups, total, rowCount }: { values: number[]; groups: Group[]; total: number; rowCount: number },
): Verdict {
  const { reference, runs } = present(drift.past);
  const distribution = distributionOf(drift, values, groups, total);
  const recorded = total > 0 ? { distribution } : {};
  if (!reference || runs < fewestPoints) {
    if (distribution.categories && isTooVaried(distribution)) {
      const reason = `${drift.field.label} has too many different values to be categories. For numbers, declare its type`;
      return { result: 'error', reason };
    }
    const reason = tooLittleHistory(runs, ' that did not fail');
    return { result: 'warning', reason, diagnostics: { metric: 'psi', ...recorded } };
  }
  const { categories = [] } = distribution;
  const counts =
    'edges' in reference
      ? reference.edges.map((edge) => countFrom(distribution, edge))
      : reference.categories.map((name) => distribution.counts[categories.indexOf(name)] ?? 0);
  const example =
    'categories' in reference ? categories.find((name) => !reference.categories.includes(name)) : undefined;
  const verdict = judgeDrift({ ...drift, kind: 'drift', reference }, counts, total, rowCount, example);
  return { ...verdict, diagnostics: { metric: 'psi', ...verdict.diagnostics, ...recorded } };
}
