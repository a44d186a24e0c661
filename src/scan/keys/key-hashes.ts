/**
 * Keys as hashes, in 8 bytes a row. Rows whose hashes differ have different keys, so only the few that share one need
 * to be compared. A hash is two 32-bit words.
 */

export const bucketCount = 1024;
export const rowBits = 18;
const segmentRows = 2 ** rowBits;

/**
 * The keys of some rows in a row, sorted into buckets that are small enough for the processor's cache. The words start
 * with where each bucket ends. An entry is one word of hash, and one of more hash above the row's offset from `firstRow`.
 */
export interface KeySegment {
  firstRow: number;
  words: Int32Array;
}

/** In place of a hash's second word. */
const noKey = 0;
const unreadKey = 1;
const gap = { unread: 1, missing: 2 };
/** Set in the second word of every real hash. */
export const hashMark = 0x80;

function mix(word: number): number {
  const once = Math.imul(word ^ (word >>> 16), 0x21f0aaad);
  const twice = Math.imul(once ^ (once >>> 15), 0x735a2d97);
  return twice ^ (twice >>> 15);
}

/** Reads up to three bytes past `end`, and ignores them. */
export function hashBytes(view: DataView, start: number, end: number, into: Int32Array, row: number): void {
  let first = end - start;
  let second = 0x2545f491;
  for (let at = start; at < end; at += 4) {
    const word = end - at < 4 ? view.getInt32(at, true) & ~(-1 << ((end - at) << 3)) : view.getInt32(at, true);
    first = Math.imul(first ^ word, 0x2c1b3c6d);
    first ^= first >>> 15;
    second = Math.imul(second + word, 0x297a2d39);
    second = (second << 13) | (second >>> 19);
  }
  into[2 * row] = first;
  into[2 * row + 1] = second;
}

const double = new Float64Array(1);
const doubleWords = new Int32Array(double.buffer);

/** `more` tells apart numbers that are too long for a double. */
export function hashNumber(value: number, more: number, into: Int32Array, row: number): void {
  double[0] = value;
  const isSmall = (value | 0) === value;
  into[2 * row] = isSmall ? value : (doubleWords[0] as number) + Math.imul(more, 0x2c1b3c6d);
  into[2 * row + 1] = isSmall ? 0 : (doubleWords[1] as number) ^ more;
}

/** One column of a key, by row. Among its values, NaN is null and infinity is one that was not read. */
export interface KeyPart {
  values: Float64Array;
  hashes: Int32Array;
}

/** Folds one column into the hashes of a key. `gaps` gains the rows that have no hash, and why. */
function addToKey(
  words: Int32Array,
  values: Float64Array,
  hashes: Int32Array,
  countsNulls: boolean,
  gaps: Uint8Array,
): void {
  for (let at = 0; at < words.length; at += 2) {
    const isRead = (values[at >> 1] as number) < Number.POSITIVE_INFINITY;
    if (!isRead)
      (gaps[at >> 1] as number) |=
        values[at >> 1] === Number.POSITIVE_INFINITY ? gap.unread : countsNulls ? 0 : gap.missing;
    const first = Math.imul((words[at] as number) ^ (isRead ? (hashes[at] as number) : 1), 0x2c1b3c6d);
    const second = Math.imul((words[at + 1] as number) ^ (isRead ? (hashes[at + 1] as number) : 1), 0x297a2d39);
    words[at] = first ^ (second >>> 15);
    words[at + 1] = (second + ((first << 13) | (first >>> 19))) | 0;
  }
}

function finishKey(words: Int32Array, gaps: Uint8Array): void {
  for (let at = 0; at < words.length; at += 2) {
    const first = mix((words[at] as number) ^ mix(words[at + 1] as number));
    const own = gaps[at >> 1] as number;
    words[at] = first;
    words[at + 1] =
      own === 0 ? mix((first + (words[at + 1] as number)) | 0) | hashMark : own === gap.unread ? unreadKey : noKey;
  }
}

/** Gathers the hashes of one key, for rows that come in order. */
export class KeyHashes {
  #segments: KeySegment[] = [];
  #unread: number[] = [];
  readonly #words = new Int32Array(2 * segmentRows);
  readonly #gaps = new Uint8Array(segmentRows);
  #firstRow = 0;
  #rowCount = 0;

  #reserve(rowCount: number): Int32Array {
    if (this.#rowCount + rowCount > segmentRows) this.#seal();
    this.#rowCount += rowCount;
    return this.#words.subarray(2 * (this.#rowCount - rowCount), 2 * this.#rowCount);
  }

  addHashes(words: Int32Array): void {
    this.#reserve(words.length / 2).set(words);
  }

  addRows(rowCount: number, parts: KeyPart[], countsNulls: boolean): void {
    const words = this.#reserve(rowCount).fill(0);
    const gaps = this.#gaps.fill(0, 0, rowCount);
    for (const { values, hashes } of parts) addToKey(words, values, hashes, countsNulls, gaps);
    finishKey(words, gaps);
  }

  /** Hands over what was added, and starts again from row 0. */
  take(): { segments: KeySegment[]; unread: number[] } {
    this.#seal();
    const taken = { segments: this.#segments, unread: this.#unread };
    [this.#segments, this.#unread, this.#firstRow] = [[], [], 0];
    return taken;
  }

  #seal(): void {
    if (this.#rowCount === 0) return;
    const hashes = this.#words.subarray(0, 2 * this.#rowCount);
    const places = new Int32Array(bucketCount);
    if (countBuckets(hashes, places) > 0) {
      for (let row = 0; row < this.#rowCount; row++)
        if (hashes[2 * row + 1] === unreadKey) this.#unread.push(this.#firstRow + row);
    }
    const length = places.reduce((start, count, bucket) => {
      places[bucket] = start;
      return start + 2 * count;
    }, bucketCount);
    const words = new Int32Array(new SharedArrayBuffer(4 * length));
    fillBuckets(hashes, places, words);
    words.set(places);
    this.#segments.push({ firstRow: this.#firstRow, words });
    this.#firstRow += this.#rowCount;
    this.#rowCount = 0;
  }
}

/** Returns how many keys are unread. */
function countBuckets(hashes: Int32Array, counts: Int32Array): number {
  let unread = 0;
  for (let at = 1; at < hashes.length; at += 2) {
    const second = hashes[at] as number;
    if ((second & hashMark) !== 0) (counts[second >>> 22] as number)++;
    else unread += second;
  }
  return unread;
}

function fillBuckets(hashes: Int32Array, places: Int32Array, words: Int32Array): void {
  for (let at = 0; at < hashes.length; at += 2) {
    const second = hashes[at + 1] as number;
    if ((second & hashMark) === 0) continue;
    const place = places[second >>> 22] as number;
    words[place] = hashes[at] as number;
    words[place + 1] = ((second >>> 8) << rowBits) | (at >> 1);
    places[second >>> 22] = place + 2;
  }
}
