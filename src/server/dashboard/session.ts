// The cookie that holds a visitor's token, and the refusal of posts from other sites.

import { hash } from 'node:crypto';
import type { Context, MiddlewareHandler } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import type { CookieOptions } from 'hono/utils/cookie';
import type { Settings } from '../../config/settings.ts';
import { TrothError } from '../../support/errors.ts';

const sessionSeconds = 30 * 86_400;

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
    return getCookie(c, this.#cookieName(c));
  }

  start(c: Context, token: string): void {
    setCookie(c, this.#cookieName(c), token, { ...this.#cookieOptions(c), maxAge: sessionSeconds });
  }

  end(c: Context): void {
    deleteCookie(c, this.#cookieName(c), this.#cookieOptions(c));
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
  #cookieName(c: Context): string {
    return `troth_${hash('sha256', new URL(this.publicUrl(c)).host).slice(0, 8)}`;
  }

  #cookieOptions(c: Context): CookieOptions {
    const secure = [this.publicUrl(c), this.#requestOrigin(c)].some((url) => url.startsWith('https:'));
    return { httpOnly: true, sameSite: 'Lax', secure };
  }
}
