/** The lenient reader: copies a file with mixed line ends, lines of spaces or ragged rows into a form with none. */

import { closeSync, openSync, statSync, writeFileSync } from 'node:fs';
import type { DataFile } from '../../storage/data-file.ts';
import { asDiskFault } from '../../support/disk-fault.ts';
import type { PartRequest } from '../table/part.ts';
import type { CsvLayout } from './layout.ts';
import { type RecordReader, visitRecords } from './records.ts';

const [quote, comma, lineFeed] = [0x22, 0x2c, 0x0a];

class RowWriter {
  longestRow = 0;
  readonly #descriptor: number;
  #buffer = Buffer.allocUnsafe(2 ** 16);
  #used = 0;
  #rowStart = 0;

  constructor(path: string) {
    this.#descriptor = openSync(path, 'w');
  }

  /** `mostBytes` is what the row's cells may take. */
  startRow(line: number, isRagged: boolean, mostBytes: number): void {
    const room = mostBytes + 32;
    if (this.#used + room > this.#buffer.length) this.flush();
    if (room > this.#buffer.length) this.#buffer = Buffer.allocUnsafe(room);
    this.#rowStart = this.#used;
    this.#used += this.#buffer.write(`${line},${Number(isRagged)}`, this.#used, 'latin1');
  }

  /** `isEscaped` says that the quotes among these bytes are doubled already. */
  cell(bytes: Buffer, start = 0, end = 0, isEscaped = false): void {
    const buffer = this.#buffer;
    let used = this.#used;
    buffer[used++] = comma;
    if (end > start) {
      buffer[used++] = quote;
      for (let at = start; at < end; at++) {
        const byte = bytes[at] as number;
        if (byte === quote && !isEscaped) buffer[used++] = quote;
        buffer[used++] = byte;
      }
      buffer[used++] = quote;
    }
    this.#used = used;
  }

  endRow(): void {
    this.#buffer[this.#used++] = lineFeed;
    this.longestRow = Math.max(this.longestRow, this.#used - this.#rowStart);
  }

  flush(): void {
    writeFileSync(this.#descriptor, this.#buffer.subarray(0, this.#used));
    this.#used = 0;
  }

  close(): void {
    closeSync(this.#descriptor);
  }
}

export interface RewrittenCsv {
  /** Comma-separated, with no header. A row is its first line, whether it is ragged, its text if so, and its cells. */
  copy: DataFile;
  hasRaggedRows: boolean;
  longestRow: number;
}

/** `inspectCsv` must have accepted the file. With `hidesRagged`, a ragged row's cells are left empty. */
export async function rewriteCsv(
  file: DataFile,
  layout: CsvLayout,
  { database, signal }: Pick<PartRequest, 'database' | 'signal'>,
  hidesRagged: boolean,
): Promise<RewrittenCsv> {
  const width = layout.header.length;
  const path = database.scratch.newPath('.csv');
  const writer = new RowWriter(path);
  let [toSkip, hasRaggedRows] = [layout.recordsToSkip, false];
  // With one column, an empty line between values is how a missing value is written.
  let gapStart: number | undefined;

  const writeRow = (line: number, record: RecordReader, cellCount: number, isRagged: boolean): void => {
    const { bytes, start, end, starts, ends, isQuoted } = record;
    writer.startRow(line, isRagged, (isRagged ? 4 : 2) * (end - start) + 3 * width);
    writer.cell(bytes, start, isRagged ? end : start);
    for (let cell = 0; cell < width; cell++) {
      if (cell < cellCount) writer.cell(bytes, starts[cell], ends[cell], isQuoted[cell]);
      else writer.cell(bytes);
    }
    writer.endRow();
  };
  const visit = (record: RecordReader): boolean => {
    if (toSkip-- > 0) return true;
    if (record.isBlankFrom(0) && !(width === 1 && record.isQuoted[0])) {
      if (width === 1) gapStart ??= record.line;
      return true;
    }
    for (let line = gapStart ?? record.line; line < record.line; line++) writeRow(line, record, 0, false);
    gapStart = undefined;
    const isRagged = record.cellCount < width || !record.isBlankFrom(width);
    hasRaggedRows ||= isRagged;
    writeRow(record.line, record, isRagged && hidesRagged ? 0 : record.cellCount, isRagged);
    return true;
  };
  try {
    await visitRecords(file, layout, visit, signal);
    writer.flush();
  } catch (error) {
    throw asDiskFault(error);
  } finally {
    writer.close();
  }
  const { compression: _, ...plain } = file;
  return { copy: { ...plain, path, size: statSync(path).size }, hasRaggedRows, longestRow: writer.longestRow };
}
