// The column that every tenant's table has.

import type { Generated } from 'kysely';

/** A tenant's handle fills in and filters on `tenant_id` by itself. */
export interface TenantRow {
  tenant_id: Generated<string>;
}
