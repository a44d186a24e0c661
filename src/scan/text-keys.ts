import { mostTexts, type Texts } from '../formats/texts.ts';
import type { Job } from '../sql/measure.ts';
import { RepeatedRows } from './repeated-rows.ts';

export const countsNullKeys = (jobs: Job[]): boolean =>
  jobs.some(({ probe }) => probe?.form === 'duplicates' && probe.counting === 'surplusRows');

/**
 * Hashes text where it lies, as two words for each row. A library call for each value would cost more than the rest of
 * its checks. Nulls are all alike if `nullIsKey`, and otherwise all different.
 */
function hashInto(words: Int32Array, { view, starts, lengths }: Texts, rowsBefore: number, nullIsKey: boolean): void {
  for (let row = 0; row < lengths.length; row++) {
    const length = lengths[row] as number;
    let low = length < 0 && !nullIsKey ? ~(rowsBefore + row) : length;
    let high = 0;
    if (length > 0) {
      const start = starts[row] as number;
      let at = (start + length - 4) | 0;
      for (; at >= start; at = (at - 4) | 0) {
        const word = view.getInt32(at, true);
        low = Math.imul(low ^ word, 0x9e3779b1);
        low ^= low >>> 15;
        high = Math.imul((high + word) | 0, 0x85ebca77);
        high ^= high >>> 13;
      }
      // The first bytes, which make no whole word, without those that come before them.
      const rest = (view.getInt32(at, true) >>> 8) >>> ((start - at - 1) << 3);
      low = Math.imul(low ^ rest, 0x9e3779b1);
      low ^= low >>> 15;
    }
    high = Math.imul(high ^ Math.imul(low, 0xc2b2ae3d), 0x27d4eb2f);
    words[2 * row] = low ^ (high >>> 16);
    words[2 * row + 1] = high;
  }
}

/** Finds the rows of a text column whose value may repeat. */
export class TextKeys {
  readonly #rows: RepeatedRows;
  readonly #nullIsKey: boolean;
  readonly #words = new Int32Array(2 * mostTexts);
  #rowsAdded = 0;

  constructor(mostRows: number, nullIsKey: boolean) {
    this.#rows = new RepeatedRows(mostRows);
    this.#nullIsKey = nullIsKey;
  }

  add(texts: Texts): void {
    hashInto(this.#words, texts, this.#rowsAdded, this.#nullIsKey);
    this.#rows.add(this.#words.subarray(0, 2 * texts.lengths.length));
    this.#rowsAdded += texts.lengths.length;
  }

  /** Their numbers from 0, in order. Unset when they are too many. */
  suspects(): number[] | undefined {
    return this.#rows.find();
  }
}
