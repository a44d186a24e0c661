// All of the store's tables.

import type { ColumnType } from 'kysely';
import type { IncidentTables } from './incident-tables.ts';
import type { ProductTables } from './product-tables.ts';
import type { ProductionTables } from './production-tables.ts';
import type { RegistryTables } from './registry-tables.ts';
import type { ServingTables } from './serving-tables.ts';
import type { TenantRow } from './tenant-row.ts';

/** Times are milliseconds since 1970, flags are 0 or 1, and JSON is text, so both databases read alike. */
export interface Tables extends RegistryTables, IncidentTables, ProductTables, ProductionTables, ServingTables {
  schema_migrations: { version: number; applied_at: number };
  pipelines: TenantRow & {
    name: string;
    /** Its schedule, tables and connections. */
    summary: string;
    /** Its files. */
    bundle: string;
    /** The folders that it was deployed from, if that was on this machine. */
    origin: string | null;
    warehouse: string;
    /** By resource, the bytes of log that its replication slot held back in the last run. */
    slot_lags: ColumnType<string | null, never, string>;
    /** When its last run succeeded. */
    published_at: ColumnType<number | null, never, number>;
    /** 0 until the event runs that follow from that run are queued. */
    is_followed: ColumnType<number, never, number>;
    deployed_at: number;
    deployed_by: string;
  };
  server_keys: { name: string; value: string };
  tenants: { id: string; created_at: number };
  tokens: TenantRow & {
    /** A hash of the token's `jti`, so that a copy of the database cannot be turned into tokens. */
    id: string;
    role: Role;
    name: string;
    created_at: number;
    expires_at: number | null;
    revoked_at: number | null;
  };
}

export const roles = ['viewer', 'developer', 'admin'] as const;
export type Role = (typeof roles)[number];
