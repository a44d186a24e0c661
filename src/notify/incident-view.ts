// An incident as the API gives it out and as an alert carries it.

import type { IncidentEventKind, IncidentState, Resolution } from '../store/incident-tables.ts';

/** An incident, as lists show it. */
export interface IncidentSummary {
  id: number;
  /** Such as `INC-12`. */
  key: string;
  /** Unique across registries. */
  uid: string;
  contract: string;
  server: string | null;
  /** Set for a product. */
  major: number | null;
  status: 'open' | 'acknowledged' | 'resolved';
  /** The worst of its checks. A resolved incident keeps its last. */
  state: IncidentState;
  headline: string;
  failing_checks: number;
  opened_at: string;
  failing_since: string;
  last_run_at: string;
  /** The newest run had no failure, and earlier failures in other scopes still stand. */
  newest_run_holds: boolean;
  /** The last run that failed, if it was recorded. */
  run_id: number | null;
  is_flapping: boolean;
  resolved_at: string | null;
  resolution: Resolution | null;
  /** What resolved it, in words. */
  resolution_note: string | null;
  acknowledged_at: string | null;
  acknowledged_by: string | null;
  assignee: string | null;
  /** Null once that time has passed. */
  muted_until: string | null;
  /** The upstream incident whose alert stands for this one's. */
  cause_id: number | null;
  /** Null while nobody has been alerted. */
  last_alert_at: string | null;
}

export interface IncidentScope {
  /** The location, filter and partition in words. */
  label: string;
  location: string | null;
  filter: string | null;
  partition: string | null;
  state: IncidentState;
  reason: string;
  since: string;
  last_failed_at: string;
  run_id: number | null;
}

export interface IncidentCheck {
  key: string;
  name: string;
  type: string;
  model: string | null;
  field: string | null;
  state: IncidentState;
  failed_runs: number;
  /** All that it fails in, of which `scopes` may list only the newest. */
  scope_count: number;
  /** Newest first. */
  scopes: IncidentScope[];
}

/** An incident with the checks that fail now, worst first. */
export interface IncidentReport extends IncidentSummary {
  checks: IncidentCheck[];
}

export interface IncidentEvent {
  at: string;
  kind: IncidentEventKind;
  actor: string | null;
  text: string;
  run_id: number | null;
}

/** An incident with its failing checks and its timeline. */
export interface IncidentDetail extends IncidentReport {
  /** Newest first. */
  timeline: IncidentEvent[];
}
