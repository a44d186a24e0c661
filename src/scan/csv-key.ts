import type { WatchedColumn } from '../formats/csv/cells.ts';
import type { Job } from '../sql/measure.ts';
import { type CellPlan, type CsvColumn, typedPlan } from './cell-plans.ts';
import { fitsRows } from './repeated-rows.ts';
import { soleColumn } from './screen.ts';
import type { Suspects } from './suspect-keys.ts';
import { countsNullKeys, TextKeys } from './text-keys.ts';

/** The pass over a CSV file's bytes can hash a key on its way, which would otherwise keep one core busy after the scan. */

/** Finding a later cell in each row costs more than that saves. */
const lastIndex = 7;

/** Equal integers are equal as text only when written so. */
const plainInteger = '-?[1-9]\\d*|0';

export interface CsvKey extends WatchedColumn {
  /** What the column's plan must become. */
  plan: CellPlan | undefined;
  /** Once every row has been taken. */
  suspects(): Suspects;
}

export interface KeyRequest {
  others: Job[];
  /** Of the files. */
  bytes: number;
  budgetBytes: number;
}

/** Unset unless the column is a key whose values are equal just when their text is. */
export function planCsvKey(cells: CsvColumn, given: CellPlan | undefined, request: KeyRequest): CsvKey | undefined {
  const { index, column, csv } = cells;
  const { sample, header } = csv.layout;
  const jobs = request.others.filter((job) => job.probe?.form === 'duplicates' && soleColumn(job) === column.stored);
  if (jobs.length === 0 || index > Math.min(lastIndex, header.length - 2)) return undefined;

  const nullIsKey = countsNullKeys(jobs);
  const rowGuess = Math.ceil((request.bytes * sample.length) / (sample.join().length + 1));
  if ((nullIsKey && csv.nullValues.some((marker) => marker !== '')) || !fitsRows(rowGuess, request.budgetBytes))
    return undefined;
  const { family } = column.value.type;
  const plan = family === 'integer' && given?.type ? typedPlan(cells, plainInteger) : undefined;
  if (!plan && family !== 'text') return undefined;

  // Later rows may be shorter than the first.
  const keys = new TextKeys(2 * rowGuess, nullIsKey);
  return {
    index,
    plan: plan ?? given,
    take: (texts) => keys.add(texts),
    suspects: () => ({ column, jobs, positions: keys.suspects() }),
  };
}
