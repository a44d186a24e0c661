// Sends a source's requests: signed, paced and retried.

import { setTimeout as sleep } from 'node:timers/promises';
import { chunksOf, send } from '../../http/client.ts';
import { type Followed, followRedirects } from '../../http/redirects.ts';
import { withRetries } from '../../http/retry.ts';
import { TrothError } from '../../support/errors.ts';
import { isSecretField } from '../../support/secrets.ts';
import type { Auth, PageRequest, RestHooks } from '../source-config.ts';
import { Credentials } from './auth.ts';

export interface HttpClientOptions {
  /** Only this URL's host gets credentials and the configured headers. */
  home: URL;
  /** The source. Clients that share it share its rate limit. */
  source: { rate_limit_rps?: number | undefined; max_attempts?: number | undefined };
  auth: Auth | undefined;
  authHook?: RestHooks['auth_hook'];
  fetch: typeof send | undefined;
  signal: AbortSignal | undefined;
}

export interface Reply {
  status: number;
  headers: Headers;
  /** After redirects. */
  url: URL;
  body: AsyncIterable<Uint8Array>;
}

const nextTurns = new WeakMap<object, number>();

export function parseUrl(text: string, base?: URL | string): URL {
  const url = URL.canParse(text, base) ? new URL(text, base) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw new TrothError('url-invalid', `"${text.replace(/\?.*/s, '')}" is not an http or https URL`);
}

export function urlOf(request: PageRequest): URL {
  const url = parseUrl(request.url);
  for (const [name, value] of Object.entries(request.query_params)) url.searchParams.set(name, value);
  return url;
}

/** Without the query, where a key may be under any name. */
export function shownUrl(url: URL): string {
  return url.origin + url.pathname;
}

export function asTexts(...layers: (Record<string, string | number | boolean> | undefined)[]): Record<string, string> {
  return Object.fromEntries(layers.flatMap((layer) => Object.entries(layer ?? {})).map(([k, v]) => [k, String(v)]));
}

function refusal(url: string, status: number): TrothError {
  const hint = status === 401 || status === 403 ? "Check the source's auth." : undefined;
  return new TrothError('http-status', `${url} answered with status ${status}`, { hint });
}

/** Talks to one source: signs, paces, retries and follows redirects. */
export class HttpClient {
  readonly credentials: Credentials;
  readonly #options: HttpClientOptions;

  constructor(options: HttpClientOptions) {
    const { username, password } = options.home;
    const inUrl: Auth | undefined = username
      ? { type: 'basic', username: decodeURIComponent(username), password: decodeURIComponent(password) }
      : undefined;
    this.#options = options;
    this.credentials = new Credentials(options.auth ?? inUrl, this.#postForm);
  }

  /** `read` sees a 2xx or 304 reply. Anything but a `TrothError` that it throws is taken for a broken transfer. */
  async request<Result>(request: PageRequest, read: (reply: Reply) => Promise<Result>): Promise<Result> {
    const { source, signal } = this.#options;
    const shown = shownUrl(urlOf(request));
    let url = urlOf(request);
    const sendSigned = async (): Promise<Response> => {
      let followed = await this.#follow(request);
      if (followed.response.status === 401 && this.credentials.forgetToken()) {
        await followed.response.body?.cancel();
        followed = await this.#follow(request);
      }
      url = followed.url;
      return followed.response;
    };
    const readReply = async (response: Response): Promise<Result> => {
      const { ok, status, headers } = response;
      if (!ok && status !== 304) throw refusal(shown, status);
      return read({ status, headers, url, body: chunksOf(response) });
    };
    return withRetries(shown, sendSigned, readReply, { attempts: source.max_attempts ?? 6, signal });
  }

  #isHome(url: URL): boolean {
    const { home } = this.#options;
    return url.origin === home.origin || (url.protocol === 'https:' && url.host === home.host);
  }

  async #follow(first: PageRequest): Promise<Followed> {
    const start = urlOf(first);
    let sentTo = start;
    const { response } = await followRedirects(start, async (target, isGet) => {
      const moved = target === start ? first : { ...first, url: target.href, query_params: {} };
      const request = isGet ? { ...moved, method: 'GET', body: undefined } : moved;
      const isHome = this.#isHome(target);
      const signed = isHome ? await this.#sign(request) : { ...request, headers: {}, body: undefined };
      sentTo = isHome ? urlOf(signed) : this.#withoutSecrets(urlOf(signed));
      sentTo.username = sentTo.password = '';
      await this.#awaitTurn();
      return (this.#options.fetch ?? send)(sentTo.href, {
        method: signed.method,
        headers: this.#headersOf(signed),
        body: signed.body && JSON.stringify(signed.body),
        idleTimeoutMs: first.timeout_seconds * 1000,
        signal: this.#options.signal,
      });
    });
    return { response, url: sentTo };
  }

  async #sign(request: PageRequest): Promise<PageRequest> {
    const signed = await this.credentials.sign(request);
    const result = (await this.#options.authHook?.(structuredClone(signed))) ?? signed;
    for (const [name, value] of [...Object.entries(result.headers), ...urlOf(result).searchParams]) {
      if (isSecretField(name)) this.credentials.secret(value.replace(/^(Bearer|Token|Basic) /i, ''));
    }
    return result;
  }

  /** An API often copies the query that it was sent, key and all, into a link. */
  #withoutSecrets(url: URL): URL {
    for (const [name, value] of [...url.searchParams]) {
      if (value !== '' && this.credentials.secrets.has(value)) url.searchParams.delete(name);
    }
    return url;
  }

  #headersOf(request: PageRequest): Headers {
    const headers = new Headers(request.body ? { 'content-type': 'application/json' } : {});
    for (const [name, value] of Object.entries(request.headers)) {
      try {
        headers.set(name, value);
      } catch {
        throw new TrothError('header-invalid', `The header "${name}" holds a character that HTTP does not allow`);
      }
    }
    return headers;
  }

  async #awaitTurn(): Promise<void> {
    const { source, signal } = this.#options;
    if (source.rate_limit_rps === undefined) return;
    const turn = Math.max(performance.now(), nextTurns.get(source) ?? 0);
    nextTurns.set(source, turn + 1000 / source.rate_limit_rps);
    await sleep(Math.max(0, Math.ceil(turn - performance.now())), undefined, { signal });
  }

  readonly #postForm = async (address: string, form: URLSearchParams, headers: Record<string, string>) => {
    const { signal, fetch: post = send } = this.#options;
    const url = parseUrl(address);
    const request = {
      method: 'POST',
      headers: { 'content-type': 'application/x-www-form-urlencoded', ...headers },
      body: String(form),
      idleTimeoutMs: 30_000,
      signal,
    };
    return withRetries<unknown>(
      shownUrl(url),
      () => post(url.href, request),
      async (response) => {
        if (!response.ok) throw refusal(shownUrl(url), response.status);
        return response.json().catch(() => Promise.reject(new Error('the reply is not JSON')));
      },
      { signal },
    );
  };
}
