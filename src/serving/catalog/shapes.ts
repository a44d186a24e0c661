// The catalog's replies.

import type { ProductHealth } from '../../products/freshness/health.ts';
import type { PartitionState } from '../../products/freshness/partition-states.ts';
import type { LifecycleState } from '../../products/lifecycle.ts';
import type { Classification } from '../../products/manifest/fields.ts';
import type { ProductRunStatus } from '../../store/product-tables.ts';

export { type ProductHealth, productHealths } from '../../products/freshness/health.ts';

/** A product's line in the catalog. */
export interface ProductSummary {
  name: string;
  major: number;
  version: string;
  /** The version that answers for the bare name: that of the highest major that has published. */
  served_version: string | null;
  /** Its table in SQL. */
  sql_name: string;
  column_names: string[];
  domain: string;
  owner: string;
  description: string;
  classification: Classification;
  tags: string[];
  health: ProductHealth;
  /** Why it is not healthy. */
  reason: string | null;
  /** The failing or stale majors upstream, as `name@major`. */
  blocked_by: string[];
  /** Of the newest rows. A backfill, a run on cached rows and a rollback do not count. */
  last_published_at: string | null;
  /** The share of checks that passed in the last 30 days, from 0 to 100. */
  quality_score: number | null;
  endpoints: string[];
  /** The products that it reads or refers to. */
  upstream: string[];
  /** The same, as `name@major`. */
  upstream_refs: string[];
  /** The connections that it reads. */
  sources: string[];
}

export interface ProductColumn {
  name: string;
  type: string;
  role: string;
  primary_key: boolean;
  nullable: boolean;
  deprecated: boolean;
  description: string | null;
  classification: Classification;
  /** Null for this caller on every route. */
  masked: boolean;
}

export interface ProductEndpoint {
  type: string;
  description: string | null;
  config: Record<string, unknown>;
  /** A request to start from. */
  example: string;
}

export interface DeployedVersion {
  version: string;
  /** `superseded` is by another version of the same major, or by an undeploy. */
  state: LifecycleState | 'superseded';
  deployed_at: string;
  deployed_by: string;
  retires_at: string | null;
}

/** A product's catalog entry, with its columns, endpoints and versions. */
export interface ProductPartition {
  key: string;
  state: PartitionState;
  reason: string | null;
  /** Of the last attempt at it. */
  run_id: string | null;
  row_count: number | null;
  bytes: number;
  /** Null when it has no published rows. */
  written_at: string | null;
}

/** A product's catalog entry, with its columns, endpoints and versions. */
export interface ProductDetail extends ProductSummary {
  state: LifecycleState;
  retires_at: string | null;
  schedule: { type: string; expression: string | null; timezone: string };
  columns: ProductColumn[];
  serving: ProductEndpoint[];
  versions: DeployedVersion[];
  /** Everything that a failure here would hold up, nearest first. */
  downstream: string[];
  downstream_refs: string[];
  /** Of the latest table version. Null where the table's statistics do not say. */
  row_count: number | null;
  /** Of those that are published. */
  partition_count: number;
  /** How many are in each state. */
  partition_states: Partial<Record<PartitionState, number>>;
  /** The newest of each, newest first. */
  partitions: ProductPartition[];
  table_versions: {
    version: number;
    committed_at: string;
    product_version: string | null;
    partitions: string[];
    restored: number | null;
  }[];
  runs: {
    id: string;
    status: ProductRunStatus;
    partition: string | null;
    attempt: number;
    started_at: string;
    duration_ms: number | null;
    row_count: number | null;
    reason: string | null;
    /** The gate's report at `/validation-results/{id}`. */
    report_id: number | null;
  }[];
  visualization: { title: string; refresh_seconds: number | null; bucket: string | null; measures: string[] } | null;
}
