// The tables of deployed products and their runs.

import type { TenantRow } from './tenant-row.ts';

/** `failed` is a gate that did not pass; `error` is a run that could not reach a verdict. */
export type ProductRunStatus = 'running' | 'published' | 'failed' | 'error' | 'skipped';

export interface ProductTables {
  connections: TenantRow & {
    name: string;
    type: string;
    /** The keys that are safe to show, as JSON. */
    shown_config: string;
    /** The whole configuration, encrypted. */
    sealed_config: string;
    created_at: number;
    created_by: string;
  };
  /** Rows are only ever added. */
  deployments: TenantRow & {
    name: string;
    version: string;
    domain: string;
    hash: string;
    /** The snapshot, as a JSON object of path to text. */
    files: string;
    deployed_at: number;
    deployed_by: string;
  };
  /** Each deploy, rollback and undeploy. A major's last row says which of its versions runs. Rows are only ever added. */
  deployment_changes: TenantRow & {
    /** Counts up for the tenant. Products that were deployed together share one. */
    revision: number;
    name: string;
    major: number;
    /** Null for an undeploy. */
    version: string | null;
    /** The version reads the majors of its inputs that were deployed at this revision. */
    bound_revision: number;
    changed_at: number;
    changed_by: string;
  };
  /** One row for each attempt. */
  product_runs: TenantRow & {
    /** The `runId` of the gate's report too. */
    id: string;
    product: string;
    version: string;
    partition_key: string | null;
    attempt: number;
    status: ProductRunStatus;
    started_at: number;
    finished_at: number | null;
    row_count: number | null;
    table_version: number | null;
    /** What was read, as JSON. */
    inputs: string;
    reason: string | null;
    /** Null until the run's events have been delivered there. */
    sent_to_kafka: number | null;
    sent_to_lineage: number | null;
    /** Set once a scheduler has queued the event runs that follow from a publish. */
    followed_at: number | null;
    /** Its entry in `run_queue`. */
    entry_id: number | null;
    /** Of the error. */
    code: string | null;
    /** 1 for the last conclusive attempt at its partition, and otherwise null. */
    is_latest: number | null;
  };
  /** What a connector input keeps from run to run. */
  input_states: TenantRow & {
    product: string;
    major: number;
    input: string;
    /** Identifies the source and strategy, so that a change to either starts afresh. */
    source_hash: string;
    cursor: string | null;
    /** The Parquet files in the lake that hold its tables, as JSON. */
    files: string;
    updated_at: number;
  };
}
