// A hash of each row, computed where the row is.
//
// Equal hashes must mean equal rows. The reverse only saves work: rows whose hashes differ are fetched and compared
// by their values, so an engine that spells a rare value in its own way costs time and never changes a verdict.

import { parsePhysicalType } from '../contract/physical-type.ts';
import type { Dialect, Hashing, Value } from '../sql/dialect.ts';
import { isSingleFloat } from '../sql/standard-dialect.ts';
import { asDouble, type Compared, digitsText, finerDigits, isStoredFloat, kindOf } from './values.ts';

interface Speller {
  dialect: Dialect;
  hashing: Hashing;
  /** A text that the other side never gives, for a value that must be fetched. */
  unmatched: string;
}

const bigint = parsePhysicalType('bigint');
const integerText = (sql: string, dialect: Dialect): string => dialect.toText({ sql, type: bigint });

/** Engines print 1.5 as `1.5`, `1.50` or `1.5E0`, but they agree on whole millionths. */
function numberText(compared: Compared, { dialect, hashing, unmatched }: Speller): string {
  const { value: stored, other } = compared;
  const isWhole = ({ type }: Value): boolean => type.family === 'integer' || type.scale === 0;
  if (isWhole(stored) && isWhole(other)) return dialect.toText(stored);
  if (isSingleFloat(stored.type) && !isStoredFloat(other)) return unmatched;
  const value = isSingleFloat(stored.type) ? asDouble(stored, dialect) : stored;
  const { sql, type, digits } = value;
  const isFloat = type.family === 'float';
  const number = value.withNaN ?? sql;
  const { toInteger = dialect.widen } = hashing;
  const millionths = isFloat
    ? dialect.round(`${number} * 1e6`, 0)
    : `${isWhole(value) ? toInteger(sql) : sql} * 1000000`;
  const isShort = [
    ...(digits ? [`strlen(${digits}) <= 15`] : []),
    ...(isWhole(value) ? [] : [isFloat ? `${millionths} / 1e6 = ${number}` : `round(${sql}, 6) = ${sql}`]),
  ];
  const text = digits
    ? digitsText(compared, dialect)
    : isFloat && hashing.roundsFloats
      ? unmatched
      : dialect.toText(value);
  // The mark keeps a large whole number from being taken for millionths.
  const long = dialect.concat(text, "'e'");
  const short = integerText(toInteger(millionths), dialect);
  const small = isShort.length > 0 ? `CASE WHEN ${isShort.join(' AND ')} THEN ${short} ELSE ${long} END` : short;
  return `CASE WHEN ${number} > -1000000000 AND ${number} < 1000000000 THEN ${small} ELSE ${long} END`;
}

function timeText({ value, other, zone }: Compared, { dialect, hashing, unmatched }: Speller): string {
  if (zone !== undefined && zone !== 'UTC' && other.type.zoned && !value.type.zoned) return unmatched;
  const text = dialect.toText(value);
  if (value.type.family === 'date') return other.type.family === 'date' ? text : dialect.concat(text, "' 00:00:00'");
  const cut = (pattern: string): string => `regexp_replace(${text}, '${pattern}(Z| UTC|[+]00)?$', '')`;
  const inUtc = hashing.timeText?.(value) ?? `CASE WHEN ${text} LIKE '%.%' THEN ${cut('[.]?0*')} ELSE ${cut('')} END`;
  return value.digits ? `(${inUtc} || ${finerDigits(value)})` : inUtc;
}

/** Null and empty parts are joined alike, and any text may hold the separator, so free text follows its length. */
function partsOf(compared: Compared, speller: Speller, lengthOf: (sql: string) => string): string[] {
  const { dialect, unmatched } = speller;
  const { value, other } = compared;
  const kind = kindOf(value) === kindOf(other) ? kindOf(value) : undefined;
  const checked = (text: string): string =>
    value.written ? `CASE WHEN ${value.written.mistyped} THEN ${unmatched} ELSE ${text} END` : text;
  const asBit = (sql: string): string => `CASE WHEN ${sql} THEN '1' WHEN NOT (${sql}) THEN '0' END`;
  if (kind === 'number') return [checked(numberText(compared, speller))];
  if (kind === 'instant' || kind === 'time') return [checked(timeText(compared, speller))];
  if (kind === 'boolean') return [checked(asBit(value.sql))];
  if (kind === undefined) {
    const families = [value, other].map(({ type }) => type.family).sort();
    if (families.join() === 'boolean,integer')
      return [checked(value.type.family === 'boolean' ? asBit(value.sql) : dialect.toText(value))];
    // Beside text, only these are printed with nothing lost or added.
    const isPlain = families.every((family) => ['text', 'other', 'null', 'integer', 'date', 'json'].includes(family));
    if (!isPlain)
      return [`CASE WHEN ${value.written?.missing ?? `${value.sql} IS NULL`} THEN NULL ELSE ${unmatched} END`];
  }
  const json = kind === 'json' && value.written?.json;
  const text = json
    ? `CAST(${json} AS VARCHAR)`
    : kind === 'binary'
      ? `lower(${dialect.toHex?.(value.sql) ?? dialect.toText(value)})`
      : dialect.toText(value);
  return [checked(integerText(lengthOf(text), dialect)), text];
}

/** The hash of a row on each side, or nothing unless both engines can compute it. */
export function rowHashes(sides: { dialect: Dialect; columns: Compared[] }[]): string[] | undefined {
  const own = sides.every(({ dialect }) => dialect.hashing === sides[0]?.dialect.hashing);
  const countsBytes = sides.every(({ dialect }) => dialect.byteLength);
  const hashes = sides.flatMap(({ dialect, columns }, index) => {
    const { hashing } = dialect;
    if (!hashing) return [];
    const speller = { dialect, hashing, unmatched: `'side ${index}'` };
    const lengthOf = (countsBytes && dialect.byteLength) || dialect.length;
    const parts = columns.flatMap((column) => partsOf(column, speller, lengthOf));
    const row = hashing.join?.(parts) ?? `concat_ws('|', ${parts.map((part) => `coalesce(${part}, '')`).join(', ')})`;
    return ((own && hashing.ownHash) || hashing.sha256)(row);
  });
  return hashes.length === sides.length ? hashes : undefined;
}
