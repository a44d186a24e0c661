// SQL that moves a value from one type to another without changing what it says.

import { quoteText } from '../../support/sql-text.ts';
import type { SqlSession } from '../sql-session.ts';
import type { Field, Part } from './staged.ts';

export const timestampType = 'TIMESTAMP WITH TIME ZONE';

const zone = 'Z|[+-](?:[01]\\d|2[0-3])(?::?[0-5]\\d)?';
const usualTimestamp = `\\d{4}-\\d\\d-\\d\\d(?:[T ]\\d\\d:\\d\\d:\\d\\d(?:\\.\\d+)?(?:${zone})?)?`;
const anyTimestamp = `(\\d{4})[-/]?(\\d\\d)[-/]?(\\d\\d)[T ](\\d\\d)(?::?(\\d\\d)(?::?(\\d\\d(?:\\.\\d+)?))?)?(${zone})?`;
const timestampText = new RegExp(`^${anyTimestamp}$`);

export function looksLikeTimestamp(text: string): boolean {
  const [, year, month, day, hour, minute = 0, second = 0] = timestampText.exec(text) ?? [];
  const date = new Date(Date.UTC(Number(year), Number(month) - 1, Number(day)));
  return date.getUTCMonth() + 1 === Number(month) && Number(hour) < 24 && Number(minute) < 60 && Number(second) < 60;
}

export const isInteger = (type: string): boolean => /^U?(TINY|SMALL|BIG|HUGE)INT$|^U?INTEGER$/.test(type);
export const isDecimal = (type: string): boolean => type.startsWith('DECIMAL');
export const isNumeric = (type: string): boolean => isInteger(type) || isDecimal(type) || /^(DOUBLE|FLOAT)$/.test(type);
export const isTemporal = (type: string): boolean => /^(DATE$|TIMESTAMP)/.test(type);

function fromText(value: string, to: string): string {
  const matching = (pattern: string): string => `regexp_full_match(${value}, ${quoteText(pattern)})`;
  const cast = (pattern: string): string => `CASE WHEN ${matching(pattern)} THEN TRY_CAST(${value} AS ${to}) END`;
  if (isInteger(to)) return cast('-?(0|[1-9]\\d*)');
  if (isDecimal(to)) {
    const scale = Number(/,(\d+)/.exec(to)?.[1]);
    return cast(`-?(0|[1-9]\\d*)(\\.\\d{0,${scale}}0*)?`);
  }
  if (isNumeric(to)) {
    const digits = `length(trim(regexp_replace(${value}, '[eE].*|\\D', '', 'g'), '0'))`;
    const double = `TRY_CAST(${value} AS ${to})`;
    const isExact = `(${digits} <= 15 OR CAST(${double} AS VARCHAR) = ${value}) AND isfinite(${double})`;
    return `CASE WHEN ${matching('-?(0|[1-9]\\d*)(\\.\\d+)?([eE][+-]?\\d+)?')} AND ${isExact} THEN ${double} END`;
  }
  if (to === 'BOOLEAN') return cast('(?i)true|false|yes|no|[tfyn01]');
  if (to === 'DATE') return cast('\\d{4}-\\d\\d-\\d\\d');
  if (to.startsWith('TIMESTAMP')) {
    const parted = `regexp_replace(${value}, ${quoteText(`^${anyTimestamp}$`)}, '\\1-\\2-\\3 \\4:\\5:\\6|\\7')`;
    const filled = `replace(replace(replace(${parted}, '::', ':00:'), ':|', ':00|'), '|', '')`;
    return `CAST(CASE WHEN ${matching(usualTimestamp)} THEN TRY_CAST(${value} AS TIMESTAMPTZ)
      WHEN ${matching(anyTimestamp)} THEN TRY_CAST(${filled} AS TIMESTAMPTZ) END AS ${to})`;
  }
  return `TRY_CAST(${value} AS ${to})`;
}

/** Whether every value of one type is a value of the other. */
export function alwaysFits(from: string, to: string): boolean {
  return from === to || to === 'VARCHAR';
}

/** SQL for a value in another type: null where the conversion would change what it says. */
export function convert(value: string, from: string, to: string): string {
  if (from === to) return value;
  if (to === 'VARCHAR') {
    // dlt, and so every table that it has filled, spells booleans as Python does.
    return from === 'BOOLEAN'
      ? `CASE ${value} WHEN true THEN 'True' WHEN false THEN 'False' END`
      : `CAST(${value} AS VARCHAR)`;
  }
  if (from === 'VARCHAR') return fromText(value, to);
  const areRelated = (isNumeric(from) && (isNumeric(to) || to === 'BOOLEAN')) || (isTemporal(from) && isTemporal(to));
  if (!areRelated) return `CAST(NULL AS ${to})`;
  // A direct cast between a double and a decimal multiplies in floating point, and so makes digits up.
  const cast = (inner: string, type: string): string =>
    isDecimal(from) === isDecimal(to) || to === 'BOOLEAN'
      ? `TRY_CAST(${inner} AS ${type})`
      : `TRY_CAST(CAST(${inner} AS VARCHAR) AS ${type})`;
  return `CASE WHEN ${cast(cast(value, to), from)} = ${value} THEN ${cast(value, to)} END`;
}

export function misfit(part: Part, to: string): string {
  return `(${part.column} IS NOT NULL AND ${convert(part.column, part.type, to)} IS NULL)`;
}

export function coalesce(values: string[]): string {
  return values.length === 1 ? values.join() : `coalesce(${values.join(', ')})`;
}

export function fieldAs(field: Field, type: string): string {
  return coalesce(field.parts.map((part) => convert(part.column, part.type, type)));
}

/** The decimal that a field of long and ordinary numbers needs, if it is one. */
export function decimalTypeOf({ parts }: Field): string | undefined {
  const decimal = parts.find((part) => isDecimal(part.type))?.type;
  if (decimal === undefined || !parts.every((part) => isNumeric(part.type))) return undefined;
  return decimal === 'DECIMAL(38,0)' && parts.some((part) => part.type === 'DOUBLE') ? 'DECIMAL(38,9)' : decimal;
}

/** For each field, the one type that holds all of its values: its own, a wider number, a timestamp, or else text. */
export async function commonTypes(sql: SqlSession, relation: string, fields: Field[]): Promise<string[]> {
  const candidates = fields.map((field) => {
    const [first] = field.parts;
    if (field.parts.length === 1 && first) return first.startsWithTimestamp ? timestampType : first.type;
    return field.parts.every((part) => isNumeric(part.type)) ? (decimalTypeOf(field) ?? 'DOUBLE') : 'VARCHAR';
  });
  const conditions = fields.map(({ parts }, index) => {
    const type = candidates[index] ?? 'VARCHAR';
    const doubtful = parts.filter((part) => !alwaysFits(part.type, type));
    return doubtful.map((part) => misfit(part, type)).join(' OR ') || 'false';
  });
  const misfits = conditions.some((condition) => condition !== 'false') ? await sql.count(relation, conditions) : [];
  return candidates.map((type, index) => (misfits[index] ? 'VARCHAR' : type));
}

/** SQL for whether a field's text has digits below the microsecond, which a timestamp would lose. */
export function hasNanoseconds({ parts }: Field): string {
  const texts = parts.filter(({ type }) => type === 'VARCHAR');
  return texts.map(({ column }) => `regexp_matches(${column}, '\\.\\d{6}0*[1-9]')`).join(' OR ') || 'false';
}

/** As `commonTypes`, but two values that differ in any digit stay apart. */
export async function keyTypes(sql: SqlSession, relation: string, fields: Field[]): Promise<string[]> {
  const types = await commonTypes(sql, relation, fields);
  if (!types.includes(timestampType)) return types;
  const tooFine = await sql.count(relation, fields.map(hasNanoseconds));
  return types.map((type, index) => (type === timestampType && tooFine[index] ? 'VARCHAR' : type));
}
