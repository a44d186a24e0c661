// Authenticated JSON requests to a Troth server.

import { writeFile } from 'node:fs/promises';
import { Settings } from '../../config/settings.ts';
import { chunksOf } from '../../http/client.ts';
import { sendFollowing } from '../../http/redirects.ts';
import { withRetries } from '../../http/retry.ts';
import { TrothError } from '../../support/errors.ts';
import { rememberSecret } from '../../support/secrets.ts';
import { BreakingChangeError } from '../breaking-change-error.ts';
import { localTokenFor } from '../local-credentials.ts';
import type { Page } from '../registry.ts';

export interface ConnectionOptions {
  /** Defaults to `TROTH_TOKEN`, then to the token of a server on the same `TROTH_HOME`. */
  token?: string | undefined;
  settings?: Settings | undefined;
  /** For each try. 10 seconds unless set. */
  timeoutMs?: number | undefined;
}

export type Query = Record<string, string | number | string[] | undefined>;

export function queryString(query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, values = []]) =>
    [values].flat().map((value) => [name, String(value)]),
  );
  return pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : '';
}

/** Authenticated JSON requests to a server. They are retried, so every write must be safe to repeat. */
export class ApiConnection {
  readonly url: string;
  readonly #headers: Record<string, string>;
  readonly #timeoutMs: number;

  constructor(
    url: string,
    { token, settings = Settings.fromEnvironment(), timeoutMs = 10_000 }: ConnectionOptions = {},
  ) {
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
      throw new TrothError('registry-url-invalid', `"${url}" is not a registry URL`, {
        hint: 'Write it like http://localhost:8000.',
      });
    }
    const parsed = new URL(url);
    const given = token ?? settings.get('TROTH_TOKEN') ?? (parsed.password || localTokenFor(settings, parsed));
    const bearer = given?.trim();
    rememberSecret(bearer);
    this.url = parsed.origin + parsed.pathname.replace(/\/+$/, '');
    this.#headers = { 'content-type': 'application/json', ...(bearer && { authorization: `Bearer ${bearer}` }) };
    this.#timeoutMs = timeoutMs;
  }

  async get<Reply>(path: string, query: Query = {}): Promise<Reply> {
    return (await this.send<Reply>('GET', path + queryString(query))).body;
  }

  async getPage<Item>(path: string, query: Query): Promise<Page<Item>> {
    const { body, headers } = await this.send<Item[]>('GET', path + queryString(query));
    return { items: body, next: headers.get('x-next-cursor') ?? undefined };
  }

  send<Reply>(
    method: string,
    path: string,
    body?: unknown,
    extraHeaders: Record<string, string> = {},
  ): Promise<{ body: Reply; headers: Headers }> {
    return this.exchange(method, path, body, extraHeaders, async (response) => ({
      body: (await readReply(response, this.url)) as Reply,
      headers: response.headers,
    }));
  }

  /** For a reply that `read` must take as it comes, whatever its status. */
  exchange<Result>(
    method: string,
    path: string,
    body: unknown,
    extraHeaders: Record<string, string>,
    read: (response: Response) => Promise<Result>,
  ): Promise<Result> {
    const url = this.url + path;
    const request = { method, headers: { ...this.#headers, ...extraHeaders }, body: JSON.stringify(body) };
    return withRetries(
      url,
      () =>
        sendFollowing(url, {
          ...request,
          idleTimeoutMs: this.#timeoutMs,
          signal: AbortSignal.timeout(this.#timeoutMs),
        }),
      read,
      {
        attempts: 3,
      },
    );
  }

  /** Posts a question and saves the answer, whatever its format, as a file. */
  download(path: string, body: unknown, file: string): Promise<Headers> {
    return this.exchange('POST', path, body, {}, async (response) => {
      if (!response.ok) await readReply(response, this.url);
      await writeFile(file, chunksOf(response));
      return response.headers;
    });
  }
}

/** A reply's JSON, or the error that the server reported, under the server's own code. */
export async function readReply(response: Response, serverUrl: string): Promise<unknown> {
  if (response.status === 204) return undefined;
  if (!response.headers.get('content-type')?.includes('json')) {
    throw new TrothError('registry-error', `${serverUrl} answered ${response.status}, and not as a registry does`);
  }
  const reply = await response.json();
  if (response.ok) return reply;
  const { code = 'registry-error', detail = response.statusText, breaking_changes } = reply ?? {};
  if (breaking_changes) throw new BreakingChangeError(detail, breaking_changes);
  const error = new TrothError(code, typeof detail === 'string' ? detail : JSON.stringify(detail), {
    hint: response.status === 401 ? 'Set TROTH_TOKEN to a token from `troth token create`.' : undefined,
  });
  throw Object.assign(error, { problem: reply });
}
