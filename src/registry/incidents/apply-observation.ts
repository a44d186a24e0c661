// How an observation opens, changes and resolves an incident. No I/O.

import { isDeepStrictEqual } from 'node:util';
import { isEarlierVersion } from '../version-order.ts';
import {
  describeScope,
  type FailingCheck,
  type FailingScope,
  flapWindowMs,
  type Incident,
  isFailing,
  listChecks,
  mayReopen,
  newIncident,
  type Scope,
  senderGraceMs,
  summarise,
} from './incident.ts';
import type { Failure, Observation } from './observation.ts';

/** For each check. An incident is read and written whole, so it must not grow without end. */
export const mostScopes = 2000;

const isSameScope = (a: Scope, b: Scope): boolean =>
  a.location === b.location &&
  a.filter === b.filter &&
  a.partition === b.partition &&
  isDeepStrictEqual(a.variables, b.variables);

/** The failures that the incident does not list for that time, and that a later run may have cleared already. */
export function unlistedFailures(incident: Incident | undefined, failures: Failure[]): Failure[] {
  const checks = new Map(incident?.checks.map((check) => [check.key, check]));
  return failures.filter(
    ({ check, scope }) =>
      !checks.get(check.key)?.scopes.some((listed) => isSameScope(listed, scope) && listed.since <= scope.since),
  );
}

function describeChange(changes: Failure[]): string {
  const checks = [...new Map(changes.map(({ check }) => [check.key, check])).values()];
  const [scope, ...others] = new Set(changes.map(({ scope }) => describeScope(scope)));
  const where = others.length > 0 ? ` (in ${others.length + 1} scopes)` : scope && ` (${scope})`;
  return listChecks(checks) + where;
}

function mergeScope(listed: FailingScope, seen: FailingScope): FailingScope {
  const [older, newer] = seen.lastAt >= listed.lastAt ? [listed, seen] : [seen, listed];
  const { version } = isEarlierVersion(newer.version, older.version) ? older : newer;
  const isMetadata = older.isMetadata && newer.isMetadata;
  // A check that could not run has not shown that the breach is over, and a warning is no news of one.
  const keepsVerdict = older.state === 'breach' ? newer.state !== 'breach' : newer.state === 'warning';
  const { state, reason, code, isAggregate } = keepsVerdict && older.state !== 'warning' ? older : newer;
  return { ...newer, since: Math.min(older.since, newer.since), state, reason, code, isAggregate, version, isMetadata };
}

/** Gives the failures that are news. */
function addFailures(incident: Incident, failures: Failure[], now: number): Failure[] {
  const checks = new Map(incident.checks.map((check) => [check.key, check]));
  const news = failures.filter(({ check: head, scope }) => {
    const check: FailingCheck = checks.get(head.key) ?? { ...head, scopes: [], failedRuns: 0 };
    checks.set(head.key, Object.assign(check, head));
    if (check.clearedAt !== undefined) {
      if (now - check.clearedAt >= flapWindowMs) check.alerted = undefined;
      check.failedRuns = 0;
      check.clearedAt = undefined;
    }
    check.failedRuns++;
    // A product that cannot publish goes stale in time, which is no further news.
    if (scope.state === 'overdue' && incident.major !== null && incident.is_announced) check.alerted = 'failure';
    const place = check.scopes.findIndex((listed) => isSameScope(listed, scope));
    const listed = check.scopes[place];
    if (listed) check.scopes[place] = mergeScope(listed, scope);
    else if (check.scopes.push(scope) > mostScopes) {
      check.scopes.shift();
      check.unlistedScopes = (check.unlistedScopes ?? 0) + 1;
    }
    return !listed;
  });
  incident.checks = [...checks.values()];
  return news;
}

function removeCleared(incident: Incident, { clears }: Observation): Failure[] {
  const cleared: Failure[] = [];
  for (const check of incident.checks) {
    check.scopes = check.scopes.filter((scope) => !(clears(check, scope) && cleared.push({ check, scope })));
  }
  return cleared;
}

function reopen(incident: Incident, at: number): Incident {
  incident.reopenings++;
  incident.resolved_at = null;
  incident.resolution = null;
  incident.resolution_note = null;
  incident.failing_since = at;
  return incident;
}

/**
 * `latest` is the subject's newest incident, open or not. Gives the incident that changed, which may be a new one.
 * Failures that a later run has cleared must have been taken out of the observation.
 */
export function applyObservation(
  latest: Incident | undefined,
  observation: Observation,
  now: number,
): Incident | undefined {
  const { subject, at, runId, isRun, failures, upstream } = observation;
  const open = latest?.resolved_at === null ? latest : undefined;
  if (!open && failures.length === 0) return undefined;
  const incident = open ?? (latest && mayReopen(latest, now) ? reopen(latest, at) : newIncident(subject, at));
  const event = { at: now, run_id: runId };
  const hadOnlyWarnings = incident.state === 'warning';
  const isBroken = failures.some(({ scope }) => scope.state !== 'warning');

  const cleared = removeCleared(incident, observation);
  const news = addFailures(incident, failures, now);
  if (news.length > 0) {
    const kind = open ? 'failed' : incident === latest ? 'reopened' : 'opened';
    incident.events.push({ ...event, kind, text: describeChange(news) });
  }
  if (cleared.length > 0 && incident.checks.some(isFailing)) {
    incident.events.push({ ...event, kind: 'cleared', text: describeChange(cleared) });
  }

  // An old file that is left standing must not silence the next bad one.
  if (isBroken && news.length > 0 && incident.newest_run_holds && incident.acknowledged_at !== null) {
    incident.acknowledged_at = null;
    incident.acknowledged_by = null;
    if (incident.is_announced) incident.alert_due_at = now + senderGraceMs;
  }
  if (isBroken) incident.failing_since = hadOnlyWarnings ? at : Math.min(incident.failing_since, at);
  incident.opened_at = Math.min(incident.opened_at, incident.failing_since);
  if (isRun && (!open || at >= incident.last_run_at)) {
    incident.last_run_at = at;
    incident.newest_run_holds = Number(failures.length === 0);
  }
  if (failures.length > 0 && (at >= incident.last_run_at || incident.run_id === null)) {
    incident.run_id = runId ?? incident.run_id;
  }
  if (upstream) incident.upstream = JSON.stringify(upstream);
  summarise(incident, 'passed', { ...event, text: `Passed: ${describeChange(cleared)}` });
  return incident;
}
