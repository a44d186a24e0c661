// Makes what route groups and jobs are given.

import type { Settings } from '../config/settings.ts';
import type { Store } from '../store/open-store.ts';
import { Authenticator } from './authenticator.ts';
import { clockOf } from './clock.ts';
import type { Services } from './context.ts';
import { Metrics } from './metrics.ts';
import { Workers } from './workers/workers.ts';

/** `own` is what differs between the server's process and a worker that answers for it. */
export async function createServices(
  store: Store,
  settings: Settings,
  own: Pick<Services, 'log' | 'dashboardUrl' | 'sqlUrl' | 'wakeScheduler'>,
): Promise<Services> {
  return {
    store,
    settings,
    authenticator: await Authenticator.open(store, settings),
    metrics: new Metrics(),
    now: clockOf(settings),
    workers: new Workers(settings),
    ...own,
  };
}
