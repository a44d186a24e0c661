// `--incremental`: each file's state is kept from run to run, and only the files without one are scanned.
import type { Cell } from '../../sql/connection.ts';
import { type Job, pending } from '../../sql/job.ts';
import type { Shortcut } from '../../sql/measure.ts';
import type { Target } from '../../sql/probes.ts';
import { unlessFaulty } from '../../sql/shared-scan.ts';
import { describeError } from '../../support/errors.ts';
import type { ScanPlan } from '../plan/plan-scan.ts';
import { measureFiles, planFor, prefilter, unlessRefused } from '../scan.ts';
import type { KeyListener } from '../scanned-rows.ts';
import { verifyCounts } from '../verify/counts.ts';
import { verifyExtreme } from '../verify/picked-rows.ts';
import { HashFiles } from './hash-files.ts';
import { type KeptHashes, MeasureCache } from './measure-cache.ts';
import { idOf, type KeptKey, type KeyScope, keptKey, mergeKey, newHashes } from './merged-keys.ts';
import { type Mergeable, measureMissing, mergeableOf, mergeInto, rowTotal, totalOf } from './merged-measures.ts';
import { isStableCondition } from './stable-condition.ts';
import { narrower, type TableFiles, type TrackedFile, trackFiles, worthKeeping } from './tracked-files.ts';

interface Merging extends KeyScope {
  target: Target;
  filter: string | undefined;
  measures: Map<Job, Mergeable>;
  keys: KeptKey[];
}

/** Has the prefilter take what it can of the states that files lack. */
async function scanMissing(merging: Merging): Promise<void> {
  const { table, files, target, filter, measures, hashFiles } = merging;
  const keyIds = new Map(merging.keys.flatMap(({ job, ownId }) => (ownId ? [[job, ownId] as const] : [])));
  const ids = new Map([...[...measures].map(([job, { id }]) => [job, id] as const), ...keyIds]);
  const total = rowTotal().id;
  const stale = files.filter((file) => [total, ...ids.values()].some((id) => !(id in file.measures)));
  if (stale.length === 0) return;
  const jobs = [...ids].flatMap(([job, id]) => (stale.some((file) => !(id in file.measures)) ? job : []));
  let hashes: Map<TrackedFile | undefined, KeptHashes>[] = [];
  const onPlan = ({ keys }: ScanPlan): KeyListener => {
    hashes = keys.map(() => new Map(stale.map((file) => [file, newHashes(merging)])));
    return (key, { words }, { places }) =>
      hashFiles.append(hashes[key]?.get(files[places[0]?.file as number]) as KeptHashes, words);
  };
  const scanned = await prefilter(jobs, table, {
    target,
    filter,
    onPlan,
    byFile: true,
    only: new Set(stale.map(({ file }) => file)),
  });
  if (!scanned) return;

  const { plan, scan } = scanned;
  const verifying = { scan, target, filter, byFile: true };
  const indexes = new Map(files.map((file, index) => [file, index]));
  const keep = (id: string | undefined, stateOf: (index: number, file: TrackedFile) => Cell | KeptHashes): void => {
    for (const file of stale) file.measures[id as string] = stateOf(indexes.get(file) as number, file);
  };
  for (const file of stale) file.wasRead = true;
  if (filter === undefined) keep(total, (index) => String(scan.rowCounts.get(index) ?? 0));
  for (const job of plan.totals) if (job.request.measure.kind === 'ragged') keep(ids.get(job), () => '0');
  for (const [job, { byFile }] of (await unlessRefused(verifyCounts(plan.counts, verifying))) ?? [])
    keep(ids.get(job), (index) => String(byFile.get(index) ?? 0));
  for (const [extreme, job] of plan.extremes.entries()) {
    const values = await unlessRefused(verifyExtreme(job, extreme, verifying));
    if (values) keep(ids.get(job), (index) => values.get(index) ?? null);
  }
  for (const [key, { job }] of plan.keys.entries()) {
    if (scan.tasks.every(({ unreadKeys }) => unreadKeys[key]?.length === 0))
      keep(ids.get(job), (_, file) => hashes[key]?.get(file) as KeptHashes);
  }
}

/** Takes the readings that merge from each file's kept state. Returns the row count, if it got that far. */
async function mergeReadings(
  jobs: Job[],
  table: TableFiles,
  target: Target,
  filter: string | undefined,
): Promise<number | undefined> {
  const names = [target.relation.name.slice(1, -1), ...table.assembly.columns.map(({ stored }) => stored.name)];
  const isStable = (condition: string): boolean => isStableCondition(condition, names);
  if (filter !== undefined && !isStable(filter)) return undefined;

  const cache = new MeasureCache(table.cacheFolder);
  const files = await trackFiles(table, filter, cache.load());
  const narrow = narrower(table, files, target, filter);
  const measures = new Map<Job, Mergeable>();
  for (const job of jobs) {
    const measure = mergeableOf(job, target, isStable);
    if (measure) measures.set(job, measure);
  }
  const keyJobs = jobs.filter(({ probe }) => probe?.form === 'duplicates');
  const forms = new Map(planFor(keyJobs, table, target, filter)?.keys.map(({ job, form }) => [job, form]));
  const keys = keyJobs.flatMap((job) => keptKey(job, forms.get(job), files, target) ?? []);
  const merging: Merging = {
    table,
    files,
    narrow,
    target,
    filter,
    measures,
    keys,
    hashFiles: new HashFiles(cache.folder),
    added: new Set(),
  };

  await scanMissing(merging);
  const total = rowTotal();
  const wanted = new Map([total, ...measures.values()].map((measure) => [measure.id, measure]));
  await measureMissing([...wanted.values()], files, narrow);
  const ids = [...wanted.keys()];
  for (const key of keys)
    if (await unlessFaulty(mergeKey(key, merging, () => scanMissing(merging)))) ids.push(idOf(key));
  for (const [job, measure] of measures) await unlessFaulty(mergeInto(job, measure, files, target, narrow));

  cache.save(worthKeeping(files, ids));
  const shown = files.filter(({ file }) => !file.isSchemaOnly);
  table.notes.push(`Incremental: read ${shown.filter(({ wasRead }) => wasRead).length} of ${shown.length} files`);
  return totalOf(total, files);
}

/** Whatever does not merge, or goes wrong with the cache, is measured on the whole table. */
export async function measureIncrementally(
  all: Job[],
  table: TableFiles,
  target: Target,
  filter: string | undefined,
): ReturnType<Shortcut> {
  let rowCount: number | undefined;
  try {
    rowCount = await unlessFaulty(mergeReadings(pending(all), table, target, filter));
  } catch (error) {
    if (!(error instanceof Error && 'syscall' in error)) throw error;
    table.notes.push(`Incremental: the cache cannot be kept: ${describeError(error)}`);
  }
  const rest = pending(all);
  if (rest.length > 0) table.notes.push(`Incremental: ${rest.length} of ${all.length} measures read every file`);
  else if (rowCount !== undefined) return { ...target, rowCount };
  return measureFiles(rest, table, target, filter);
}
