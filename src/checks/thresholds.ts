// Compares measured values with thresholds, without rounding.

import type { Threshold } from '../contract/rules.ts';
import type { Scalar } from '../contract/scalars.ts';
import { compareDecimals, multiplyDecimal, parseDecimal } from '../support/decimal.ts';
import { TrothError } from '../support/errors.ts';
import { formatWallClock, parseInstant } from '../support/instants.ts';

/** `order` is negative, zero or positive as the observed value is below, at or above a limit. */
function meets(threshold: Threshold, order: (limit: Scalar) => number): boolean {
  const first = order(threshold.value);
  if ('upper' in threshold) return (first >= 0 && order(threshold.upper) <= 0) === (threshold.operator === 'between');
  return { '=': first === 0, '!=': first !== 0, '<': first < 0, '<=': first <= 0, '>': first > 0, '>=': first >= 0 }[
    threshold.operator
  ];
}

const asNumberText = (value: Scalar): string =>
  String(value)
    .replace(/^true$/, '1')
    .replace(/^false$/, '0');

function compare(observed: Scalar, limit: Scalar, { written }: Threshold): number {
  const [left, right] = [parseDecimal(asNumberText(observed)), parseDecimal(asNumberText(limit))];
  if (left && right) return compareDecimals(left, right);
  const infinity = /^([+-]?)inf(inity)?$/i.exec(String(observed));
  if (right && infinity) return infinity[1] === '-' ? -1 : 1;
  if (typeof limit === 'number') {
    const shown = written === undefined ? limit : 'its limit';
    throw new TrothError('not-a-number', `The result is not a number, so it cannot be compared with ${shown}`);
  }
  const [first = '', second = ''] = [observed, limit].map((value) => {
    const instant = parseInstant(String(value));
    return instant ? formatWallClock(instant) : String(value);
  });
  return Number(first > second) - Number(first < second);
}

export function valueMeets(observed: Scalar, threshold: Threshold): boolean {
  return meets(threshold, (limit) => compare(observed, limit, threshold));
}

/** Compares without dividing, so that 1 row in 50,000 is not 0 % and 7 in 100 is exactly 7 %. */
export function percentMeets(count: number, rowCount: number, threshold: Threshold): boolean {
  return meets(threshold, (limit) => {
    const percent = parseDecimal(asNumberText(limit));
    if (!percent) throw new TrothError('not-a-number', `The percentage ${limit} is not a number`);
    return compareDecimals({ digits: BigInt(count) * 100n, scale: 0 }, multiplyDecimal(percent, Math.max(rowCount, 1)));
  });
}
