// The tables of the run queue and schedules.

import type { Generated } from 'kysely';
import type { TenantRow } from './tenant-row.ts';

/** `waiting` is for inputs, `queued` for a free slot or the next attempt. */
export const openStates = ['waiting', 'queued', 'running'] as const;
export const queueStates = [...openStates, 'published', 'skipped', 'failed', 'error', 'cancelled'] as const;
export type QueueState = (typeof queueStates)[number];

export const triggers = ['cron', 'look_back', 'event', 'stale', 'manual', 'replay'] as const;
export type Trigger = (typeof triggers)[number];

export const entryKinds = ['product', 'monitor', 'pipeline'] as const;
export type EntryKind = (typeof entryKinds)[number];

export interface ProductionTables {
  /** What an admin has granted. A tenant with no row has the defaults. */
  tenant_grants: TenantRow & { grants: string };
  /** One row for each run that is due, over all of its attempts. */
  run_queue: TenantRow & {
    id: Generated<number>;
    kind: EntryKind;
    /** The name of the product, monitor or pipeline. Only a product has a major and a period. */
    product: string;
    major: number;
    period: string;
    is_keyed: number;
    trigger: Trigger;
    /** Shared by the steps of one manual request. */
    request_id: string | null;
    /** The steps of that request that come first, as a JSON list of ids. */
    needs: Generated<string>;
    state: QueueState;
    /** The attempts that have ended. One that was lost with its server does not count. */
    attempts: Generated<number>;
    /** The `product_runs` ids of every claim, as JSON. */
    run_ids: Generated<string>;
    /** The id of the attempt that holds the lease. */
    claim: string | null;
    /** By the machine's clock, where the other times follow the schedule's. */
    lease_until: number | null;
    created_at: number;
    due_at: number;
    finished_at: number | null;
    reason: string | null;
    /** The last attempt's outcome, as JSON. */
    result: string | null;
    is_dead_letter: Generated<number>;
    cause: string | null;
    /** What its attempts said. */
    log: string | null;
    /** `EntryOptions`, as JSON. */
    options: Generated<string>;
    /** When the first run in the chain that led to this one came due. */
    origin_at: number;
    /** The state of the product's inputs when the entry stopped waiting for them. */
    inputs_digest: string | null;
    /** Set when a command runs it and not a server: that command's machine and process, as JSON. */
    local_process: string | null;
    cancelled_by: string | null;
  };
  schedules: TenantRow & {
    kind: EntryKind;
    product: string;
    major: number;
    /** The expression and zone that `next_at` came from. */
    cron: string;
    next_at: number;
  };
  /** Those that have been announced as stale, and have not published since. */
  stale_products: TenantRow & { product: string; major: number };
  audit_log: TenantRow & { id: Generated<number>; at: number; actor: string; action: string; subject: string };
  idempotency_keys: TenantRow & {
    key_hash: string;
    request_hash: string;
    created_at: number;
    /** Null while the first call is in hand. */
    status: number | null;
    body: string | null;
  };
}
