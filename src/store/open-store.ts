// Opens the store.

import type { Settings } from '../config/settings.ts';
import { TrothError } from '../support/errors.ts';
import type { Backend, Db } from './backend.ts';
import { locateStore, rememberDatabaseUrl, shownAddress } from './locate-store.ts';
import { migrate } from './migrate.ts';
import type { StoreKind } from './migrations/migration.ts';
import { tenantScope } from './tenant-scope.ts';
import { storeUnavailable } from './unavailable.ts';

export type { Db } from './backend.ts';

/** The tenant that every store starts with, and that local commands work in. */
export const defaultTenant = 'default';

export interface Store {
  kind: StoreKind;
  location: string;
  /** Sees every tenant. For tenants, keys and work that spans tenants; never for a caller's request. */
  system: Db;
  /**
   * Sees and writes only this tenant's rows, with no `tenant_id` in the query. SQLite has one connection, so inside
   * a transaction use only the handle that it gives you.
   */
  tenant(slug: string): Db;
  close(): Promise<void>;
}

export interface StoreOptions {
  settings: Settings;
  /** Set by the commands that run a server, for which `DATABASE_URL` always means Troth's database. */
  administering?: boolean | undefined;
}

/** Opens the store, making and migrating it as needed. */
export async function openStore({ settings, administering = false }: StoreOptions): Promise<Store> {
  const { kind, address } = locateStore(settings, administering);
  let backend: Backend | undefined;
  try {
    backend =
      kind === 'postgres'
        ? (await import('./postgres.ts')).openPostgres(address)
        : await (await import('./sqlite.ts')).openSqlite(address);
    await migrate(backend);
  } catch (cause) {
    await backend?.close();
    if (cause instanceof TrothError) throw cause;
    throw storeUnavailable(shownAddress(address), cause);
  }
  if (administering) rememberDatabaseUrl(settings);
  const { location, system, guarded, close } = backend;
  const handles = new Map<string, Db>();
  function tenant(slug: string): Db {
    const handle = handles.get(slug) ?? guarded(slug).withPlugin(tenantScope(slug));
    handles.set(slug, handle);
    return handle;
  }
  return { kind, location, system, tenant, close };
}
