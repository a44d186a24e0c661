// What routes share: the services, and helpers that declare a route.

import { createRoute, OpenAPIHono, type RouteConfig, z } from '@hono/zod-openapi';
import type { MiddlewareHandler } from 'hono';
import type { Settings } from '../config/settings.ts';
import type { Db, Store } from '../store/open-store.ts';
import { type Role, roles } from '../store/tables.ts';
import { TrothError } from '../support/errors.ts';
import type { Authenticator } from './authenticator.ts';
import type { Caller } from './caller.ts';
import type { Log } from './log.ts';
import type { Metrics } from './metrics.ts';
import { InvalidRequestError } from './problems.ts';
import { guardJsonBody } from './request-body.ts';
import type { Workers } from './workers/workers.ts';

/** What route groups and jobs are given. */
export interface Services {
  store: Store;
  settings: Settings;
  authenticator: Authenticator;
  log: Log;
  metrics: Metrics;
  /** The time that schedules follow. */
  now(): Date;
  workers: Workers;
  /** Has the tenant's queue looked at now. */
  wakeScheduler(tenant: string): void;
  /** Where people reach the dashboard, if it is known. `origin` is that of the request in hand. */
  dashboardUrl(origin?: string): string | undefined;
  /** The SQL port's address, if there is one. */
  sqlUrl?(): string | undefined;
}

export interface ApiEnv {
  /** `db` sees only the caller's tenant. */
  Variables: { caller: Caller; db: Db };
}

export type Api = OpenAPIHono<ApiEnv>;

/** Adds routes to the API. All of them are behind a token. */
export type RouteGroup = (api: Api, services: Services) => void;

export function newApi(): Api {
  return new OpenAPIHono<ApiEnv>({
    // Akad's client ends its paths in a slash.
    strict: false,
    defaultHook(result) {
      if (!result.success) throw new InvalidRequestError(result.target, result.error.issues);
    },
  });
}

export function hasRole(caller: Caller, role: Role): boolean {
  return roles.indexOf(caller.role) >= roles.indexOf(role);
}

function requireRole(role: Role): MiddlewareHandler<ApiEnv> {
  return (c, next) => {
    const caller = c.get('caller');
    if (hasRole(caller, role)) return next();
    throw new TrothError('forbidden', `This needs the ${role} role, and the token has the ${caller.role} role`);
  };
}

const problem = z
  .object({ title: z.string(), status: z.number(), code: z.string(), detail: z.string() })
  .meta({ id: 'Problem' });
const content = { 'application/problem+json': { schema: problem } };
export const problemReplies = {
  '4XX': { description: 'What was wrong with the request', content },
  503: { description: 'What the server lacks for now', content },
};

/** A route for callers with at least this role. A body is checked for size and depth before it is parsed. */
export function route<const Config extends Omit<RouteConfig, 'middleware'>>(role: Role, config: Config): Config {
  return createRoute({
    ...config,
    'x-role': role,
    security: [{ token: [] }],
    middleware: [...(role === 'viewer' ? [] : [requireRole(role)]), ...(config.request?.body ? [guardJsonBody] : [])],
    responses: { ...config.responses, ...problemReplies },
  }) as Config;
}

export interface Json<Schema> {
  description: string;
  required: true;
  content: { 'application/json': { schema: Schema } };
}

export function jsonBody<Schema extends z.ZodType>(schema: Schema): Omit<Json<Schema>, 'description'> {
  return { required: true, content: { 'application/json': { schema } } };
}

export function jsonReply<Schema extends z.ZodType>(
  schema: Schema,
  description: string,
): Omit<Json<Schema>, 'required'> {
  return { description, content: { 'application/json': { schema } } };
}
