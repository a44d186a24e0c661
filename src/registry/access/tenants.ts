// Creates and lists tenants.

import type { Store } from '../../store/open-store.ts';
import { TrothError } from '../../support/errors.ts';

export interface Tenant {
  slug: string;
  created_at: string;
}

/** A slug goes into paths, keys, topics and the names of settings. */
const slugShape = /^(?=.{1,40}$)[a-z][a-z0-9]*([-_][a-z0-9]+)*$/;

/** How a tenant is spelt in the name of a setting. */
export const settingNameOf = (slug: string): string => slug.toUpperCase().replaceAll('-', '_');

export async function listTenants(store: Store): Promise<Tenant[]> {
  const rows = await store.system.selectFrom('tenants').selectAll().orderBy('id').execute();
  return rows.map((row) => ({ slug: row.id, created_at: new Date(row.created_at).toISOString() }));
}

export async function tenantExists(store: Store, slug: string): Promise<boolean> {
  return (
    (await store.system.selectFrom('tenants').select('id').where('id', '=', slug).executeTakeFirst()) !== undefined
  );
}

export async function createTenant(store: Store, slug: string): Promise<Tenant> {
  if (!slugShape.test(slug)) {
    throw new TrothError('tenant-invalid', `"${slug}" cannot name a tenant`, {
      hint: 'Use up to 40 lower-case letters, digits and single hyphens, starting with a letter.',
    });
  }
  const twin = (await listTenants(store)).find((tenant) => settingNameOf(tenant.slug) === settingNameOf(slug));
  if (twin) throw new TrothError('tenant-exists', `The tenant "${twin.slug}" already exists`);
  const now = new Date();
  await store.system.insertInto('tenants').values({ id: slug, created_at: now.getTime() }).execute();
  return { slug, created_at: now.toISOString() };
}
