// A table's files, as the scan sees them.
import { availableParallelism } from 'node:os';
import { narrowingTargetOn } from '../formats/table/narrow-part.ts';
import type { TableOutline, TableRows } from '../formats/table/read-table.ts';
import type { DuckDbDriver } from '../sql/duckdb/driver.ts';
import type { Job } from '../sql/job.ts';
import { querySamples } from '../sql/measure.ts';
import type { Target } from '../sql/probes.ts';
import type { DataFile } from '../storage/data-file.ts';

/** None of these changes a result. Tests set them to reach, with little data, what otherwise takes much. */
export interface ScanTuning {
  /** False leaves every row to SQL. */
  prefilter?: boolean | undefined;
  threads?: number | undefined;
  splitBytes?: number | undefined;
  /** Past this, hashes of keys go to disk. */
  keyBytes?: number | undefined;
  /** With fewer candidate rows than this, none is too many. */
  fewCandidates?: number | undefined;
}

export interface ScanTable extends TableOutline {
  partitionTypes: Record<string, string> | undefined;
  driver: DuckDbDriver;
  /** Says that the prefilter has seen all that `verify` would look for. */
  markVerified(): void;
  tuning: ScanTuning;
  /** What the scan may hold in memory, where there is a limit. */
  memoryBytes: number | undefined;
  onProgress?: ((fraction: number) => void) | undefined;
}

/** A thread must have so much to read to repay its start, and needs about so much memory. */
const perThread = { work: 12 * 2 ** 20, memory: 64 * 2 ** 20 };
/** With less work than this, a core does more good compiling the other threads' code than scanning. */
const lastCoreWork = 96 * 2 ** 20;
const defaultKeyBytes = 256 * 2 ** 20;

/** As bytes of plain text. Opening a file costs as much as reading some thousands. */
export const workOf = ({ size, compression }: DataFile, isParquet: boolean): number =>
  12_000 + size * (compression ? 5 : isParquet ? 2 : 1);

export function threadsFor(
  work: number,
  { tuning, memoryBytes = Number.POSITIVE_INFINITY }: Pick<ScanTable, 'tuning' | 'memoryBytes'>,
): number {
  const cores = availableParallelism() - Number(work < lastCoreWork);
  const worthwhile = Math.min(cores, 1 + work / perThread.work, memoryBytes / 2 / perThread.memory);
  return tuning.threads ?? Math.max(1, Math.floor(worthwhile));
}

export const keyBytesOf = ({ tuning, memoryBytes }: ScanTable): number =>
  tuning.keyBytes ?? (memoryBytes ? memoryBytes / 2 : defaultKeyBytes);

/** Sends these jobs to SQL on `rows`, and gives the table on which to take their readings. */
export function leaveToSql(jobs: Job[], rows: TableRows, whole: Target, filter: string | undefined): Target {
  const target = narrowingTargetOn(rows, whole, filter);
  for (const job of jobs) {
    const { probe, request } = job;
    if (request.measure.kind === 'ragged' && !rows.parts[0]?.raggedText) job.reading = { value: 0 };
    if (probe) job.sample = () => querySamples(probe, target);
  }
  return target;
}
