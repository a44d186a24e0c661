// A worker's side of a large request: the same routes and pages, on a thread of their own.

import assert from 'node:assert';
import type { Settings } from '../config/settings.ts';
import { openStore } from '../store/open-store.ts';
import { createApp, createDashboardApp } from './app.ts';
import { becomeWorker, type Forward } from './large-requests.ts';
import type { Log } from './log.ts';
import { createServices } from './services.ts';
import type { ForwardedReply, ForwardedRequest, Part } from './workers/forwarded-request.ts';

type App = { fetch(request: Request): Response | Promise<Response> };

let app: App | undefined;
let dashboardUrl: string | undefined;
const logged: Parameters<Log>[] = [];

/** The server logs the request itself. */
const log: Log = (...entry) => void (entry[1] === 'request' || logged.push(entry));
const forward: Forward = () => assert.fail('A worker forwards nothing');

async function appFor(settings: Settings, part: Part): Promise<App> {
  if (part.kind === 'pages') return createDashboardApp(part.api, { settings, log, forward });
  const services = await createServices(await openStore({ settings }), settings, {
    log,
    dashboardUrl: () => dashboardUrl,
    // The server looks at the queue after every change that it forwards.
    wakeScheduler() {},
  });
  return createApp(services, { forward });
}

export async function answerForwarded(settings: Settings, request: ForwardedRequest): Promise<ForwardedReply> {
  const { part, url, method, headers, body } = request;
  becomeWorker();
  if (part.kind === 'api') dashboardUrl = part.dashboardUrl;
  app ??= await appFor(settings, part);
  const response = await app.fetch(
    new Request(url, { method, headers, body: body ? Buffer.from(body, 'base64') : null }),
  );
  return {
    status: response.status,
    headers: [...response.headers],
    body: Buffer.from(await response.arrayBuffer()).toString('base64'),
    logged: logged.splice(0),
  };
}
