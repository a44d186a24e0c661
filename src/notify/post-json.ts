// Posts JSON, with retries.

import { takeLogin } from '../http/basic-login.ts';
import { send } from '../http/client.ts';
import { withRetries } from '../http/retry.ts';
import { TrothError } from '../support/errors.ts';

const timeoutMs = 10_000;

/**
 * Posts with retries and gives back the reply's headers. A path is often a secret, so messages name only the origin.
 * Redirects are not followed, as they would take the headers to another host.
 */
export function postJson(url: string, body: string, headers: Record<string, string> = {}): Promise<Headers> {
  const target = URL.canParse(url) ? new URL(url) : undefined;
  if (!target || !/^https?:$/.test(target.protocol))
    throw new TrothError('url-invalid', 'The URL is not http or https');
  const sent = new Headers({ 'content-type': 'application/json' });
  const login = takeLogin(target);
  if (login) sent.set('authorization', login);
  for (const [name, value] of Object.entries(headers)) {
    try {
      sent.set(name, value);
    } catch {
      throw new TrothError('header-invalid', `The header ${name} holds a character that HTTP does not allow`);
    }
  }
  return withRetries(
    target.origin,
    () => send(target, { method: 'POST', body, headers: sent, signal: AbortSignal.timeout(timeoutMs) }),
    async (response) => {
      if (!response.ok) throw new TrothError('http-refused', `${target.origin} answered ${response.status}`);
      return response.headers;
    },
    { attempts: 3, longestWaitMs: timeoutMs },
  );
}
