// The unit of the prefilter's work, and the state that it gives.
import type { DataFile } from '../../storage/data-file.ts';
import type { KeySegment } from '../keys/key-hashes.ts';
import type { Subject } from '../plan/prefilter-plan.ts';

/** The rows of one file that start in a range: of bytes in text, and of rows in Parquet. */
export interface Split extends Pick<DataFile, 'path' | 'size' | 'compression'> {
  /** The file's index in its part. */
  file: number;
  start: number;
  end: number;
  /** `start` may lie inside a row, so the next row's start has to be guessed. */
  isGuess?: boolean;
  /** The number of its first row in the task, where that is known already. */
  firstRow?: number;
}

/** One split of a large file, or several small files. Its rows are numbered from 0. */
export interface Task {
  /** Grows in reading order. */
  id: number;
  part: number;
  splits: Split[];
  /** Set to fetch these rows, which are in order, and judge none. */
  picks?: number[];
}

/** A CSV file with both LF and CRLF is for the lenient reader. */
export const mixedLineEnds = 3;
export const rowsPerTask = 2 ** 32;
/** The names of what each row of an excerpt gains: its file's index in its part, and its position. */
export const placeKeys: string[] = ['troth excerpt file', 'troth excerpt position'];

/** A candidate row, and how many rows that were left out have its value for `subject`. */
export interface Repeat {
  subject: Subject;
  row: number;
  count: number;
}

/** A place from which a split can be read again. */
export interface Mark {
  split: number;
  start: number;
  row: number;
}

export interface TaskState {
  /** Where the last split was really taken to start and end. */
  start: number;
  end: number;
  /** By split. */
  rowCounts: number[];
  /** By subject, for the columns whose nulls are counted. */
  nulls: Map<Subject, number>;
  /** How many candidate rows each subject has. */
  doubts: Map<Subject, number>;
  candidateCount: number;
  /** The candidate rows in their file's format: one piece of text, or a piece for each Parquet column. */
  excerpt: Uint8Array[];
  repeats: Repeat[];
  /** By key. `unread` are the rows whose key only SQL can read. */
  keys: { segments: KeySegment[]; unread: number[] }[];
  /** By extreme. The value is multiplied by its sign. */
  extremes: { value: number; row: number }[];
  /** By tally. NaN where a value was not read. */
  tallies: number[];
  /** By watched column: up to two different values, or hashes of text. */
  seen: Map<Subject, number[]>;
  marks: Mark[];
  /** It stopped early, because its candidates took too much memory. */
  isCut: boolean;
  /** Some row is very long, or has a quoted line break, so DuckDB cannot read it in parallel as it stands. */
  hasOddRows: boolean;
  /** The ways in which the last split's lines end, as bits. */
  lineEnds: number;
}

/** Unset where the bytes are not as the prefilter expects, and only SQL can say what they mean. */
export type TaskOutcome = TaskState | undefined;
