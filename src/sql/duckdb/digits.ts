/**
 * Exact comparison of values that a double or a microsecond rounds. Rounding keeps their order, so the digits as
 * written are needed only to break a tie.
 */

import { type DataType, isNumeric } from '../../contract/physical-type.ts';
import type { Decimal } from '../../support/decimal.ts';
import { quoteText } from '../../support/sql-text.ts';
import type { Value } from '../dialect.ts';

export const isInNanoseconds = ({ written }: DataType): boolean => /^(TIME|TIMESTAMP|TIMESTAMPTZ)_NS$/.test(written);

/** A double tells apart all numbers of up to this many digits. */
const safeDigits = 15;
const significant = (text: string): string => `trim(regexp_replace(${text}, '[eE].*|\\D', '', 'g'), '0')`;
const pastMicroseconds = (text: string): string => `regexp_extract(${text}, '\\d\\d[.,]\\d{6}(\\d*[1-9])', 1)`;
const isLong = (text: string): string => `strlen(${text}) > ${safeDigits}`;

/** A value of any number or time type as its rounded form and its digits. */
export function withDigits(value: Value): Value & { digits: string } {
  const { sql, type, digits = `CAST(${sql} AS VARCHAR)` } = value;
  if (!isInNanoseconds(type)) return { ...value, digits };
  // A cast would round to the nearest microsecond.
  const cut = `CAST(regexp_replace(${digits}, '(\\.\\d{6})\\d+', '\\1') AS ${type.family.toUpperCase()})`;
  return { ...value, sql: cut, digits };
}

/** Text that is the same for two values with equal `sql` only if they are equal. Mostly it is empty. */
export function tieKey(value: Value): string {
  const { sql, type, digits } = withDigits(value);
  if (!isNumeric(type)) return `CASE WHEN ${sql} IS NULL THEN '' ELSE ${pastMicroseconds(digits)} END`;
  const many = `regexp_extract(${significant(digits)}, '.{${safeDigits + 1},}')`;
  return `CASE WHEN ${sql} IS NOT NULL AND ${isLong(digits)} THEN ${many} ELSE '' END`;
}

/** `operator` is SQL's. Null where either value is. */
export function compareExactly(first: Value, operator: string, second: Value): string {
  const [left, right] = [withDigits(first), withDigits(second)];
  const rounded = `${left.sql} ${operator} ${right.sql}`;
  const isTie = `${left.sql} = ${right.sql}`;
  if (!isNumeric(left.type))
    return `CASE WHEN ${isTie} THEN ${pastMicroseconds(left.digits)} ${operator} ${pastMicroseconds(right.digits)} ELSE ${rounded} END`;

  // Numbers on both sides of a power of ten can tie, and 0.999… must then sort before 1.
  const isNearPowerOfTen = `regexp_matches(CAST(CAST(${left.sql} AS DOUBLE) AS VARCHAR), '^-?[0.]*(1|9\\.?9)')`;
  const [a, b] = [left, right].map(
    ({ digits }) =>
      `regexp_replace(${significant(digits)}, '^9', CASE WHEN ${isNearPowerOfTen} THEN '09' ELSE '9' END)`,
  );
  const byDigits = `list_transform([[${a}, ${b}]], lambda troth_pair: CASE WHEN ${left.sql} < 0
    THEN troth_pair[2] ${operator} troth_pair[1] ELSE troth_pair[1] ${operator} troth_pair[2] END)[1]`;
  return `CASE WHEN ${isTie} AND (${isLong(left.digits)} OR ${isLong(right.digits)}) THEN ${byDigits} ELSE ${rounded} END`;
}

/** Whether the value is one of these, each given as its literal and its text. Null where the value is. */
export function isAmongExactly(value: Value, members: Value[]): string {
  const keyOf = (each: Value): string => `(${each.sql}, ${tieKey(each)})`;
  const isRoughly = `${value.sql} IN (${members.map(({ sql }) => sql).join(', ')})`;
  const isExactly = `list_contains([${members.map(keyOf).join(', ')}], ${keyOf(value)})`;
  return `CASE WHEN ${isRoughly} THEN ${isExactly} WHEN ${value.sql} IS NOT NULL THEN FALSE END`;
}

/** `rounded` is the test on the double, which stands for a number that a double holds. */
export function notMultipleExactly(
  { sql, digits }: Value & { digits: string },
  step: Decimal,
  rounded: string,
): string {
  const fits = quoteText(`[+-]?\\d*(\\.\\d{0,${step.scale}}0*)?`);
  const units = `CAST(replace(CAST(CAST(${digits} AS DECIMAL(38, ${step.scale})) AS VARCHAR), '.', '') AS HUGEINT)`;
  return `CASE WHEN ${sql} IS NULL THEN NULL WHEN NOT ${isLong(digits)} OR ${digits} GLOB '*[a-zA-Z]*' THEN ${rounded}
    WHEN NOT regexp_full_match(${digits}, ${fits}) THEN TRUE ELSE ${step.digits === 1n ? 'FALSE' : `${units} % ${step.digits} <> 0`} END`;
}

/** Whether `sql` has lost digits. Programs print up to 17 for a fraction that is a double, and those are not lost. */
export function isRounded(value: Value): string {
  const { sql, type, digits } = withDigits(value);
  if (!isNumeric(type)) return `${tieKey(value)} <> ''`;
  const isSamePrinted = `${significant(digits)} = ${significant(`CAST(${sql} AS VARCHAR)`)}`;
  return `(${isLong(digits)} AND NOT ${isSamePrinted} AND (abs(${sql}) >= 1e15 OR strlen(${significant(digits)}) > 17))`;
}

/** A time in nanoseconds, or a number as its text. */
export function unrounded(value: Value): string {
  const { sql, type, digits } = withDigits(value);
  if (isNumeric(type)) return `CASE WHEN ${sql} IS NOT NULL THEN ${digits} END`;
  const [pattern, finer] =
    type.family === 'time' ? ['%H', 'TIME_NS'] : ['%Y-%m-%d %H', type.zoned ? 'TIMESTAMPTZ_NS' : 'TIMESTAMP_NS'];
  const instant = type.family === 'time' ? `DATE '2000-01-01' + ${sql}` : sql;
  return `CAST(strftime(${instant}, '${pattern}:%M:%S.%f') || ${pastMicroseconds(digits)} AS ${finer})`;
}
