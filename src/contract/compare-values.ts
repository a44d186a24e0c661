// Orders numbers and times as a contract writes them.

import { compareDecimals, parseDecimal } from '../support/decimal.ts';
import { parseInstant } from '../support/instants.ts';
import type { Scalar } from './scalars.ts';

/** A time of day is taken to be on the first day of 1970. */
const instantOf = (text: string) => parseInstant(/^\d\d:/.test(text) ? `1970-01-01T${text}` : text);

export function isTime(text: string): boolean {
  return instantOf(text) !== undefined;
}

/** -1, 0 or 1, with no rounding, for two numbers or two times. Otherwise nothing, unless they are the same. */
export function compareValues(a: Scalar, b: Scalar): number | undefined {
  if (a === b) return 0;
  if (typeof a === 'number' && typeof b === 'number') return a < b ? -1 : 1;
  const [left, right] = [parseDecimal(String(a)), parseDecimal(String(b))];
  if (left && right) return compareDecimals(left, right);
  const [early, late] = [instantOf(String(a)), instantOf(String(b))];
  if (!early || !late) return undefined;
  return Math.sign(early.milliseconds - late.milliseconds) || compareValues(`0${early.fraction}`, `0${late.fraction}`);
}
