/** The CSV tokeniser. What it reads is what a file means; faster readers are given only files that they read alike. */

import { isUtf8 } from 'node:buffer';
import { unpackedBytes } from '../../storage/compression.ts';
import type { DataFile } from '../../storage/data-file.ts';
import { notInEncoding, readsAtOnce } from '../../storage/text-bytes.ts';
import { TrothError } from '../../support/errors.ts';

export const csvLimits = { rowBytes: 16 * 2 ** 20, columns: 10_000, rowsAboveHeader: 100 } as const;

export interface CsvDialect {
  delimiter: string;
  /** False where a quote is a character like any other. */
  hasQuotes: boolean;
  /** A space follows every delimiter, and is not part of the value. */
  isSpaced: boolean;
}

/** Quoting that would swallow the rows after it. */
export interface QuoteFault {
  kind: 'unclosed' | 'closedMidCell';
  line: number;
}

const [quote, space, lineFeed, carriageReturn] = [0x22, 0x20, 0x0a, 0x0d];

/** A cursor over records. Its fields describe the latest one, so that reading allocates nothing. */
export class RecordReader {
  bytes: Buffer = Buffer.alloc(0);
  /** The record's bytes, without its line end. */
  start = 0;
  end = 0;
  /** Where the next record starts. */
  offset = 0;
  line = 0;
  cellCount = 0;
  /** Each cell's bytes, inside its quotes if it has them. */
  readonly starts: number[] = [];
  readonly ends: number[] = [];
  readonly isQuoted: boolean[] = [];
  lineEnd: '' | '\n' | '\r\n' | '\r' = '';
  /** Line breaks inside quotes. */
  breaks = 0;
  /** A quoted cell has spaces around its quotes. */
  isPadded = false;
  /** A cell starts with a quote that closes before its end, as in `"Big" Shop`. Its quotes are text. */
  hasStrayQuote = false;
  /** A quoted cell holds a doubled quote. */
  hasEscapes = false;
  /** Set once reading has stopped for it. */
  fault: QuoteFault | undefined;
  readonly #dialect: CsvDialect;
  readonly #delimiter: Buffer;
  #isLast = false;
  #nextLine = 1;

  constructor(dialect: CsvDialect) {
    this.#dialect = dialect;
    this.#delimiter = Buffer.from(dialect.delimiter);
  }

  /** Adds bytes after those that are not yet read. */
  feed(more: Buffer, isLast: boolean): this {
    const rest = this.bytes.subarray(this.offset);
    this.bytes = rest.length > 0 ? Buffer.concat([rest, more]) : more;
    this.#isLast = isLast;
    const hasMark = this.#nextLine === 1 && this.bytes.length >= 3 && this.bytes.readUIntBE(0, 3) === 0xefbbbf;
    this.offset = hasMark ? 3 : 0;
    return this;
  }

  /** Moves to the next record. False if there is no whole one. */
  next(): boolean {
    const { bytes, starts, ends, isQuoted } = this;
    const { hasQuotes, isSpaced } = this.#dialect;
    const { length } = bytes;
    const separator = this.#delimiter[0];
    const separatorLength = this.#delimiter.length;
    let at = this.offset;
    if (at >= length || this.fault) return false;
    this.breaks = 0;
    this.isPadded = this.hasStrayQuote = this.hasEscapes = false;

    for (let cell = 0; ; cell++) {
      starts[cell] = at;
      isQuoted[cell] = false;
      if (hasQuotes && at < length && (bytes[at] === quote || bytes[at] === space)) {
        at = this.#passQuotes(at, cell);
        if (at < 0) return false;
      }
      for (; at < length; at++) {
        const byte = bytes[at] as number;
        if (byte === separator) {
          if (separatorLength === 1 || this.#isDelimiterAt(at)) break;
        } else if (byte <= carriageReturn && (byte === lineFeed || byte === carriageReturn)) break;
      }
      if (!isQuoted[cell]) ends[cell] = at;
      if (at >= length || bytes[at] !== separator) {
        this.cellCount = cell + 1;
        return this.#endRecord(at);
      }
      at += separatorLength;
      if (isSpaced && bytes[at] === space) at++;
    }
  }

  text(cell: number): string {
    const text = this.bytes.toString('utf8', this.starts[cell], this.ends[cell]);
    return this.isQuoted[cell] && this.hasEscapes ? text.replaceAll('""', '"') : text;
  }

  texts(): string[] {
    return Array.from({ length: this.cellCount }, (_, cell) => this.text(cell));
  }

  /** Whether the cells from this one on hold nothing but white space. */
  isBlankFrom(first: number): boolean {
    for (let cell = first; cell < this.cellCount; cell++) {
      const start = this.starts[cell] as number;
      if (start === this.ends[cell]) continue;
      const byte = this.bytes[start] as number;
      if ((byte > space && byte < 0x80) || this.text(cell).trim() !== '') return false;
    }
    return true;
  }

  #isDelimiterAt(at: number): boolean {
    return this.#delimiter.every((byte, index) => this.bytes[at + index] === byte);
  }

  #skipSpaces(from: number): number {
    let at = from;
    while (this.bytes[at] === space && !this.#isDelimiterAt(at)) at++;
    return at;
  }

  /** Gives the place after the cell's quoted part, if it has one, or -1 if that is not whole. */
  #passQuotes(from: number, cell: number): number {
    const { bytes } = this;
    const { length } = bytes;
    const opening = bytes[from] === quote ? from : this.#skipSpaces(from);
    if (bytes[opening] !== quote) return from;
    let breaks = 0;
    let hasEscapes = false;
    let closing = opening + 1;
    for (; closing < length; closing++) {
      const byte = bytes[closing] as number;
      if (byte > quote) continue;
      if (byte === quote) {
        if (bytes[closing + 1] !== quote) break;
        hasEscapes = true;
        closing++;
      } else if (byte === lineFeed || (byte === carriageReturn && bytes[closing + 1] !== lineFeed)) breaks++;
    }
    const after = bytes[closing + 1] === space ? this.#skipSpaces(closing + 1) : closing + 1;
    if (after + this.#delimiter.length > length && !this.#isLast) return -1;
    const next = bytes[after];
    const isWhole =
      next === this.#delimiter[0]
        ? this.#delimiter.length === 1 || this.#isDelimiterAt(after)
        : next === undefined || next === lineFeed || next === carriageReturn;
    if (closing >= length || (!isWhole && breaks > 0)) {
      this.fault = { kind: closing >= length ? 'unclosed' : 'closedMidCell', line: this.#nextLine + this.breaks };
      return -1;
    }
    if (!isWhole) {
      this.hasStrayQuote = true;
      return after;
    }
    this.starts[cell] = opening + 1;
    this.ends[cell] = closing;
    this.isQuoted[cell] = true;
    this.breaks += breaks;
    if (hasEscapes) this.hasEscapes = true;
    if (opening > from || after > closing + 1) this.isPadded = true;
    return after;
  }

  #endRecord(at: number): boolean {
    const { bytes } = this;
    const isReturn = at < bytes.length && bytes[at] === carriageReturn;
    if (!this.#isLast && at + Number(isReturn) >= bytes.length) return false;
    this.lineEnd = at >= bytes.length ? '' : !isReturn ? '\n' : bytes[at + 1] === lineFeed ? '\r\n' : '\r';
    this.start = this.offset;
    this.end = at;
    this.offset = at + this.lineEnd.length;
    this.line = this.#nextLine;
    this.#nextLine += 1 + this.breaks;
    return true;
  }

  /** The line on which the next record starts. */
  get nextLine(): number {
    return this.#nextLine;
  }
}

/**
 * Shows each record of a UTF-8 file to `visit`, until that returns false. Throws for bytes that are not text, a row
 * that is too long, and a damaged packed file.
 */
export async function visitRecords(
  file: DataFile,
  dialect: CsvDialect,
  visit: (record: RecordReader) => boolean,
  signal?: AbortSignal,
): Promise<QuoteFault | undefined> {
  const reader = new RecordReader(dialect);
  const readOn = (more: Buffer, isLast: boolean): boolean => {
    signal?.throwIfAborted();
    const { bytes } = reader.feed(more, isLast);
    const wholeLines = isLast ? bytes.length : Math.max(bytes.lastIndexOf(lineFeed), bytes.lastIndexOf(carriageReturn));
    const isText = isUtf8(bytes.subarray(0, Math.max(wholeLines, 0)));
    while (reader.next()) {
      if (!isText && !isUtf8(bytes.subarray(reader.start, reader.end)))
        throw notInEncoding(file.name, 'UTF-8', reader.line);
      if (reader.end - reader.start > csvLimits.rowBytes) throw rowTooLong(file, reader.line);
      if (!visit(reader)) return false;
    }
    if (reader.fault || bytes.length - reader.offset <= csvLimits.rowBytes + 2) return !reader.fault;
    if (!dialect.hasQuotes || !bytes.includes(lineFeed, reader.offset)) throw rowTooLong(file, reader.nextLine);
    reader.fault = { kind: 'unclosed', line: reader.nextLine };
    return false;
  };

  const whole = readsAtOnce(file);
  if (!whole) {
    for await (const piece of unpackedBytes(file, 2 ** 20))
      if (!readOn(Buffer.from(piece.buffer, piece.byteOffset, piece.length), false)) return reader.fault;
  }
  readOn(whole ?? Buffer.alloc(0), true);
  return reader.fault;
}

function rowTooLong({ name }: DataFile, line: number): TrothError {
  return new TrothError('data-too-wide', 'A row is longer than the limit of 16 MB', { place: { file: name, line } });
}
