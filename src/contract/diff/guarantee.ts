// A promise in a form that can be compared, and when one implies another.

import { formatDecimal, isMultipleOf, parseDecimal } from '../../support/decimal.ts';
import type { Place } from '../../support/errors.ts';
import { compareValues } from '../compare-values.ts';
import type { LogicalType } from '../model.ts';
import type { Scalar } from '../scalars.ts';
import { asVariable } from '../threshold-variables.ts';

export interface Limit {
  kind: 'limit';
  side: 'min' | 'max';
  value: Scalar;
  isOpen?: boolean;
  /** Limits in different units cannot be compared, except that none at all is within any. */
  unit?: string;
}

export type Terms =
  | Limit
  | { kind: 'values'; values: string[] }
  | { kind: 'step'; step: string }
  /** Only the same terms imply these. */
  | { kind: 'exact'; text: string; shown?: string };

/** One thing that a contract promises, in a form that does not depend on how it was written. */
export interface Guarantee {
  /** As `diff` prints it. */
  path: string;
  /** What is measured. Two guarantees with one measure can be compared, wherever they were written. */
  measure: string;
  /** A second measure on which it promises the same. */
  alias?: string | undefined;
  terms: Terms;
  /** A count of rows outside these values; a smaller set counts more of them. */
  validValues?: string[] | undefined;
  /** A count of rows with these values; a larger set counts more of them. */
  missingValues?: string[] | undefined;
  isWarning?: boolean | undefined;
  /** The path that stands for all of a column's quality rules. */
  group?: string | undefined;
  /** In place of the stock messages. */
  says?: { added: string; removed: string; changed?: string; verb?: string } | undefined;
  place?: Place | undefined;
}

export const exact = (text: string, shown?: string): Terms => ({ kind: 'exact', text, ...(shown && { shown }) });

/** Sorted and spelt one way, so that `1.0` and `1` are one value of a numeric column. */
export function valueSet(values: Scalar[], type: LogicalType | undefined): string[] {
  const render = (value: Scalar): string => {
    const number = type === 'integer' || type === 'number' ? parseDecimal(String(value)) : undefined;
    return number ? formatDecimal(number) : String(value);
  };
  return [...new Set(values.map(render))].sort();
}

export function without(values: string[], others: string[]): string[] {
  const excluded = new Set(others);
  return values.filter((value) => !excluded.has(value));
}

export const isZero = (terms: Terms): boolean =>
  terms.kind === 'limit' && terms.side === 'max' && !terms.isOpen && compareValues(terms.value, 0) === 0;

/** Where a variable is set, its two limits are equal, so only their defaults can differ. */
function compareLimits(a: Scalar, b: Scalar): number | undefined {
  const [first, second] = [asVariable(a), asVariable(b)];
  if (first?.fallback === undefined || second?.fallback === undefined || first.name !== second.name)
    return compareValues(a, b);
  return compareValues(first.fallback, second.fallback);
}

function termsImply(strong: Terms, weak: Terms): boolean {
  if (strong.kind === 'exact' && weak.kind === 'exact') return strong.text === weak.text;
  if (strong.kind === 'values' && weak.kind === 'values') return without(strong.values, weak.values).length === 0;
  if (strong.kind === 'step' && weak.kind === 'step')
    return strong.step === weak.step || isMultipleOf(strong.step, weak.step);
  if (strong.kind !== 'limit' || weak.kind !== 'limit' || strong.side !== weak.side) return false;
  if (strong.unit !== weak.unit && !isZero(strong)) return false;
  const order = compareLimits(strong.value, weak.value);
  return order === (strong.side === 'min' ? 1 : -1) || (order === 0 && (Boolean(strong.isOpen) || !weak.isOpen));
}

/** Whether all data that keeps `strong` also keeps `weak`, given that they have one measure. */
export function implies(strong: Guarantee, weak: Guarantee): boolean {
  const countsAll = (more: Guarantee, fewer: Guarantee): boolean =>
    without(more.validValues ?? [], fewer.validValues ?? []).length === 0 &&
    without(fewer.missingValues ?? [], more.missingValues ?? []).length === 0;
  const side = strong.terms.kind === 'limit' ? strong.terms.side : undefined;
  return (
    (!strong.isWarning || Boolean(weak.isWarning)) &&
    (side === 'min' || countsAll(strong, weak)) &&
    (side === 'max' || countsAll(weak, strong)) &&
    termsImply(strong.terms, weak.terms)
  );
}
