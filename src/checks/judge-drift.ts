// Distribution drift, as the population stability index (PSI) against a reference.

import { formatThreshold } from '../contract/rules.ts';
import { sum } from './drift-reference.ts';
import type { Condition, Measure } from './measure.ts';
import type { Expectation, Verdict } from './planned-check.ts';
import type { Field } from './shape.ts';
import { valueMeets } from './thresholds.ts';

type Drift = Extract<Expectation, { kind: 'drift' }>;

/** The index is infinite for an empty bucket, so a share counts as at least this. */
const leastShare = 0.0001;

const percent = (share: number): string => `${Number((100 * share).toPrecision(3))} %`;

export function valuesLeftOut(field: Field): Measure {
  return { kind: 'violations', field, condition: { is: 'any', of: [{ is: 'missing' }, { is: 'mistyped' }] } };
}

/** Categories are counted one by one, and bins from each edge upwards. */
export function bucketCounts(field: Field, buckets: { edges: number[] } | { categories: string[] }): Measure[] {
  const conditions: Condition[] =
    'edges' in buckets
      ? buckets.edges.map((edge) => ({ is: '>=', bound: String(edge) }))
      : buckets.categories.map((value) => ({ is: 'in', values: [value] }));
  return conditions.map((condition) => ({ kind: 'violations', field, condition }));
}

function bucketsOf(
  { reference }: Drift,
  counts: number[],
  total: number,
  example: string | undefined,
): { label: string; count: number }[] {
  if ('categories' in reference) {
    const listed = reference.categories.map((label, index) => ({ label: label || '""', count: counts[index] ?? 0 }));
    return [
      ...listed,
      {
        label: `other values${example === undefined ? '' : `, such as ${example || '""'}`}`,
        count: total - sum(counts),
      },
    ];
  }
  const { edges } = reference;
  return [total, ...counts].map((fromEdge, index) => ({
    label:
      index === 0
        ? `under ${edges[0]}`
        : index === edges.length
          ? `${edges.at(-1)} and up`
          : `${edges[index - 1]} to ${edges[index]}`,
    count: fromEdge - (counts[index] ?? 0),
  }));
}

/** `counts` are those of `bucketCounts`. `total` leaves out missing values. `example` is a value outside the reference. */
export function judgeDrift(drift: Drift, counts: number[], total: number, rowCount: number, example?: string): Verdict {
  const { reference, threshold, subject } = drift;
  if (rowCount === 0) return { result: 'passed', observed: 'no rows' };
  if (total === 0)
    return { result: 'failed', observed: 'no values', reason: `${subject} is unknown, as there are no values` };
  const terms = bucketsOf(drift, counts, total, example).map(({ label, count }, index) => {
    const [seen, wanted] = [count / total, (reference.shares[index] ?? 0) / sum(reference.shares)];
    const [a, b] = [Math.max(seen, leastShare), Math.max(wanted, leastShare)];
    return { index: (a - b) * Math.log(a / b), text: `${label}: ${percent(seen)}, not ${percent(wanted)}` };
  });
  const value = sum(terms.map(({ index }) => index));
  const shown = String(Number(value.toPrecision(3)));
  if (valueMeets(value, threshold)) return { result: 'passed', observed: shown, diagnostics: { metric: 'psi', value } };
  const observed = `${shown} (${terms.reduce((most, term) => (term.index > most.index ? term : most)).text})`;
  const reason = `${subject} is ${observed}; expected ${formatThreshold(threshold)}`;
  return { result: 'failed', observed, reason, diagnostics: { metric: 'psi', value } };
}
