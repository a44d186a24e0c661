// Carries flattened records to DuckDB.

import { appendFileSync } from 'node:fs';
import type { Scratch } from '../../support/scratch.ts';
import { quoteLiteralPath, quoteText } from '../../support/sql-text.ts';

export type Cells = (string | number | undefined)[];

const [newline, quote, comma, zero] = [10, 34, 44, 48];
const longestNumber = 32;

/**
 * Rows on their way to DuckDB, as CSV. It writes bytes, since making a string of each row took longer than parsing
 * it had. Columns may be added at any time: a row that is too wide for the file starts another.
 */
export class Spool {
  readonly #scratch: Scratch;
  readonly #files: { path: string; width: number }[] = [];
  #width = 0;
  #buffer = Buffer.allocUnsafe(2 ** 17);
  #used = 0;
  #longestLine = 0;

  constructor(scratch: Scratch) {
    this.#scratch = scratch;
  }

  add(cells: Cells): void {
    if (cells.length > this.#width) this.#widen(cells.length);
    const width = this.#width;
    let room = width;
    for (const cell of cells) room += typeof cell === 'string' ? cell.length * 3 + 2 : longestNumber;
    if (this.#used + room > this.#buffer.length) {
      this.#flush();
      if (room > this.#buffer.length) this.#buffer = Buffer.allocUnsafe(room);
    }
    const buffer = this.#buffer;
    let at = this.#used;
    for (let index = 0; index < cells.length; index++) {
      const cell = cells[index];
      if (typeof cell === 'string') at = writeText(buffer, at, cell);
      else if (cell !== undefined) at = writeNumber(buffer, at, cell);
      buffer[at++] = comma;
    }
    for (let index = cells.length; index < width; index++) buffer[at++] = comma;
    buffer[at - 1] = newline;
    this.#longestLine = Math.max(this.#longestLine, at - this.#used);
    this.#used = at;
  }

  /** A query for every row added. */
  finish(columns: { column: string; type: string }[]): string {
    this.#flush();
    const lineLimit = Math.max(2 ** 19, this.#longestLine + 1024);
    const selected = (width: number): string =>
      columns.map(({ column, type }, index) => (index < width ? column : `NULL::${type} AS ${column}`)).join(', ');
    const scans = this.#files.map(({ path, width }) => {
      const types = Array.from(
        { length: width },
        (_, index) => columns[index] ?? { column: `spare${index}`, type: 'VARCHAR' },
      );
      return `SELECT ${selected(width)} FROM read_csv(${quoteLiteralPath(path)},
        columns = {${types.map(({ column, type }) => `${column}: ${quoteText(type)}`).join(', ')}},
        auto_detect = false, header = false, delim = ',', quote = '"', escape = '"', new_line = '\\n',
        allow_quoted_nulls = false, hive_partitioning = false, max_line_size = ${lineLimit}, buffer_size = ${lineLimit * 8})`;
    });
    return scans.join(' UNION ALL ') || `SELECT ${selected(0)} LIMIT 0`;
  }

  /** A table that keeps growing gets spare columns, so that its files stay few. */
  #widen(needed: number): void {
    this.#flush();
    this.#width = this.#files.length < 2 ? needed : Math.ceil(needed * 1.5);
    this.#files.push({ path: this.#scratch.newPath('.csv'), width: this.#width });
  }

  #flush(): void {
    const file = this.#files.at(-1);
    if (file && this.#used > 0) appendFileSync(file.path, this.#buffer.subarray(0, this.#used));
    this.#used = 0;
  }
}

function writeText(buffer: Buffer, start: number, text: string): number {
  let at = start;
  buffer[at++] = quote;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code > 127) {
      at += buffer.write(text.slice(index).replaceAll('"', '""'), at);
      break;
    }
    if (code === quote) buffer[at++] = quote;
    buffer[at++] = code;
  }
  buffer[at++] = quote;
  return at;
}

function writeNumber(buffer: Buffer, start: number, value: number): number {
  if ((value | 0) !== value || value < 0) {
    const text = String(value);
    for (let index = 0; index < text.length; index++) buffer[start + index] = text.charCodeAt(index);
    return start + text.length;
  }
  let end = start + 1;
  for (let power = 10; power <= value; power *= 10) end++;
  for (let at = end - 1, rest = value | 0; at >= start; at--, rest = (rest / 10) | 0) buffer[at] = zero + (rest % 10);
  return end;
}
