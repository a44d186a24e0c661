import type { Job } from '../sql/measure.ts';
import type { Target } from '../sql/probes.ts';
import { hasManyRows, isLarge, type Scanned } from './scanned.ts';
import { isRowJob, type RowJob, Screen } from './screen.ts';

const trialRows = 4096;
const commonShare = 0.02;

/** Whether many of the first rows fail the screen. */
async function isCrowded({ suspect, untrusted }: Screen, { driver, relation }: Target): Promise<boolean> {
  const first = `(SELECT * FROM ${relation.from} LIMIT ${trialRows}) AS ${relation.name}`;
  const { rows } = await driver.query(`SELECT count_if(${suspect}) FROM ${first}`, { untrusted });
  return Number(rows[0]?.[0]) >= trialRows * commonShare;
}

/**
 * The jobs that few rows count for, going by the first rows. The others are cheaper to count plainly, and have their
 * samples from this trial.
 */
async function rarelyBroken(jobs: RowJob[], target: Target): Promise<RowJob[]> {
  if (jobs.length === 0) return jobs;
  const { relation } = target;
  const trials = jobs.map((job) => ({ ...job }));
  const screen = new Screen(trials, target);
  await screen.settle(`(SELECT * FROM ${relation.positions?.from} LIMIT ${trialRows})`, relation);
  return jobs.filter((job, index) => {
    const { reading, sample } = trials[index] as RowJob;
    const isCommon = reading && 'value' in reading && Number(reading.value) >= trialRows * commonShare;
    if (isCommon) job.sample = sample;
    return !isCommon;
  });
}

/** A screen is slow on data that is mostly bad. If the first rows show that, it starts again without the common faults. */
export async function screened<Result>(
  jobs: Job[],
  target: Target,
  scanned: Scanned,
  use: (screen: Screen, others: Job[]) => Promise<Result>,
): Promise<Result> {
  const { switches } = scanned;
  const strict = jobs.filter(isRowJob).filter(({ request }) => !request.tolerant);
  const useOn = (rare: RowJob[], signal?: AbortSignal): Promise<Result> => {
    const chosen = new Set<Job>(rare);
    return use(
      new Screen(rare, target, signal),
      jobs.filter((job) => !chosen.has(job)),
    );
  };
  if (switches.trial) return useOn(await rarelyBroken(strict, target));
  if (strict.length === 0 || !isLarge(scanned) || !hasManyRows(scanned) || switches.trial === false)
    return useOn(strict);

  const crowded = new AbortController();
  const screening = useOn(strict, crowded.signal);
  const watching = isCrowded(new Screen(strict, target), target).then((found) => found && crowded.abort());
  const [outcome] = await Promise.allSettled([screening, watching]);
  return outcome.status === 'rejected' && crowded.signal.aborted
    ? useOn(await rarelyBroken(strict, target))
    : screening;
}
