// A tenant's context for work inside the server's process.

import { Settings } from '../config/settings.ts';
import { type Policy, type ProductContext, productContext } from '../products/context.ts';
import { TrothError } from '../support/errors.ts';
import type { Services } from './context.ts';

/** Sources are read, and code is run, only in a worker, under the tenant's own policy. */
const reachesNothing: Policy = {
  runsCode: false,
  sourceSettings: new Settings(),
  admit() {
    throw new TrothError('forbidden', 'The server itself opens no connection');
  },
};

/** For work on a tenant's deployments and lake inside the server's own process. */
export function tenantContext(
  { store, settings, now }: Pick<Services, 'store' | 'settings' | 'now'>,
  tenant: string,
  { actor = 'server', signal }: { actor?: string; signal?: AbortSignal | undefined } = {},
): ProductContext {
  return productContext({ store, settings, now, tenant, actor, signal, policy: reachesNothing });
}
