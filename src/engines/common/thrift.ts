// Opens a session on a server that speaks HiveServer2's protocol: Hive, Impala or Spark.

import { setTimeout as sleep } from 'node:timers/promises';
import type HiveSession from 'hive-driver/dist/contracts/IHiveSession.js';
import type { Column } from 'hive-driver/dist/hive/Types/index.js';
import {
  type Cell,
  type Connection,
  cancellable,
  connectTimeoutMs,
  type QueryOptions,
  type Rows,
  toCell,
  withinGracePeriod,
} from '../../sql/connection.ts';
import { loadOptional } from '../../support/package.ts';
import { connectionFailure, lostConnection, queryFailure } from './failures.ts';
import type { ServerSettings } from './server-settings.ts';
import { chooseTls, tlsSettingsFrom } from './tls.ts';

export interface ThriftOptions {
  product: string;
  /** Set for the HTTP transport. */
  path: string | undefined;
  usualPort: number;
  usesSasl: boolean;
  usesTls: boolean;
  /** Makes a server's error fit to show. */
  reasonOf?: (error: unknown) => unknown;
}

const runningStates = new Set([0, 1, 7]);
const finishedState = 2;

/** A Thrift column holds its values under one key, with a bit for each that is null. */
function cellsOf(column: Column): Cell[] {
  const { values, nulls } = Object.values(column).find(Boolean) as { values: unknown[]; nulls: Buffer };
  return values.map((value, row) => {
    if ((nulls[row >> 3] ?? 0) & (1 << (row & 7))) return null;
    return toCell(column.i64Val ? (value as { toBuffer(): Buffer }).toBuffer().readBigInt64BE() : value);
  });
}

async function runStatement(
  session: HiveSession.default,
  sql: string,
  { signal, maxRows }: QueryOptions,
): Promise<Rows> {
  const operation = await session.executeStatement(sql, { runAsync: true });
  try {
    for (let delay = 5; ; delay = Math.min(delay * 1.3, 500)) {
      if (signal?.aborted) await operation.cancel();
      const { operationState = 0, errorMessage } = await operation.status(false);
      if (operationState === finishedState) break;
      if (!runningStates.has(operationState))
        throw new Error(errorMessage ?? 'the statement was stopped on the server');
      await sleep(delay);
    }
    operation.setMaxRows(10_000);
    const rows: Cell[][] = [];
    let hasMore: boolean;
    do {
      await operation.fetch();
      for (const { columns } of operation.getData()) {
        const cells = (columns ?? []).map(cellsOf);
        rows.push(...(cells[0] ?? []).map((_, row) => cells.map((column) => column[row] ?? null)));
      }
      hasMore = operation.hasMoreRows() && rows.length < (maxRows ?? Number.POSITIVE_INFINITY);
      operation.flush();
    } while (hasMore);
    return {
      names: operation.getSchema()?.columns.map((column) => column.columnName) ?? [],
      rows: rows.slice(0, maxRows),
    };
  } finally {
    await operation.close().catch(() => {});
  }
}

/** The binary transport or, with an `httpPath`, HTTP. */
export function usualThriftOptions(settings: ServerSettings): Omit<ThriftOptions, 'product'> {
  const path = settings.option('httpPath', 'HTTP_PATH');
  const method = settings.choice('AUTHENTICATION', ['plain', 'none', 'ldap', 'nosasl'], 'plain');
  return { path, usualPort: path ? 10001 : 10000, usesSasl: method !== 'nosasl', usesTls: false };
}

export async function connectThrift(settings: ServerSettings, options: ThriftOptions): Promise<Connection> {
  const { product, path, reasonOf = (error) => error } = options;
  const [host, port] = [settings.requireOption('host'), settings.port(options.usualPort)];
  const login = { username: settings.get('USERNAME') ?? 'troth', password: settings.get('PASSWORD') };
  const tls = chooseTls(
    tlsSettingsFrom((name) => settings.get(name)),
    options.usesTls ? 'require' : 'disable',
  );
  if (login.password ?? tls?.options.cert) settings.assertTrusted(host);

  const hive = await loadOptional('hive-driver', () => import('hive-driver'));
  const client = new hive.HiveClient(hive.thrift.TCLIService, hive.thrift.TCLIService_types);
  // The client leaves calls waiting when its socket fails, so every call races this.
  const dropped = new Promise<never>((_, reject) => {
    client.on('error', (error) => reject(lostConnection(product, error)));
    client.on('close', () => reject(lostConnection(product, 'the server closed it')));
  });
  dropped.catch(() => {});
  const signIn = async (): Promise<HiveSession.default> => {
    const { connections, auth } = hive;
    if (path) {
      const options = { path: path.replace(/^\/?/, '/'), https: tls !== undefined, nodeOptions: tls?.options };
      await client.connect(
        { host, port, options },
        new connections.HttpConnection(),
        new auth.PlainHttpAuthentication(login),
      );
    } else {
      const greeting = options.usesSasl ? new auth.PlainTcpAuthentication(login) : new auth.NoSaslAuthentication();
      await client.connect(
        { host, port, options: { ssl: tls !== undefined, ...(tls?.options as object) } },
        new connections.TcpConnection(),
        greeting,
      );
    }
    return client.openSession({
      client_protocol: hive.thrift.TCLIService_types.TProtocolVersion.HIVE_CLI_SERVICE_PROTOCOL_V10,
      username: login.username,
    });
  };
  const silence = sleep(connectTimeoutMs * 4, undefined, { ref: false }).then(() =>
    Promise.reject(new Error('the server did not answer')),
  );
  const session = await Promise.race([signIn(), dropped, silence]).catch((error) => {
    client.close();
    throw connectionFailure(product, `${host}:${port}`, error);
  });
  return {
    query: (sql, { signal, maxRows } = {}) =>
      cancellable(
        signal,
        () =>
          Promise.race([runStatement(session, sql, { signal, maxRows }), dropped]).catch((error) =>
            Promise.reject(queryFailure(product, reasonOf(error))),
          ),
        // The statement's own loop sees the signal and cancels.
        async () => {},
      ),
    close: () => withinGracePeriod(Promise.race([session.close(), dropped])).then(() => client.close()),
  };
}
