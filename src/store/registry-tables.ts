// The tables of contracts and their runs.

import type { Generated } from 'kysely';
import type { TenantRow } from './tenant-row.ts';

export const runStatuses = ['COMPLIANT', 'BREACH', 'ERROR'] as const;
export type RunStatus = (typeof runStatuses)[number];

export interface RegistryTables {
  /** One row for each name that has a version or a run. */
  contracts: TenantRow & {
    name: string;
    current_version_id: number | null;
    title: string | null;
    owner: string | null;
    /** Names, columns, owners and tags, a line each. */
    search_text: string;
    expected_run_ms: number | null;
    /** The servers on each of which that run is expected, as JSON. Empty when any run will do. */
    watched_servers: Generated<string>;
  };
  contract_versions: TenantRow & {
    id: Generated<number>;
    name: string;
    version: string;
    published_at: number;
    published_by: string;
    forced: number;
    content: string;
  };
  /** A contract's newest run on each server. */
  newest_runs: TenantRow & {
    contract_name: string;
    /** Empty for runs that name none. */
    server: string;
    run_id: number;
    validated_at: number;
  };
  runs: TenantRow & {
    id: Generated<number>;
    /** The same for a retried post. */
    run_key: string;
    contract_name: string;
    contract_version: string;
    server: string | null;
    dataset_location: string;
    validated_at: number;
    status: RunStatus;
    row_count: number | null;
    duration_ms: number;
    checks: number;
    failed_checks: number;
    warnings: number;
    /** Why the first check that did not hold did not. */
    headline: string | null;
    error_message: string | null;
    /** What charts and baselines need, so that they never read whole reports. */
    measures: string;
    report: string;
    /** Its content differed from the published version's, so it changed no health. */
    is_draft: Generated<number>;
    /** Its partition, its filters or the data that it was given, for people. */
    scope: string | null;
  };
}
