import { type Context, Hono } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { TrothError } from '../../support/errors.ts';
import { tokenOf } from '../authenticator.ts';
import type { Caller } from '../caller.ts';
import type { Log } from '../log.ts';
import { problemOf } from '../problems.ts';
import { limitBody } from '../request-body.ts';
import { Empty } from './components/blocks.tsx';
import { Frame } from './components/frame.tsx';
import { sendDocument } from './document.tsx';
import type { DashboardPage, View } from './page.ts';
import { signInView } from './pages/sign-in.tsx';
import type { RegistryApi } from './registry-api.ts';
import { pages } from './site.ts';

export interface DashboardOptions {
  connect(token: string, origin: string): RegistryApi;
  log: Log;
}

const cookie = 'troth_token';
const cookieSeconds = 30 * 86_400;

/** Read-only pages. The cookie holds the visitor's token, and only pages accept it: the API takes no cookie. */
export function dashboard({ connect, log }: DashboardOptions): Hono {
  const app = new Hono({ strict: false });

  async function enter(c: Context, token: string): Promise<{ api: RegistryApi; caller: Caller }> {
    if (!/^[\w.-]+$/.test(token)) throw new TrothError('unauthenticated', 'The token is not valid');
    const api = connect(token, new URL(c.req.url).origin);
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

  async function show(c: Context, page: DashboardPage): Promise<Response> {
    const { pathname, search } = new URL(c.req.url);
    const token = tokenOf((name) => c.req.header(name)) ?? getCookie(c, cookie);
    if (!token) return sendDocument(c, signInView(pathname + search), 401);
    let caller: Caller | undefined;
    try {
      const visit = await enter(c, token);
      caller = visit.caller;
      const view: View = await page.render({
        ...visit,
        params: c.req.param(),
        query: (name) => c.req.query(name) || undefined,
        queries: (name) => c.req.queries(name) ?? [],
      });
      const body = (
        <Frame caller={caller} section={page.section}>
          {view.body}
        </Frame>
      );
      return await sendDocument(c, { ...view, body });
    } catch (error) {
      return sendProblem(c, error, pathname + search, caller);
    }
  }

  async function signIn(c: Context, token: string, wanted = '/'): Promise<Response> {
    // Only one of our own pages: anything else could send the visitor to another site.
    const next = /^\/(ui\/|\?)[!-~]*$/.test(wanted) ? wanted : '/';
    try {
      await enter(c, token);
      const secure = c.req.url.startsWith('https:') || c.req.header('x-forwarded-proto') === 'https';
      setCookie(c, cookie, token, { httpOnly: true, sameSite: 'Lax', secure, maxAge: cookieSeconds });
      return c.redirect(next, 303);
    } catch (error) {
      return sendProblem(c, error, next);
    }
  }

  app.get('/sign-in', (c) => {
    const token = c.req.query('token');
    return token ? signIn(c, token, c.req.query('next')) : sendDocument(c, signInView('/'));
  });
  app.post('/sign-in', limitBody(65_536), async (c) => {
    const form = new URLSearchParams(await c.req.text());
    return signIn(c, form.get('token')?.trim() ?? '', form.get('next') ?? undefined);
  });
  app.post('/sign-out', (c) => {
    deleteCookie(c, cookie);
    return c.redirect('/sign-in', 303);
  });
  for (const page of pages) app.get(page.path, (c) => show(c, page));
  app.onError((error, c) => sendProblem(c, error, '/'));
  return app;
}
