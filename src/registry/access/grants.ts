// What a tenant is allowed to do.

import { parseHostRule } from '../../http/network-rules.ts';
import { type Db, defaultTenant, type Store } from '../../store/open-store.ts';
import { TrothError } from '../../support/errors.ts';
import { recordAudit } from './audit.ts';
import { tenantExists } from './tenants.ts';

/** What the server's admin lets a tenant do. */
export interface Grants {
  /** May run Python and TypeScript, which cannot be confined. */
  trusted: boolean;
  /** The private hosts and networks that its connections may reach. */
  allow: string[];
  /** At once, over all servers. */
  runs: number;
  /** The most that a run's `resources.memory` may ask for, in bytes. */
  memory: number;
  /** Requests a minute, on each server. 0 is no limit. */
  rateLimit: number;
}

async function storedGrants(db: Db): Promise<Partial<Grants>> {
  return JSON.parse((await db.selectFrom('tenant_grants').select('grants').executeTakeFirst())?.grants ?? '{}');
}

export async function grantsOf(store: Store, tenant: string): Promise<Grants> {
  const isOperator = tenant === defaultTenant;
  return {
    trusted: false,
    allow: [],
    runs: 4,
    memory: (isOperator ? 1024 : 4) * 2 ** 30,
    rateLimit: isOperator ? 0 : 12_000,
    ...(await storedGrants(store.tenant(tenant))),
  };
}

/** Changes the grants that are named, and gives all of them. */
export async function changeGrants(
  store: Store,
  tenant: string,
  changes: { [Name in keyof Grants]?: Grants[Name] | undefined },
  actor: string,
): Promise<Grants> {
  if (!(await tenantExists(store, tenant))) throw new TrothError('tenant-not-found', `There is no tenant "${tenant}"`);
  changes.allow?.forEach(parseHostRule);
  const subject = JSON.stringify(changes);
  if (subject !== '{}') {
    await store
      .tenant(tenant)
      .transaction()
      .execute(async (db) => {
        const grants = JSON.stringify({ ...(await storedGrants(db)), ...JSON.parse(subject) });
        await db
          .insertInto('tenant_grants')
          .values({ grants })
          .onConflict((conflict) => conflict.column('tenant_id').doUpdateSet({ grants }))
          .execute();
        await recordAudit(db, { actor, action: 'tenant.set', subject });
      });
  }
  return grantsOf(store, tenant);
}
