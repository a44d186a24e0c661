const bucketBits = 8;
const buckets = 1 << bucketBits;
/** Room in each bucket for a key that repeats. Memory that is never written costs nothing. */
const spareEntries = 2 ** 17 + 8;
/** With more, narrowing the exact count down to them saves little. */
const mostFound = 400_000;

/** Past 2^27 rows, too little of each hash would be left. */
export const fitsRows = (rowCount: number, budgetBytes: number): boolean =>
  rowCount <= Math.min(budgetBytes / 8, 2 ** 27);

/**
 * Finds the rows whose hashes may be equal, in 8 bytes each: a row's number takes the place of part of its hash. Rows
 * are dealt into buckets, so that each bucket's table fits the processor's cache.
 */
export class RepeatedRows {
  readonly #entries: Int32Array;
  readonly #bucketWords: number;
  readonly #ends = new Int32Array(buckets);
  readonly #rowMask: number;
  #rowCount = 0;

  constructor(mostRows: number) {
    this.#bucketWords = 2 * (Math.ceil(mostRows / buckets) + spareEntries);
    this.#entries = new Int32Array(this.#bucketWords * buckets);
    this.#rowMask = -1 >>> Math.clz32(mostRows | 1);
    for (let bucket = 0; bucket < buckets; bucket++) this.#ends[bucket] = bucket * this.#bucketWords;
  }

  /** The 64-bit hashes of the next rows, as two words each. */
  add(words: Int32Array): void {
    const [entries, ends, hashMask] = [this.#entries, this.#ends, ~this.#rowMask];
    let row = this.#rowCount;
    for (let at = 0; at < words.length; at += 2, row++) {
      const high = words[at + 1] as number;
      const bucket = high >>> (32 - bucketBits);
      const end = ends[bucket] as number;
      entries[end] = words[at] as number;
      entries[end + 1] = ((high << bucketBits) & hashMask) | row;
      ends[bucket] = end + 2;
    }
    this.#rowCount = row;
  }

  /** Their numbers from 0, in order. Unset when they are too many, or one key has very many rows. */
  find(): number[] | undefined {
    const fullest = Math.max(...this.#ends.map((end, bucket) => end - bucket * this.#bucketWords));
    // Rows past the last number, or past a bucket's end, have spoilt others.
    if (this.#rowCount > this.#rowMask + 1 || fullest > this.#bucketWords) return undefined;
    const rows: number[] = [];
    const table = new Int32Array(2 ** Math.ceil(Math.log2(fullest + 2)));
    for (const [bucket, end] of this.#ends.entries()) {
      findEqual(this.#entries.subarray(bucket * this.#bucketWords, end), table.fill(0), this.#rowMask, rows);
      if (rows.length > mostFound) return undefined;
    }
    return Array.from(Int32Array.from(rows).sort()).filter((row, index, all) => row !== all[index - 1]);
  }
}

/** Open addressing. A slot holds the place of an entry's second word. */
function findEqual(entries: Int32Array, table: Int32Array, rowMask: number, rows: number[]): void {
  const mask = table.length - 1;
  for (let at = 1; at < entries.length; at += 2) {
    const low = entries[at - 1] as number;
    let slot = low & mask;
    for (let other = table[slot] as number; other !== 0; other = table[slot] as number) {
      if (entries[other - 1] === low && (((entries[other] as number) ^ (entries[at] as number)) & ~rowMask) === 0) {
        rows.push((entries[other] as number) & rowMask, (entries[at] as number) & rowMask);
        break;
      }
      slot = (slot + 1) & mask;
    }
    table[slot] = at;
  }
}
