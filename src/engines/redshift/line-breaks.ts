import { type PatternFlavor, rangesHold } from '../../sql/patterns/portable-pattern.ts';
import type { Range } from '../../sql/patterns/range.ts';

/**
 * Redshift's `^` and `$` also match at a line break, and its manual has no anchors for the whole value. So the value's
 * line breaks are swapped for control characters, and the pattern's sets are made to hold those in their place.
 */

const lineBreaks = [0x0a, 0x0c, 0x0d, 0x85, 0x2028, 0x2029];
const standIns = lineBreaks.map((_, index) => index + 1);
/** What a stand-in becomes when the value really holds one. */
const spare = standIns.length + 1;

export const swappedFrom: string = String.fromCodePoint(...lineBreaks, ...standIns);
export const swappedTo: string = String.fromCodePoint(...standIns, ...standIns.map(() => spare));

export const withStandIns: NonNullable<PatternFlavor['adaptSet']> = (set) => {
  if (standIns.some((standIn) => rangesHold(set, standIn) !== rangesHold(set, spare))) return undefined;
  const held = lineBreaks.flatMap((value, index): Range[] => (rangesHold(set, value) ? [[index + 1, index + 1]] : []));
  return [...held, ...set.filter(([, to]) => to >= spare).map(([from, to]): Range => [Math.max(from, spare), to])];
};
