/**
 * Chooses the rows that SQL is to judge. Bad values often repeat, as a missing one does. Once SQL has enough rows with
 * a value to show as samples, more rows with it are only counted, and share the verdict of the first.
 */
import { sampleSize } from '../../sql/samples.ts';
import type { Subject } from '../plan/prefilter-plan.ts';
import type { Repeat } from './task.ts';

/** In place of a value's start: no other row is known to be the same. */
export const unlike = -1;
const most = { values: 2048, valueBytes: 64 };

export interface DoubtedValue extends Repeat {
  bytes: Uint8Array;
  /** Where it was last met in this batch. A dictionary's entry is always in the same place. */
  start: number;
  index: number;
  /** How many more rows with it are to be candidates. */
  unshown: number;
}

function isSame(value: DoubtedValue, bytes: Uint8Array, start: number, end: number): boolean {
  const own = value.bytes;
  if (own.length !== end - start || start === unlike) return false;
  if (value.start === start) return true;
  for (let at = 0; at < own.length; at++) if (own[at] !== bytes[start + at]) return false;
  value.start = start;
  return true;
}

/** Bytes that grow at their end. */
export class ByteWriter {
  bytes: Buffer = Buffer.allocUnsafeSlow(1024);
  length = 0;

  /** Makes room, and gives where it starts. */
  reserve(count: number): number {
    if (this.length + count > this.bytes.length) {
      const larger = Buffer.allocUnsafeSlow(2 * (this.length + count));
      this.bytes.copy(larger, 0, 0, this.length);
      this.bytes = larger;
    }
    this.length += count;
    return this.length - count;
  }

  copy(from: Uint8Array, start = 0, end = from.length): void {
    const at = this.reserve(end - start);
    this.bytes.set(from.subarray(start, end), at);
  }

  ascii(text: string): void {
    const at = this.reserve(text.length);
    this.bytes.write(text, at, 'latin1');
  }

  take(): Uint8Array {
    const taken = new Uint8Array(this.bytes.subarray(0, this.length));
    this.length = 0;
    return taken;
  }
}

export class Candidates {
  /** Four numbers each: the row in the batch, the subject, and where the value's bytes start and end. */
  #doubts = new Int32Array(4096);
  #length = 0;
  readonly #isChosen: Uint8Array;
  readonly #foldsRepeats: boolean;
  readonly #byHash = new Map<number, DoubtedValue>();
  #latest: (DoubtedValue | undefined)[] = [];
  #values: DoubtedValue[] = [];

  constructor(batchRows: number, foldsRepeats: boolean) {
    this.#isChosen = new Uint8Array(batchRows);
    this.#foldsRepeats = foldsRepeats;
  }

  doubt(row: number, subject: Subject, start: number, end: number): void {
    const at = this.#length;
    if (at === this.#doubts.length) {
      const larger = new Int32Array(2 * at);
      larger.set(this.#doubts);
      this.#doubts = larger;
    }
    this.#doubts[at] = row;
    this.#doubts[at + 1] = subject;
    this.#doubts[at + 2] = start;
    this.#doubts[at + 3] = end;
    this.#length = at + 4;
  }

  reset(): void {
    this.forgetValues();
    [this.#values, this.#length] = [[], 0];
  }

  forgetValues(): void {
    this.#byHash.clear();
    this.#latest = [];
  }

  /** The subject's latest doubted value, if it was met in the last batch and more rows with it are only to be counted. */
  foldedValue(subject: Subject): DoubtedValue | undefined {
    const value = this.#latest[subject];
    return value?.unshown === 0 && value.start >= 0 ? value : undefined;
  }

  repeats(): Repeat[] {
    return this.#values.flatMap(({ subject, row, count }) => (count > 0 ? { subject, row, count } : []));
  }

  #find(subject: Subject, bytes: Uint8Array, start: number, end: number, row: number): DoubtedValue | undefined {
    if (start === unlike || !this.#foldsRepeats || end - start > most.valueBytes) return undefined;
    let hash = subject;
    for (let at = start; at < end; at++) hash = Math.imul(hash ^ (bytes[at] as number), 0x01000193) + 1;
    let value = this.#byHash.get(hash >> 2);
    if (!value && this.#byHash.size < most.values) {
      value = {
        subject,
        row,
        count: 0,
        unshown: sampleSize,
        index: this.#values.length,
        start,
        bytes: new Uint8Array(bytes.subarray(start, end)),
      };
      this.#byHash.set(hash >> 2, value);
      this.#values.push(value);
    }
    this.#latest[subject] = value?.subject === subject && isSame(value, bytes, start, end) ? value : undefined;
    return this.#latest[subject];
  }

  /** The batch's candidate rows, in order. `sources` has the bytes of each subject's values, and `counts` gains its candidates. */
  settle(firstRow: number, sources: Uint8Array[], counts: Map<Subject, number>): number[] {
    const rows: number[] = [];
    for (const value of this.#byHash.values()) value.start = -2;
    if (this.#length === 0) return rows;
    this.#choose(firstRow, sources, counts, rows);
    this.#countFolded();
    for (const row of rows) this.#isChosen[row] = 0;
    this.#length = 0;
    return rows.sort((a, b) => a - b);
  }

  /** Leaves in each doubt's last place the index of the value that stands for it, or -1. */
  #choose(firstRow: number, sources: Uint8Array[], counts: Map<Subject, number>, rows: number[]): void {
    const doubts = this.#doubts;
    for (let at = 0; at < this.#length; at += 4) {
      const row = doubts[at] as number;
      const subject = doubts[at + 1] as number;
      const start = doubts[at + 2] as number;
      const end = doubts[at + 3] as number;
      const bytes = sources[subject] as Uint8Array;
      const latest = this.#latest[subject];
      const value =
        latest !== undefined && isSame(latest, bytes, start, end)
          ? latest
          : this.#find(subject, bytes, start, end, firstRow + row);
      const isFolded = value !== undefined && value.unshown === 0;
      doubts[at + 3] = isFolded ? value.index : -1;
      if (isFolded) continue;
      if (value) value.unshown--;
      counts.set(subject, (counts.get(subject) ?? 0) + 1);
      if (this.#isChosen[row] === 0) rows.push(row);
      this.#isChosen[row] = 1;
    }
  }

  /** SQL counts a candidate row for everything that it breaks, so only the others are counted here. */
  #countFolded(): void {
    const doubts = this.#doubts;
    for (let at = 0; at < this.#length; at += 4) {
      const index = doubts[at + 3] as number;
      if (index >= 0 && this.#isChosen[doubts[at] as number] === 0) (this.#values[index] as DoubtedValue).count++;
    }
  }
}
