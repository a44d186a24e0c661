// Compares the row counts of two tables, and the sums of their columns of numbers.

import { parsePhysicalType } from '../contract/physical-type.ts';
import { formatDecimal, plainDecimal } from '../support/decimal.ts';
import { present } from '../support/present.ts';
import { onEach } from './buckets.ts';
import type { Side } from './sides.ts';
import { type Compared, kindOf } from './values.ts';

export interface Totals {
  rowCounts: number[];
  /** The columns whose sums differ, by their place. */
  unequal: { column: number; sums: string[] }[];
}

const hasFloats = ({ value, other }: Compared): boolean => [value, other].some(({ type }) => type.family === 'float');

/**
 * A sum of floats depends on the order of the rows. So their whole parts and their millionths are also added, which
 * doubles do exactly. The last aggregate bounds how far the plain sum can be off.
 */
function aggregatesOf(column: Compared, { dialect }: Side): string[] {
  const { sql, type } = column.value;
  const sum = (each: string, of: string): string =>
    dialect.toText({ sql: `coalesce(sum(${each}), 0)`, type: parsePhysicalType(of) });
  if (!hasFloats(column)) return [sum(type.family === 'integer' ? dialect.widen(sql) : sql, 'decimal')];
  const number = dialect.toDouble(sql);
  const whole = `floor(${number})`;
  return [number, whole, `floor((${number} - ${whole}) * 1e6 + 0.5)`, `abs(${number})`].map((each) =>
    sum(each, 'double'),
  );
}

/** The two sums, if they differ. */
function unequalSums(totals: string[][], rowCount: number): string[] | undefined {
  const ifUnequal = (sums: string[]): string[] | undefined => (sums[0] === sums[1] ? undefined : sums);
  if (totals[0]?.length === 1) return ifUnequal(totals.map(([sum = '']) => plainDecimal(sum)));
  const numbers = totals.map((row) => row.map(Number));
  const size = Math.max(...numbers.map(([, , , magnitude = 0]) => magnitude));
  if (size + rowCount < Number.MAX_SAFE_INTEGER) {
    const inMillionths = numbers.map(([, whole = 0, part = 0]) => BigInt(whole) * 1_000_000n + BigInt(part));
    const sums = ifUnequal(inMillionths.map((digits) => plainDecimal(formatDecimal({ digits, scale: 6 }))));
    if (sums) return sums;
  }
  const [ours = 0, theirs = 0] = numbers.map(([sum = 0]) => sum);
  // An infinite sum shows nothing about the other values, so it never passes.
  const agree = Number.isFinite(size) && Math.abs(ours - theirs) <= rowCount * Number.EPSILON * size;
  return agree ? undefined : totals.map(([sum = '']) => plainDecimal(sum));
}

export const isSummed = ({ value, other }: Compared): boolean =>
  kindOf(value) === 'number' && kindOf(other) === 'number';

/** `summed` are the places of the columns to add up. */
export async function compareSums(sides: [Side, Side], summed: number[]): Promise<Totals> {
  const totals = await onEach(sides, async (side) => {
    const aggregates = summed.map((column) => aggregatesOf(present(side.columns[column]), side));
    const list = ['count(*)', ...aggregates.flat()].map((sql, index) => `${sql} AS m${index}`);
    const [count, ...cells] = present((await side.query(`SELECT ${list.join(', ')} FROM ${side.from}`)).rows[0]);
    return { rowCount: Number(count), sums: aggregates.map(({ length }) => cells.splice(0, length).map(String)) };
  });
  const rowCounts = totals.map(({ rowCount }) => rowCount);
  const unequal = summed.flatMap((column, index) => {
    const sums = unequalSums(
      totals.map(({ sums }) => present(sums[index])),
      Math.max(...rowCounts),
    );
    return sums ? { column, sums } : [];
  });
  return { rowCounts, unequal };
}
