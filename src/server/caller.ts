// Who sent a request.

import type { Role } from '../store/tables.ts';

export interface Caller {
  tenant: string;
  role: Role;
  /** The token's name, or the person whom an OIDC token names. */
  subject: string;
}
