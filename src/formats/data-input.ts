// The kinds of data that a run can be given.

import type { FileSet } from '../storage/data-file.ts';

/** The parts of an Apache Arrow table that Troth reads, so that no Arrow package is needed. */
export interface ArrowTable {
  numRows: number;
  schema: { fields: readonly { name: string; type: { typeId: number } }[] };
  getChildAt(index: number): (Iterable<unknown> & { data?: readonly { length: number; values?: unknown }[] }) | null;
}

/** A path, folder, glob or URL; files that are already resolved; rows; or an Arrow table. */
export type DataInput = string | FileSet | readonly Record<string, unknown>[] | ArrowTable;
