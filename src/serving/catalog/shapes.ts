import type { LifecycleState } from '../../products/lifecycle.ts';
import type { Classification } from '../../products/manifest/fields.ts';
import type { ProductRunStatus } from '../../store/product-tables.ts';

/** Worst first. `blocked` is a product whose own runs hold while one upstream is failing or stale. */
export const productHealths = ['failing', 'stale', 'blocked', 'healthy', 'unpublished'] as const;
export type ProductHealth = (typeof productHealths)[number];

/** A product's line in the catalog. */
export interface ProductSummary {
  name: string;
  version: string;
  domain: string;
  owner: string;
  description: string;
  classification: Classification;
  tags: string[];
  health: ProductHealth;
  /** Why it is not healthy. */
  reason: string | null;
  last_published_at: string | null;
  /** The share of checks that passed in the last 30 days, from 0 to 100. */
  quality_score: number | null;
  endpoints: string[];
  /** The products that it reads or refers to. */
  upstream: string[];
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
  /** `superseded` is by a higher version of the same major. */
  state: LifecycleState | 'superseded';
  deployed_at: string;
  deployed_by: string;
  retires_at: string | null;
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
  /** Of the latest table version. Null where the table's statistics do not say. */
  row_count: number | null;
  partition_count: number;
  /** The newest of each, newest first. */
  partitions: { key: string; row_count: number | null; bytes: number; written_at: string }[];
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
