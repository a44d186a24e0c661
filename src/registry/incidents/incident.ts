// An incident as it is worked on in memory, and the changes that every cause of one shares. No I/O.

import { randomUUID } from 'node:crypto';
import type { Selectable } from 'kysely';
import { counted, shorten } from '../../report/wording.ts';
import {
  type IncidentState,
  type IncidentTables,
  incidentStates,
  type Resolution,
} from '../../store/incident-tables.ts';

/** What an incident is about. */
export interface Subject {
  contract: string;
  /** Empty for runs that name none. */
  server: string;
  /** Set for a product. */
  major: number | null;
}

export interface Upstream {
  product: string;
  major: number;
}

/** The rows that a check was tested on. */
export interface Scope {
  /** Empty for a product, and for a server's own data that could not be opened. Null where it is not known. */
  location: string | null;
  filter?: string | undefined;
  partition?: string | undefined;
  /** Digests, by name, of the variables that chose the rows where the location does not show them. */
  variables?: Record<string, string> | undefined;
}

export interface FailingScope extends Scope {
  state: IncidentState;
  reason: string;
  since: number;
  lastAt: number;
  runId: number | null;
  /** The latest version of the contract that it failed under. */
  version: string;
  /** Of the error, if it has one. */
  code?: string | undefined;
  /** The rows break the rule together, as with a row count, so a pass over more rows says nothing about them. */
  isAggregate?: boolean | undefined;
  /** The schema alone shows the failure. */
  isMetadata?: boolean | undefined;
}

/** How bad a check was said to be, the mildest first. */
export const alertLevels = ['warning', 'error', 'failure'] as const;
export type AlertLevel = (typeof alertLevels)[number];

export interface FailingCheck {
  key: string;
  name: string;
  type: string;
  engine: string;
  model: string | null;
  field: string | null;
  /** Oldest first. Empty once it has cleared. */
  scopes: FailingScope[];
  /** Scopes that had no room in the list. No pass clears them. */
  unlistedScopes?: number;
  /** Since it last started to fail. */
  failedRuns: number;
  alerted?: AlertLevel | undefined;
  clearedAt?: number | undefined;
}

type IncidentRow = Omit<Selectable<IncidentTables['incidents']>, 'tenant_id'>;
export type NewEvent = Pick<IncidentTables['incident_events'], 'at' | 'kind' | 'text'> &
  Partial<Pick<IncidentTables['incident_events'], 'actor' | 'run_id'>>;

export interface Incident extends Omit<IncidentRow, 'id' | 'checks'> {
  /** Unset until it is stored. */
  id: number | undefined;
  checks: FailingCheck[];
  /** What has happened since it was read. */
  events: NewEvent[];
}

/** A failure this soon after a recovery is the same trouble. */
export const flapWindowMs = 6 * 3_600_000;
/** The run that makes an alert due sends it if it can. A server waits this long for that. */
export const senderGraceMs = 60_000;

export const incidentKey = (id: number): string => `INC-${id}`;

/** Its page on a dashboard. */
export const incidentPath = (id: number): string => `/ui/incidents/${id}`;

export const subjectOf = (row: Pick<IncidentRow, 'contract_name' | 'server' | 'major'>): Subject => ({
  contract: row.contract_name,
  server: row.server,
  major: row.major,
});

export const isFailing = (check: FailingCheck): boolean => check.scopes.length > 0 || Boolean(check.unlistedScopes);

/** Unlisted scopes count as a breach, since what they were is no longer known. */
export function stateOfCheck({ scopes, unlistedScopes }: FailingCheck): IncidentState {
  if (unlistedScopes) return 'breach';
  return incidentStates.find((state) => scopes.some((scope) => scope.state === state)) ?? 'warning';
}

export function worstFirst(checks: FailingCheck[]): FailingCheck[] {
  return incidentStates.flatMap((state) => checks.filter((check) => isFailing(check) && stateOfCheck(check) === state));
}

export function describeScope({ location, filter, partition }: Scope): string {
  return [partition && `partition ${partition}`, location, filter && `where ${filter}`].filter(Boolean).join(' ');
}

export function listChecks(checks: Pick<FailingCheck, 'name'>[]): string {
  const names = checks.slice(0, 3).map(({ name }) => shorten(name, 120));
  return names.join('; ') + (checks.length > 3 ? `; and ${counted(checks.length - 3, 'more check')}` : '');
}

export function newIncident({ contract, server, major }: Subject, at: number): Incident {
  return {
    id: undefined,
    uid: randomUUID(),
    contract_name: contract,
    server,
    major,
    state: 'warning',
    headline: '',
    failing_checks: 0,
    opened_at: at,
    failing_since: at,
    last_run_at: at,
    newest_run_holds: 0,
    run_id: null,
    reopenings: 0,
    resolved_at: null,
    resolution: null,
    resolution_note: null,
    acknowledged_at: null,
    acknowledged_by: null,
    assignee: null,
    muted_until: null,
    cause_id: null,
    is_announced: 0,
    last_alert_at: null,
    alert_due_at: null,
    alert_failures: 0,
    alert_claim: null,
    upstream: '[]',
    checks: [],
    events: [],
  };
}

export function mayReopen({ resolution, resolved_at }: Incident, now: number): boolean {
  return resolution === 'passed' && resolved_at !== null && now - resolved_at < flapWindowMs;
}

/** Brings the summary in line with the checks. An incident with none left is resolved, for the reason in `ending`. */
export function summarise(incident: Incident, resolution: Resolution, ending: Omit<NewEvent, 'kind'>): void {
  const now = ending.at;
  for (const check of incident.checks) if (!isFailing(check)) check.clearedAt ??= now;
  // A check that has just cleared is remembered, so that its flapping alerts nobody again.
  incident.checks = incident.checks.filter(({ clearedAt = now }) => now - clearedAt < flapWindowMs);
  const failing = worstFirst(incident.checks);
  const [worst] = failing;
  if (worst) {
    incident.state = stateOfCheck(worst);
    incident.headline = worst.scopes.findLast(({ state }) => state === incident.state)?.reason ?? worst.name;
    incident.failing_checks = failing.length;
  } else if (incident.resolved_at === null) {
    incident.resolved_at = now;
    incident.resolution = resolution;
    incident.resolution_note = resolution === 'manual' ? `${ending.actor}: ${ending.text}` : ending.text;
    incident.alert_due_at = incident.is_announced ? now + (resolution === 'passed' ? senderGraceMs : 0) : null;
    incident.events.push({ ...ending, kind: 'resolved' });
  }
}

/** Clears checks in all of their scopes. */
export function clearChecks(checks: FailingCheck[]): void {
  for (const check of checks) {
    check.scopes = [];
    delete check.unlistedScopes;
  }
}
