// Logs and times requests.

import type { MiddlewareHandler } from 'hono';
import { routePath } from 'hono/route';
import type { Caller } from './caller.ts';
import type { Log } from './log.ts';
import type { Metrics } from './metrics.ts';

/** Logs and times each request. The query string is left out of the log, as it may hold a key. */
export function observeRequests(log: Log, metrics?: Metrics): MiddlewareHandler<{ Variables: { caller?: Caller } }> {
  return async (c, next) => {
    const start = performance.now();
    await next();
    const ms = performance.now() - start;
    const { method, path } = c.req;
    const { status } = c.res;
    const tenant = c.get('caller')?.tenant;
    metrics?.observe({ tenant: tenant ?? '', method, route: routePath(c), status }, ms / 1000);
    log(status >= 500 ? 'error' : 'info', 'request', { method, path, status, ms: Math.round(ms * 10) / 10, tenant });
  };
}
