// The API as the dashboard calls it.

import { withRetries } from '../../http/retry.ts';
import type { Page } from '../../registry/registry.ts';
import { type Query, queryString, readReply } from '../../registry/remote/api-connection.ts';

/** Pages read and write only through the API, with their visitor's token, whether it is in this process or another. */
export interface RegistryApi {
  url: string;
  get<Reply>(path: string, query?: Query): Promise<Reply>;
  getPage<Item>(path: string, query?: Query): Promise<Page<Item>>;
  send<Reply>(method: 'POST' | 'PUT' | 'PATCH' | 'DELETE', path: string, body?: unknown): Promise<Reply>;
}

const timeoutMs = 15_000;

export function callApi(
  url: string,
  token: string,
  send: (
    url: string,
    init: { method: string; headers: Record<string, string>; body?: string; signal: AbortSignal },
  ) => Promise<Response>,
): RegistryApi {
  const call = (method: string, path: string, body?: unknown): Promise<{ body: unknown; next: string | undefined }> =>
    withRetries(
      url,
      () =>
        send(url + path, {
          method,
          headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
          body: JSON.stringify(body),
          signal: AbortSignal.timeout(timeoutMs),
        }),
      async (response) => ({
        body: await readReply(response, url),
        next: response.headers.get('x-next-cursor') ?? undefined,
      }),
      { attempts: 1 },
    );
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
