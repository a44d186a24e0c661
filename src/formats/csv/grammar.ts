import { isUtf8 } from 'node:buffer';
import { closeSync, openSync, readSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { withinTime } from '../../support/time-limit.ts';
import { CellGatherer, margin, type WatchedColumn } from './cells.ts';
import type { CsvLayout } from './layout.ts';

/** Patterns over a CSV file's bytes, read as Latin-1. They take only what every reader splits the same way. */

/** V8 maps fresh memory for each string of 128 KB or more. */
const pieceBytes = 2 ** 16;
const piecesBetweenPauses = 64;
/** Those pieces take a hundredth of this, unless a user's pattern backtracks. */
const longestMilliseconds = 1000;

export const hasPlainDelimiter = ({ delimiter, isSpaced }: CsvLayout): boolean =>
  /^[,;|\t]$/.test(delimiter) && !isSpaced;

export const literalBytes = (text: string): string => Buffer.from(text).toString('hex').replace(/../g, '\\x$&');

const bareText = (delimiter: string): string => `[^"\\r\\n${delimiter}]*`;

export const anyCell = (delimiter: string): string => `(?:${bareText(delimiter)}|"[^"]*(?:""[^"]*)*")`;

/** The formats of a null. */
export function nullPattern(nullValues: string[]): string {
  return [...new Set(nullValues.filter((marker) => marker !== '').map(literalBytes)), ''].join('|');
}

/** What stands in a cell, with or without quotes around it. Unset for anything. */
export type CellPattern = string | undefined;

/** Zero when the sticky pattern does not match there. */
function endOf(pattern: RegExp, text: string, start: number): number {
  pattern.lastIndex = start;
  return pattern.test(text) ? pattern.lastIndex : 0;
}

export interface RowGrammar {
  /** The cells of most rows. Each is part of the usual one, and quicker to match. */
  common: CellPattern[];
  /** The cells of the rows that need no closer look. */
  usual: CellPattern[];
  /** The cells that any row must have. */
  allowed: CellPattern[];
  /** None may hold a quote, a line break or a delimiter. */
  nullValues: string[];
  watched?: WatchedColumn | undefined;
}

/** Each is told how many rows were counted before, and says whether to go on. */
export interface RowListener {
  /** For a row that is only allowed. */
  onUnusual(row: string, index: number): boolean;
  /** For one that has cells, all of them null. */
  onAllNull(index: number): boolean;
}

/** Counts the rows below the header that are not all null. Unset when one is not allowed, not UTF-8 or longer than 64 KB. */
export async function countRows(
  { common, usual, allowed, nullValues, watched }: RowGrammar,
  path: string,
  { delimiter, recordsToSkip }: CsvLayout,
  { onUnusual, onAllNull }: RowListener,
  signal: AbortSignal,
): Promise<number | undefined> {
  const rowOf = (cells: string[]): string => `${cells.join(`[${delimiter}]`)}[${delimiter}]?\\r?\\n`;
  const cellOf = (cell: CellPattern): string => (cell === undefined ? anyCell(delimiter) : `(?:${cell}|"(?:${cell})")`);
  const top = new RegExp(`(?:[^\\r\\n]*\\r?\\n){${recordsToSkip}}`, 'y');
  const emptyRow = new RegExp(`\\r?\\n|${rowOf(allowed.map(() => cellOf(nullPattern(nullValues))))}`, 'y');
  const longestEmptyRow =
    allowed.length * (3 + Math.max(0, ...nullValues.map((marker) => Buffer.byteLength(marker)))) + 2;
  const usualRow = new RegExp(rowOf(usual.map(cellOf)), 'y');
  const commonRow = new RegExp(rowOf(common.map((cell) => `(?:${cell ?? bareText(delimiter)})`)), 'y');
  const allowedRow = new RegExp(rowOf(allowed.map(cellOf)), 'y');
  const memory = new ArrayBuffer(margin + pieceBytes);
  const piece = Buffer.from(memory, margin);
  const cells = watched && new CellGatherer(watched, delimiter, new DataView(memory));
  let count = 0;

  /** Returns where the first row starts that it cannot take. */
  const takeRows = (text: string, from: number): number => {
    const isBare = !text.includes('"');
    for (let start = from; ; ) {
      let end = (isBare && endOf(commonRow, text, start)) || endOf(usualRow, text, start);
      const emptyEnd = end - start > longestEmptyRow ? 0 : endOf(emptyRow, text, start);
      if (emptyEnd === 0 && end === 0) {
        end = endOf(allowedRow, text, start);
        if (end === 0 || !onUnusual(text.slice(start, end), count)) return start;
      }
      if (emptyEnd === 0) {
        count++;
        cells?.add(text, start);
      } else if (text[start] !== '\n' && text[start] !== '\r' && !onAllNull(count)) return start;
      start = emptyEnd || end;
    }
  };

  const descriptor = openSync(path, 'r');
  let position = 0;
  /** Whether the whole file has such rows. Unset while there is more to read. */
  const readSome = (): boolean | undefined => {
    for (let pieces = 0; pieces < piecesBetweenPauses; pieces++) {
      const size = readSync(descriptor, piece, 0, pieceBytes, position);
      const isLast = size < pieceBytes;
      const text = piece.toString('latin1', 0, size) + (isLast ? '\n' : '');
      if (position === 0 && !top.test(text)) return false;
      const end = takeRows(text, position === 0 ? top.lastIndex : 0);
      cells?.flush();
      // DuckDB looks at the encoding only in the columns that it reads.
      if (!isUtf8(piece.subarray(0, Math.min(end, size)))) return false;
      if (isLast || end === 0) return end === text.length;
      position += end;
    }
    return undefined;
  };
  try {
    for (;;) {
      const { value } = withinTime(longestMilliseconds, readSome) ?? { value: false };
      if (value !== undefined) return value ? count : undefined;
      await setImmediate(undefined, { signal });
    }
  } finally {
    closeSync(descriptor);
  }
}
