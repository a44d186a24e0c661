// Limits each tenant's request rate.

import type { MiddlewareHandler } from 'hono';
import { grantsOf } from '../registry/access/grants.ts';
import { TrothError } from '../support/errors.ts';
import type { ApiEnv, Services } from './context.ts';
import { problemOf, problemResponse } from './problems.ts';

const windowMs = 60_000;
const grantsKeptMs = 2000;

interface Window {
  endsAt: number;
  used: number;
  limit: number;
  readAt: number;
}

/** Where a tenant stands after a request. A `limit` of 0 is none. */
export interface Allowance {
  limit: number;
  remaining: number;
  /** Until the count starts again. */
  seconds: number;
  refusal: TrothError | undefined;
}

const windowsOfServer = new WeakMap<Services, Map<string, Window>>();

/** Counts each tenant's requests by the minute. Counts stay in this process, so a request costs the store nothing. */
export async function countRequest(services: Services, tenant: string): Promise<Allowance> {
  const windows = windowsOfServer.get(services) ?? new Map<string, Window>();
  const window = windows.get(tenant) ?? { endsAt: 0, used: 0, limit: 0, readAt: 0 };
  windowsOfServer.set(services, windows.set(tenant, window));
  const now = Date.now();
  if (now - window.readAt > grantsKeptMs) {
    window.readAt = now;
    window.limit = (await grantsOf(services.store, tenant)).rateLimit;
  }
  if (now >= window.endsAt) Object.assign(window, { endsAt: now + windowMs, used: 0 });
  const { limit, endsAt } = window;
  const used = limit === 0 ? 0 : ++window.used;
  const seconds = Math.ceil((endsAt - now) / 1000);
  const refusal =
    used > limit
      ? new TrothError('rate-limited', `The tenant may send ${limit} requests a minute. Try again in ${seconds} s`)
      : undefined;
  return { limit, remaining: Math.max(limit - used, 0), seconds, refusal };
}

export function limitRate(services: Services): MiddlewareHandler<ApiEnv> {
  return async (c, next) => {
    const { limit, remaining, seconds, refusal } = await countRequest(services, c.get('caller').tenant);
    if (limit === 0) return next();
    if (refusal) {
      c.res = problemResponse(problemOf(refusal, services.log));
      c.res.headers.set('retry-after', String(seconds));
    } else await next();
    c.res.headers.set('x-ratelimit-limit', String(limit));
    c.res.headers.set('x-ratelimit-remaining', String(remaining));
    c.res.headers.set('x-ratelimit-reset', String(seconds));
  };
}
