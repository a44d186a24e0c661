import { randomUUID } from 'node:crypto';
import { appendFileSync, closeSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import type { KeptHashes } from './measure-cache.ts';

/** Files of 64-bit key hashes, each hash as two words with the low one first. */
export class HashFiles {
  readonly #folder: string;
  readonly #piece = new Uint32Array(2 ** 16);

  constructor(folder: string) {
    this.#folder = folder;
  }

  create(): KeptHashes {
    return { name: `${randomUUID()}.hashes`, count: 0, checksum: 0, mayRepeat: true };
  }

  append(kept: KeptHashes, words: Uint32Array): void {
    appendFileSync(join(this.#folder, kept.name), new Uint8Array(words.buffer, words.byteOffset, words.byteLength));
    kept.count += words.length / 2;
    kept.checksum = crc32(words, kept.checksum);
  }

  /** Hands over the hashes piece by piece. False if they turn out not to be those that were written. */
  read({ name, count, checksum }: KeptHashes, visit: (words: Uint32Array) => void): boolean {
    if (count === 0) return true;
    let descriptor: number;
    try {
      descriptor = openSync(join(this.#folder, name), 'r');
    } catch {
      return false;
    }
    try {
      let found = 0;
      for (let left = count * 2; left > 0; left -= this.#piece.length) {
        const words = this.#piece.subarray(0, left);
        if (readSync(descriptor, words) < words.byteLength) return false;
        found = crc32(words, found);
        visit(words);
      }
      return found === checksum;
    } finally {
      closeSync(descriptor);
    }
  }
}

/** As signed words, which V8 keeps as small integers. */
const signed = (words: Uint32Array): Int32Array => new Int32Array(words.buffer, words.byteOffset, words.length);
const bitsOf = (high: number): number => (1 << (high >>> 27)) | (1 << (high >>> 22));

/** Up to `count` hashes, to look for among many. It ignores one bit, so it can err, but only by finding too much. */
export class HashFinder {
  /** A Bloom filter with both bits in one word. It fits the processor's cache, and turns away nearly every hash. */
  readonly #filter: Int32Array;
  /** Open addressing, two words to a slot. The lowest bit marks a slot as taken. */
  readonly #table: Int32Array;

  constructor(count: number) {
    this.#filter = new Int32Array(2 ** Math.ceil(Math.log2(count + 1)));
    this.#table = new Int32Array(4 * this.#filter.length);
  }

  /** Where the hash is, or else where it would go. */
  #slotOf(low: number, high: number): number {
    const table = this.#table;
    const mask = table.length - 2;
    let slot = low & mask;
    while (table[slot] !== 0 && (table[slot] !== (low | 1) || table[slot + 1] !== high)) slot = (slot + 2) & mask;
    return slot;
  }

  add(hashes: Uint32Array): void {
    const words = signed(hashes);
    for (let at = 0; at < words.length; at += 2) {
      const low = words[at] as number;
      const high = words[at + 1] as number;
      (this.#filter[high & (this.#filter.length - 1)] as number) |= bitsOf(high);
      const slot = this.#slotOf(low, high);
      this.#table[slot] = low | 1;
      this.#table[slot + 1] = high;
    }
  }

  findsAny(hashes: Uint32Array): boolean {
    const words = signed(hashes);
    const filter = this.#filter;
    const mask = filter.length - 1;
    for (let at = 1; at < words.length; at += 2) {
      const high = words[at] as number;
      const passes = (bitsOf(high) & ~(filter[high & mask] as number)) === 0;
      if (passes && this.#table[this.#slotOf(words[at - 1] as number, high)] !== 0) return true;
    }
    return false;
  }
}
