// What the prefilter is to look for, as plain data that can be sent to a thread.
import type { FooterColumn } from '../../formats/parquet/footer.ts';
import type { Automaton } from './automaton.ts';

/** Values are numbers: times count microseconds, text its characters and an array its items. `any` is never looked at. */
export type ValueKind =
  'integer' | 'decimal' | 'float' | 'boolean' | 'date' | 'timestamp' | 'time' | 'text' | 'object' | 'array' | 'any';

/** What a value must be to surely break none of its rules. A value that is not may still be good. */
export interface ValueTest {
  kind: ValueKind;
  /** Of a decimal. */
  scale: number;
  /** Its type holds only values of a smaller magnitude. */
  capacity: number;
  isUnsigned: boolean;
  nulls: 'pass' | 'doubt' | 'count';
  /** Both are included. */
  low: number;
  high: number;
  /** It must be in each. */
  lists: Set<number>[];
  barred: Set<number>;
  multiples: { digits: number; scale: number }[];
  patterns: Automaton[];
  barredPatterns: Automaton[];
  properties: Map<string, ValueTest>;
  items?: ValueTest | undefined;
}

/** A doubt is about one subject: a column, by its index in the assembly, or a condition, numbered after the columns. */
export type Subject = number;

export interface ColumnPlan {
  subject: Subject;
  test: ValueTest;
  /** A condition or an extreme reads its values. */
  isOperand: boolean;
  isKey: boolean;
  /** It is kept until two different values have been seen. */
  isWatched?: boolean;
  /** A tally reads its values, to 15 digits. */
  isTallied?: boolean;
  /** The texts that conditions compare it with. */
  textSets: Automaton[];
}

/** Statements that set `clear`. They hold numbers and operators, and no text of the contract's. */
export interface Formula {
  columns: Subject[];
  textSets: { column: Subject; texts: string[] }[];
  statements: string[];
}

export interface ConditionPlan extends Omit<Formula, 'textSets'> {
  subject: Subject;
  /** Each by its column, and its index in that column's `textSets`. */
  textSets: [Subject, number][];
}

export interface KeyPlan {
  columns: Subject[];
  countsNulls: boolean;
}

export interface ExtremePlan {
  column: Subject;
  sign: 1 | -1;
}

/** The values that are one of `numbers`, or lie below `low` or above `high`. */
export interface NumberSet {
  numbers: number[];
  low: number;
  high: number;
}

/** Counts the rows whose value is in one of a column's text sets, or in a set of numbers. */
export type TallyPlan = { column: Subject } & ({ textSet: number } | NumberSet);

/** How a text file writes a column's values. */
export interface CellFormat {
  decimalMark: string;
  booleans: [yes: string, no: string];
  /** Unset for ISO 8601. */
  dates?: { shape: Automaton; strptime: string }[] | undefined;
}

export const plainFormat: CellFormat = { decimalMark: '.', booleans: ['true', 'false'] };

export interface CellPlan {
  name: string;
  /** Unset for a cell that is only stepped over. */
  subject: Subject | undefined;
  format: CellFormat;
}

export type Layout =
  | { format: 'csv'; delimiter: string; hasQuotes: boolean; linesToSkip: number; nullValues: string[] }
  | { format: 'json'; records: 'lines' | 'array' | 'sequence' }
  | { format: 'parquet'; columns: FooterColumn[] };

export interface PartPlan {
  layout: Layout;
  cells: CellPlan[];
  /** Columns that these files lack, and so are null. */
  absent: Subject[];
  /** Columns that a folder's name gives, and so are the same throughout a file. */
  constant: Subject[];
}

export interface PrefilterPlan {
  columns: ColumnPlan[];
  conditions: ConditionPlan[];
  keys: KeyPlan[];
  extremes: ExtremePlan[];
  tallies: TallyPlan[];
  /** Unset for a part with no rows. */
  parts: (PartPlan | undefined)[];
  /** Whether a row may be left out because an earlier one has the same doubted values. */
  foldsRepeats: boolean;
}
