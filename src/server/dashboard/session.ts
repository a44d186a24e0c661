// The cookie that holds a visitor's token, and the refusal of posts from other sites.

import { hash } from 'node:crypto';
import type { Context, MiddlewareHandler } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import type { CookieOptions } from 'hono/utils/cookie';
import type { Settings } from '../../config/settings.ts';
import { TrothError } from '../../support/errors.ts';
import type { Attempt } from './issuer-sign-in.ts';

export const callbackPath = '/sign-in/callback';

const sessionSeconds = 30 * 86_400;
const attemptSeconds = 900;
/** Browsers drop a cookie of over 4 kB, and an issuer's token can be longer. */
const pieceLength = 3800;
const pieces = [0, 1, 2];

/** Only pages accept the cookie: the API takes none. */
export class Sessions {
  readonly #configuredUrl: string | undefined;

  constructor(settings: Settings) {
    this.#configuredUrl = settings.get('TROTH_DASHBOARD_URL')?.replace(/\/+$/, '');
  }

  /** Where people reach the dashboard, which behind a proxy is not where the request arrived. */
  publicUrl(c: Context): string {
    return this.#configuredUrl ?? this.#requestOrigin(c);
  }

  token(c: Context): string | undefined {
    return pieces.map((piece) => getCookie(c, this.#cookieName(c, piece))).join('') || undefined;
  }

  start(c: Context, token: string): void {
    if (token.length > pieces.length * pieceLength)
      throw new TrothError('request-invalid', 'The token is too long for a browser to keep');
    for (const piece of pieces) {
      const [name, text] = [this.#cookieName(c, piece), token.slice(piece * pieceLength, (piece + 1) * pieceLength)];
      if (text) setCookie(c, name, text, { ...this.#cookieOptions(c), maxAge: sessionSeconds });
      else if (getCookie(c, name)) deleteCookie(c, name, this.#cookieOptions(c));
    }
  }

  end(c: Context): void {
    this.start(c, '');
  }

  callbackUrl(c: Context): string {
    return this.publicUrl(c) + callbackPath;
  }

  /** A proxy may hide the host that was asked for, so a visitor who has been sent to it once is believed to be there. */
  isAtPublicUrl(c: Context): boolean {
    return new URL(this.publicUrl(c)).host === new URL(c.req.url).host || c.req.query('arrived') !== undefined;
  }

  publicSignInUrl(c: Context, next: string): string {
    return `${this.publicUrl(c)}/sign-in?${new URLSearchParams({ next, arrived: '1' })}`;
  }

  /** Under its own state, so that several tabs can sign in at once. */
  keepAttempt(c: Context, attempt: Attempt): void {
    const options = { ...this.#cookieOptions(c), path: callbackPath, maxAge: attemptSeconds };
    setCookie(c, this.#cookieName(c, attempt.state), JSON.stringify(attempt), options);
  }

  /** The attempt that the issuer's answer belongs to, if this browser began it. */
  takeAttempt(c: Context): Attempt | undefined {
    const state = c.req.query('state');
    if (!state || !/^[\w-]{20,}$/.test(state)) return undefined;
    const kept = deleteCookie(c, this.#cookieName(c, state), { ...this.#cookieOptions(c), path: callbackPath });
    return kept === undefined ? undefined : JSON.parse(kept);
  }

  /** Browsers say where a post comes from. `SameSite` is not enough: another port or subdomain is the same site. */
  readonly sameOriginOnly: MiddlewareHandler = (c, next) => {
    const [site, origin] = [c.req.header('sec-fetch-site'), c.req.header('origin')];
    // Over plain HTTP, browsers send only the origin.
    const isOurs = site
      ? site === 'same-origin'
      : origin === this.#requestOrigin(c) || origin === new URL(this.publicUrl(c)).origin;
    if (isOurs) return next();
    throw new TrothError('forbidden', 'This form was not sent from the dashboard, so nothing was changed');
  };

  #requestOrigin(c: Context): string {
    const { protocol, host } = new URL(c.req.url);
    return `${c.req.header('x-forwarded-proto') === 'https' ? 'https:' : protocol}//${host}`;
  }

  /** Browsers share a host's cookies among its ports, so each server names its own. */
  #cookieName(c: Context, suffix: string | number): string {
    return `troth_${hash('sha256', new URL(this.publicUrl(c)).host).slice(0, 8)}_${suffix}`;
  }

  #cookieOptions(c: Context): CookieOptions {
    const secure = [this.publicUrl(c), this.#requestOrigin(c)].some((url) => url.startsWith('https:'));
    return { httpOnly: true, sameSite: 'Lax', secure };
  }
}
