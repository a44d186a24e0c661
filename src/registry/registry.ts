// The registry's interface, and the shapes of its API.

import type { History } from '../checks/history.ts';
import type { Run } from '../checks/run.ts';
import type { Contract } from '../contract/model.ts';
import type { Alert } from '../notify/alert.ts';
import type { IncidentDetail, IncidentReport, IncidentSummary } from '../notify/incident-view.ts';
import type { RunStatus } from '../store/registry-tables.ts';
import type { DueRules } from './incidents/alert-rules.ts';
import type { Subject } from './incidents/incident.ts';

export type { RunStatus };

/** The registry, whether behind a URL or in the local store. Every method throws a `TrothError` when it fails. */
export interface Registry extends AlertLedger {
  /** A URL or a path, for messages. */
  readonly location: string;
  /** The current version unless one is named. Throws `contract-not-found`. */
  getContract(name: string, version?: string): Promise<Contract>;
  /** Throws `version-exists`, `breaking-change` or `literal-secret` when it refuses. */
  publishContract(contract: Contract, options?: PublishOptions): Promise<Publication>;
  /** Current versions, by name. */
  listContracts(): Promise<ContractSummary[]>;
  /** Newest first. */
  listVersions(name: string): Promise<ContractSummary[]>;
  /** A run is stored once, however often its `runId` is recorded. */
  recordRun(run: Run): Promise<RecordedRun>;
  /** Newest first. */
  listRuns(filter?: RunFilter): Promise<RunSummary[]>;
  /** For `RunOptions.history`. */
  history(name: string, scope?: HistoryScope): History;
  /** Newest first. */
  listIncidents(filter?: IncidentFilter): Promise<IncidentSummary[]>;
  /** Throws `incident-not-found`. */
  getIncident(id: number): Promise<IncidentDetail>;
  /** Acknowledges, assigns, mutes or resolves an open incident. */
  actOnIncident(id: number, action: IncidentAction): Promise<IncidentDetail>;
  close(): Promise<void>;
}

/** Which alerts have been sent. Of all the runs and servers that ask for a due alert, one gets it. */
export interface AlertLedger {
  claimAlert(request: ClaimRequest): Promise<ClaimReply>;
  reportDeliveries(incidentId: number, report: DeliveryReport): Promise<void>;
}

export interface ClaimRequest extends Subject, DueRules {
  /** Made up by the sender, so that a request which is repeated gets the same alert. */
  claimId: string;
}

export type ClaimReply =
  | { alert: Pick<Alert, 'kind' | 'isReminder'>; incident: IncidentReport; url?: string | undefined }
  /** `reason` is null when there is no incident to speak of. */
  | { alert: null; reason: string | null };

export interface DeliveryReport {
  claimId: string;
  /** Empty when the sender has no channel. */
  deliveries: { channel: string; error?: string | undefined }[];
}

/** Which incidents to list. */
export interface IncidentFilter {
  /** `open` unless set, which includes those that are acknowledged. */
  status?: 'open' | 'resolved' | 'all' | undefined;
  contract?: string | undefined;
  assignee?: string | undefined;
  /** 50 unless set. */
  limit?: number | undefined;
}

/** A null assignee unassigns, and a null `until` ends a mute. */
export type IncidentAction =
  | { action: 'acknowledge'; note?: string | undefined }
  | { action: 'assign'; assignee: string | null; note?: string | undefined }
  | { action: 'mute'; until: string | null; note?: string | undefined }
  | { action: 'resolve'; note: string };

/** Which earlier runs a run may be compared with. */
export interface HistoryScope {
  /** Leaves out runs on other servers. */
  server?: string | undefined;
  /** Runs with a row filter have a history of their own. */
  filtered?: boolean | undefined;
}

export interface PublishOptions {
  /** Accepts a breaking change that has no new major version. */
  force?: boolean | undefined;
  /** Gives the same answer and stores nothing. */
  dryRun?: boolean | undefined;
}

export interface Publication {
  name: string;
  version: string;
  outcome: 'published' | 'unchanged' | 'would-publish';
}

export interface RecordedRun {
  id: number;
  /** Its content differs from the published version's, so it changed no health. */
  draft: boolean;
  /** The incident that is open on its contract and server, with this run taken in. */
  incidentId?: number | undefined;
  /** The run's page, when there is a server. */
  url?: string | undefined;
}

/** Which recorded runs to list. */
export interface RunFilter {
  contract?: string | undefined;
  statuses?: RunStatus[] | undefined;
  server?: string | undefined;
  /** 50 unless set. */
  limit?: number | undefined;
}

// The shapes below are the API's own, which are Akad's with more fields.

/** One published version of a contract. */
export interface ContractSummary {
  id: number;
  name: string;
  version: string;
  published_at: string;
  is_current: boolean;
  published_by: string;
  forced: boolean;
}

export interface ContractDetail extends ContractSummary {
  content: Record<string, unknown>;
}

/** A recorded run, without its checks. */
export interface RunSummary {
  id: number;
  contract_name: string;
  contract_version: string;
  dataset_location: string;
  validated_at: string;
  overall_status: RunStatus;
  row_count: number | null;
  error_message: string | null;
  server: string | null;
  duration_ms: number;
  checks: number;
  failed_checks: number;
  warnings: number;
  /** Why the first check that did not hold did not. */
  headline: string | null;
  /** Its partition, its filters or the data that it was given, in words. */
  scope: string | null;
  /** Its content differed from the published version's, so it changed no health. */
  draft: boolean;
}

export interface Page<Item> {
  items: Item[];
  /** The cursor of the next page, if there is one. */
  next?: string | undefined;
}

export interface PageRequest {
  limit: number;
  cursor?: string | undefined;
}

/** The publisher's name for whoever has the store's `TROTH_HOME`. */
export const localPublisher = 'local';
