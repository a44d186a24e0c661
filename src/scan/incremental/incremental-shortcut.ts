import { type Job, pending, type Shortcut } from '../../sql/measure.ts';
import type { Target } from '../../sql/probes.ts';
import { unlessFaulty } from '../../sql/shared-scan.ts';
import { describeError } from '../../support/errors.ts';
import { defaultHashBudget } from '../scanned.ts';
import { duckDbShortcut } from '../shortcuts.ts';
import { HashFiles } from './hash-files.ts';
import { MeasureCache } from './measure-cache.ts';
import { keyIdOf, mergeKeys } from './merged-keys.ts';
import { measureMissing, mergeableOf, mergeInto, rowTotal, totalOf } from './merged-measures.ts';
import { isStableCondition } from './stable-condition.ts';
import { narrower, type TableFiles, trackFiles, worthKeeping } from './tracked-files.ts';

/** Takes the readings that merge from each file's kept measures. Returns the row count, if it got that far. */
async function mergeReadings(
  jobs: Job[],
  target: Target,
  filter: string | undefined,
  table: TableFiles,
  cache: MeasureCache,
  notes: string[],
): Promise<number | undefined> {
  const names = [target.relation.name.slice(1, -1), ...table.assembly.columns.map(({ stored }) => stored.name)];
  const isStable = (condition: string): boolean => isStableCondition(condition, names);
  if (filter !== undefined && !isStable(filter)) return undefined;

  const files = await trackFiles(table, filter, cache.load());
  const narrow = narrower(table, target, filter);
  const merging = jobs.flatMap((job) => {
    const measure = mergeableOf(job, target, isStable);
    return measure ? [{ job, measure }] : [];
  });
  const total = rowTotal();
  const wanted = new Map([total, ...merging.map(({ measure }) => measure)].map((measure) => [measure.id, measure]));

  const keyIds = new Set<string>();
  const hashFiles = new HashFiles(cache.folder);
  const budgetBytes = table.switches.hashBudget ?? defaultHashBudget;
  const mergeAllKeys = async (): Promise<void> => {
    for (const job of jobs) {
      if (job.probe?.form !== 'duplicates') continue;
      const id = keyIdOf(job.probe, target);
      const scope = { files, narrow, driver: table.driver, hashFiles, budgetBytes };
      if (id === undefined) continue;
      if (await unlessFaulty(mergeKeys(job, job.probe, id, scope))) keyIds.add(id);
      else for (const { measures } of files) delete measures[id];
    }
  };
  // Neither may still be running when the other's failure sends the run on.
  const outcomes = await Promise.allSettled([measureMissing([...wanted.values()], files, narrow), mergeAllKeys()]);
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  for (const { job, measure } of merging) await unlessFaulty(mergeInto(job, measure, files, target, narrow));

  cache.save(worthKeeping(files, [...wanted.keys(), ...keyIds]));
  const shown = files.filter(({ file }) => !file.isSchemaOnly);
  notes.push(`Incremental: read ${shown.filter(({ wasRead }) => wasRead).length} of ${shown.length} files`);
  return totalOf(total, files);
}

/** Whatever does not merge, or goes wrong with the cache in `folder`, is measured on the whole table. */
export function incrementalShortcut(table: TableFiles, folder: string, notes: string[]): Shortcut {
  return async (jobs, target, options) => {
    let rowCount: number | undefined;
    try {
      rowCount = await unlessFaulty(
        mergeReadings(jobs, target, options.filter, table, new MeasureCache(folder), notes),
      );
    } catch (error) {
      if (!(error instanceof Error && 'syscall' in error)) throw error;
      notes.push(`Incremental: the cache cannot be kept: ${describeError(error)}`);
    }
    const rest = pending(jobs);
    if (rest.length > 0) notes.push(`Incremental: ${rest.length} of ${jobs.length} measures read every file`);
    else if (rowCount !== undefined) return { ...target, rowCount };
    return duckDbShortcut(table)(rest, target, options);
  };
}
