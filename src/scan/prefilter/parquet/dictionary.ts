// Reads and tests each entry of a column's dictionary once, so that its rows only look their entry up.
import { type BatchColumn, batchRows } from '../batch.ts';
import type { ColumnReader } from './columns.ts';
import type { Values } from './pages.ts';

/** No row has this place. */
export const nowhere = -2;

/** In each table, an entry is at its index plus one, since a null has the index -1. */
export class TestedDictionary {
  readonly entries: Values;
  /** Whether any entry but null may not pass. */
  readonly hasDoubts: boolean;
  readonly #column: BatchColumn;
  readonly #isDoubted: Uint8Array;
  readonly #values: Float64Array;
  readonly #hashes: Int32Array;
  readonly #matches: Uint8Array[];

  /** It uses the column's batch as room to work in. */
  constructor(entries: Values, column: BatchColumn, read: ColumnReader) {
    const { length } = entries.starts;
    [this.entries, this.#column] = [entries, column];
    this.#isDoubted = new Uint8Array(length + 1).fill(Number(column.test.nulls === 'doubt'), 0, 1);
    this.#values = new Float64Array(column.values ? length + 1 : 0).fill(Number.NaN, 0, 1);
    this.#hashes = new Int32Array(column.hashes ? 2 * length + 2 : 0);
    this.#matches = column.matches.map(() => new Uint8Array(length + 1));
    for (let first = 0; first < length; first += batchRows) {
      const count = Math.min(batchRows, length - first);
      for (let at = read(entries, first, 0, count, nowhere); at < count; ) {
        this.#isDoubted[first + ++at] = 1;
        at = read(entries, first, at, count, nowhere);
      }
      if (column.values) this.#values.set(column.values.subarray(0, count), first + 1);
      if (column.hashes) this.#hashes.set(column.hashes.subarray(0, 2 * count), 2 * first + 2);
      for (const [set, matches] of column.matches.entries())
        this.#matches[set]?.set(matches.subarray(0, count), first + 1);
    }
    this.hasDoubts = this.#isDoubted.includes(1, 1);
  }

  /** Gives the batch what its keys and conditions read of these rows. */
  keep(indexes: Int32Array): void {
    const { values, hashes, matches } = this.#column;
    if (values) lookUpValues(indexes, this.#values, values);
    if (hashes) lookUpHashes(indexes, this.#hashes, hashes);
    for (const [set, table] of this.#matches.entries()) lookUpMatches(indexes, table, matches[set] as Uint8Array);
  }

  /** Lists the rows that may not pass, but for those with the index `passedOver`, and gives their number. */
  findDoubts(indexes: Int32Array, passedOver: number, into: Int32Array): number {
    const isDoubted = this.#isDoubted;
    let count = 0;
    for (let row = 0; row < indexes.length; row++) {
      const index = indexes[row] as number;
      into[count] = row;
      count = (count + ((isDoubted[(index + 1) | 0] as number) & +(index !== passedOver))) | 0;
    }
    return count;
  }
}

// A loop that meets several kinds of array is several times slower.

function lookUpValues(indexes: Int32Array, table: Float64Array, into: Float64Array): void {
  for (let row = 0; row < indexes.length; row++) into[row] = table[((indexes[row] as number) + 1) | 0] as number;
}

function lookUpMatches(indexes: Int32Array, table: Uint8Array, into: Uint8Array): void {
  for (let row = 0; row < indexes.length; row++) into[row] = table[((indexes[row] as number) + 1) | 0] as number;
}

function lookUpHashes(indexes: Int32Array, table: Int32Array, into: Int32Array): void {
  for (let row = 0; row < indexes.length; row++) {
    const at = ((indexes[row] as number) + 1) << 1;
    into[row << 1] = table[at] as number;
    into[(row << 1) | 1] = table[at | 1] as number;
  }
}
