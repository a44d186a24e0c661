// Starts and stops the server.

import type { Settings } from '../config/settings.ts';
import { createToken } from '../registry/access/tokens.ts';
import { readLocalCredentials, writeLocalCredentials } from '../registry/local-credentials.ts';
import { ApiConnection } from '../registry/remote/api-connection.ts';
import { defaultTenant, openStore } from '../store/open-store.ts';
import { createApp, createDashboardApp } from './app.ts';
import type { Services } from './context.ts';
import { tokenStoreOf } from './dashboard/token-command.ts';
import { jobs } from './jobs/index.ts';
import { repeat } from './jobs/job.ts';
import { Scheduler } from './jobs/scheduling/scheduler.ts';
import { type Forward, RequestWorkers } from './large-requests.ts';
import { type Listener, listen } from './listen.ts';
import { jsonLog } from './log.ts';
import { createServices } from './services.ts';

export interface ServerOptions {
  settings: Settings;
  host?: string | undefined;
  /** 0 takes any free port. */
  port: number;
  /** For PostgreSQL's protocol. 0 takes any free port. */
  sqlPort?: number | undefined;
  dashboard?: boolean | undefined;
}

export interface RunningServer extends Listener {
  /** Where the data is: the store, or the registry that a lone dashboard reads. */
  source: string;
  /** Opens the dashboard as a viewer of the default tenant. */
  signInLink?: string | undefined;
  sqlUrl?: string | undefined;
}

const loopback = '127.0.0.1';
const signInDays = 7;

export async function startServer({
  settings,
  host = loopback,
  port,
  sqlPort,
  dashboard = true,
}: ServerOptions): Promise<RunningServer & { services: Services }> {
  const log = jsonLog(settings);
  const store = await openStore({ settings, administering: true });
  let listener: Listener | undefined;
  let sqlListener: Listener | undefined;
  try {
    const publicUrl = settings.get('TROTH_DASHBOARD_URL')?.replace(/\/+$/, '');
    const services = await createServices(store, settings, {
      log,
      sqlUrl: () => sqlListener?.url,
      wakeScheduler: (tenant) => scheduler.wake(tenant),
      dashboardUrl: (origin) => publicUrl ?? (dashboard ? (origin ?? listener?.url) : undefined),
    });
    const scheduler: Scheduler = new Scheduler(services);
    const ownJobs = jobs.map((makeJob) => makeJob(services));
    const requestWorkers = new RequestWorkers(settings, log);
    const forward: Forward = async (c, tenant) => {
      const dashboardUrl = services.dashboardUrl(new URL(c.req.url).origin);
      const response = await requestWorkers.forward(c, tenant, { kind: 'api', dashboardUrl });
      if (c.req.method !== 'GET') scheduler.wake(tenant);
      return response;
    };
    const tokenStore = tokenStoreOf(settings, store.location);
    const forwardPage: Forward = (c, tenant) =>
      requestWorkers.forward(c, tenant, { kind: 'pages', api: { url, tokenStore } });
    const pages = dashboard ? { forward: forwardPage, tokenStore } : undefined;
    if (sqlPort !== undefined) {
      const { listenForSql } = await import('./sql-port/sql-port.ts');
      sqlListener = await listenForSql(services, host, sqlPort);
    }
    listener = await listen(createApp(services, { forward, pages }).fetch, host, port);
    const { url, close } = listener;
    const signInLink = await letOperatorIn(services, url, host === loopback || host === 'localhost');
    const stopping = new AbortController();
    const running = ownJobs.map((job) => repeat(job, services, stopping.signal));
    const scheduling = scheduler.run(stopping.signal);
    return {
      url,
      source: store.location,
      signInLink,
      sqlUrl: sqlListener?.url,
      services,
      async close() {
        stopping.abort();
        await Promise.all([close(), sqlListener?.close(), scheduling, ...running]);
        await Promise.all([services.workers.close(), requestWorkers.close()]);
        await store.close();
      },
    };
  } catch (error) {
    await Promise.all([listener?.close(), sqlListener?.close()]);
    await store.close();
    throw error;
  }
}

/**
 * Leaves a token in `TROTH_HOME` for commands run beside the server, and makes a sign-in link. The output of a
 * shared server ends up in logs, so that prints one only on the store's first start.
 */
async function letOperatorIn(services: Services, url: string, isPersonal: boolean): Promise<string | undefined> {
  const { store, settings, authenticator } = services;
  const started = await store.system
    .insertInto('server_keys')
    .values({ name: 'first-start', value: new Date().toISOString() })
    .onConflict((conflict) => conflict.doNothing())
    .returning('name')
    .executeTakeFirst();
  const saved = readLocalCredentials(settings)?.token;
  const stillGood = await authenticator.authenticate(saved).then(
    () => saved,
    () => undefined,
  );
  const token = stillGood ?? (await createToken(store, { tenant: defaultTenant, role: 'admin', name: 'local' })).token;
  writeLocalCredentials(settings, url, token);

  const dashboardUrl = services.dashboardUrl();
  if (!dashboardUrl || !(started || isPersonal)) return undefined;
  const link = await createToken(store, {
    tenant: defaultTenant,
    role: 'viewer',
    name: 'sign-in link',
    days: signInDays,
  });
  return `${dashboardUrl}/sign-in?token=${link.token}`;
}

export async function startDashboard(
  registryUrl: string,
  { settings, host = loopback, port }: ServerOptions,
): Promise<RunningServer> {
  const log = jsonLog(settings);
  const api = { url: new ApiConnection(registryUrl).url };
  const requestWorkers = new RequestWorkers(settings, log);
  const forward: Forward = (c, tenant) => requestWorkers.forward(c, tenant, { kind: 'pages', api });
  const { url, close } = await listen(createDashboardApp(api, { settings, log, forward }).fetch, host, port);
  return { url, source: new URL(registryUrl).origin, close: () => close().then(() => requestWorkers.close()) };
}
