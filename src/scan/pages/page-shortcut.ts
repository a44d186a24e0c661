import { availableParallelism } from 'node:os';
import type { AssembledColumn } from '../../formats/table/assemble.ts';
import { groupBy } from '../../formats/table/part.ts';
import { type Job, pending, querySamples, takeReadings } from '../../sql/measure.ts';
import type { Target } from '../../sql/probes.ts';
import { unlessFaulty } from '../../sql/shared-scan.ts';
import { mapLimited } from '../../support/map-limited.ts';
import { measureColumns } from '../column-scans.ts';
import { defaultHashBudget, hasFewCores, type Scanned } from '../scanned.ts';
import { isRowJob, type LateColumns, type RowJob, soleColumn } from '../screen.ts';
import { footerCounts } from './footer-counts.ts';
import { findChunks } from './footers.ts';
import { measureByPages, type PagedColumn } from './paged-column.ts';
import { fitPlan, planColumn } from './plan-pages.ts';
import { rowsAt } from './rows-at.ts';

/**
 * Decoding text and matching it is most of the time that DuckDB spends on a large Parquet table. So threads of our own
 * sift the pages of columns with a pattern or a key, while DuckDB scans the others.
 */

/** Takes the readings that the footers hold, and gives the columns whose pages are to be read. */
async function useFooters(jobs: Job[], scanned: Scanned): Promise<PagedColumn[]> {
  const { assembly, switches } = scanned;
  const byColumn = new Map(
    groupBy(jobs.filter(soleColumn), (job) => soleColumn(job)?.name ?? '').map((own) => [soleColumn(own[0]), own]),
  );
  const jobsOf = ({ stored }: AssembledColumn): Job[] => byColumn.get(stored) ?? [];
  const mayPage = (job: Job): boolean => switches.hashKeys !== false || isRowJob(job);
  const pageable = switches.pages || hasFewCores('pages') ? assembly.columns : [];
  const plans = pageable.flatMap((column) => planColumn(column, jobsOf(column).filter(mayPage)) ?? []);
  const counts = assembly.columns.flatMap((column) => footerCounts(column, jobsOf(column)));
  const columns = [...plans, ...counts].map(({ column }) => column);
  const found = columns.length > 0 ? await unlessFaulty(findChunks(columns, scanned)) : undefined;
  for (const { job, column, countIn } of counts) {
    const each = found?.get(column)?.map(countIn);
    if (each?.every((count) => count !== undefined))
      job.reading = { value: each.reduce((sum, count) => sum + count, 0) };
  }
  const keysAtOnce = Math.min(plans.filter(({ keyJobs }) => keyJobs.length > 0).length, availableParallelism());
  const hashBudget = (switches.hashBudget ?? defaultHashBudget) / keysAtOnce;
  return plans.flatMap((plan) => {
    const chunks = found?.get(plan.column);
    return (chunks && fitPlan(plan, chunks, hashBudget, switches.pages)) ?? [];
  });
}

async function sampleNow(job: RowJob, target: Target): Promise<void> {
  const { reading, request, probe } = job;
  const isBroken = reading && 'value' in reading && Number(reading.value) > 0;
  if (job.sample || !isBroken || request.tolerant || !request.wantsSamples(1, 1)) return;
  const samples = await unlessFaulty(querySamples(probe, target));
  if (samples) job.sample = async () => samples;
}

export async function measureWithPages(jobs: Job[], target: Target, scanned: Scanned): Promise<void> {
  const plans = await useFooters(jobs, scanned);
  const paged = new Set(plans.flatMap(({ rowJobs, keyJobs }) => [...rowJobs, ...keyJobs]));
  const late: LateColumns = {
    omits: ({ sql }) => plans.some(({ column }) => column.value.sql === sql),
    rowsAt: (positions) => rowsAt(positions, scanned, target),
  };
  const scanOthers = async (): Promise<void> => {
    const others = pending(jobs).filter((job) => !paged.has(job));
    await measureColumns(others, target, scanned, late);
    if (plans.length === 0) return;
    // Left until last, these would keep a core idle.
    const unscreened = pending(others.filter(isRowJob));
    if (unscreened.length > 0) await takeReadings(unscreened, target);
    await Promise.all(others.filter(isRowJob).map((job) => sampleNow(job, target)));
  };
  const readPages = async (): Promise<void> => {
    await mapLimited(plans, availableParallelism(), (plan) => unlessFaulty(measureByPages(plan, scanned, target)));
    await measureColumns(pending([...paged]), target, scanned);
  };
  // Neither may still be using the engine when the other's failure ends the run.
  await mapLimited([scanOthers, readPages], 2, (work) => work());
}
