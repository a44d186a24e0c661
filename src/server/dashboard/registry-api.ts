import { withRetries } from '../../http/retry.ts';
import type { Page } from '../../registry/registry.ts';
import { type Query, queryString, readReply } from '../../registry/remote/api-connection.ts';

/** Pages read only through the API, with their visitor's token, whether it is in this process or another. */
export interface RegistryApi {
  url: string;
  get<Reply>(path: string, query?: Query): Promise<Reply>;
  getPage<Item>(path: string, query?: Query): Promise<Page<Item>>;
}

const timeoutMs = 15_000;

export function callApi(
  url: string,
  token: string,
  send: (url: string, init: RequestInit) => Promise<Response>,
): RegistryApi {
  const call = (path: string, query: Query = {}): Promise<{ body: unknown; next: string | undefined }> =>
    withRetries(
      url,
      () =>
        send(url + path + queryString(query), {
          headers: { authorization: `Bearer ${token}` },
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
    get: async <Reply>(path: string, query?: Query) => (await call(path, query)).body as Reply,
    async getPage<Item>(path: string, query?: Query) {
      const { body, next } = await call(path, query);
      return { items: body as Item[], next };
    },
  };
}
