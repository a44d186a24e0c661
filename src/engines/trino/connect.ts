// Runs statements through Trino's HTTP protocol.

import { basicAuthorization } from '../../http/basic-login.ts';
import { type HttpRequest, send } from '../../http/client.ts';
import { withRetries } from '../../http/retry.ts';
import { type Connection, cancellable, type Rows, toCell, withinGracePeriod } from '../../sql/connection.ts';
import { TrothError } from '../../support/errors.ts';
import { parseWithLongs } from '../../support/long-json.ts';
import { connectionFailure, lostConnection, queryFailure } from '../common/failures.ts';
import type { ServerSettings } from '../common/server-settings.ts';
import { splitHost } from '../common/split-host.ts';
import { chooseTls, tlsSettingsFrom } from '../common/tls.ts';

const product = 'Trino';

interface Page {
  nextUri?: string;
  columns?: { name: string }[];
  data?: unknown[][];
  error?: { message: string };
}

function authorizationFrom(settings: ServerSettings, user: string): string | undefined {
  const method = settings.get('AUTHENTICATION')?.toLowerCase() ?? (settings.get('JWT_TOKEN') ? 'jwt' : 'basic');
  if (method === 'jwt') return `Bearer ${settings.require('JWT_TOKEN')}`;
  if (method !== 'basic') {
    throw new TrothError(
      'setting-invalid',
      `${settings.variable('AUTHENTICATION')} must be basic or jwt, not "${method}"`,
      {
        hint: 'For OAuth 2, get a token from your provider and give it as JWT_TOKEN.',
      },
    );
  }
  const password = settings.get('PASSWORD');
  return password === undefined ? undefined : basicAuthorization(user, password);
}

/** Trino's client protocol has no session on the server, so statements can run side by side on one of these. */
export function connectTrino(settings: ServerSettings, catalog: string, schema: string): Connection {
  const written = settings.requireOption('host');
  const { host, port, scheme } = splitHost(written);
  const user = settings.get('USERNAME');
  const authorization = authorizationFrom(settings, user ?? 'troth');
  const tlsSettings = tlsSettingsFrom((name) => settings.get(name));
  if (authorization ?? tlsSettings.sslcert) settings.assertTrusted(written);
  const tls = chooseTls(
    tlsSettings,
    authorization || scheme === 'https' || settings.port(port ?? 8080) === 443 ? 'require' : 'disable',
  );
  const origin = `${tls ? 'https' : 'http'}://${host}:${settings.port(port ?? (tls ? 443 : 8080))}`;
  const headers = {
    ...(authorization && { Authorization: authorization }),
    ...((user || !authorization) && { 'X-Trino-User': user ?? 'troth' }),
    'X-Trino-Source': 'troth',
    'X-Trino-Catalog': catalog,
    'X-Trino-Schema': schema,
    'X-Trino-Time-Zone': 'UTC',
    // Without this, times are cut to milliseconds.
    'X-Trino-Client-Capabilities': 'PARAMETRIC_DATETIME',
    'X-Trino-Session': `query_max_run_time=${Math.ceil(settings.statementSeconds) + 1}s`,
  };

  // A gateway may name its cluster for the next page. That address is its own proof, and gets no credentials.
  const sessionFor = (url: string): HttpRequest => ({
    headers: new URL(url).origin === new URL(origin).origin ? headers : undefined,
    tls: tls?.options,
    idleTimeoutMs: 120_000,
  });
  const fetchPage = (url: string, signal: AbortSignal | undefined, body?: string): Promise<Page> =>
    withRetries(
      origin,
      () => send(url, { ...sessionFor(url), method: body ? 'POST' : 'GET', body }),
      async (response) => {
        const text = await response.text();
        if (response.ok) return parseWithLongs<Page>(text);
        throw new TrothError(
          'http-status',
          `HTTP ${response.status} ${text
            .replace(/<[^>]*>|\s+/g, ' ')
            .trim()
            .slice(0, 200)}`,
        );
      },
      // About a minute, for a coordinator that is starting or a gateway that has no cluster free.
      { attemptsWhileBusy: 9, signal },
    ).catch((error) =>
      Promise.reject(body ? connectionFailure(product, origin, error) : lostConnection(product, error)),
    );

  return {
    query(sql, { signal, maxRows = Number.POSITIVE_INFINITY } = {}) {
      let next: string | undefined;
      const abandon = async (): Promise<unknown> => next && send(next, { ...sessionFor(next), method: 'DELETE' });
      const collect = async (): Promise<Rows> => {
        const result: Rows = { names: [], rows: [] };
        for (
          let page = await fetchPage(`${origin}/v1/statement`, signal, sql);
          ;
          page = await fetchPage(next, signal)
        ) {
          if (page.error) throw queryFailure(product, page.error.message);
          result.names = page.columns?.map(({ name }) => name) ?? result.names;
          for (const row of page.data ?? []) if (result.rows.length < maxRows) result.rows.push(row.map(toCell));
          // Behind a proxy that ends TLS, the server may hand out plain addresses. Credentials stay on ours.
          next =
            page.nextUri &&
            (tls && page.nextUri.startsWith('http:') ? origin + new URL(page.nextUri).pathname : page.nextUri);
          if (!next) return result;
          if (signal?.aborted || result.rows.length >= maxRows) return withinGracePeriod(abandon()).then(() => result);
        }
      };
      return cancellable(signal, collect, abandon);
    },
    close: async () => {},
  };
}
