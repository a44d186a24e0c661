// Opens a session on MySQL or MariaDB.

import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type { Connection as Client, FieldPacket, QueryError, SslOptions } from 'mysql2';
import {
  type Cell,
  cancellable,
  closing,
  connectTimeoutMs,
  type ExportingConnection,
  toCell,
  withinGracePeriod,
} from '../../sql/connection.ts';
import { loadOptional } from '../../support/package.ts';
import { type DatabaseAddress, describeAddress, tlsFor } from '../common/address.ts';
import { connectionFailure, lostConnection, queryFailure } from '../common/failures.ts';
import { resultType } from './result-types.ts';

const product = 'MySQL';

async function signIn(address: DatabaseAddress): Promise<Client> {
  const { default: mysql } = await loadOptional('mysql2', () => import('mysql2'));
  const tls = tlsFor(address);
  const { host, port, database, user, password } = address;
  const attempt = (ssl: SslOptions | undefined): Promise<Client> =>
    new Promise((resolve, reject) => {
      const client = mysql.createConnection({
        ...(host.startsWith('/') ? { socketPath: host } : { host, port }),
        database,
        user,
        password,
        ssl,
        charset: 'utf8mb4',
        // MySQL's usual sign-in needs the server's key when TLS is off, which is by choice or on localhost.
        allowPublicKeyRetrieval: tls === undefined,
        connectTimeout: connectTimeoutMs,
        connectAttributes: { program_name: 'troth' },
        // Otherwise a server may ask for any of the client's files.
        flags: ['-LOCAL_FILES'],
        rowsAsArray: true,
        supportBigNumbers: true,
        bigNumberStrings: true,
        dateStrings: true,
        jsonStrings: true,
      });
      client.on('error', reject).connect((error) => (error ? reject(error) : resolve(client)));
    });
  return attempt(tls && ({ ...tls.options, verifyIdentity: tls.checksHostName } as SslOptions))
    .catch((error) =>
      !tls?.required && error.code === 'HANDSHAKE_NO_SSL_SUPPORT' ? attempt(undefined) : Promise.reject(error),
    )
    .catch((error) => Promise.reject(connectionFailure(product, describeAddress(address), error)));
}

const csvField = (cell: Cell): string =>
  cell === null ? '' : `"${cell.includes('"') ? cell.replaceAll('"', '""') : cell}"`;

async function* csvChunks(rows: AsyncIterable<unknown[]>, counted: () => void): AsyncIterable<string> {
  let chunk = '';
  for await (const row of rows) {
    counted();
    chunk += `${row.map((value) => csvField(toCell(value))).join(',')}\n`;
    if (chunk.length < 2 ** 18) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk;
}

/** A session on MySQL or MariaDB, inside one read-only snapshot. `opening` runs before the snapshot is taken. */
export async function connectMysql(address: DatabaseAddress, opening: string[] = []): Promise<ExportingConnection> {
  const client = await signIn(address);
  const guarded = <Result>(signal: AbortSignal | undefined, work: () => Promise<Result>): Promise<Result> =>
    cancellable(
      signal,
      () =>
        work().catch((error: QueryError) => {
          const isLost = error.fatal || /closed state|Connection was killed/.test(error.message);
          throw isLost ? lostConnection(product, error) : queryFailure(product, error);
        }),
      async () => {
        const other = await signIn(address);
        await other
          .promise()
          .query(`KILL QUERY ${client.threadId}`)
          .finally(() => other.end());
      },
    );
  const send = (sql: string): Promise<[unknown, FieldPacket[] | undefined]> => client.promise().query(sql);
  const connection: ExportingConnection = {
    query: (sql, { signal, maxRows } = {}) =>
      guarded(signal, async () => {
        // Not a LIMIT around the query: MariaDB drops the ORDER BY of a subquery.
        if (maxRows) await send(`SET sql_select_limit = ${maxRows}`);
        const [rows, fields] = await send(sql).finally(
          () => maxRows && send('SET sql_select_limit = 18446744073709551615'),
        );
        if (!fields) return { names: [], rows: [] };
        return {
          names: fields.map(({ name }) => name),
          rows: (rows as unknown[][]).slice(0, maxRows).map((row) => row.map(toCell)),
        };
      }),
    exportCsv: (sql, path, { signal } = {}) =>
      guarded(signal, async () => {
        let fields: FieldPacket[] = [];
        let rowCount = 0;
        const rows = client
          .query(sql)
          .on('fields', (described: FieldPacket[]) => {
            fields = described;
          })
          .stream({ highWaterMark: 2000 });
        // The client reports a dropped connection on itself, and would leave the stream waiting.
        const fail = (error: Error): void => void rows.destroy(error);
        client.once('error', fail);
        await pipeline(
          csvChunks(rows, () => rowCount++),
          createWriteStream(path),
        ).finally(() => client.off('error', fail));
        return { columns: fields.map((field) => ({ name: field.name, type: resultType(field) })), rowCount };
      }),
    async close() {
      await withinGracePeriod(client.promise().end());
      client.destroy();
    },
  };
  for (const sql of [
    // With no SQL mode set, quotes and backslashes mean the same on every server.
    "SET time_zone = '+00:00', sql_mode = '', sql_select_limit = 18446744073709551615, net_write_timeout = 600",
    ...opening,
    'SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY',
    'START TRANSACTION WITH CONSISTENT SNAPSHOT',
  ]) {
    await connection.query(sql).catch(closing(connection));
  }
  return connection;
}
