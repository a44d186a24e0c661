// The SQL that most engines agree on.

import type { DataType } from '../contract/physical-type.ts';
import { inBatches } from '../support/collections.ts';
import { quoteName, quoteText } from '../support/sql-text.ts';
import type { Dialect, Hashing, Value } from './dialect.ts';

/** Standard SQL, for all that engines mostly agree on. */
export const standardDialect: Omit<Dialect, 'matches' | 'textToTimestamp'> = {
  quoteName,
  quoteText,
  timeLiteral: (text, { family, zoned }) =>
    zoned && family === 'timestamp' ? `TIMESTAMP WITH TIME ZONE '${text}+00'` : `${family.toUpperCase()} '${text}'`,
  // A stored 0.1 of 32 bits is above the double 0.1, so the bound must be rounded as the data was.
  numberLiteral: (text, type) =>
    isSingleFloat(type) && Math.abs(Number(text)) < 3.4e38 ? `CAST(${text} AS REAL)` : text,
  toText: ({ sql, type }) => (type.name === 'varchar' ? sql : `CAST(${sql} AS VARCHAR)`),
  toDouble: (sql) => `CAST(${sql} AS DOUBLE PRECISION)`,
  toSingle: (sql) => `CAST(${sql} AS REAL)`,
  exact: ({ sql }) => sql,
  trim: (sql, characters) => `trim(${sql}, ${characters})`,
  length: (sql) => `length(${sql})`,
  countIf: (condition) => `count(CASE WHEN ${condition} THEN 1 END)`,
  round: (sql, places) => `round(${sql}, ${places})`,
  modulo: (dividend, divisor) => `((${dividend}) % ${divisor})`,
  widen: (sql) => `CAST(${sql} AS DECIMAL(38, 0))`,
  log10: (sql) => `log10(${sql})`,
  sampleDeviation: (sql) => `stddev_samp(${sql})`,
  concat: (left, right) => `(${left} || ${right})`,
  epochSeconds: ({ sql }) => `extract(epoch FROM ${sql})`,
  datePart: (part, { sql }) => `extract(${part} FROM ${sql})`,
  limit: (query, rows) => `${query} LIMIT ${rows}`,
  selectWidth: 1000,
};

/** For engines that print times with no needless zeros. */
export const plainHashing: Omit<Hashing, 'sha256'> = {
  toInteger: (sql) => `CAST(${sql} AS BIGINT)`,
  // The session is in UTC, so the cast only drops the offset.
  timeText: ({ sql, type }) =>
    `CAST(${type.written.endsWith('_NS') || !type.zoned || type.family === 'time' ? sql : `CAST(${sql} AS TIMESTAMP)`} AS VARCHAR)`,
};

export const right = (sql: string, count: number): string => `right(${sql}, ${count})`;

export function isSingleFloat(type: DataType): boolean {
  return type.family === 'float' && (type.bits ?? 32) === 32;
}

/** A column or field whose stored type is known. NaN reads as null. */
export function typedValue(sql: string, type: DataType, { floats }: Pick<Dialect, 'floats'>): Value {
  if (type.family !== 'float' || !floats) return { sql, type };
  return { sql: `CASE WHEN ${floats.isNaN(sql)} THEN NULL ELSE ${sql} END`, type, withNaN: sql };
}

/** Joins conditions in groups, since a flat chain of thousands overflows some parsers. */
export function anyOf(conditions: string[]): string {
  const groupSize = 32;
  if (conditions.length <= 1) return conditions[0] ?? '1 = 0';
  if (conditions.length <= groupSize) return `(${conditions.join(' OR ')})`;
  return anyOf(inBatches(conditions, groupSize).map(anyOf));
}

/** The same condition, but false where it would be null. */
export const isTrue = (condition: string, { booleansAreBits }: Dialect): string =>
  booleansAreBits ? `(CASE WHEN ${condition} THEN 1 ELSE 0 END = 1)` : `coalesce(${condition}, FALSE)`;

export const functionName = (usual: string, { functionNames }: Dialect): string => functionNames?.[usual] ?? usual;

/** `keys` are the first expressions of the select list. */
export const groupByKeys = (keys: string[], { groupsByExpression }: Dialect): string =>
  `GROUP BY ${keys.map((key, index) => (groupsByExpression ? key : index + 1)).join(', ')}`;
