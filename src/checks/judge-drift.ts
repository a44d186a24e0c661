// Distribution drift, as the population stability index (PSI) against a reference.

import { formatThreshold } from '../contract/rules.ts';
import type { Expectation, Verdict } from './planned-check.ts';
import { valueMeets } from './thresholds.ts';

type Drift = Extract<Expectation, { kind: 'drift' }>;

/** The index is infinite for an empty bucket, so a share counts as at least this. */
const leastShare = 0.0001;

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
const percent = (share: number): string => `${Number((100 * share).toPrecision(3))} %`;

function bucketsOf({ reference }: Drift, counts: number[], total: number): { label: string; count: number }[] {
  if ('categories' in reference) {
    const listed = reference.categories.map((label, index) => ({ label: String(label), count: counts[index] ?? 0 }));
    return [...listed, { label: 'other values', count: total - sum(counts) }];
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

/** `counts` are of each category, or of the values from each edge upwards. `total` leaves out missing values. */
export function judgeDrift(drift: Drift, counts: number[], total: number, rowCount: number): Verdict {
  const { reference, threshold, subject } = drift;
  if (rowCount === 0) return { result: 'passed', observed: 'no rows' };
  if (total === 0)
    return { result: 'failed', observed: 'no values', reason: `${subject} is unknown, as there are no values` };
  const terms = bucketsOf(drift, counts, total).map(({ label, count }, index) => {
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
