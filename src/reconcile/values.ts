// Gives a value one spelling, whichever engine holds it. Two values are equal when their spellings are.

import { isNumeric, isTemporal, parsePhysicalType } from '../contract/physical-type.ts';
import type { Cell } from '../sql/connection.ts';
import type { Dialect, Value } from '../sql/dialect.ts';
import { isRounded, tieKey, withDigits } from '../sql/duckdb/digits.ts';
import { isSingleFloat } from '../sql/standard-dialect.ts';
import { plainDecimal } from '../support/decimal.ts';
import { formatWallClock, parseInstant } from '../support/instants.ts';

export type Kind = 'number' | 'boolean' | 'instant' | 'time' | 'binary' | 'json' | 'text';

/** A column as one side has it, beside the other side's. */
export interface Compared {
  value: Value;
  other: Value;
  /** Of the times that have no offset. */
  zone?: string | undefined;
}

export function kindOf({ type }: Value): Kind {
  if (isNumeric(type)) return 'number';
  if (isTemporal(type)) return 'instant';
  if (['json', 'object', 'array', 'map'].includes(type.family)) return 'json';
  return (['boolean', 'time', 'binary'] as const).find((kind) => kind === type.family) ?? 'text';
}

/** Text is read as whatever the other side stores, and a boolean beside a number is 0 or 1. */
function sharedKind({ value, other }: Compared): Kind {
  const kinds = [kindOf(value), kindOf(other)];
  const order: Kind[] = ['number', 'boolean', 'instant', 'time', 'json', 'binary'];
  return order.find((kind) => kinds.includes(kind)) ?? 'text';
}

/** A float by its stored type, and not a number in a text file that is only read as one. */
export const isStoredFloat = ({ type, digits }: Value): boolean => type.family === 'float' && digits === undefined;

/** MySQL prints only six digits of a 32-bit float, so it is fetched as a double. */
export const asDouble = ({ sql }: Value, dialect: Dialect): Value => ({
  sql: dialect.toDouble(sql),
  type: parsePhysicalType('double'),
});

/** Mistyped values stay as they are written, so that they never pass for nulls. */
export function orAsWritten(text: string, { written, type }: Value): string {
  if (!written || (type.family === 'text' && written.mistyped === '(1 = 0)')) return text;
  return `coalesce(${text}, CASE WHEN ${written.mistyped} THEN ${written.text} END)`;
}

/** Every digit of a number that a file holds as text. Beside a float, `0.10000000000000001` is that float. */
export function digitsText({ value, other }: Compared, dialect: Dialect): string {
  const { sql, digits } = withDigits(value);
  const keepsDigits = isStoredFloat(other) ? isRounded(value) : `${sql} IS NOT NULL`;
  return `CASE WHEN ${keepsDigits} THEN ${digits} ELSE ${dialect.toText(value)} END`;
}

/** Follows a time's microseconds, before the digits that its type cut off. */
const finer = '~';

export const finerDigits = (value: Value): string => `coalesce('${finer}' || nullif(${tieKey(value)}, ''), '')`;

function storedText(compared: Compared, dialect: Dialect): string {
  const { value } = compared;
  const kind = kindOf(value);
  if (kind === 'binary' && dialect.toHex) return dialect.toHex(value.sql);
  if (kind === 'json' && value.written?.json) return `CAST(${value.written.json} AS VARCHAR)`;
  if (kind === 'number' && value.digits) return digitsText(compared, dialect);
  if (value.digits) return `(${dialect.toText(value)} || ${finerDigits(value)})`;
  return dialect.toText(isSingleFloat(value.type) ? asDouble(value, dialect) : value);
}

/** The SQL whose result `canonicalForm` reads. */
export const fetchedText = (compared: Compared, dialect: Dialect): string =>
  orAsWritten(storedText(compared, dialect), compared.value);

function shortestSingle(number: number): number {
  for (let digits = 1; digits < 9; digits++) {
    const shorter = Number(number.toPrecision(digits));
    if (Math.fround(shorter) === number) return shorter;
  }
  return Number(number.toPrecision(9));
}

const plainNumber = /^(-?[1-9]\d*(\.\d*[1-9])?|0)$/;

const exactNumber = (text: string): string => (plainNumber.test(text) ? text : plainDecimal(text));

const words: Record<string, Cell> = {
  nan: null,
  true: '1',
  false: '0',
  inf: 'Infinity',
  infinity: 'Infinity',
  '-inf': '-Infinity',
  '-infinity': '-Infinity',
};

/** A float is the shortest decimal that reads back as it. A 32-bit one beside a double is that double. */
function numberForm({ value, other }: Compared): (text: string) => Cell {
  const isFloat = isStoredFloat(value);
  const staysSingle = isSingleFloat(value.type) && !(isStoredFloat(other) && !isSingleFloat(other.type));
  const isText = kindOf(value) === 'text';
  return (text) => {
    if (/^-?[a-z]+$/i.test(text))
      return Object.hasOwn(words, text.toLowerCase()) ? (words[text.toLowerCase()] ?? null) : text;
    // `007` is a code, which the number 7 has not kept.
    if (isText && /^[+-]?0\d|^\s|\s$/.test(text)) return text;
    // SQLite keeps a whole number in a column of floats as an integer, with all its digits.
    const float = isFloat && (staysSingle || /^-?\d*[.e]/i.test(text)) ? Number(text) : Number.NaN;
    return exactNumber(Number.isNaN(float) ? text : String(staysSingle ? shortestSingle(float) : float));
  };
}

function instantForm(text: string, zone: string | undefined): string | undefined {
  const [written = '', digits] = text.split(finer);
  const instant = parseInstant(written, zone);
  if (!instant) return undefined;
  const fraction = digits ? (instant.fraction || '.').padEnd(7, '0') + digits : instant.fraction;
  return formatWallClock({ ...instant, fraction: fraction.replace(/\.?0*$/, '') });
}

/** With its keys in order, and no number rounded. */
function jsonForm(text: string): string {
  // Numbers travel through the parser as text, and a first letter tells them from the text that was there.
  const tagged = text.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g, (token) =>
    token.startsWith('"') ? `"s${token.slice(1)}` : `"n${exactNumber(token)}"`,
  );
  const write = (node: unknown): string => {
    if (typeof node === 'string') return node.startsWith('n') ? node.slice(1) : JSON.stringify(node.slice(1));
    if (Array.isArray(node)) return `[${node.map(write).join(',')}]`;
    if (node === null || typeof node !== 'object') return String(node);
    const members = Object.entries(node).map(([name, member]) => `${write(name)}:${write(member)}`);
    return `{${members.sort().join(',')}}`;
  };
  try {
    return write(JSON.parse(tagged));
  } catch {
    return text;
  }
}

function formOf(compared: Compared): (text: string) => Cell {
  const { value, other, zone } = compared;
  switch (sharedKind(compared)) {
    case 'number':
      return numberForm(compared);
    case 'boolean':
      return (text) => (/^(true|1)$/i.test(text) ? 'true' : /^(false|0)$/i.test(text) ? 'false' : text);
    case 'instant': {
      const isDate = value.type.family === 'date' && other.type.family === 'date';
      const ownZone = value.type.zoned || other.type.zoned ? zone : undefined;
      return (text) => (isDate ? text : (instantForm(text, ownZone) ?? text));
    }
    case 'time':
      return (text) => instantForm(`2000-01-02 ${text}`, undefined)?.slice(11) ?? text;
    case 'binary':
      return kindOf(value) === 'binary'
        ? (text) => `\\x${text.replace(/^\\x/, '').toLowerCase()}`
        : (text) => (/^\\x([\da-f]{2})*$/.test(text) ? text : `\\x${Buffer.from(text).toString('hex')}`);
    case 'json':
      return jsonForm;
    case 'text':
      return (text) => text;
  }
}

/** Text that cannot be read as the kind of the two columns stays as it is. */
export function canonicalForm(compared: Compared): (cell: Cell) => Cell {
  const form = formOf(compared);
  return (cell) => (cell === null ? null : form(cell));
}
