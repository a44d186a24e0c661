// The lock under which a tenant's queue and deployments change.

import type { Db } from './open-store.ts';

/** A transaction that no other holder of the tenant's lock overlaps, on any server. Use only the handle given. */
export function withTenantLock<Result>(db: Db, work: (locked: Db) => Promise<Result>): Promise<Result> {
  return db.transaction().execute(async (locked) => {
    await locked
      .insertInto('tenant_grants')
      .values({ grants: '{}' })
      .onConflict((conflict) =>
        conflict.column('tenant_id').doUpdateSet((row) => ({ grants: row.ref('tenant_grants.grants') })),
      )
      .execute();
    return work(locked);
  });
}
