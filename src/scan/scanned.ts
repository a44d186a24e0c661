import { availableParallelism } from 'node:os';
import type { Assembly } from '../formats/table/assemble.ts';
import type { Part } from '../formats/table/part.ts';
import type { DuckDbDriver } from '../sql/duckdb/driver.ts';

/** Ways to the same counts in less time. Unset means on where the data is large enough to gain. */
export interface ShortcutSwitches {
  screen?: boolean | undefined;
  trial?: boolean | undefined;
  hashKeys?: boolean | undefined;
  columnCounts?: boolean | undefined;
  typedRead?: boolean | undefined;
  /** Parquet's footers and pages are read directly. */
  pages?: boolean | undefined;
  /** Bytes of hashes to keep in memory. */
  hashBudget?: number | undefined;
}

/** A table's files, as the shortcuts see them. */
export interface Scanned {
  parts: Part[];
  assembly: Assembly;
  partitionTypes: Record<string, string> | undefined;
  driver: DuckDbDriver;
  /** Every query parses every row, as with CSV and JSON, or opens many small files, so the rows should be read only once. */
  isParsed: boolean;
  bytes: number;
  switches: ShortcutSwitches;
}

export const defaultHashBudget: number = 256 * 2 ** 20;
export const manyFiles = 32;

export const isLarge = ({ bytes }: Scanned): boolean => bytes > 4 * 2 ** 20;
/** Whether a few thousand rows are a small share of the work, as they are not in tiny files or a short, wide table. */
export function hasManyRows({ bytes, parts, assembly }: Scanned): boolean {
  const fileCount = parts.reduce((count, { files }) => count + files.length, 0);
  return bytes > fileCount * 2 ** 13 && bytes > assembly.columns.length * 2 ** 17;
}

export const isHuge = ({ bytes }: Scanned): boolean => bytes > 32 * 2 ** 20;

/** A pass in JavaScript has one thread, and would hold up a scan that has many more. */
const mostCores = { typedRead: 8, pages: 4 };

export const hasFewCores = (pass: keyof typeof mostCores): boolean => availableParallelism() <= mostCores[pass];
