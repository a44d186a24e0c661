import { appendFileSync, readFileSync } from 'node:fs';
import type { Scratch } from '../support/scratch.ts';

const bucketBits = 8;
/** 32-bit words; a hash is two of them. */
const blockWords = 8192;

/**
 * Finds the 64-bit hashes that occur more than once, in 8 bytes each. They are dealt into buckets by their first
 * bits, so that each bucket's table fits the processor's cache, and full blocks go to disk past a budget.
 */
export class RepeatedHashes {
  readonly #open = new Uint32Array(blockWords << bucketBits);
  readonly #filled = new Uint32Array(1 << bucketBits);
  readonly #blocks: Uint32Array[][] = Array.from({ length: 1 << bucketBits }, () => []);
  readonly #spilled = new Map<number, string>();
  readonly #scratch: Scratch;
  #budgetBytes: number;

  constructor(scratch: Scratch, budgetBytes: number) {
    this.#scratch = scratch;
    this.#budgetBytes = budgetBytes;
  }

  /** Little-endian hashes: the low word, then the high one. */
  add(words: Uint32Array): void {
    const open = this.#open;
    const filled = this.#filled;
    for (let at = 0; at < words.length; at += 2) {
      const high = words[at + 1] as number;
      const bucket = high >>> (32 - bucketBits);
      const used = filled[bucket] as number;
      const slot = bucket * blockWords + used;
      open[slot] = words[at] as number;
      open[slot + 1] = high;
      filled[bucket] = used + 2;
      if (used + 2 === blockWords) this.#seal(bucket);
    }
  }

  #seal(bucket: number): void {
    const block = this.#open.subarray(bucket * blockWords, (bucket + 1) * blockWords);
    this.#filled[bucket] = 0;
    this.#budgetBytes -= block.byteLength;
    if (this.#budgetBytes >= 0) {
      this.#blocks[bucket]?.push(block.slice());
      return;
    }
    const path = this.#spilled.get(bucket) ?? this.#scratch.newPath('.hashes');
    this.#spilled.set(bucket, path);
    appendFileSync(path, new Uint8Array(block.buffer, block.byteOffset, block.byteLength));
  }

  /** Each repeated hash, perhaps more than once; or nothing when there are more than `most`. */
  find(most: number): bigint[] | undefined {
    const repeated: bigint[] = [];
    let table = new Uint32Array(0);
    for (const [bucket, sealed] of this.#blocks.entries()) {
      const blocks = [
        ...sealed,
        this.#open.subarray(bucket * blockWords, bucket * blockWords + (this.#filled[bucket] ?? 0)),
      ];
      const path = this.#spilled.get(bucket);
      if (path !== undefined) blocks.push(wordsOf(readFileSync(path)));
      const size = 2 ** Math.ceil(Math.log2(2 * blocks.reduce((sum, block) => sum + block.length, 2)));
      table = table.length === size ? table.fill(0) : new Uint32Array(size);
      for (const block of blocks) {
        insertAll(block, table, repeated);
        if (repeated.length > most) return undefined;
      }
    }
    return repeated;
  }
}

export function wordsOf(bytes: Uint8Array): Uint32Array {
  const aligned = bytes.byteOffset % 4 === 0 ? bytes : new Uint8Array(bytes);
  return new Uint32Array(aligned.buffer, aligned.byteOffset, aligned.byteLength / 4);
}

/** Open addressing. The top bit, which all of a bucket share, marks a slot as taken. */
function insertAll(words: Uint32Array, table: Uint32Array, repeated: bigint[]): void {
  const mask = table.length - 2;
  for (let at = 0; at < words.length; at += 2) {
    const low = words[at] as number;
    const high = words[at + 1] as number;
    const marked = (high | 0x8000_0000) >>> 0;
    let slot = (low << 1) & mask;
    while (table[slot + 1] !== 0 && (table[slot] !== low || table[slot + 1] !== marked)) slot = (slot + 2) & mask;
    if (table[slot + 1] !== 0) repeated.push((BigInt(high) << 32n) | BigInt(low));
    table[slot] = low;
    table[slot + 1] = marked;
  }
}
