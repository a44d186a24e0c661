// Each contract's state, from its open incidents and from when its last run came.

import type { IncidentSummary } from '../notify/incident-view.ts';
import { incidentStates } from '../store/incident-tables.ts';
import type { Db } from '../store/open-store.ts';
import { TrothError } from '../support/errors.ts';
import { longestWaiting } from './expected-runs.ts';
import { openIncidents } from './incidents/queries.ts';
import type { Measures } from './measures.ts';
import { newestRunsByContract } from './newest-runs.ts';
import { pageOf, readCursor } from './paging.ts';
import type { PageRequest, RunSummary } from './registry.ts';
import { pageRuns, summaryColumns, summaryOf } from './runs.ts';

/** Worst first. */
export const contractStates = ['breach', 'error', 'overdue', 'compliant', 'untested'] as const;
export type ContractState = (typeof contractStates)[number];

export interface ContractStanding {
  name: string;
  title: string | null;
  owner: string | null;
  /** Null when runs have arrived for a contract that was never published. */
  version: string | null;
  state: ContractState;
  /** The worst of its open incidents, and how many there are. */
  incident_id: number | null;
  open_incidents: number;
  failing_since: string | null;
  /** The newest run on that incident's server had no failure, and earlier ones still stand. */
  newest_run_holds: boolean;
  /** The run on which the state rests, and its server. */
  run_id: number | null;
  server: string | null;
  last_run_at: string | null;
  /** When the next run is due, if the contract says how often it runs. */
  due_at: string | null;
  /** The server from whose last run that counts. */
  due_on: string | null;
}

export interface ContractHealth extends ContractStanding {
  /** Newest first. */
  recent: Pick<RunSummary, 'id' | 'overall_status' | 'validated_at'>[];
}

export interface Overview {
  counts: Record<ContractState, number>;
  contracts: ContractHealth[];
  next_cursor: string | null;
}

export interface SeriesPoint extends RunSummary {
  measures: Measures;
}

const recentRuns = 20;
const isoOf = (time: number | null | undefined): string | null =>
  typeof time === 'number' ? new Date(time).toISOString() : null;

/** Worst first, and then oldest first. */
async function incidentsByContract(db: Db, contract: string | undefined): Promise<Map<string, IncidentSummary[]>> {
  const rank = ({ state }: IncidentSummary): number => incidentStates.indexOf(state);
  const open = await openIncidents(db, { contract });
  open.sort((a, b) => rank(a) - rank(b) || Date.parse(a.failing_since) - Date.parse(b.failing_since));
  const found = new Map<string, IncidentSummary[]>();
  for (const incident of open) found.set(incident.contract, [...(found.get(incident.contract) ?? []), incident]);
  return found;
}

/** A contract is as well as its worst incident, so that a pass on staging does not hide a breach in production. */
export async function standings(
  db: Db,
  only: { name?: string; expectingRuns?: boolean } = {},
  now = Date.now(),
): Promise<ContractStanding[]> {
  let query = db
    .selectFrom('contracts as c')
    .leftJoin('contract_versions as v', 'v.id', 'c.current_version_id')
    .select(['c.name', 'c.title', 'c.owner', 'c.expected_run_ms', 'c.watched_servers', 'v.version', 'v.published_at']);
  if (only.name !== undefined) query = query.where('c.name', '=', only.name);
  if (only.expectingRuns) query = query.where('c.expected_run_ms', 'is not', null);
  const newestRuns = await newestRunsByContract(db, only.name);
  const incidents = await incidentsByContract(db, only.name);
  return (await query.execute()).map(
    ({ name, title, owner, version, expected_run_ms, watched_servers, published_at }) => {
      const runs = newestRuns.get(name) ?? [];
      const waiting = expected_run_ms === null ? undefined : longestWaiting(runs, JSON.parse(watched_servers));
      const open = incidents.get(name) ?? [];
      const [worst] = open;
      const failing = worst?.state === 'breach' || worst?.state === 'error' ? worst : undefined;
      const dueAt = expected_run_ms === null ? null : (waiting?.validated_at ?? published_at ?? 0) + expected_run_ms;
      const isOverdue = worst?.state === 'overdue' || (dueAt !== null && dueAt < now);
      const unbroken = isOverdue ? 'overdue' : runs.length > 0 ? 'compliant' : 'untested';
      return {
        name,
        title,
        owner,
        version,
        state: failing ? (failing.state as ContractState) : unbroken,
        incident_id: worst?.id ?? null,
        open_incidents: open.length,
        failing_since: failing?.failing_since ?? null,
        newest_run_holds: failing?.newest_run_holds ?? false,
        run_id: failing ? failing.run_id : (runs[0]?.run_id ?? null),
        server: failing ? failing.server : runs[0]?.server || null,
        last_run_at: isoOf(runs[0]?.validated_at),
        due_at: isoOf(dueAt),
        due_on: waiting?.server || null,
      };
    },
  );
}

export async function standingOf(db: Db, name: string): Promise<ContractStanding> {
  const [standing] = await standings(db, { name });
  if (!standing) throw new TrothError('contract-not-found', `Contract "${name}" not found`);
  return standing;
}

export async function withHealth(db: Db, standing: ContractStanding): Promise<ContractHealth> {
  const { items } = await pageRuns(db, { contract: standing.name, limit: recentRuns });
  return {
    ...standing,
    recent: items
      .filter(({ draft }) => !draft)
      .map(({ id, overall_status, validated_at }) => ({ id, overall_status, validated_at })),
  };
}

/** Counts over every contract, and one page of contracts with the worst first. */
export async function overview(db: Db, { limit, cursor }: PageRequest, state?: ContractState): Promise<Overview> {
  const all = await standings(db);
  const positionOf = (standing: ContractStanding): string =>
    `${contractStates.indexOf(standing.state)}${standing.name}`;
  const after = cursor ? readCursor(cursor) : '';
  const listed = all
    .filter((standing) => positionOf(standing) > after && (state === undefined || standing.state === state))
    .sort((a, b) => (positionOf(a) < positionOf(b) ? -1 : 1));
  const page = pageOf(listed, limit, (standing) => withHealth(db, standing), positionOf);
  const counts = contractStates.map((each) => [each, all.filter((standing) => standing.state === each).length]);
  return {
    counts: Object.fromEntries(counts),
    contracts: await Promise.all(page.items),
    next_cursor: page.next ?? null,
  };
}

/** The latest runs with their measures, oldest first. */
export async function runSeries(db: Db, name: string, limit: number, server?: string): Promise<SeriesPoint[]> {
  let query = db
    .selectFrom('runs')
    .select(summaryColumns)
    .select('measures')
    .where('contract_name', '=', name)
    .where('is_draft', '=', 0);
  if (server !== undefined) query = query.where('server', '=', server);
  const rows = await query.orderBy('validated_at', 'desc').orderBy('id', 'desc').limit(limit).execute();
  return rows.reverse().map(({ measures, ...row }) => ({ ...summaryOf(row), measures: JSON.parse(measures) }));
}
