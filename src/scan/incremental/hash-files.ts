// The cache's files of key hashes. Each holds one data file's segments, one after another.
import { randomUUID } from 'node:crypto';
import { appendFileSync, closeSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { bucketCount, rowBits } from '../keys/key-hashes.ts';
import type { KeptHashes } from './measure-cache.ts';

export class HashFiles {
  readonly #folder: string;
  #memory = new Int32Array(0);

  constructor(folder: string) {
    this.#folder = folder;
  }

  create(): KeptHashes {
    return { name: `${randomUUID()}.hashes`, lengths: [], checksum: 0, mayRepeat: true };
  }

  append(kept: KeptHashes, words: Int32Array): void {
    appendFileSync(join(this.#folder, kept.name), new Uint8Array(words.buffer, words.byteOffset, words.byteLength));
    kept.lengths.push(words.length);
    kept.checksum = crc32(words, kept.checksum);
  }

  /** Lends each segment's words in turn. False if they turn out not to be those that were written. */
  read({ name, lengths, checksum }: KeptHashes, visit: (words: Int32Array) => void): boolean {
    if (lengths.length === 0) return true;
    let descriptor: number;
    try {
      descriptor = openSync(join(this.#folder, name), 'r');
    } catch {
      return false;
    }
    try {
      let found = 0;
      for (const length of lengths) {
        if (this.#memory.length < length) this.#memory = new Int32Array(2 * length);
        const words = this.#memory.subarray(0, length);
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

const bitsOf = (word: number): number => (1 << (word >>> 27)) | (1 << (word >>> 22));

/** Up to `count` hashes, to look for among many. It ignores their buckets, so it can err, but only by finding too much. */
export class HashFinder {
  /** A Bloom filter with both bits in one word. It fits the processor's cache, and turns away nearly every hash. */
  readonly #filter: Int32Array;
  /** Open addressing, two words to a slot. The lowest bit of the second marks it as taken. */
  readonly #table: Int32Array;

  constructor(count: number) {
    this.#filter = new Int32Array(2 ** Math.ceil(Math.log2(count + 1)));
    this.#table = new Int32Array(4 * this.#filter.length);
  }

  /** Where the hash is, or else where it would go. */
  #slotOf(first: number, second: number): number {
    const table = this.#table;
    const mask = table.length - 2;
    let slot = first & mask;
    while (
      table[slot + 1] !== 0 &&
      (table[slot] !== first || (table[slot + 1] as number) >> rowBits !== second >> rowBits)
    )
      slot = (slot + 2) & mask;
    return slot;
  }

  add(words: Int32Array): void {
    for (let at = bucketCount; at < words.length; at += 2) {
      const first = words[at] as number;
      (this.#filter[first & (this.#filter.length - 1)] as number) |= bitsOf(first);
      const slot = this.#slotOf(first, words[at + 1] as number);
      this.#table[slot] = first;
      this.#table[slot + 1] = (words[at + 1] as number) | 1;
    }
  }

  findsAny(words: Int32Array): boolean {
    const filter = this.#filter;
    const mask = filter.length - 1;
    for (let at = bucketCount; at < words.length; at += 2) {
      const first = words[at] as number;
      const passes = (bitsOf(first) & ~(filter[first & mask] as number)) === 0;
      if (passes && this.#table[this.#slotOf(first, words[at + 1] as number) + 1] !== 0) return true;
    }
    return false;
  }
}
