// The interfaces that an engine implements: its SQL, its rows and its driver.

import type { SampleLocation } from '../checks/run.ts';
import type { StoredColumn } from '../checks/shape.ts';
import type { Column } from '../contract/model.ts';
import type { DataType } from '../contract/physical-type.ts';
import type { Cell } from './connection.ts';

/** A SQL expression, and what is known about it. */
export interface Value {
  /** Null when the value is missing, NaN or mistyped. */
  sql: string;
  type: DataType;
  /** A float as stored. Comparing this is cheaper than comparing `sql`. */
  withNaN?: string | undefined;
  /** In DuckDB, the value as plain text, where `sql` may be only its nearest double or its microsecond. */
  digits?: string | undefined;
  /** Set where the source has no types. */
  written?: WrittenValue | undefined;
}

export interface WrittenValue {
  /** The text as the source has it. */
  text: string;
  /** Conditions. Exactly one holds wherever the value's `sql` is null. */
  missing: string;
  mistyped: string;
  /** The same as JSON, in which nested values are looked up. */
  json?: string | undefined;
  /** That JSON already taken apart as `column` declares, so that no check need parse it again. */
  tree?: { sql: string; column: Column } | undefined;
}

/** The rows of a table, as SQL. */
export interface Relation {
  /** A table or a parenthesised query, with no alias. */
  from: string;
  /** What users' SQL calls it, quoted. It is also the alias of `from`. */
  name: string;
  value(column: StoredColumn): Value;
  /** A condition, where `Shape.hasRaggedRows` is set. */
  ragged?: string | undefined;
  /** Reading one column again costs little. */
  isColumnar?: boolean | undefined;
  /** The same rows with a number each, for sources whose rows have a place. */
  positions?: Positions | undefined;
  /** Set where `from` costs memory and time for each column that it names, whether or not that is read. */
  narrowing?: Narrowing | undefined;
}

export interface Narrowing {
  /** The `from` that it applies to. A relation that was made from that one has other rows. */
  of: string;
  columnCount: number;
  to(columns: StoredColumn[]): Pick<Relation, 'from' | 'positions'>;
}

export interface Positions {
  from: string;
  /** Grows in reading order. */
  column: string;
  locate(positions: number[]): Promise<SampleLocation[]>;
}

/** A statement on whatever follows FROM. */
export type QueryOn = (from: string) => string;

/** How one engine spells SQL. Spread `standardDialect` and override what differs. */
export interface Dialect {
  quoteName(name: string): string;
  quoteText(text: string): string;
  /** `text` is `2026-01-31`, `09:30:00` or `2026-01-31 09:30:00.5`, in UTC when the type is zoned. */
  timeLiteral(text: string, type: DataType): string;
  /** `text` has no exponent unless it is beyond 38 digits. It must compare with a value of `type` exactly. */
  numberLiteral(text: string, type: DataType): string;
  /** Lossless. Times are ISO 8601, with a space or a T, in UTC or with an offset. */
  toText(value: Value): string;
  /** Null for text that is not an ISO 8601 time. */
  textToTimestamp(sql: string): string;
  toDouble(sql: string): string;
  toSingle(sql: string): string;
  /** A form that equals, sorts and groups by its exact characters, whatever the collation. */
  exact(value: Value): string;
  /**
   * Set where comparisons ignore trailing blanks, so that `exact` has to put `mark` after the text. That form has this
   * `type`: its literals get the mark too, and `toText` must take it off.
   */
  markedText?: { type: DataType; mark: string } | undefined;
  /** Takes any of `characters`, a quoted text, off both ends. */
  trim(sql: string, characters: string): string;
  /** In characters, not bytes. */
  length(sql: string): string;
  /** Set where bytes are much cheaper to count than characters. */
  byteLength?(sql: string): string;
  /** An unanchored, case-sensitive search for an ECMA-262 pattern. See `portablePattern`. */
  matches(sql: string, pattern: string): string;
  /** An aggregate. It may be null on no rows. */
  countIf(condition: string): string;
  /** Unset when the engine has no NaN or infinity. */
  floats?:
    | {
        isNaN(sql: string): string;
        /** Where one test is faster than two. */
        isNullOrNaN?(sql: string): string;
        isInfinite(sql: string): string;
        infinity: string;
      }
    | undefined;
  /** Rounds a double to a whole number of decimal places. */
  round(sql: string, places: number): string;
  /** The remainder of exact numbers, with the dividend's sign. */
  modulo(dividend: string, divisor: string): string;
  /** An integer in a type in which sums and products of integers do not overflow. */
  widen(sql: string): string;
  /** Set where `sum` needs less than `widen` not to overflow. */
  summable?(sql: string): string;
  log10(sql: string): string;
  /** An aggregate. */
  sampleDeviation(sql: string): string;
  /**
   * An exact, interpolated aggregate of doubles. `all` are the fractions that are asked of the column, this one included.
   * Where it is unset, the rows are ranked by a window.
   */
  percentile?(sql: string, fraction: number, all: number[]): string;
  /** Set where a statement of its own costs less than an aggregate in the shared scan. */
  distinctCountApart?(value: Value, relation: Relation): QueryOn | undefined;
  /** The same for percentiles of doubles. The statement gives each of them as text. */
  percentilesApart?(sql: string, fractions: number[], relation: Relation): QueryOn | undefined;
  /** A scan with a percentile or a distinct count is not run in parallel. */
  sortsOnOneCore?: boolean;
  /** Null when either is. */
  concat(left: string, right: string): string;
  /** Since 1970 in UTC, with the fraction. */
  epochSeconds(value: Value): string;
  datePart(part: 'year' | 'month' | 'day' | 'hour' | 'minute', value: Value): string;
  /** A narrower `hasKey` that keeps every row whose key repeats, where that is cheaper than grouping them all. */
  mayRepeat?(keys: { from: string; values: Value[]; hasKey: string }): string | undefined;
  /** Set where NOT EXISTS would read the other table anew for each row. Keys are then looked up with IN, in this form. */
  lookUpForm?(key: Value): string;
  /** A 64-bit hash of text, where counting distinct hashes first is a cheap proof that no key repeats. */
  textHash?(sql: string): string;
  /** The last characters of a text, where that is cheaper than `substr`. */
  right?(sql: string, count: number): string;
  /** Bytes as hexadecimal digits, where `toText` gives something else. */
  toHex?(sql: string): string;
  /** Lets a reconciliation hash rows in the engine. Where it is unset, every row is fetched. */
  hashing?: Hashing | undefined;
  limit(query: string, rows: number): string;
  /** The most expressions that one select list may hold. */
  selectWidth: number;
  /** Set where a condition is no value, there is no TRUE or FALSE, and a stored boolean is read as 1 or 0. */
  booleansAreBits?: boolean;
  /** Set where GROUP BY takes no positions. */
  groupsByExpression?: boolean;
  /** Set where `''` is null, which would make a whole NOT IN unknown. */
  emptyTextIsNull?: boolean;
  /** The engine's names for the usual functions, where they differ. */
  functionNames?: Partial<Record<string, string>>;
  /** Set where a table keeps a null array as an empty one, so that an empty array may be a missing value. */
  storesNullArraysEmpty?: boolean;
  /** Reads a column of JSON as the object or array that `column` declares. Set where the engine can tell them apart. */
  fromJson?: ((json: string, column: Column) => Value) | undefined;
  /** Unset when the engine cannot look inside nested values; rules on them are then errors. */
  nested?: NestedDialect | undefined;
}

/** `sha256` is enough. The rest are faster ways to what is otherwise done in standard SQL. */
export interface Hashing {
  /** The first 15 hexadecimal digits of the SHA-256 of a text in UTF-8, as an integer whose sums do not overflow. */
  sha256(text: string): string;
  /** The same of a faster hash, for when both tables are on this engine. */
  ownHash?(text: string): string;
  /** Texts with `|` between them, a null being empty. */
  join?(texts: string[]): string;
  /** A whole number below 2 ** 53 as an integer. */
  toInteger?(sql: string): string;
  /** `2026-01-31 09:30:00.5` or `09:30:00.5`, in UTC and with no needless zeros. */
  timeText?(value: Value): string;
  /** The same rows of two columns, for a planner that would expect as many buckets as keys and so sort the table. */
  withoutStatistics?(query: string): string;
  /** Set where a float that is cast to text loses digits. */
  roundsFloats?: boolean;
}

export interface NestedDialect {
  /** `type` is the field's stored type, or unset inside JSON, where the value is read as `column` declares. */
  child(parent: Value, column: Column, type: DataType | undefined): Value;
  /** Whether `test` holds for any element. `variable` is a name that is free to use. */
  anyElement(parent: Value, items: Column, variable: string, test: (element: Value) => string): string;
  /** A relation with one row for each element, which the element's SQL refers to. */
  elements(from: string, parent: Value, items: Column, variable: string): { from: string; element: Value };
  itemCount(value: Value): string;
  propertyCount(value: Value): string;
  repeatsAnItem(value: Value): string;
}

export interface StatementOptions {
  /** The statement holds a contract's own SQL, so the rule time limit applies. */
  untrusted?: boolean | undefined;
  maxRows?: number | undefined;
  /** The result is no longer wanted. A driver may stop the statement, or let it finish. */
  signal?: AbortSignal | undefined;
}

/**
 * Runs statements, queueing them if it must. The `TrothError` codes `query-failed` and `rule-timeout` blame the
 * statement, so its measures are tried apart. Any other error is taken to be true of them all.
 */
export interface Driver {
  query(sql: string, options?: StatementOptions): Promise<{ names: string[]; rows: Cell[][] }>;
  /** Throws unless `sql` is one read-only query that reads nothing it should not. */
  assertReadOnly(sql: string): Promise<void>;
}
