/**
 * The one way in which files are measured. A prefilter clears the rows that surely break nothing, SQL judges the few
 * that are left, and whatever the prefilter does not know is taken by SQL from the whole table.
 */
import { type Job, pending } from '../sql/job.ts';
import type { Shortcut } from '../sql/measure.ts';
import type { Target } from '../sql/probes.ts';
import { TrothError } from '../support/errors.ts';
import { KeyStore } from './keys/key-store.ts';
import { type PlanOptions, planScan, type ScanPlan } from './plan/plan-scan.ts';
import type { Subject } from './plan/prefilter-plan.ts';
import type { FileChoice } from './plan/splits.ts';
import { leaveToSql, type ScanTable } from './scan-table.ts';
import { type KeyListener, ScannedRows } from './scanned-rows.ts';
import { verifyCounts } from './verify/counts.ts';
import { verifyExtreme, verifyKey } from './verify/picked-rows.ts';

export interface ScanRequest extends FileChoice {
  /** Without the filter. */
  target: Target;
  filter: string | undefined;
  /** Called for each plan that is run, with which earlier ones are void. */
  onPlan(plan: ScanPlan): KeyListener;
}

export const planFor = (
  jobs: Job[],
  table: ScanTable,
  target: Target,
  filter: string | undefined,
  options: Pick<PlanOptions, 'crowded' | 'byFile'> = {},
): ScanPlan | undefined =>
  table.tuning.prefilter === false
    ? undefined
    : planScan(jobs, table, { tableName: target.relation.name, isFiltered: filter !== undefined, ...options });

/** Unset where SQL must read every row. What proves to have very many candidates is planned for SQL instead. */
export async function prefilter(
  jobs: Job[],
  table: ScanTable,
  request: ScanRequest,
): Promise<{ plan: ScanPlan; scan: ScannedRows } | undefined> {
  for (const crowded = new Set<Subject | Job>(); ; ) {
    const plan = planFor(jobs, table, request.target, request.filter, { crowded, byFile: request.byFile });
    if (!plan) return undefined;
    if (plan.rest.length > 0) table.driver.database.start().catch(() => {});
    const scan = new ScannedRows(table, plan.prefilter);
    const refusal = await scan.run(request, request.onPlan(plan));
    if (!refusal) return { plan, scan };
    if (refusal === 'irregular') return undefined;
    for (const subject of refusal.crowded)
      crowded.add(
        subject < table.assembly.columns.length
          ? subject
          : (plan.counts.find((count) => count.subject === subject)?.job as Job),
      );
  }
}

/** A statement that fails on the candidates is left to SQL on the table, which finds the rule at fault and names the file. */
export async function unlessRefused<Result>(work: Promise<Result>): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof TrothError) return undefined;
    throw error;
  }
}

/** Takes every reading that can be taken. The row count is unset where the table that is given must still be asked for it. */
export async function measureFiles(
  all: Job[],
  table: ScanTable,
  target: Target,
  filter: string | undefined,
): ReturnType<Shortcut> {
  const jobs = pending(all);
  let stores: KeyStore<number>[] = [];
  const onPlan = ({ keys }: ScanPlan): KeyListener => {
    stores = keys.map(() => new KeyStore(table, keys.length));
    return (key, segment, { id }) => stores[key]?.add(segment, id);
  };
  const scanned = await prefilter(jobs, table, { target, filter, onPlan });
  if (!scanned) return leaveToSql(jobs, await table.verify(), target, filter);

  const { plan, scan } = scanned;
  const verifying = { scan, target, filter };
  // Verifying JSON also keeps long fractions whole, and verifying Parquet covers the columns that were not read.
  if (scan.tasks.every(({ hasOddRows, part }) => !hasOddRows && table.parts[part]?.bytes?.format === 'csv'))
    table.markVerified();
  const inSql = async (some: Job[]): Promise<Target> => leaveToSql(some, await table.verify(), target, filter);
  const samplesInSql =
    (job: Job): Job['sample'] =>
    () =>
      inSql([job]).then(() => job.sample?.() ?? []);
  const takeCounts = async (): Promise<void> => {
    for (const [job, { byFile, samples }] of (await unlessRefused(verifyCounts(plan.counts, verifying))) ?? []) {
      job.reading = { value: [...byFile.values()].reduce((sum, count) => sum + count, 0) };
      job.sample = samples ?? samplesInSql(job);
    }
  };
  const takePicked = async (): Promise<void> => {
    for (const [index, { job }] of plan.keys.entries())
      await unlessRefused(verifyKey(job, index, stores[index] as KeyStore<number>, verifying));
    for (const [index, job] of plan.extremes.entries()) {
      const values = await unlessRefused(verifyExtreme(job, index, verifying));
      if (values) job.reading = { value: values.get(0) ?? null };
    }
  };
  for (const job of plan.totals) job.reading = { value: job.request.measure.kind === 'rowCount' ? scan.rowCount : 0 };
  for (const [index, job] of plan.tallies.entries()) {
    const value = scan.tasks.reduce((sum, { tallies }) => sum + (tallies[index] as number), 0);
    if (Number.isNaN(value)) continue;
    job.reading = { value };
    job.sample = samplesInSql(job);
  }
  for (const { job, subject } of plan.watches)
    if (new Set(scan.tasks.flatMap(({ seen }) => seen.get(subject) ?? [])).size > 1) job.reading = { value: 0 };
  // Neither may still be using the engine when the other's failure ends the run.
  for (const outcome of await Promise.allSettled([takeCounts(), takePicked()]))
    if (outcome.status === 'rejected') throw outcome.reason;

  const rest = pending(jobs);
  if (rest.length === 0 && filter === undefined) return { ...target, rowCount: scan.rowCount };
  return inSql(rest);
}
