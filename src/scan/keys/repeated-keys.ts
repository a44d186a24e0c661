// Finds the rows that share a hash, one bucket at a time.
import { closeSync, openSync, readSync, writeFileSync } from 'node:fs';
import { bucketCount, rowBits } from './key-hashes.ts';

/** A segment's words, or the file that they were spilled to and where each bucket ends in it. */
export type StoredSegment = Int32Array | { path: string; ends: Int32Array };

/** The index of a segment, and a row's offset in it. */
export type KeyedRow = [segment: number, row: number];

export interface KeySearch {
  segments: StoredSegment[];
  firstBucket: number;
  endBucket: number;
  /** With more rows than this, narrowing the exact count down to them saves little. */
  most: number;
}

export function spill(words: Int32Array, path: string): StoredSegment {
  writeFileSync(path, words);
  return { path, ends: words.slice(0, bucketCount) };
}

function readWords(path: string, start: number, end: number): Int32Array {
  const words = new Int32Array(end - start);
  const descriptor = openSync(path, 'r');
  try {
    if (readSync(descriptor, words, 0, words.byteLength, 4 * start) < words.byteLength)
      throw new Error('Spilled keys were lost');
    return words;
  } finally {
    closeSync(descriptor);
  }
}

/** Open addressing on the entries' first words. `met` gains those that are there already. */
function insert(table: Int32Array, words: Int32Array, start: number, end: number, met: number[]): void {
  const mask = table.length - 1;
  for (let at = start; at < end; at += 2) {
    const first = (words[at] as number) | 1;
    let slot = (first >> 1) & mask;
    while (table[slot] !== 0 && table[slot] !== first) slot = (slot + 1) & mask;
    if (table[slot] === first) met[met.length] = first;
    table[slot] = first;
  }
}

/** Some buckets of a segment. A bucket's words lie from `edges[bucket]` to the next edge. */
interface Slice {
  words: Int32Array;
  edges: Int32Array;
}

function insertBucket(table: Int32Array, slices: Slice[], bucket: number, met: number[]): void {
  for (const { words, edges } of slices)
    insert(table, words, edges[bucket] as number, edges[bucket + 1] as number, met);
}

function sizeOf(slices: Slice[], bucket: number): number {
  let size = 0;
  for (const { edges } of slices) size += (edges[bucket + 1] as number) - (edges[bucket] as number);
  return size / 2;
}

/** The bucket's rows that have one of these first words, and whose whole hash another has. */
function rowsSharing(firsts: Set<number>, slices: Slice[], bucket: number): KeyedRow[] {
  const byHash = new Map<number, KeyedRow[]>();
  const [rowCount, only] = [2 ** rowBits, firsts.size === 1 ? [...firsts][0] : undefined];
  for (const [segment, { words, edges }] of slices.entries()) {
    for (let at = edges[bucket] as number; at < (edges[bucket + 1] as number); at += 2) {
      const first = (words[at] as number) | 1;
      if (only === undefined ? !firsts.has(first) : first !== only) continue;
      const second = (words[at + 1] as number) >>> 0;
      const hash = (words[at] as number) * rowCount + Math.floor(second / rowCount);
      const rows = byHash.get(hash) ?? [];
      byHash.set(hash, rows);
      rows.push([segment, second % rowCount]);
    }
  }
  return [...byHash.values()].filter(({ length }) => length > 1).flat();
}

/** Unset when they are too many. */
export function findRepeats({ segments, firstBucket, endBucket, most }: KeySearch): KeyedRow[] | undefined {
  const slices = segments.map((segment): Slice => {
    const ends = 'ends' in segment ? segment.ends : segment;
    const edges = new Int32Array(endBucket - firstBucket + 1);
    edges.set(ends.subarray(firstBucket, endBucket), 1);
    edges[0] = ends[firstBucket - 1] ?? bucketCount;
    if (!('path' in segment)) return { words: segment, edges };
    const start = edges[0] as number;
    return { words: readWords(segment.path, start, edges.at(-1) as number), edges: edges.map((edge) => edge - start) };
  });
  const found: KeyedRow[][] = [];
  let [memory, count] = [new Int32Array(0), 0];
  for (let bucket = 0; bucket < endBucket - firstBucket; bucket++) {
    const size = sizeOf(slices, bucket);
    if (size < 2) continue;
    const length = 2 ** Math.ceil(Math.log2(4 * size));
    if (memory.length < length) memory = new Int32Array(length);
    const met: number[] = [];
    insertBucket(memory.subarray(0, length).fill(0), slices, bucket, met);
    count += met.length;
    if (count > most) return undefined;
    if (met.length > 0) found.push(rowsSharing(new Set(met), slices, bucket));
  }
  return found.flat();
}
