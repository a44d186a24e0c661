// Runs statements through ClickHouse's HTTP interface.

import { basicAuthorization } from '../../http/basic-login.ts';
import { send } from '../../http/client.ts';
import type { Cell, Connection, Rows } from '../../sql/connection.ts';
import { TrothError } from '../../support/errors.ts';
import type { DatabaseAddress } from '../common/address.ts';
import { connectionFailure, queryFailure } from '../common/failures.ts';
import type { ServerSettings } from '../common/server-settings.ts';
import { splitHost } from '../common/split-host.ts';
import { chooseTls, isLocalHost } from '../common/tls.ts';

const product = 'ClickHouse';
const limitKinds = ['read', 'result', 'timeout', 'group_by', 'sort', 'set', 'join', 'distinct'];

/** An account's profile could set any of these so that a query gives a wrong answer and no error. */
const exactResults = {
  ...Object.fromEntries(limitKinds.map((kind) => [`${kind}_overflow_mode`, 'throw'])),
  skip_unavailable_shards: 0,
  count_distinct_implementation: 'uniqExact',
  use_query_cache: 0,
  // Otherwise a row that a join does not find has zeros and empty texts.
  join_use_nulls: 1,
  transform_null_in: 0,
  cast_keep_nullable: 1,
  enable_positional_arguments: 1,
  session_timezone: 'UTC',
  limit: 0,
  offset: 0,
};

const escapes: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', 0: '\0' };
const cellOf = (field: string): Cell =>
  field === '\\N' ? null : field.replace(/\\(.)/gs, (_, sign) => escapes[sign] ?? sign);

function parseRows(text: string): Rows {
  const [names = [], ...rows] = text
    .split('\n')
    .slice(0, -1)
    .map((line) => line.split('\t').map(cellOf));
  return { names: names.map(String), rows };
}

function failureOf(status: number, text: string, origin: string): TrothError {
  const reason = text
    .replace(/^Code: \d+\. DB::Exception: | \(version .*/gs, '')
    .trim()
    .slice(0, 1000);
  if (/Cannot modify '\w+' setting in readonly mode/.test(reason)) {
    return new TrothError('connection-failed', `ClickHouse does not let this account choose its settings: ${reason}`, {
      hint: 'Give it readonly = 2 in place of 1. Troth sets what makes results exact.',
    });
  }
  const blamesStatement =
    text.startsWith('Code: ') && !/\((AUTHENTICATION_FAILED|REQUIRED_PASSWORD|UNKNOWN_USER)\)/.test(text);
  return blamesStatement
    ? queryFailure(product, reason)
    : connectionFailure(product, origin, `HTTP ${status} ${reason}`);
}

/** There is no session on the server, so statements can run side by side on one of these. */
export function connectClickHouse(address: DatabaseAddress, settings: ServerSettings): Connection {
  const { host, scheme } = splitHost(address.host);
  const isSecure =
    settings.flag('SECURE') ??
    (scheme ? scheme === 'https' : [443, 8443].includes(address.port) || (!!address.password && !isLocalHost(host)));
  const tls = chooseTls(address.tls ?? {}, isSecure ? 'require' : 'disable');
  const origin = `${tls ? 'https' : 'http'}://${host.includes(':') && !host.startsWith('[') ? `[${host}]` : host}:${address.port}`;
  const headers = { authorization: basicAuthorization(address.user ?? 'default', address.password ?? '') };
  const session = {
    ...exactResults,
    ...(address.database && { database: address.database }),
    ...(settings.flag('FINAL') && { final: 1 }),
    default_format: 'TabSeparatedWithNames',
    // An error that comes after the first row would otherwise be part of a reply that has said 200.
    wait_end_of_query: 1,
    cancel_http_readonly_queries_on_client_close: 1,
    max_execution_time: Math.ceil(settings.statementSeconds) + 1,
    max_query_size: 2 ** 24,
    max_ast_elements: 500_000,
    log_comment: 'troth',
    readonly: 2,
  };
  return {
    async query(sql, { signal, maxRows = 0 } = {}) {
      const query = new URLSearchParams(
        Object.entries({ ...session, limit: maxRows }).map(([name, value]) => [name, String(value)]),
      );
      const request = {
        method: 'POST',
        headers,
        body: sql,
        signal,
        tls: tls?.options,
        idleTimeoutMs: (session.max_execution_time + 60) * 1000,
      };
      const [status, text] = await send(`${origin}/?${query}`, request)
        .then(async (response) => [response.status, await response.text()] as const)
        .catch((error) =>
          Promise.reject(signal?.aborted ? signal.reason : connectionFailure(product, origin, error.cause ?? error)),
        );
      if (status !== 200) throw failureOf(status, text, origin);
      return parseRows(text);
    },
    close: async () => {},
  };
}
