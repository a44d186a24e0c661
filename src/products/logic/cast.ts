// Casts rows to a product's declared types.

import { quoteName, quoteText } from '../../support/sql-text.ts';
import { didYouMean } from '../../support/suggest.ts';
import { type ColumnType, engineType, formatType, typeOf } from '../manifest/column-type.ts';

/** A column as DuckDB describes it. */
export interface SeenColumn {
  name: string;
  type: string;
}

export interface DeclaredColumn {
  name: string;
  type: string;
}

export interface Mismatch {
  column: string;
  message: string;
  hint?: string | undefined;
}

type Family = ColumnType['kind'] | 'null' | 'struct' | 'other';

const families: [RegExp, Family][] = [
  [/\[\d*\]$/, 'array'],
  [/^MAP\(/, 'map'],
  [/^STRUCT\(/, 'struct'],
  [/^"?NULL"?$/, 'null'],
  [/^(VARCHAR|ENUM)/, 'string'],
  [/^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM)$/, 'integer'],
  [/^DECIMAL/, 'decimal'],
  [/^(DOUBLE|FLOAT)$/, 'float'],
  [/^BOOLEAN$/, 'boolean'],
  [/^DATE$/, 'date'],
  [/^TIMESTAMP/, 'timestamp'],
  [/^UUID$/, 'uuid'],
  [/^JSON$/, 'json'],
];

const familyOf = (type: string): Family => families.find(([pattern]) => pattern.test(type))?.[1] ?? 'other';
const numbers: Family[] = ['integer', 'decimal', 'float'];

/** What each declared type is cast from, besides itself and text. */
const sources: Record<ColumnType['kind'], Family[]> = {
  string: [...numbers, 'boolean', 'date', 'timestamp', 'uuid', 'json', 'other'],
  json: [...numbers, 'boolean', 'array', 'map', 'struct'],
  integer: numbers,
  decimal: numbers,
  float: numbers,
  boolean: [],
  date: ['timestamp'],
  timestamp: ['date'],
  uuid: [],
  array: ['json'],
  map: ['json', 'struct'],
};

export function seenAs(seen: SeenColumn[], name: string): SeenColumn | undefined {
  return (
    seen.find((column) => column.name === name) ??
    seen.find((column) => column.name.toLowerCase() === name.toLowerCase())
  );
}

/**
 * How a result differs from the declared columns. Where the inputs are typed, text that is declared to be a number
 * or a boolean is the wrong column rather than one that is yet to be parsed.
 */
export function findMismatches(declared: DeclaredColumn[], seen: SeenColumn[], textIsParsed = true): Mismatch[] {
  const matched = new Set(declared.map((column) => seenAs(seen, column.name)));
  const extras = seen.filter((column) => !matched.has(column)).map((column) => column.name);
  const faults = declared.flatMap((column): Mismatch[] => {
    const found = seenAs(seen, column.name);
    if (!found)
      return [
        { column: column.name, message: `has no column "${column.name}"`, hint: didYouMean(column.name, extras) },
      ];
    const [{ kind }, family] = [typeOf(column), familyOf(found.type)];
    const isParsed = family === 'string' && (textIsParsed || ![...numbers, 'boolean'].includes(kind));
    if (family === kind || family === 'null' || isParsed || sources[kind].includes(family)) return [];
    return [
      { column: column.name, message: `gives "${column.name}" as ${found.type}, and it is declared ${column.type}` },
    ];
  });
  return [
    ...faults,
    ...extras.map((name) => ({ column: name, message: `has a column "${name}" that is not declared` })),
  ];
}

/**
 * SQL for a value in its declared type. It raises an error where a plain cast would change the value, except that
 * a number rounds to a decimal's scale. Text was not computed, so it does not round.
 */
export function castValue(value: string, from: string, type: ColumnType, form: 'seen' | 'stored'): string {
  const [seen, wanted] = [engineType(type), engineType(type, form)];
  if (from === seen && seen === wanted) return value;
  const family = familyOf(from);
  const plain = type.kind === 'json' && family !== 'string' ? `to_json(${value})` : `CAST(${value} AS ${seen})`;
  const loss = lossOf(value, family, type);
  const refusal = quoteText(`A value does not fit ${formatType(type)}`);
  const checked = loss ? `CASE WHEN ${loss} THEN error(${refusal}) ELSE ${plain} END` : plain;
  return seen === wanted ? checked : `CAST(${checked} AS ${wanted})`;
}

/** A condition that holds for the values that `castValue` refuses. */
export function misfit(value: string, from: string, type: ColumnType): string {
  if (type.kind === 'json' && familyOf(from) !== 'string') return 'false';
  const unreadable = `${value} IS NOT NULL AND TRY(CAST(${value} AS ${engineType(type)})) IS NULL`;
  const loss = lossOf(value, familyOf(from), type);
  return loss ? `(${unreadable}) OR TRY(${loss})` : unreadable;
}

function lossOf(value: string, from: Family, type: ColumnType): string | undefined {
  if (from === 'string' && (type.kind === 'integer' || type.kind === 'decimal')) {
    const scale = type.kind === 'decimal' ? type.scale : 0;
    const widened = `CAST(${value} AS ${engineType(type)}) <> CAST(${value} AS DOUBLE)`;
    const hasMoreDigits = `regexp_matches(${value}, '\\.\\d{${scale}}0*[1-9]')`;
    return `CASE WHEN contains(${value}, 'e') OR contains(${value}, 'E') THEN ${widened} ELSE ${hasMoreDigits} END`;
  }
  if (type.kind === 'integer' && (from === 'decimal' || from === 'float')) return `${value} <> trunc(${value})`;
  if (type.kind !== 'date') return undefined;
  const hasTime = `CAST(${value} AS TIMESTAMP) <> CAST(${value} AS DATE)`;
  if (from === 'string') return `CASE WHEN strlen(${value}) > 10 THEN ${hasTime} ELSE false END`;
  return from === 'timestamp' ? hasTime : undefined;
}

/** The select list that gives the declared columns, in their order, from a result that has no mismatch. */
export function castColumns(declared: DeclaredColumn[], seen: SeenColumn[], form: 'seen' | 'stored'): string {
  return declared
    .map((column) => {
      const found = seenAs(seen, column.name);
      const value = found ? quoteName(found.name) : 'NULL';
      return `${castValue(value, found?.type ?? 'NULL', typeOf(column), form)} AS ${quoteName(column.name)}`;
    })
    .join(', ');
}

/** A query with these columns and no rows. */
export function emptyTable(declared: DeclaredColumn[], form: 'seen' | 'stored' = 'seen'): string {
  return `SELECT ${castColumns(declared, [], form)} WHERE false`;
}

/** SQL for a time as ISO 8601 text in UTC. */
export function isoTime(value: string): string {
  return `replace(strftime(CAST(${value} AS TIMESTAMP), '%Y-%m-%dT%H:%M:%S.%fZ'), '.000000Z', 'Z')`;
}

export function isNested(column: DeclaredColumn): boolean {
  return ['array', 'map', 'json'].includes(typeOf(column).kind);
}
