// The hashes of one key over a whole table, in memory up to a budget and on disk past it.
import { shareWork } from '../prefilter/threads.ts';
import { keyBytesOf, type ScanTable, threadsFor } from '../scan-table.ts';
import { bucketCount, type KeySegment } from './key-hashes.ts';
import { type KeyedRow, type StoredSegment, spill } from './repeated-keys.ts';

/** With more rows than this, narrowing the exact count down to them saves little. */
export const mostRepeats = 400_000;
/** How much of the hashes one thread searches at a time. */
const bytesAtOnce = 16 * 2 ** 20;

/** `Owner` says where a segment's rows come from. */
export class KeyStore<Owner> {
  readonly #table: ScanTable;
  readonly #budget: number;
  readonly #segments: StoredSegment[] = [];
  readonly #places: { owner: Owner; firstRow: number }[] = [];
  #bytes = 0;

  /** So many keys share the table's budget. */
  constructor(table: ScanTable, keyCount = 1) {
    this.#table = table;
    this.#budget = keyBytesOf(table) / keyCount;
  }

  add({ words, firstRow }: KeySegment, owner: Owner): void {
    this.#bytes += words.byteLength;
    this.#segments.push(
      this.#bytes > this.#budget ? spill(words, this.#table.driver.database.scratch.newPath('.keys')) : words,
    );
    this.#places.push({ owner, firstRow });
  }

  /** The rows that share a hash with another. Unset when they are too many. */
  async findRepeats(): Promise<{ owner: Owner; row: number }[] | undefined> {
    const threads = threadsFor(3 * this.#bytes, this.#table);
    const pieces = Math.min(bucketCount, Math.max(threads > 1 ? 2 * threads : 1, Math.ceil(this.#bytes / bytesAtOnce)));
    const edge = (piece: number): number => Math.floor((bucketCount * piece) / pieces);
    const items = Array.from({ length: pieces }, (_, piece) => ({
      segments: this.#segments,
      firstBucket: edge(piece),
      endBucket: edge(piece + 1),
      most: mostRepeats,
    }));
    const repeats: { owner: Owner; row: number }[] = [];
    for await (const found of shareWork<KeyedRow[] | undefined>(
      { kind: 'keys', items },
      { threads, signal: this.#table.driver.database.signal },
    )) {
      if (!found || repeats.length + found.length > mostRepeats) return undefined;
      for (const [segment, row] of found) {
        const { owner, firstRow } = this.#places[segment] as { owner: Owner; firstRow: number };
        repeats.push({ owner, row: firstRow + row });
      }
    }
    return repeats;
  }
}
