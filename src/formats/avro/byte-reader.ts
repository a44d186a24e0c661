// Reads Avro's binary encoding.

import { isUtf8 } from 'node:buffer';

const mostItems = 10_000_000;

const unzigzag = (value: number): number => (value % 2 === 0 ? value / 2 : -(value + 1) / 2);

/** Thrown when a value runs past the end of the bytes at hand. */
export class EndOfBytes extends Error {
  constructor() {
    super('it ends in the middle of a value');
  }
}

/** Reads Avro's binary encoding. */
export class ByteReader {
  readonly bytes: Buffer;
  position = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
  }

  get isAtEnd(): boolean {
    return this.position >= this.bytes.length;
  }

  /** Moves past `length` bytes and gives where they start. */
  skip(length: number): number {
    if (length < 0) throw new Error('it holds a negative length');
    if (this.position + length > this.bytes.length) throw new EndOfBytes();
    this.position += length;
    return this.position - length;
  }

  /** A number while that is exact. */
  long(): number | bigint {
    let value = 0;
    for (let scale = 1; scale <= 2 ** 42; scale *= 128) {
      const byte = this.bytes[this.skip(1)] as number;
      value += (byte & 127) * scale;
      if (byte < 128) return unzigzag(value);
    }
    // A time in microseconds takes eight bytes and still fits.
    if ((this.bytes[this.position] ?? 128) < 16)
      return unzigzag(value + (this.bytes[this.skip(1)] as number) * 2 ** 49);
    let large = BigInt(value);
    for (let shift = 49n; shift < 64n; shift += 7n) {
      const byte = this.bytes[this.skip(1)] as number;
      large |= BigInt(byte & 127) << shift;
      if (byte < 128) return (large >> 1n) ^ -(large & 1n);
    }
    throw new Error('it holds a number longer than 64 bits');
  }

  int(): number {
    return Number(this.long());
  }

  fixed(length: number): Buffer {
    return this.bytes.subarray(this.skip(length), this.position);
  }

  string(): string {
    const start = this.skip(this.int());
    const text = this.bytes.toString('utf8', start, this.position);
    if (text.includes('\uFFFD') && !isUtf8(this.bytes.subarray(start, this.position)))
      throw new Error('it holds text that is not UTF-8');
    return text;
  }

  /** Calls `readItem` for each item of an array or map. */
  items(readItem: () => void): void {
    let total = 0;
    for (let count = this.int(); count !== 0; count = this.int()) {
      // A negative count is followed by the block's size in bytes.
      if (count < 0) this.long();
      total += Math.abs(count);
      if (total > mostItems) throw new Error(`an array or map has more than ${mostItems} items`);
      for (let left = Math.abs(count); left > 0; left--) readItem();
    }
  }
}
