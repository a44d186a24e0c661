import { readableCodecs, readableEncodings, rowsIn } from '../../formats/parquet/column-chunk.ts';
import type { AssembledColumn } from '../../formats/table/assemble.ts';
import type { Job } from '../../sql/measure.ts';
import { isSpelt } from '../passing.ts';
import { sievable } from '../passing-cells.ts';
import { fitsRows } from '../repeated-rows.ts';
import { isRowJob } from '../screen.ts';
import type { FooterChunk } from './footers.ts';
import type { PagedColumn } from './paged-column.ts';

/** With fewer, a column is mostly dictionary or nulls, and cheap for DuckDB. */
const fewestBytesPerRow = 4;
/** Fewer do not repay the start of a thread. */
const fewestRows = 1_000_000;

export type ColumnPlan = Omit<PagedColumn, 'chunks'>;

const gains = ({ keyJobs, passing }: ColumnPlan): boolean => keyJobs.length > 0 || isSpelt(passing);

/** What the column's pages could do for its own jobs. Unset when that is neither a pattern nor a key. */
export function planColumn(column: AssembledColumn, own: Job[]): ColumnPlan | undefined {
  if (!column.cells.every((cell) => !cell || (cell.holds === 'typed' && cell.type.name === 'varchar')))
    return undefined;
  const sieved = sievable(own.filter(isRowJob));
  const passing = sieved.flatMap((each) => each.passing);
  const keyJobs = own.filter(({ probe }) => probe?.form === 'duplicates');
  const plan = { column, rowJobs: sieved.map(({ job }) => job), passing, keyJobs };
  return gains(plan) ? plan : undefined;
}

const isReadable = ({ type, codec, encodings }: FooterChunk): boolean =>
  type === 'BYTE_ARRAY' &&
  readableCodecs.some((each) => each === codec) &&
  encodings.split(', ').every((each) => readableEncodings.includes(each));

/** As much of the plan as suits these chunks. */
export function fitPlan(
  plan: ColumnPlan,
  chunks: FooterChunk[],
  hashBudget: number,
  isForced = false,
): PagedColumn | undefined {
  const rows = rowsIn(chunks);
  const bytes = chunks.reduce((sum, { unpacked }) => sum + unpacked, 0);
  const isWorthIt = isForced || (rows >= fewestRows && bytes >= rows * fewestBytesPerRow);
  const fitted = { ...plan, chunks, keyJobs: fitsRows(rows, hashBudget) ? plan.keyJobs : [] };
  return isWorthIt && chunks.every(isReadable) && gains(fitted) ? fitted : undefined;
}
