// Retries with backoff, for every HTTP request.

import { setTimeout as sleep } from 'node:timers/promises';
import { describeError, TrothError } from '../support/errors.ts';

export interface RetryOptions {
  /** Tries in all, the first included. */
  attempts?: number | undefined;
  /** The same, while the server answers that it is busy. */
  attemptsWhileBusy?: number | undefined;
  firstDelayMs?: number | undefined;
  /** Caps what a `Retry-After` header may ask for. */
  longestWaitMs?: number | undefined;
  signal?: AbortSignal | undefined;
}

const transientStatuses = new Set([408, 425, 429, 500, 502, 503, 504]);

/** GitHub and others answer 403 to a caller who is over the rate limit. */
function isTransient({ status, headers }: Response): boolean {
  const isRateLimited = headers.has('retry-after') || rateLimitReset(headers) !== undefined;
  return transientStatuses.has(status) || (status === 403 && isRateLimited);
}

/** Milliseconds until a used-up rate limit starts again. APIs give seconds from now, or from 1970. */
function rateLimitReset(headers: Headers): number | undefined {
  const prefix = ['x-ratelimit', 'x-rate-limit', 'ratelimit'].find((each) => headers.get(`${each}-remaining`) === '0');
  const reset = prefix && headers.get(`${prefix}-reset`);
  if (!reset) return undefined;
  return Number(reset) > 1e9 ? Number(reset) * 1000 - Date.now() : Number(reset) * 1000;
}

function requestedDelayMs({ headers }: Response, longestWaitMs: number): number | undefined {
  const after = headers.get('retry-after');
  const asked = after && (/^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now());
  const delay = typeof asked === 'number' ? asked : rateLimitReset(headers);
  return delay === undefined || Number.isNaN(delay) ? undefined : Math.min(Math.max(delay, 0), longestWaitMs);
}

/**
 * Sends a request and reads its reply, again with backoff after a network fault, a reply cut short or a transient
 * status. `read` sees every other status, and the last transient one; a `TrothError` that it throws is final.
 */
export async function withRetries<Result>(
  url: string,
  send: () => Promise<Response>,
  read: (response: Response) => Promise<Result>,
  {
    attempts = 4,
    attemptsWhileBusy = attempts,
    firstDelayMs = 250,
    longestWaitMs = 300_000,
    signal,
  }: RetryOptions = {},
): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    let delay = firstDelayMs * 2 ** (attempt - 1) * (0.5 + Math.random() / 2);
    let response: Response | undefined;
    try {
      response = await send();
      if (!isTransient(response) || attempt >= attemptsWhileBusy) return await read(response);
      delay = requestedDelayMs(response, longestWaitMs) ?? delay;
    } catch (error) {
      if (error instanceof TrothError || signal?.aborted) throw error;
      if (attempt >= attempts) {
        const cause = error instanceof Error && error.cause !== undefined ? error.cause : error;
        throw new TrothError('http-unreachable', `The request to ${url} failed: ${describeError(cause)}`, { cause });
      }
    } finally {
      // What `read` left unread would hold its connection. A body that it took refuses to be cancelled.
      await response?.body?.cancel().catch(() => {});
    }
    await sleep(delay, undefined, { signal });
  }
}
