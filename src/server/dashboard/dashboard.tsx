// The dashboard's routes: pages, their forms, and signing in and out.

import assert from 'node:assert';
import { type Context, Hono } from 'hono';
import type { Settings } from '../../config/settings.ts';
import { TrothError } from '../../support/errors.ts';
import { tokenOf } from '../authenticator.ts';
import type { Caller } from '../caller.ts';
import type { Log } from '../log.ts';
import { type ProblemDetails, problemOf } from '../problems.ts';
import { limitBody } from '../request-body.ts';
import { Empty } from './components/blocks.tsx';
import { actionField, mayEdit } from './components/form.tsx';
import { Frame } from './components/frame.tsx';
import { sendDocument } from './document.tsx';
import type { DashboardPage, PageRequest } from './page.ts';
import { signInView } from './pages/sign-in.tsx';
import type { RegistryApi } from './registry-api.ts';
import { Sessions } from './session.ts';
import { pages } from './site.ts';

export interface DashboardOptions {
  connect(token: string, origin: string): RegistryApi;
  settings: Settings;
  log: Log;
}

const limitForm = limitBody(65_536);

function addressOf(c: Context): string {
  const { pathname, search } = new URL(c.req.url);
  return pathname + search;
}

async function sendPage(
  c: Context,
  page: DashboardPage,
  request: PageRequest,
  refusal?: ProblemDetails,
): Promise<Response> {
  const view = await page.render(request);
  const body = (
    <Frame caller={request.caller} section={page.section}>
      {refusal && (
        <p class="notice bad" role="alert">
          {refusal.detail}
        </p>
      )}
      {view.body}
    </Frame>
  );
  return sendDocument(c, { ...view, body, ...(refusal && { refreshSeconds: undefined }) }, refusal?.status);
}

/** Pages and forms do everything through the API, with their visitor's token. */
export function dashboard({ connect, settings, log }: DashboardOptions): Hono {
  const app = new Hono({ strict: false });
  const sessions = new Sessions(settings);

  async function authenticate(c: Context, token: string): Promise<{ api: RegistryApi; caller: Caller }> {
    if (!/^[\w.-]+$/.test(token)) throw new TrothError('unauthenticated', 'The token is not valid');
    const api = connect(token, new URL(sessions.publicUrl(c)).origin);
    return { api, caller: await api.get<Caller>('/api/me') };
  }

  function sendProblem(c: Context, error: unknown, next: string, caller?: Caller): Promise<Response> {
    const { status, title, detail } = problemOf(error, log);
    if (status === 401)
      return sendDocument(c, signInView(next, 'That token is not valid, has expired or was revoked.'), 401);
    const body = (
      <Frame caller={caller}>
        <h1>{title}</h1>
        <Empty title={detail}>
          <a href="/">Back to the overview</a>
        </Empty>
      </Frame>
    );
    return sendDocument(c, { title, body }, status);
  }

  async function signedIn(c: Context, answer: (request: PageRequest) => Promise<Response>): Promise<Response> {
    const token = tokenOf((name) => c.req.header(name)) ?? sessions.token(c);
    if (!token) return sendDocument(c, signInView(addressOf(c)), 401);
    let caller: Caller | undefined;
    try {
      const visit = await authenticate(c, token);
      caller = visit.caller;
      const form = new URLSearchParams(c.req.method === 'POST' ? await c.req.text() : '');
      return await answer({
        ...visit,
        publicUrl: sessions.publicUrl(c),
        param: (name) => c.req.param(name) ?? assert.fail(`The page's path has no :${name}`),
        query: (name) => c.req.query(name) || undefined,
        queries: (name) => c.req.queries(name) ?? [],
        field: (name) => form.get(name)?.trim() || undefined,
      });
    } catch (error) {
      return sendProblem(c, error, addressOf(c), caller);
    }
  }

  async function submit(c: Context, page: DashboardPage, request: PageRequest): Promise<Response> {
    try {
      if (!mayEdit(request.caller)) throw new TrothError('forbidden', 'This needs the developer role');
      const action = Object.entries(page.actions ?? {}).find(([name]) => name === request.field(actionField))?.[1];
      if (!action) throw new TrothError('request-invalid', 'This page has no such form');
      return c.redirect((await action(request)) ?? addressOf(c), 303);
    } catch (error) {
      return sendPage(c, page, request, problemOf(error, log));
    }
  }

  async function signIn(c: Context, token: string, wanted = '/'): Promise<Response> {
    // Only one of our own pages: anything else could send the visitor to another site.
    const next = /^\/(ui\/|\?)[!-~]*$/.test(wanted) ? wanted : '/';
    try {
      await authenticate(c, token);
      sessions.start(c, token);
      return c.redirect(next, 303);
    } catch (error) {
      return sendProblem(c, error, next);
    }
  }

  app.get('/sign-in', (c) => {
    const token = c.req.query('token');
    return token ? signIn(c, token, c.req.query('next')) : sendDocument(c, signInView('/'));
  });
  app.post('/sign-in', sessions.sameOriginOnly, limitForm, async (c) => {
    const form = new URLSearchParams(await c.req.text());
    return signIn(c, form.get('token')?.trim() ?? '', form.get('next') ?? undefined);
  });
  app.post('/sign-out', sessions.sameOriginOnly, (c) => {
    sessions.end(c);
    return c.redirect('/sign-in', 303);
  });
  for (const page of pages) {
    app.get(page.path, (c) => signedIn(c, (request) => sendPage(c, page, request)));
    app.post(page.path, sessions.sameOriginOnly, limitForm, (c) => signedIn(c, (request) => submit(c, page, request)));
  }
  app.get('/ui/*', (c) =>
    signedIn(c, () => Promise.reject(new TrothError('page-not-found', `There is no page at ${c.req.path}`))),
  );
  app.onError((error, c) => sendProblem(c, error, '/'));
  return app;
}
