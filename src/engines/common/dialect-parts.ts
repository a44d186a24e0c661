import type { DataType } from '../../contract/physical-type.ts';
import type { Dialect, Value } from '../../sql/dialect.ts';
import { TrothError } from '../../support/errors.ts';

/** Pieces that several dialects share. */

export const backtickName = (name: string): string => `\`${name.replaceAll('`', '``')}\``;

const escapes: Record<string, string> = { '\\': '\\\\', "'": "\\'", '\n': '\\n', '\r': '\\r' };

/** For servers that read a backslash in text as an escape. */
export const backslashText = (text: string): string =>
  `'${text.replace(/[\\'\n\r]/g, (found) => escapes[found] ?? found)}'`;

export const booleanText = (sql: string): string => `CASE WHEN ${sql} THEN 'true' WHEN NOT (${sql}) THEN 'false' END`;

/** Text that matches `isoTimePattern`, for servers whose casts want the seconds after the minutes. */
export const withSeconds = (sql: string): string =>
  `CASE WHEN length(${sql}) = 10 OR substr(${sql}, 17, 1) = ':' THEN ${sql} ELSE substr(${sql}, 1, 16) || ':00' || substr(${sql}, 17) END`;

export const isNested = ({ type }: Value): boolean => ['array', 'object', 'map'].includes(type.family);

/** For servers that say just `float` and mean 64 bits. */
export const asDouble = (type: DataType): DataType => (type.family === 'float' ? { ...type, bits: 64 } : type);

/** A type with the length or digits that `information_schema.columns` gives beside its name. */
export function typeWithDigits(
  name: string,
  length: string | undefined,
  precision: string | undefined,
  scale: string | undefined,
): string {
  if (/^(numeric|number|decimal)$/i.test(name) && precision) return `${name}(${precision},${scale || 0})`;
  return /char|text/i.test(name) && Number(length) > 0 ? `${name}(${length})` : name;
}

/** Applies `change` to a type and to every type inside it. */
export function mapTypes(type: DataType, change: (type: DataType) => DataType): DataType {
  return {
    ...change(type),
    ...(type.element && { element: mapTypes(type.element, change) }),
    ...(type.fields && { fields: type.fields.map((field) => ({ ...field, type: mapTypes(field.type, change) })) }),
  };
}

/** A name that is not in double quotes is stored in upper case. */
export const foldedToUpper = (name: string): string => (/^".*"$/.test(name) ? name.slice(1, -1) : name.toUpperCase());

export const bitText = (sql: string): string => `CASE ${sql} WHEN 1 THEN 'true' WHEN 0 THEN 'false' END`;

/** For a server whose `trim` takes no set of characters. `replace` is its function that replaces every match. */
export const trimByPattern =
  (replace: string): Dialect['trim'] =>
  (sql, characters) =>
    `${replace}(${sql}, concat('^[', ${characters}, ']+|[', ${characters}, ${backslashText(']+\\z')}), '')`;

/** For a server whose casts may read a time's offset wrongly, and say nothing. */
export function noTimesInText(): never {
  throw new TrothError('not-supported', 'Times that are kept as text cannot be read on this kind of server', {
    hint: 'Write a SQL rule, or test a view that casts the column.',
  });
}

/** The shortest text of a 32-bit float that a client has widened: 0.1, not 0.10000000149011612. */
export function singleText(value: number): string {
  const shorter = [6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits)));
  return String(shorter.find((each) => Math.fround(each) === value) ?? value);
}
