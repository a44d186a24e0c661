import type { DatePattern } from '../../contract/date-pattern.ts';
import { isIsoFormatName, parseDatePattern } from '../../contract/date-pattern.ts';
import { declaredType, rangeOfFormat } from '../../contract/declared-type.ts';
import type { Column } from '../../contract/model.ts';
import { type DataType, isNumeric, parsePhysicalType } from '../../contract/physical-type.ts';
import { quoteText } from '../../support/sql-text.ts';
import type { Value } from '../dialect.ts';

/**
 * Reads text as a declared type, giving null for text that is not one. DuckDB's own casts are too kind: they round
 * `1.5` to 2 and accept `1_000` and `epoch`. Each reader first tries a cheap test that proves the usual format,
 * and only then a pattern.
 */

/** How a file writes a column's values, where that is not the plain way. */
export interface ValueFormat {
  /** ISO 8601 is read beside any pattern, since that is how a workbook's date cells are handed over. */
  allowsIso?: boolean | undefined;
  dates?: DatePattern[] | undefined;
  booleans?: [yes: string, no: string] | undefined;
  /** Turns the file's numbers into plain ones, or null. */
  plainNumber?: ((text: string) => string) | undefined;
  /** What stands before a fraction, where `plainNumber` is set. */
  decimalMark?: '.' | ',' | undefined;
}

const fullMatch = (text: string, pattern: string): string => `regexp_full_match(${text}, ${quoteText(pattern)})`;
const numberSyntax = '[+-]?(\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d+)?';

const readTypes = new WeakMap<Column, DataType>();

/** The DuckDB type that a declared column's text is read into. */
export function readType(column: Column | undefined): DataType {
  const type = (column && readTypes.get(column)) ?? chooseReadType(column);
  if (column) readTypes.set(column, type);
  return type;
}

function chooseReadType(column: Column | undefined): DataType {
  const { logical, physical, range, precision, scale } = column
    ? declaredType(column)
    : ({} as ReturnType<typeof declaredType>);
  const widest = range?.maximum ?? BigInt(/^\d+$/.exec(rangeOfFormat(column?.format ?? '')?.maximum ?? '')?.[0] ?? 0);
  const names: Record<string, string> = {
    integer: widest >= 2n ** 63n || (precision ?? 0) > 18 ? 'HUGEINT' : 'BIGINT',
    number:
      scale === undefined || (precision ?? 0) > 38 || (physical?.family === 'float' && column?.scale === undefined)
        ? 'DOUBLE'
        : `DECIMAL(${Math.min(Math.max(precision ?? 38, scale), 38)},${Math.min(scale, 38)})`,
    boolean: 'BOOLEAN',
    date: 'DATE',
    timestamp: column?.defaultTimezone ? 'TIMESTAMPTZ' : 'TIMESTAMP',
    time: 'TIME',
  };
  return parsePhysicalType(names[logical ?? ''] ?? 'VARCHAR');
}

/** A number of at most `scale` decimal places, read without rounding. */
export function exactNumber(text: string, type: DataType): string {
  const scale = type.scale ?? 0;
  const cast = `TRY_CAST(${text} AS ${type.written})`;
  const isPlainInteger = `NOT ${text} GLOB '*[!0-9]*'`;
  const fits = fullMatch(text, `[+-]?(\\d+(\\.\\d{0,${scale}}0*)?|\\.${scale > 0 ? `\\d{1,${scale}}` : '0'}0*)`);
  const viaDouble = `TRY_CAST(${text} AS DOUBLE)`;
  const hasExponent = fullMatch(text, '[+-]?(\\d+\\.?\\d*|\\.\\d+)[eE][+-]?\\d+');
  return `CASE WHEN ${scale === 0 ? `${isPlainInteger} THEN ${cast} WHEN ` : ''}${fits} THEN ${cast}
    WHEN ${hasExponent} AND ${cast}::VARCHAR::DOUBLE = ${viaDouble} THEN ${cast} END`;
}

function float(text: string): string {
  // Short of an exponent or 300 digits, a number is finite.
  const cast = `TRY_CAST(${text} AS DOUBLE)`;
  return `CASE WHEN NOT ${text} GLOB '*[!0-9.]*' AND strlen(${text}) < 300 THEN ${cast}
    WHEN ${fullMatch(text, numberSyntax)} AND isfinite(${cast}) THEN ${cast} END`;
}

const clock = '([01]\\d|2[0-3]):[0-5]\\d(:[0-5]\\d(\\.\\d+)?)?';
const offset = ' ?([Zz]|UTC|[+-]([01]\\d|2[0-3])(:?[0-5]\\d)?)';

function zoneless(timestamp: string, column: Column): string {
  return column.defaultTimezone ? `timezone(${quoteText(column.defaultTimezone)}, ${timestamp})` : timestamp;
}

function isoTimestamp(text: string, type: DataType, column: Column): string {
  const plain = zoneless(`TRY_CAST(${text} AS TIMESTAMP)`, column);
  const tidied = `regexp_replace(upper(${text}), '(:\\d\\d(?:\\.\\d+)?) ([+Z-])', '\\1\\2')`;
  const extended = `regexp_replace(${text}, '^(....)(..)(..)T(..)(..)(\\d\\d)', '\\1-\\2-\\3 \\4:\\5:\\6')`;
  const basic = '\\d{8}T([01]\\d|2[0-3])[0-5]\\d[0-5]\\d(\\.\\d+)?';
  const inUtc = column.defaultTimezone
    ? ''
    : `WHEN ${text} GLOB '[0-9]???-??-??T??:??:?[0-9]Z' OR ${text} GLOB '[0-9]???-??-??T??:??:??.[0-9][0-9][0-9]Z' THEN ${plain}`;
  return `CASE WHEN ${text} GLOB '[0-9]???-??-?????:??:?[0-9]' THEN ${plain} ${inUtc}
    WHEN ${fullMatch(text, `\\d{4}-\\d\\d-\\d\\d([T ]${clock})?`)} THEN ${plain}
    WHEN ${fullMatch(text, `\\d{4}-\\d\\d-\\d\\d[Tt ]${clock}${offset}`)} THEN TRY_CAST(${tidied} AS TIMESTAMPTZ)::${type.written}
    WHEN ${fullMatch(text, basic)} THEN ${zoneless(`TRY_CAST(${extended} AS TIMESTAMP)`, column)}
    WHEN ${fullMatch(text, `${basic}(Z|[+-]([01]\\d|2[0-3])([0-5]\\d)?)`)} THEN TRY_CAST(${extended} AS TIMESTAMPTZ)::${type.written} END`;
}

/** Spreadsheets and JavaScript write a date as its midnight. */
function isoDate(text: string): string {
  return `CASE WHEN ${text} GLOB '[0-9]???-?[0-9]-?[0-9]' THEN TRY_CAST(${text} AS DATE)
    WHEN ${fullMatch(text, '\\d{4}-\\d\\d-\\d\\d[T ]00:00(:00(\\.0+)?)?(Z|\\+00(:?00)?)?')} THEN TRY_CAST(left(${text}, 10) AS DATE) END`;
}

/** A time of day with an offset is put in UTC. */
function isoTime(text: string): string {
  const instant = `'2000-01-02 ' || regexp_replace(replace(upper(${text}), ' ', ''), '^(..:..)([^:])', '\\1:00\\2')`;
  return `CASE WHEN ${fullMatch(text, `\\d:[0-5]\\d(:[0-5]\\d)?|${clock}`)} THEN TRY_CAST(${text} AS TIME)
    WHEN ${fullMatch(text, clock + offset)} THEN TRY_CAST(replace(${instant}, 'UTC', 'Z') AS TIMESTAMPTZ)::TIMESTAMP::TIME END`;
}

function byPattern(text: string, patterns: DatePattern[], type: DataType, column: Column): string {
  const branches = patterns.flatMap(({ shape, strptime }) =>
    strptime.map((format) => {
      // Nanoseconds would be rounded, where the ISO reader cuts them.
      const cut = format.includes('%n') ? `regexp_replace(${text}, '([.,]\\d{6})\\d{1,3}', '\\1')` : text;
      const parsed = `try_strptime(${cut}, ${quoteText(format.replace('%n', '%f'))})`;
      const instant =
        format.includes('%z') || type.family !== 'timestamp' ? parsed : zoneless(`${parsed}::TIMESTAMP`, column);
      const value = type.family === 'time' ? `${instant}::TIMESTAMP::TIME` : `${instant}::${type.written}`;
      return `CASE WHEN ${fullMatch(text, shape)} THEN ${value} END`;
    }),
  );
  return `coalesce(${branches.join(', ')})`;
}

export function declaredDatePattern({ format }: Column): DatePattern | undefined {
  return format === undefined || isIsoFormatName(format) ? undefined : parseDatePattern(format);
}

export function readText(text: string, column: Column | undefined, format: ValueFormat = {}): string {
  const type = readType(column);
  if (!column || type.family === 'text') return text;
  if (isNumeric(type)) {
    const plain = format.plainNumber?.(text) ?? text;
    return type.family === 'float' ? float(plain) : exactNumber(plain, type);
  }
  if (type.family === 'boolean') {
    const [yes, no] = (format.booleans ?? ['true', 'false']).map(quoteText);
    return `CASE WHEN ${text} = ${no} THEN FALSE WHEN ${text} = ${yes} THEN TRUE
      WHEN lower(${text}) = ${no} THEN FALSE WHEN lower(${text}) = ${yes} THEN TRUE END`;
  }
  const declared = declaredDatePattern(column);
  const patterns = declared ? [declared] : format.dates;
  const iso = (): string =>
    type.family === 'date'
      ? isoDate(text)
      : type.family === 'timestamp'
        ? isoTimestamp(text, type, column)
        : isoTime(text);
  if (!patterns) return iso();
  const read = byPattern(text, patterns, type, column);
  return format.allowsIso ? `coalesce(${read}, ${iso()})` : read;
}

/** Whether the type that the column is read into may round what is written. One declared a double is that double. */
export function mayRound(column: Column | undefined): boolean {
  const { family } = readType(column);
  if (column && family === 'float') return declaredType(column).physical?.family !== 'float';
  return family === 'timestamp' || family === 'time';
}

/** `sql` is what was read from `text`. In a numeric column the text `NaN` is a missing value. */
export function writtenValue(sql: string, text: string, type: DataType, present = text): Value {
  const isNaNText = isNumeric(type) ? `lower(${present}) = 'nan'` : undefined;
  const isAbsent = isNaNText ? `(${present} IS NULL OR ${isNaNText})` : `(${present} IS NULL)`;
  // A typed read keeps no text, so there only the value tells.
  const missing = isNaNText || (present === text && text !== sql) ? `(${sql} IS NULL AND ${isAbsent})` : isAbsent;
  const unread = `${sql} IS NULL AND ${present} IS NOT NULL${isNaNText ? ` AND NOT ${isNaNText}` : ''}`;
  return { sql, type, written: { text, missing, mistyped: sql === present ? '(1 = 0)' : `(${unread})` } };
}
