// Following redirects, without taking credentials to another origin.

import { TrothError } from '../support/errors.ts';
import { type HttpRequest, send } from './client.ts';
import { parseHttpUrl } from './urls.ts';

export interface Followed {
  response: Response;
  /** Where the reply came from. */
  url: URL;
}

const mostRedirects = 10;
const redirectStatuses = new Set([301, 302, 303, 307, 308]);

/** `sendTo` is told when a redirect has turned the request into a GET with no body. */
export async function followRedirects(
  first: URL,
  sendTo: (url: URL, isGet: boolean) => Promise<Response>,
): Promise<Followed> {
  let [url, isGet] = [first, false];
  for (let redirects = 0; redirects <= mostRedirects; redirects++) {
    const response = await sendTo(url, isGet);
    const location = redirectStatuses.has(response.status) && response.headers.get('location');
    if (!location) return { response, url };
    await response.body?.cancel();
    url = parseHttpUrl(URL.parse(location, url.href)?.href ?? location, 'The redirect to');
    isGet ||= response.status < 307;
  }
  throw new TrothError('http-redirects', `${first.origin}${first.pathname} redirects more than ${mostRedirects} times`);
}

/** Only the first URL's origin gets the headers and the body. The reply's `url` is where it came from. */
export async function sendFollowing(target: URL | string, request: HttpRequest = {}): Promise<Response> {
  const first = new URL(target);
  const { response, url } = await followRedirects(first, (next, isGet) =>
    send(next, {
      ...request,
      ...(isGet && { method: 'GET', body: undefined }),
      ...(next.origin !== first.origin && { headers: undefined, body: undefined }),
    }),
  );
  return Object.defineProperty(response, 'url', { value: url.href });
}
