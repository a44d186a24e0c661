// The dashboard's routes: pages, their forms, and signing in and out.

import assert from 'node:assert';
import { type Context, Hono } from 'hono';
import type { Settings } from '../../config/settings.ts';
import { TrothError } from '../../support/errors.ts';
import { tokenOf } from '../authenticator.ts';
import type { Caller } from '../caller.ts';
import { type Forward, LargeRequest } from '../large-requests.ts';
import type { Log } from '../log.ts';
import { type ProblemDetails, problemOf } from '../problems.ts';
import { limitForm } from '../request-body.ts';
import { Empty } from './components/blocks.tsx';
import { actionField, mayEdit } from './components/form.tsx';
import { Frame } from './components/frame.tsx';
import { sendDocument } from './document.tsx';
import { IssuerSignIn } from './issuer-sign-in.ts';
import type { DashboardPage, PageRequest } from './page.ts';
import type { RegistryApi } from './registry-api.ts';
import { Sessions } from './session.ts';
import { invalidToken, SignIn } from './sign-in.ts';
import { pages } from './site.ts';
import { type TokenStore, tokenCommand } from './token-command.ts';

export interface DashboardOptions {
  connect(token: string, origin: string): RegistryApi;
  settings: Settings;
  log: Log;
  forward: Forward;
  /** Unset when the dashboard runs alone. */
  tokenStore?: TokenStore | undefined;
}

const problemTitles: Record<number, string> = { 404: 'Not found', 422: 'This address is not valid' };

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
export function dashboard({ connect, settings, log, forward, tokenStore }: DashboardOptions): Hono {
  const app = new Hono({ strict: false });
  const sessions = new Sessions(settings);
  const issuer = IssuerSignIn.of(settings);
  const signIn = new SignIn({ sessions, issuer, authenticate, tokenCommand: tokenCommand(tokenStore), log });

  async function authenticate(c: Context, token: string): Promise<{ api: RegistryApi; caller: Caller }> {
    if (!/^[\w.-]+$/.test(token)) throw new TrothError('unauthenticated', 'The token is not valid');
    const api = connect(token, new URL(sessions.publicUrl(c)).origin);
    return { api, caller: await api.get<Caller>('/api/me') };
  }

  function sendProblem(c: Context, error: unknown, caller?: Caller): Promise<Response> {
    const { status, detail, ...problem } = problemOf(error, log);
    if (status === 401) return askToSignIn(c, invalidToken);
    const title = problemTitles[status] ?? problem.title;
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

  /** Only a browser that asks for a page can be sent to the issuer. */
  function askToSignIn(c: Context, refusal?: string): Promise<Response> {
    if (c.req.method === 'POST') return signIn.sendForm(c, addressOf(c), 'You are signed out, so nothing was changed.');
    if (tokenOf((name) => c.req.header(name))) return signIn.sendForm(c, addressOf(c), refusal);
    return signIn.require(c, addressOf(c), refusal);
  }

  async function signedIn(c: Context, answer: (request: PageRequest) => Promise<Response>): Promise<Response> {
    const token = tokenOf((name) => c.req.header(name)) ?? sessions.token(c);
    if (!token) return askToSignIn(c);
    c.set('signsInElsewhere', issuer !== undefined);
    let caller: Caller | undefined;
    try {
      const visit = await authenticate(c, token);
      caller = visit.caller;
      const form = new URLSearchParams(c.req.method === 'POST' ? await c.req.text() : '');
      return await answer({
        ...visit,
        publicUrl: sessions.publicUrl(c),
        tokenCommand: tokenCommand(tokenStore, caller.tenant),
        param: (name) => c.req.param(name) ?? assert.fail(`The page's path has no :${name}`),
        query: (name) => c.req.query(name) || undefined,
        queries: (name) => c.req.queries(name) ?? [],
        field: (name) => form.get(name)?.trim() || undefined,
      });
    } catch (error) {
      if (!(error instanceof LargeRequest && caller)) return sendProblem(c, error, caller);
      return forward(c, caller.tenant).catch((cause) => sendProblem(c, cause, caller));
    }
  }

  async function submit(c: Context, page: DashboardPage, request: PageRequest): Promise<Response> {
    try {
      if (!mayEdit(request.caller)) throw new TrothError('forbidden', 'This needs the developer role');
      const action = Object.entries(page.actions ?? {}).find(([name]) => name === request.field(actionField))?.[1];
      if (!action) throw new TrothError('request-invalid', 'This page has no such form');
      return c.redirect((await action(request)) ?? addressOf(c), 303);
    } catch (error) {
      if (error instanceof LargeRequest) throw error;
      return sendPage(c, page, request, problemOf(error, log));
    }
  }

  signIn.addRoutes(app);
  for (const page of pages) {
    app.get(page.path, (c) => signedIn(c, (request) => sendPage(c, page, request)));
    app.post(page.path, sessions.sameOriginOnly, limitForm, (c) => signedIn(c, (request) => submit(c, page, request)));
  }
  app.get('/ui/*', (c) =>
    signedIn(c, () => Promise.reject(new TrothError('page-not-found', `There is no page at ${c.req.path}`))),
  );
  app.onError((error, c) => sendProblem(c, error));
  return app;
}
