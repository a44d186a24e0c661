// The tables that serving uses.

import type { TenantRow } from './tenant-row.ts';

export interface ServingTables {
  /** What a token's name, or an OIDC subject, is cleared for. */
  readers: TenantRow & {
    subject: string;
    /** A JSON list. */
    teams: string;
    /** The products that it is named for, as a JSON list. */
    products: string;
  };
  /** Who is feeding a sink, and how far it has got. */
  sinks: TenantRow & { name: string; position: string | null; holder: string; lease_until: number };
}
