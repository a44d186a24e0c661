import { Hono } from 'hono';
import type { Settings } from '../config/settings.ts';
import { sendFollowing } from '../http/redirects.ts';
import { withoutServerPaths } from '../products/server-paths.ts';
import { ApiConnection } from '../registry/remote/api-connection.ts';
import { TrothError } from '../support/errors.ts';
import { trothVersion } from '../support/package.ts';
import { apiDocs } from './api-docs/api-docs.tsx';
import { tokenOf } from './authenticator.ts';
import { type Api, newApi, type Services } from './context.ts';
import { dashboard } from './dashboard/dashboard.tsx';
import { callApi } from './dashboard/registry-api.ts';
import type { Log } from './log.ts';
import { observeRequests } from './observe-requests.ts';
import { problemOf, problemResponse } from './problems.ts';
import { limitRate } from './rate-limit.ts';
import { badgeRoute } from './routes/badge.ts';
import { healthRoute } from './routes/health.ts';
import { routeGroups } from './routes/index.ts';
import { tenantContext } from './tenant-context.ts';

/** The API, and unless told otherwise the dashboard on top of it. */
export function createApp(services: Services, { withDashboard = true } = {}): Api {
  const { authenticator, store, settings, log, metrics } = services;
  const api = newApi();
  api.use(observeRequests(log, metrics));
  api.onError((error, c) => {
    const problem = problemOf(error, log);
    const tenant = c.get('caller')?.tenant;
    if (tenant) problem.detail = withoutServerPaths(problem.detail, tenantContext(services, tenant));
    return problemResponse(problem);
  });
  api.notFound((c) => refuseRoute(api, c.req.method, c.req.path, log));

  healthRoute(api, services);
  api.route(
    '/',
    apiDocs(() => openApiDocument(api)),
  );
  // These two check for themselves: a badge takes its own key, and pages take a cookie.
  badgeRoute(api, services);
  if (withDashboard) {
    const connect = (token: string, origin: string) =>
      callApi(origin, token, async (url, init) => api.request(url, init));
    api.route('/', dashboard({ connect, settings, log }));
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
export function createDashboardApp(registryUrl: string, settings: Settings, log: Log): Hono {
  const { url } = new ApiConnection(registryUrl);
  const app = new Hono({ strict: false });
  app.use(observeRequests(log));
  app.get('/health', (c) => c.json({ status: 'ok' }));
  app.get('/docs', (c) => c.redirect(`${url}/docs`));
  return app.route('/', dashboard({ connect: (token) => callApi(url, token, sendFollowing), settings, log }));
}
