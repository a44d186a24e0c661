// The tables that hold health: incidents, their timelines, and the monitors that feed them.

import type { Generated } from 'kysely';
import type { TenantRow } from './tenant-row.ts';

/** Worst first. An incident of warnings alone leaves its contract compliant. */
export const incidentStates = ['breach', 'error', 'overdue', 'warning'] as const;
export type IncidentState = (typeof incidentStates)[number];

export const resolutions = ['passed', 'published', 'manual'] as const;
export type Resolution = (typeof resolutions)[number];

export const incidentEventKinds = [
  'opened',
  'reopened',
  'failed',
  'cleared',
  'resolved',
  'acknowledged',
  'assigned',
  'muted',
  'unmuted',
  'alerted',
  'not_alerted',
] as const;
export type IncidentEventKind = (typeof incidentEventKinds)[number];

export interface IncidentTables {
  /** At most one is open for each contract, server and major. */
  incidents: TenantRow & {
    id: Generated<number>;
    /** Unique across stores, so that a pager can tell two incidents of one number apart. */
    uid: string;
    contract_name: string;
    /** Empty for runs that name none. */
    server: string;
    /** Set for a product. */
    major: number | null;
    state: IncidentState;
    headline: string;
    failing_checks: number;
    opened_at: number;
    /** Later than `opened_at` once it has been reopened. */
    failing_since: number;
    last_run_at: number;
    newest_run_holds: number;
    /** The last run that failed, if it was recorded. */
    run_id: number | null;
    reopenings: number;
    resolved_at: number | null;
    resolution: Resolution | null;
    resolution_note: string | null;
    acknowledged_at: number | null;
    acknowledged_by: string | null;
    assignee: string | null;
    muted_until: number | null;
    /** The upstream incident whose alert stands for this one's. */
    cause_id: number | null;
    /** The last alert said that it is failing, so a recovery is owed. */
    is_announced: number;
    last_alert_at: number | null;
    /** When a server is next to see whether an alert is due. */
    alert_due_at: number | null;
    /** Deliveries in a row that reached nobody. */
    alert_failures: number;
    /** The alert that is being sent, as JSON. */
    alert_claim: string | null;
    /** The products above it, as JSON. */
    upstream: string;
    /** Each check with its scopes, as JSON. */
    checks: string;
  };
  monitors: TenantRow & {
    id: Generated<number>;
    /** The contract and server, as the queue knows it. */
    name: string;
    contract_name: string;
    server: string;
    connection: string | null;
    schedule: string;
    timezone: string;
    timeout_seconds: number;
    changed_at: number;
    changed_by: string;
    last_run_id: number | null;
  };
  incident_events: TenantRow & {
    id: Generated<number>;
    incident_id: number;
    at: number;
    kind: IncidentEventKind;
    /** Set for what a person did. */
    actor: string | null;
    text: string;
    run_id: number | null;
  };
}
