// Signing in and out, with a token or at the OIDC issuer.

import type { Context, Hono } from 'hono';
import { TrothError } from '../../support/errors.ts';
import type { Log } from '../log.ts';
import { problemOf } from '../problems.ts';
import { limitForm } from '../request-body.ts';
import { sendDocument } from './document.tsx';
import type { IssuerSignIn } from './issuer-sign-in.ts';
import { signInView } from './pages/sign-in.tsx';
import { callbackPath, type Sessions } from './session.ts';

export interface SignInOptions {
  sessions: Sessions;
  issuer: IssuerSignIn | undefined;
  /** Throws unless the API takes the token. */
  authenticate(c: Context, token: string): Promise<unknown>;
  tokenCommand: string;
  log: Log;
}

export const invalidToken = 'That token is not valid, has expired or was revoked.';

/** Only one of our own pages: anything else could send the visitor to another site. */
const ownPage = (wanted: string | null | undefined): string =>
  wanted && /^\/(ui\/|\?)[!-~]{0,2000}$/.test(wanted) ? wanted : '/';

export class SignIn {
  readonly #options: SignInOptions;

  constructor(options: SignInOptions) {
    this.#options = options;
  }

  addRoutes(app: Hono): void {
    const { sessions, issuer } = this.#options;
    app.get('/sign-in', (c) => {
      const [token, next] = [c.req.query('token'), ownPage(c.req.query('next'))];
      if (token) return this.#withToken(c, token, next);
      return issuer ? this.require(c, next) : this.sendForm(c, next, undefined, 200);
    });
    app.get('/sign-in/token', (c) => this.sendForm(c, '/', undefined, 200));
    app.post('/sign-in', sessions.sameOriginOnly, limitForm, async (c) => {
      const form = new URLSearchParams(await c.req.text());
      return this.#withToken(c, form.get('token')?.trim() ?? '', ownPage(form.get('next')));
    });
    if (issuer) app.get(callbackPath, (c) => this.#backFrom(c, issuer));
    app.post('/sign-out', sessions.sameOriginOnly, (c) => {
      sessions.end(c);
      // The issuer still knows the visitor, and would sign them straight back in.
      return c.redirect('/sign-in/token', 303);
    });
  }

  /** Sends the visitor to the issuer, or else asks for a token. */
  async require(c: Context, next: string, refusal?: string): Promise<Response> {
    const { issuer, sessions, log } = this.#options;
    if (!issuer) return this.sendForm(c, next, refusal);
    // The issuer answers at the public address, so the attempt's cookie must be set there.
    if (!sessions.isAtPublicUrl(c)) return c.redirect(sessions.publicSignInUrl(c, next), 303);
    try {
      const [url, attempt] = await issuer.begin(sessions.callbackUrl(c), ownPage(next));
      sessions.keepAttempt(c, attempt);
      c.header('cache-control', 'no-store');
      return c.redirect(url, 303);
    } catch (error) {
      return this.sendForm(c, next, problemOf(error, log).detail);
    }
  }

  sendForm(c: Context, next: string, refusal: string | undefined, status = 401): Promise<Response> {
    const { issuer, tokenCommand } = this.#options;
    return sendDocument(c, signInView({ next, refusal, issuerUrl: issuer?.url, tokenCommand }), status);
  }

  async #start(c: Context, token: string, next: string): Promise<Response> {
    await this.#options.authenticate(c, token);
    this.#options.sessions.start(c, token);
    return c.redirect(next, 303);
  }

  #withToken(c: Context, token: string, next: string): Promise<Response> {
    return this.#start(c, token, next).catch((error) => {
      const { status, detail } = problemOf(error, this.#options.log);
      return this.sendForm(c, next, status === 401 ? invalidToken : detail, status);
    });
  }

  async #backFrom(c: Context, issuer: IssuerSignIn): Promise<Response> {
    const { sessions, log } = this.#options;
    const attempt = sessions.takeAttempt(c);
    const next = ownPage(attempt?.next);
    const refusals: unknown[] = [];
    try {
      if (!attempt) throw new TrothError('unauthenticated', 'This sign-in took too long, or began in another browser');
      for (const token of await issuer.finish(sessions.callbackUrl(c), new URL(c.req.url).searchParams, attempt)) {
        const started = await this.#start(c, token, next).catch((error) => void refusals.push(error));
        if (started) return started;
      }
      throw refusals[0];
    } catch (error) {
      const { status } = problemOf(error, log);
      // The API's hint is for the command line.
      return this.sendForm(c, next, error instanceof TrothError ? error.message : 'Signing in failed', status);
    }
  }
}
