// Walks the pages of one flat Parquet column, and finds where each row's value lies in its plain form.
import { isAscii, isUtf8 } from 'node:buffer';
import type { ColumnChunk, FooterColumn } from '../../../formats/parquet/footer.ts';
import { type Struct, ThriftReader } from '../../../formats/parquet/thrift.ts';
import { type Decompress, isReadableCodec } from './codecs.ts';
import { expect, readIndexes, readNullRows, spread, unpack } from './runs.ts';

const pageTypes = { data: 0, dictionary: 2, dataV2: 3 };
export const encodings = { plain: 0, oldDictionary: 2, runs: 3, bitPacked: 4, dictionary: 8 };
/** WebAssembly never gives memory back. */
const most = { pageBytes: 128 * 2 ** 20, pageRows: 2 ** 23, indexBits: 24 };
const padding = 8;

export const isReadableChunk = ({ codec, encodings: used }: ColumnChunk): boolean =>
  isReadableCodec(codec) && used.every((encoding) => Object.values(encodings).includes(encoding));

/** Values in their plain form, and where each starts. A null starts at -1, and text has its length just before. */
export interface Values {
  bytes: Buffer;
  view: DataView;
  starts: Int32Array;
  isAscii: boolean;
}

/** Lends the same memory again and again, since fresh buffers soon cost a full garbage collection. */
class Memory {
  #buffer = new ArrayBuffer(0);

  #of(size: number): ArrayBuffer {
    expect(size >= 0 && size <= most.pageBytes, 'too many bytes');
    if (size + padding > this.#buffer.byteLength) this.#buffer = new ArrayBuffer(Math.ceil(size * 1.25) + padding);
    return this.#buffer;
  }

  bytes(size: number): Buffer {
    return Buffer.from(this.#of(size), 0, size);
  }

  numbers(count: number): Int32Array {
    return new Int32Array(this.#of(4 * count), 0, count);
  }
}

/** Returns the end of the last, or less than 0 if one is 128 bytes or longer. */
function locateTexts(view: DataView, start: number, end: number, into: Int32Array): number {
  let at = start;
  let lengths = 0;
  for (let index = 0; index < into.length; index++) {
    const length = view.getInt32(at, true);
    if (length < 0 || length > end - at - 4) expect(false, 'a value that runs past it');
    into[index] = at + 4;
    lengths |= length;
    at += 4 + length;
  }
  return lengths < 128 ? at : ~at;
}

function locateFixed(start: number, width: number, into: Int32Array): void {
  for (let index = 0; index < into.length; index++) into[index] = start + index * width;
}

/** How many of the sorted `rows` are below `row`. */
function countBelow(rows: Int32Array, row: number): number {
  let low = 0;
  for (let high = rows.length; low < high; ) {
    const middle = (low + high) >> 1;
    if ((rows[middle] as number) < row) low = middle + 1;
    else high = middle;
  }
  return low;
}

const noRows: Int32Array = new Int32Array(0);
const booleanBytes = Buffer.from(Uint8Array.of(0, 1, 0, 0, 0, 0, 0, 0).buffer);
const booleans: Values = {
  bytes: booleanBytes,
  view: new DataView(booleanBytes.buffer),
  starts: Int32Array.of(0, 1),
  isAscii: true,
};

export interface ChunkSource {
  chunk: ColumnChunk;
  decompress: Decompress;
  /** The bytes are good until the next call. */
  read(position: number, size: number): Buffer;
  checksum(bytes: Buffer): number;
}

/** Throws a RangeError for anything unusual. */
export class PageReader {
  /** The current page's rows in their row group. */
  firstRow = 0;
  endRow = 0;
  /** Set where the current page's values are all in it. */
  dictionary: Values | undefined;
  readonly #column: FooterColumn;
  readonly #isText: boolean;
  readonly #memory = {
    page: new Memory(),
    starts: new Memory(),
    nullRows: new Memory(),
    levelBytes: new Memory(),
    dictionary: new Memory(),
    entries: new Memory(),
  };
  #source!: ChunkSource;
  #position = 0;
  #evenStarts = new Int32Array(0);
  #chunkDictionary: Values | undefined;
  #nullRows = noRows;
  #values: Values | (() => Values) = booleans;

  constructor(column: FooterColumn, isText: boolean) {
    this.#column = column;
    this.#isText = isText;
  }

  open(source: ChunkSource): void {
    [this.#source, this.#position, this.#chunkDictionary, this.firstRow, this.endRow] = [
      source,
      source.chunk.start,
      undefined,
      0,
      0,
    ];
  }

  /** Where a page has a dictionary, `starts` has each row's index in it. They are found only when asked for. */
  get values(): Values {
    if (typeof this.#values === 'function') this.#values = this.#values();
    return this.#values;
  }

  /** Where a row of the page has its value in `values`. */
  startOf(row: number): number {
    const place = this.values.starts[row] as number;
    return this.dictionary && place >= 0 ? (this.dictionary.starts[place] as number) : place;
  }

  /** Among these rows of the page. */
  nullRows(from: number, to: number): Int32Array {
    const rows = this.#nullRows;
    return rows.length === 0 ? rows : rows.subarray(countBelow(rows, from), countBelow(rows, to));
  }

  /** Moves on to the page that holds `row`. Those before it are not unpacked. */
  seek(row: number): void {
    while (this.endRow <= row) {
      const header = this.#readHeader();
      const [type, unpackedSize, size] = header.slice(1, 4) as [number, number, number];
      const about = header[type === pageTypes.data ? 5 : type === pageTypes.dictionary ? 7 : 8] as Struct;
      const [count, position] = [about?.[1] as number, this.#position + header.end];
      expect(count >= 0 && count <= most.pageRows && size >= 0 && size <= most.pageBytes, 'a wrong size');
      this.#position = position + size;
      if (type !== pageTypes.dictionary) [this.firstRow, this.endRow] = [this.endRow, this.endRow + count];
      if (type !== pageTypes.dictionary && this.endRow <= row) continue;
      const stored = this.#source.read(position, size);
      expect(
        header[4] === undefined || (header[4] as number) >>> 0 === this.#source.checksum(stored),
        'a wrong checksum',
      );
      if (type !== pageTypes.dictionary) this.#readData(about, type === pageTypes.dataV2, stored, unpackedSize);
      else
        this.#chunkDictionary = this.#plain(
          this.#unpack(stored, this.#memory.dictionary.bytes(unpackedSize)),
          0,
          this.#memory.entries.numbers(count),
        );
    }
  }

  #readHeader(): Struct {
    const { chunk, read } = this.#source;
    const left = chunk.start + chunk.size - this.#position;
    try {
      return new ThriftReader(read(this.#position, Math.min(512, left))).struct();
    } catch {
      // Its statistics may hold long values.
      return new ThriftReader(read(this.#position, Math.min(2 ** 16, left))).struct();
    }
  }

  #unpack(stored: Buffer, into: Buffer, isCompressed = true): Buffer {
    const size = isCompressed && into.length > 0 ? this.#source.decompress(stored, into) : stored.copy(into);
    expect(size === into.length, 'not its stated size');
    return into;
  }

  #plain(bytes: Buffer, start: number, starts: Int32Array): Values {
    const { width } = this.#column;
    const values = { bytes, view: new DataView(bytes.buffer), starts, isAscii: false };
    if (width > 0) {
      expect(start + starts.length * width <= bytes.length, 'too few values');
      locateFixed(start, width, starts);
      return values;
    }
    const end = locateTexts(values.view, start, bytes.length, starts);
    const all = bytes.subarray(start, end < 0 ? ~end : end);
    values.isAscii = isAscii(all);
    // Short lengths are ASCII themselves, and so keep the values apart.
    const areUtf8 = (): boolean =>
      end >= 0 ? isUtf8(all) : starts.every((at) => isUtf8(bytes.subarray(at, at + bytes.readInt32LE(at - 4))));
    expect(!this.#isText || values.isAscii || areUtf8(), 'text that is not UTF-8');
    return values;
  }

  /** Every such page has its values in the same places. */
  #evenlySpaced(bytes: Buffer, count: number): Values {
    const { width } = this.#column;
    expect(count * width <= bytes.length, 'too few values');
    if (this.#evenStarts.length < count) {
      this.#evenStarts = new Int32Array(count);
      locateFixed(0, width, this.#evenStarts);
    }
    return { bytes, view: new DataView(bytes.buffer, bytes.byteOffset), starts: this.#evenStarts, isAscii: false };
  }

  #readData(about: Struct, isV2: boolean, stored: Buffer, unpackedSize: number): void {
    const [memory, { isOptional, physical }] = [this.#memory, this.#column];
    const [rowCount, encoding] = [this.endRow - this.firstRow, about[isV2 ? 4 : 2]];
    const levelSize = isV2 ? (about[5] as number) : 0;
    expect(isV2 ? about[6] === 0 : !isOptional || about[3] === encodings.runs, 'other levels');
    const bytes = this.#unpack(
      stored.subarray(levelSize),
      memory.page.bytes(unpackedSize - levelSize),
      !isV2 || about[7] !== false,
    );
    const start = isOptional && !isV2 ? 4 + bytes.readUInt32LE(0) : 0;
    const levelBytes = isV2 ? this.#unpack(stored, memory.levelBytes.bytes(levelSize), false) : bytes;
    const levels = { bytes: levelBytes, start: isV2 ? 0 : 4, end: isV2 ? levelSize : start, width: 1 };
    this.#nullRows = isOptional ? readNullRows(levels, memory.nullRows.numbers(rowCount)) : noRows;
    const count = rowCount - this.#nullRows.length;

    const isListed = encoding === encodings.dictionary || encoding === encodings.oldDictionary;
    this.dictionary = physical === 'BOOLEAN' ? booleans : isListed ? this.#chunkDictionary : undefined;
    expect(
      isListed
        ? this.dictionary && physical !== 'BOOLEAN'
        : encoding === encodings.plain || (encoding === encodings.runs && this.dictionary),
      'another encoding',
    );
    this.#values = (): Values => {
      if (!this.dictionary && count === rowCount && this.#column.width > 0)
        return this.#evenlySpaced(bytes.subarray(start), rowCount);
      const starts = memory.starts.numbers(rowCount);
      const present = starts.subarray(0, count);
      if (this.dictionary && count > 0) this.#readIndexes(bytes, start, encoding, present, this.dictionary);
      const values = this.dictionary ?? this.#plain(bytes, start, present);
      spread(starts, this.#nullRows);
      return { bytes: values.bytes, view: values.view, starts, isAscii: values.isAscii };
    };
    if (!this.dictionary && this.#isText) this.#values = this.#values();
  }

  #readIndexes(bytes: Buffer, start: number, encoding: unknown, into: Int32Array, { starts }: Values): void {
    const end = bytes.length;
    if (encoding === encodings.plain) {
      expect(start + into.length / 8 <= end, 'too few values');
      unpack(new DataView(bytes.buffer), start, 1, starts.length, into, 0, into.length);
    } else if (encoding === encodings.runs)
      readIndexes({ bytes, start: start + 4, end, width: 1 }, starts.length, into);
    else {
      const width = bytes.readUInt8(start);
      expect(width <= most.indexBits, 'too large a dictionary');
      readIndexes({ bytes, start: start + 1, end, width }, starts.length, into);
    }
  }
}
