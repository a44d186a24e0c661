import type { Job } from '../sql/measure.ts';
import type { Target } from '../sql/probes.ts';
import { unlessFaulty } from '../sql/shared-scan.ts';
import { planColumnCounts, takeColumnCount } from './column-counts.ts';
import { hashKeys } from './hash-keys.ts';
import { isHuge, type Scanned } from './scanned.ts';
import { isRowJob, type LateColumns } from './screen.ts';
import { screened } from './screen-trial.ts';

/** Where each column is read on its own, as in Parquet, several narrow scans run side by side. */
export async function measureColumns(jobs: Job[], target: Target, scanned: Scanned, late?: LateColumns): Promise<void> {
  const { relation } = target;
  const takesCounts = scanned.switches.columnCounts ?? isHuge(scanned);
  const counts = takesCounts ? planColumnCounts(jobs.filter(isRowJob), target) : [];
  const counted = new Set<Job>(counts.flatMap((count) => count.jobs));
  const takeCounts = async (): Promise<void> => {
    for (const count of counts) await unlessFaulty(takeColumnCount(count, target));
  };
  const others = jobs.filter((job) => !counted.has(job));
  const screening = screened(others, target, scanned, async (screen) => {
    if (screen.jobs.length > 0) await screen.settle(`${relation.positions?.from}`, relation, { late });
  });
  await Promise.all([unlessFaulty(screening), hashKeys(jobs, target, scanned), takeCounts()]);
}
