// Brings incidents up to date with runs, in whatever order they arrive, and with runs that did not come.

import type { Run } from '../../checks/run.ts';
import type { Db } from '../../store/open-store.ts';
import { findDrafts } from '../drafts.ts';
import { applyObservation, unlistedFailures } from './apply-observation.ts';
import { type Incident, type Subject, subjectOf } from './incident.ts';
import { latestIncident, readOpenIncidents, saveIncident, withContractLock } from './incident-store.ts';
import { type Failure, type Lateness, type Observation, observe, observeLateness } from './observation.ts';

/** A late failure is compared with this many later runs. If only a run past them clears it, it stands until the next. */
const mostLaterRuns = 500;
const laterRunsAtOnce = 20;

const keyOf = ({ contract, server, major }: Subject): string => JSON.stringify([contract, server, major]);

/** Those of `failures` that a run which began later, and arrived earlier, has cleared. */
async function supersededFailures(db: Db, seen: Observation, failures: Failure[], now: number): Promise<Set<Failure>> {
  const superseded = new Set<Failure>();
  if (seen.runId === null || failures.length === 0) return superseded;
  const { contract, server } = seen.subject;
  const later = db
    .selectFrom('runs')
    .select('report')
    .where('contract_name', '=', contract)
    .where('validated_at', '>', seen.at)
    .where((where) => where(where.fn.coalesce('server', where.val('')), '=', server))
    .where('is_draft', '=', 0)
    .where('id', '<', seen.runId)
    .orderBy('validated_at', 'desc')
    .orderBy('id', 'desc')
    .limit(laterRunsAtOnce);
  for (let offset = 0; offset < mostLaterRuns && superseded.size < failures.length; offset += laterRunsAtOnce) {
    const rows = await later.offset(offset).execute();
    for (const { report } of rows) {
      const { subject, clears } = observe(JSON.parse(report), null, now);
      if (subject.major !== seen.subject.major) continue;
      for (const failure of failures) if (clears(failure.check, failure.scope)) superseded.add(failure);
    }
    if (rows.length < laterRunsAtOnce) break;
  }
  return superseded;
}

/**
 * The caller holds the locks of the observations' contracts. Each incident is written once, however many change it.
 * Gives the ids of those that are left open, by the id of each run that bears on one.
 */
export async function trackObservations(
  locked: Db,
  observations: Observation[],
  now: number,
): Promise<Map<number | null, number>> {
  const openIds = new Map<number | null, number>();
  if (observations.length === 0) return openIds;
  const contracts = [...new Set(observations.map(({ subject }) => subject.contract))];
  const latest = new Map<string, Incident | undefined>();
  for (const open of await readOpenIncidents(locked, contracts)) latest.set(keyOf(subjectOf(open)), open);
  const changed = new Map<Incident, (number | null)[]>();
  for (const seen of observations) {
    const key = keyOf(seen.subject);
    if (seen.failures.length > 0 && !latest.has(key)) latest.set(key, await latestIncident(locked, seen.subject));
    const superseded = await supersededFailures(locked, seen, unlistedFailures(latest.get(key), seen.failures), now);
    const failures = seen.failures.filter((failure) => !superseded.has(failure));
    const incident = applyObservation(latest.get(key), { ...seen, failures }, now);
    if (!incident) continue;
    latest.set(key, incident);
    changed.set(incident, [...(changed.get(incident) ?? []), seen.runId]);
  }
  for (const [incident, runIds] of changed) {
    const id = await saveIncident(locked, incident);
    if (incident.resolved_at === null) for (const runId of runIds) openIds.set(runId, id);
  }
  return openIds;
}

async function track(db: Db, observation: Observation, now: number): Promise<void> {
  await withContractLock(db, observation.subject.contract, (locked) => trackObservations(locked, [observation], now));
}

/** For a run that is not itself stored. Tells whether it was of a draft, and so changed nothing. */
export async function trackRun(db: Db, run: Run, now = Date.now()): Promise<boolean> {
  if ((await findDrafts(db, [run])).has(run)) return true;
  const seen = observe(run, null, now);
  if (seen.failures.length > 0 || (await latestIncident(db, seen.subject))?.resolved_at === null)
    await track(db, seen, now);
  return false;
}

export function trackLateness(db: Db, lateness: Lateness, now = Date.now()): Promise<void> {
  return track(db, observeLateness(lateness, now), now);
}
