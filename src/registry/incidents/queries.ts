// Lists and shows incidents. A list reads no check, so its cost does not grow with what is failing.

import type { IncidentCheck, IncidentDetail, IncidentReport, IncidentSummary } from '../../notify/incident-view.ts';
import type { Db } from '../../store/open-store.ts';
import { pageOf, readCursor } from '../paging.ts';
import type { IncidentFilter, Page, PageRequest } from '../registry.ts';
import { isFlapping } from './alert-rules.ts';
import {
  describeScope,
  type FailingCheck,
  incidentKey,
  isFailing,
  type Subject,
  stateOfCheck,
  worstFirst,
} from './incident.ts';
import { latestIncident, readIncident, type StoredIncident } from './incident-store.ts';

const summaryColumns = [
  'id',
  'uid',
  'contract_name',
  'server',
  'major',
  'state',
  'headline',
  'failing_checks',
  'opened_at',
  'failing_since',
  'last_run_at',
  'newest_run_holds',
  'run_id',
  'reopenings',
  'resolved_at',
  'resolution',
  'resolution_note',
  'acknowledged_at',
  'acknowledged_by',
  'assignee',
  'muted_until',
  'cause_id',
  'last_alert_at',
] as const;

const mostShownChecks = 500;
const mostShownScopes = 100;
const mostShownEvents = 200;

const iso = (time: number): string => new Date(time).toISOString();
const isoOrNull = (time: number | null): string | null => (time === null ? null : iso(time));

function summaryOf(row: Pick<StoredIncident, (typeof summaryColumns)[number]>, now = Date.now()): IncidentSummary {
  const { id, uid, major, state, headline, failing_checks, run_id, resolution, acknowledged_by, assignee } = row;
  const isOpen = row.resolved_at === null;
  return {
    ...{ id, key: incidentKey(id), uid, contract: row.contract_name, server: row.server || null, major },
    status: !isOpen ? 'resolved' : row.acknowledged_at === null ? 'open' : 'acknowledged',
    ...{ state, headline, failing_checks, run_id, resolution, acknowledged_by, assignee },
    opened_at: iso(row.opened_at),
    failing_since: iso(row.failing_since),
    last_run_at: iso(row.last_run_at),
    newest_run_holds: isOpen && row.newest_run_holds === 1,
    is_flapping: isFlapping(row),
    resolved_at: isoOrNull(row.resolved_at),
    acknowledged_at: isoOrNull(row.acknowledged_at),
    muted_until: row.muted_until !== null && row.muted_until > now ? iso(row.muted_until) : null,
    resolution_note: row.resolution_note,
    cause_id: row.cause_id,
    last_alert_at: isoOrNull(row.last_alert_at),
  };
}

function checkOf(check: FailingCheck, mostScopes: number): IncidentCheck {
  const { key, name, type, model, field, scopes } = check;
  return {
    ...{ key, name, type, model, field },
    state: stateOfCheck(check),
    failed_runs: check.failedRuns,
    scope_count: scopes.length + (check.unlistedScopes ?? 0),
    scopes: scopes
      .toSorted((a, b) => b.lastAt - a.lastAt)
      .slice(0, mostScopes)
      .map((scope) => ({
        label: describeScope(scope),
        location: scope.location || null,
        filter: scope.filter ?? null,
        partition: scope.partition ?? null,
        state: scope.state,
        reason: scope.reason,
        since: iso(scope.since),
        last_failed_at: iso(scope.lastAt),
        run_id: scope.runId,
      })),
  };
}

/** `first` has the keys of checks to put before the others. */
export function reportOf(incident: StoredIncident, mostScopes: number, first: string[] = []): IncidentReport {
  const leading = new Set(first);
  const checks = worstFirst(incident.checks)
    .sort((a, b) => Number(leading.has(b.key)) - Number(leading.has(a.key)))
    .slice(0, mostShownChecks);
  return { ...summaryOf(incident), checks: checks.map((check) => checkOf(check, mostScopes)) };
}

export async function getIncident(db: Db, id: number): Promise<IncidentDetail> {
  const incident = await readIncident(db, id);
  const events = await db
    .selectFrom('incident_events')
    .select(['at', 'kind', 'actor', 'text', 'run_id'])
    .where('incident_id', '=', id)
    .orderBy('id', 'desc')
    .limit(mostShownEvents)
    .execute();
  return { ...reportOf(incident, mostShownScopes), timeline: events.map((event) => ({ ...event, at: iso(event.at) })) };
}

/** Newest first. */
export async function pageIncidents(
  db: Db,
  { status = 'open', contract, assignee, limit, cursor }: Omit<IncidentFilter, 'limit'> & PageRequest,
): Promise<Page<IncidentSummary>> {
  let query = db.selectFrom('incidents').select(summaryColumns);
  if (status !== 'all') query = query.where('resolved_at', status === 'open' ? 'is' : 'is not', null);
  if (contract !== undefined) query = query.where('contract_name', '=', contract);
  if (assignee !== undefined) query = query.where('assignee', '=', assignee);
  if (cursor) query = query.where('id', '<', Number(readCursor(cursor, /^\d{1,15}$/)));
  const rows = await query
    .orderBy('id', 'desc')
    .limit(limit + 1)
    .execute();
  return pageOf(
    rows,
    limit,
    (row) => summaryOf(row),
    ({ id }) => String(id),
  );
}

/** Every open incident of the tenant, or of one contract or product. */
export async function openIncidents(db: Db, only: { contract?: string | undefined } = {}): Promise<IncidentSummary[]> {
  let query = db.selectFrom('incidents').select(summaryColumns).where('resolved_at', 'is', null);
  if (only.contract !== undefined) query = query.where('contract_name', '=', only.contract);
  return (await query.execute()).map((row) => summaryOf(row));
}

/** The subjects on which this check of lateness is failing. */
export async function overdueSubjects(db: Db, key: string): Promise<Subject[]> {
  const rows = await db
    .selectFrom('incidents')
    .select(['contract_name as contract', 'server', 'major', 'checks'])
    .where('resolved_at', 'is', null)
    .where('checks', 'like', `%"key":"${key}"%`)
    .execute();
  const isOverdue = (check: FailingCheck): boolean => check.key === key && isFailing(check);
  return rows.flatMap(({ checks, ...subject }) => (JSON.parse(checks).some(isOverdue) ? subject : []));
}

/** Why each partition of a product's major is failing, by its key. A run of the whole product has the key null. */
export async function failingPartitions(db: Db, product: string, major: number): Promise<Map<string | null, string>> {
  const incident = await latestIncident(db, { contract: product, server: '', major });
  const scopes = worstFirst(incident?.checks.filter(isFailing) ?? []).flatMap((check) => check.scopes);
  const broken = scopes.filter(({ state }) => state === 'breach' || state === 'error');
  return new Map(broken.reverse().map(({ partition = null, reason }) => [partition, reason]));
}
