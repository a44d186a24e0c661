/** Tells a CSV file's header from the titles above it. A row that could be the header, or data, is never a title. */

import { foldName } from '../../support/names.ts';
import { shapeOf } from './folded-rows.ts';

export interface FoundHeader {
  index: number;
  /** How many of the expected names it holds. */
  names: number;
  /** A record above it that may not be a title. */
  doubtful?: number | undefined;
}

const isFilled = (cell: string): boolean => cell.trim() !== '';
export const isBlank = (record: string[]): boolean => !record.some(isFilled);
export const filledWidth = (record: string[]): number => record.findLastIndex(isFilled) + 1;
export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0;

const rowsBelow = (records: string[][], index: number): string[][] =>
  records.slice(index + 1).filter((record) => !isBlank(record));

/** Whether it has a number, date or code where one of `rows` has one of the same shape. */
function resembles(record: string[], rows: string[][]): boolean {
  const shapes = record.map(shapeOf);
  const isAlike = (row: string[]): boolean =>
    record.length >= filledWidth(row) && shapes.some((shape, column) => shape && shape === shapeOf(row[column] ?? ''));
  return rows.some(isAlike);
}

/** By a comment mark, as Excel's `sep=;`, or by a blank line between it and the header. */
const isSetApart = (records: string[][], index: number, header: number): boolean =>
  /^(#|\/\/|sep=)/i.test(records[index]?.[0] ?? '') || records.slice(index, header).some(isBlank);

/** The first record above `header` that is not blank and fails `isTitle`. */
function firstDoubtful(
  records: string[][],
  header: number,
  isTitle: (record: string[], index: number) => boolean,
): number | undefined {
  const found = records.slice(0, header).findIndex((record, index) => !isBlank(record) && !isTitle(record, index));
  return found < 0 ? undefined : found;
}

/** The header is known by its names, so only a row of data above it could be lost. */
function byNames(records: string[][], index: number, names: number): FoundHeader {
  const width = filledWidth(records[index] ?? []);
  const rows = rowsBelow(records, index);
  const isNarrow = (record: string[]): boolean => record.length < width || record.filter(isFilled).length <= width / 2;
  // A title with commas in it is as wide as a narrow table, but lacks the numbers that the rows have.
  const hasNumbers = rows.length > 0 && rows.every((row) => row.some(shapeOf));
  const isTitle = (record: string[], at: number): boolean =>
    !resembles(record, rows) && (isNarrow(record) || isSetApart(records, at, index) || hasNumbers);
  return { index, names, doubtful: firstDoubtful(records, index, isTitle) };
}

/** Whether it is unlike the rows below, and has a word over a column of numbers, dates or codes. */
function looksLikeNames(records: string[][], index: number): boolean {
  const [record = [], rows] = [records[index], rowsBelow(records, index)];
  const headsValues = (name: string, column: number): boolean => {
    const values = rows.map((row) => row[column] ?? '').filter(isFilled);
    return isFilled(name) && !/\d/.test(name) && values.length > 0 && values.every((value) => /\d/.test(value));
  };
  return record.some(headsValues) && !resembles(record, rows);
}

/** Titles are much narrower than the table, and what follows them must look like names and not like values. */
function byShape(records: string[][]): FoundHeader {
  const usual = median(records.map(filledWidth).filter(Boolean));
  // A few labels may each span several of the names below them.
  const isOverNames = (record: string[], at: number): boolean =>
    record.filter(isFilled).length <= usual / 2 &&
    record[0] !== '' &&
    looksLikeNames(records, at + 1) &&
    !!records[at + 1]?.every(isFilled);
  const isNarrow = (record: string[], at: number): boolean =>
    filledWidth(record) <= usual / 2 ||
    (filledWidth(record) < usual && isSetApart(records, at, at + 2)) ||
    isOverNames(record, at);
  const index = Math.max(
    records.findIndex((record, at) => !isNarrow(record, at)),
    0,
  );
  const isUnlikeRows = !resembles(records[index] ?? [], rowsBelow(records, index));
  const isTitle = (_: string[], at: number): boolean =>
    looksLikeNames(records, index) || (isUnlikeRows && isSetApart(records, at, index));
  return { index, names: 0, doubtful: firstDoubtful(records, index, isTitle) };
}

/** `expected` has folded names. */
export function findHeader(records: string[][], expected: ReadonlySet<string>, skipRows?: number): FoundHeader {
  const namesIn = (record: string[] = []): number =>
    new Set(record.map(foldName).filter((name) => expected.has(name))).size;
  if (skipRows !== undefined) return { index: skipRows, names: namesIn(records[skipRows]) };
  const counts = records.map(namesIn);
  const most = Math.max(0, ...counts);
  if (most > 0) {
    const found = byNames(records, counts.indexOf(most), most);
    // A value may happen to be a column's name.
    if (found.doubtful === undefined || most * 2 > expected.size) return found;
  }
  const found = byShape(records);
  return { ...found, names: counts[found.index] ?? 0 };
}
