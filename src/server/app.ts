// Assembles the server's routes and pages.

import { type Context, Hono } from 'hono';
import { sendFollowing } from '../http/redirects.ts';
import { withoutServerPaths } from '../products/server-paths.ts';
import { TrothError } from '../support/errors.ts';
import { trothVersion } from '../support/package.ts';
import { apiDocs } from './api-docs/api-docs.tsx';
import { tokenOf } from './authenticator.ts';
import { type Api, type ApiEnv, newApi, type Services } from './context.ts';
import { type DashboardOptions, dashboard } from './dashboard/dashboard.tsx';
import { callApi } from './dashboard/registry-api.ts';
import type { TokenStore } from './dashboard/token-command.ts';
import { type Forward, LargeRequest } from './large-requests.ts';
import type { Log } from './log.ts';
import { observeRequests } from './observe-requests.ts';
import { problemOf, problemResponse } from './problems.ts';
import { limitRate } from './rate-limit.ts';
import { badgeRoute } from './routes/badge.ts';
import { healthRoute } from './routes/health.ts';
import { routeGroups } from './routes/index.ts';
import { tenantContext } from './tenant-context.ts';
import type { RemoteApi } from './workers/forwarded-request.ts';

export interface AppOptions {
  forward: Forward;
  /** Unset for the API alone. */
  pages?: { forward: Forward; tokenStore: TokenStore } | undefined;
}

/** The API, and the dashboard on top of it. */
export function createApp(services: Services, { forward, pages }: AppOptions): Api {
  const { authenticator, store, settings, log, metrics } = services;
  const api = newApi();
  api.use(observeRequests(log, metrics));
  function refuse(c: Context<ApiEnv>, error: unknown): Response {
    const problem = problemOf(error, log);
    const tenant = c.get('caller')?.tenant;
    if (tenant) problem.detail = withoutServerPaths(problem.detail, tenantContext(services, tenant));
    return problemResponse(problem);
  }
  api.onError((error, c) =>
    error instanceof LargeRequest
      ? forward(c, c.get('caller').tenant).catch((cause) => refuse(c, cause))
      : refuse(c, error),
  );
  api.notFound((c) => refuseRoute(api, c.req.method, c.req.path, log));

  healthRoute(api, services);
  api.route(
    '/',
    apiDocs(() => openApiDocument(api)),
  );
  // These two check for themselves: a badge takes its own key, and pages take a cookie.
  badgeRoute(api, services);
  if (pages) {
    const connect = (token: string, origin: string) =>
      callApi(origin, token, async (url, init) => api.request(url, init));
    api.route('/', dashboard({ connect, settings, log, ...pages }));
  }

  // Whatever is not answered above needs a token, even a path that does not exist.
  api.use(async (c, next) => {
    const caller = await authenticator.authenticate(tokenOf((name) => c.req.header(name)));
    c.set('caller', caller);
    c.set('db', store.tenant(caller.tenant));
    await next();
  });
  api.use(limitRate(services));
  api.openAPIRegistry.registerComponent('securitySchemes', 'token', {
    type: 'http',
    scheme: 'bearer',
    bearerFormat: 'JWT',
  });
  for (const addRoutes of routeGroups) addRoutes(api, services);
  return api;
}

function refuseRoute(api: Api, method: string, path: string, log: Log): Response {
  const takes = (other: string): boolean =>
    api.router.match(other, path)[0].some(([[, route]]) => route.method === other);
  const allowed = ['GET', 'POST', 'PUT', 'DELETE'].filter(takes).join(', ');
  const error = allowed
    ? new TrothError('method-not-allowed', `${path} takes ${allowed}, and not ${method}`)
    : new TrothError('route-not-found', `There is no ${method} ${path}`);
  const response = problemResponse(problemOf(error, log));
  if (allowed) response.headers.set('allow', allowed);
  return response;
}

function openApiDocument(api: Api): ReturnType<Api['getOpenAPI31Document']> {
  return api.getOpenAPI31Document({ openapi: '3.1.0', info: { title: 'Troth', version: trothVersion } });
}

/** The dashboard alone. It has no store and no token of its own: each page is read with its visitor's token. */
export function createDashboardApp(
  { url, tokenStore }: RemoteApi,
  options: Pick<DashboardOptions, 'settings' | 'log' | 'forward'>,
): Hono {
  const app = new Hono({ strict: false });
  app.use(observeRequests(options.log));
  app.get('/health', (c) => c.json({ status: 'ok' }));
  app.get('/docs', (c) => c.redirect(`${url}/docs`));
  // A badge is embedded by the dashboard's address, since readers may not reach the registry's.
  app.get('/api/contracts/:name/badge.svg', async (c) => {
    const { pathname, search } = new URL(c.req.url);
    const reply = await sendFollowing(url + pathname + search);
    const headers = { 'content-type': String(reply.headers.get('content-type')), 'cache-control': 'no-cache' };
    return new Response(reply.body, { status: reply.status, headers });
  });
  const connect = (token: string, origin: string) => ({
    ...callApi(url, token, sendFollowing),
    url: tokenStore ? origin : url,
  });
  return app.route('/', dashboard({ connect, tokenStore, ...options }));
}
