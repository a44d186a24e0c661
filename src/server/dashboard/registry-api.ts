// The API as the dashboard calls it.

import { withRetries } from '../../http/retry.ts';
import type { Page } from '../../registry/registry.ts';
import { type Query, queryString, readReply } from '../../registry/remote/api-connection.ts';
import { leaveIfLargeContract, leaveIfLargeJson } from '../large-requests.ts';

/** Pages read and write only through the API, with their visitor's token, whether it is in this process or another. */
export interface RegistryApi {
  url: string;
  get<Reply>(path: string, query?: Query): Promise<Reply>;
  getPage<Item>(path: string, query?: Query): Promise<Page<Item>>;
  send<Reply>(method: 'POST' | 'PUT' | 'PATCH' | 'DELETE', path: string, body?: unknown): Promise<Reply>;
}

/** Longer than a query may run by default, so that the API says why one stopped. */
const timeoutMs = 60_000;

export function callApi(
  url: string,
  token: string,
  send: (
    url: string,
    init: { method: string; headers: Record<string, string>; body?: string; signal: AbortSignal },
  ) => Promise<Response>,
): RegistryApi {
  async function call(
    method: string,
    path: string,
    body?: unknown,
  ): Promise<{ body: unknown; next: string | undefined }> {
    const [response, text] = await withRetries(
      url,
      () =>
        send(url + path, {
          method,
          headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
          body: JSON.stringify(body),
          signal: AbortSignal.timeout(timeoutMs),
        }),
      async (own) => [own, await own.text()] as const,
      { attempts: 1 },
    );
    if (method === 'GET') (path.startsWith('/contracts/') ? leaveIfLargeContract : leaveIfLargeJson)(text);
    const { status, statusText, headers } = response;
    return {
      body: await readReply(new Response(text || null, { status, statusText, headers }), url),
      next: headers.get('x-next-cursor') ?? undefined,
    };
  }
  return {
    url,
    get: async <Reply>(path: string, query: Query = {}) => (await call('GET', path + queryString(query))).body as Reply,
    send: async <Reply>(method: string, path: string, body?: unknown) => (await call(method, path, body)).body as Reply,
    async getPage<Item>(path: string, query: Query = {}) {
      const { body, next } = await call('GET', path + queryString(query));
      return { items: body as Item[], next };
    },
  };
}
