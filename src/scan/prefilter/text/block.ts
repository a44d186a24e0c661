// The memory that a text file is read into, and what a format's reader does with it.
import type { ByteWriter } from '../candidates.ts';

/** Readers look a few bytes ahead without asking whether they are there. */
const padding = 64;

/** No format has a zero byte, so the one after the data ends every loop. */
export class Block {
  readonly bytes: Buffer;
  readonly view: DataView;
  /** Rows that start before this are read. The rest is room for the last of them. */
  readonly size: number;
  readonly capacity: number;
  /** Where a value is put once its escapes are undone. */
  readonly spare: number;
  /** One number: 1 when the data is all ASCII. */
  readonly isAscii = new Int32Array(1);
  end = 0;
  isLast = false;
  /** `end`, where the file's last line has been given the line feed that it lacked. */
  addedEnd = -1;

  constructor(size: number, longestRow: number) {
    this.size = Math.max(size, longestRow);
    this.capacity = this.size + longestRow;
    this.spare = this.capacity + padding;
    this.bytes = Buffer.alloc(2 * this.spare);
    this.view = new DataView(this.bytes.buffer, this.bytes.byteOffset, this.bytes.length);
  }

  /** Whether a reader that stopped here may only have run out of data. */
  isNearEnd(at: number): boolean {
    return !this.isLast && at > this.end - padding;
  }
}

/** 1 for each of these ASCII characters. */
export function byteSet(characters: string): Uint8Array {
  const set = new Uint8Array(256);
  for (const byte of Buffer.from(characters)) set[byte] = 1;
  return set;
}

/** Each method gives a place in the block. A negative one is `~place`, at which the text is not as it should be. */
export interface RowReader {
  /** From the start of a file. */
  firstRow(): number;
  /** The likely start of the first row past the block's first byte. */
  guessRow(): number;
  /** Steps over what is no row. */
  skipBlank(at: number): number;
  /** Reads the cells of row `row` of the batch, and gives their end. */
  readRow(at: number, row: number): number;
  /** From the end of a row's cells to where the next row may start. */
  endRow(start: number, end: number): number;
  /** The ways in which lines have ended since the last call, as bits, where that matters. */
  takeLineEnds?(): number;
  /** Due when the block holds other bytes. */
  refresh(): void;
  /** Writes a row as a line that also has its file's index and its position. */
  excerpt(start: number, end: number, file: number, position: number, into: ByteWriter): void;
}
