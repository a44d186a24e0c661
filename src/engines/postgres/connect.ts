// Opens a session on PostgreSQL.

import { createWriteStream } from 'node:fs';
import { connect as openSocket } from 'node:net';
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import {
  type Cell,
  cancellable,
  closing,
  connectTimeoutMs,
  type ExportingConnection,
  type QueryOptions,
  type Rows,
  withinGracePeriod,
} from '../../sql/connection.ts';
import { type DatabaseAddress, describeAddress, tlsFor } from '../common/address.ts';
import { connectionFailure, lostConnection, queryFailure } from '../common/failures.ts';

export interface PostgresOptions {
  product?: string;
  /** Run first. They must open a read-only transaction. */
  opening?: string[];
}

/** Every statement on the connection sees the same snapshot, and reads text, times and floats the same way. */
export const postgresOpening: string[] = [
  'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY',
  "SET LOCAL TimeZone = 'UTC'",
  "SET LOCAL DateStyle = 'ISO, YMD'",
  'SET LOCAL standard_conforming_strings = on',
  'SET LOCAL extra_float_digits = 3',
  "SET LOCAL bytea_output = 'hex'",
];

const booleanType = 16;
const asText = {
  getTypeParser: (type: number) => (text: string) => (type === booleanType ? String(text === 't') : text),
};

export async function signIn(address: DatabaseAddress, product: string): Promise<pg.Client> {
  const tls = tlsFor(address);
  const attempt = async (ssl: pg.ClientConfig['ssl']): Promise<pg.Client> => {
    const { host, port, database, user, password } = address;
    const client = new pg.Client({
      host,
      port,
      database,
      user,
      password,
      ssl,
      application_name: 'troth',
      connectionTimeoutMillis: connectTimeoutMs,
      keepAlive: true,
      keepAliveInitialDelayMillis: 30_000,
      types: asText as pg.CustomTypesConfig,
    });
    // A dropped connection also fails the statement that is running, or the next one, which reports it.
    client.on('error', () => {});
    await client.connect().catch(async (error) => {
      await withinGracePeriod(client.end());
      throw /password must be a/.test(error.message)
        ? new Error('the server asks for a password, and none is set')
        : error;
    });
    return client;
  };
  return attempt(tls?.options ?? false)
    .catch((error) =>
      tls && !tls.required && /does not support SSL/.test(error.message) ? attempt(false) : Promise.reject(error),
    )
    .catch((error) => Promise.reject(connectionFailure(product, describeAddress(address), error)));
}

/** The protocol's own cancel message needs no login, so it works through poolers and at the connection limit. */
export function requestCancel(client: pg.Client, { host, port }: DatabaseAddress): Promise<void> {
  const { processID, secretKey } = client as unknown as { processID: number; secretKey: number };
  const message = Buffer.alloc(16);
  for (const [index, word] of [16, 80877102, processID, secretKey].entries()) message.writeInt32BE(word, index * 4);
  return new Promise((resolve) => {
    const socket = host.startsWith('/') ? openSocket(`${host}/.s.PGSQL.${port}`) : openSocket(port, host);
    socket.setTimeout(2000, () => socket.destroy());
    socket
      .on('error', () => {})
      .on('close', () => resolve())
      .resume()
      .write(message);
  });
}

export async function connectPostgres(
  address: DatabaseAddress,
  { product = 'PostgreSQL', opening = postgresOpening }: PostgresOptions = {},
): Promise<ExportingConnection> {
  const client = await signIn(address, product);
  const guarded = <Result>(signal: AbortSignal | undefined, work: () => Promise<Result>): Promise<Result> =>
    cancellable(
      signal,
      () =>
        work().catch((error) => {
          const survives = error instanceof pg.DatabaseError ? !/^(08|57P)/.test(error.code ?? '') : error.path;
          throw survives ? queryFailure(product, error) : lostConnection(product, error);
        }),
      () => requestCancel(client, address),
    );
  // The extended protocol takes one statement only.
  const send = (text: string): Promise<pg.QueryArrayResult<Cell[]>> =>
    client.query({ text, rowMode: 'array', queryMode: 'extended' } as pg.QueryArrayConfig);
  const query = (sql: string, { signal, maxRows }: QueryOptions = {}): Promise<Rows> =>
    guarded(signal, async () => {
      const { fields, rows } = await send(maxRows ? `SELECT * FROM (\n${sql}\n) AS troth_rows LIMIT ${maxRows}` : sql);
      return { names: fields.map((field) => field.name), rows };
    });
  const close = (): Promise<void> => withinGracePeriod(client.end());

  await guarded(undefined, () => client.query(opening.join('; '))).catch(closing({ close }));
  return {
    query,
    close,
    exportCsv: (sql, path, { signal } = {}) =>
      guarded(signal, async () => {
        const { fields } = await send(`SELECT * FROM (\n${sql}\n) AS troth_rows LIMIT 0`);
        const described = fields.map((field) => `(${field.dataTypeID}, ${field.dataTypeModifier})`).join(', ');
        const types = await send(
          `SELECT format_type(type, NULLIF(modifier, -1)) FROM (VALUES ${described}) AS t(type, modifier)`,
        );
        const { to } = (await import('pg-copy-streams')).default;
        const copy = client.query(to(`COPY (\n${sql}\n) TO STDOUT (FORMAT csv)`));
        await pipeline(copy, createWriteStream(path, { highWaterMark: 2 ** 20 }));
        const columns = fields.map(({ name }, index) => ({ name, type: types.rows[index]?.[0] ?? 'text' }));
        return { columns, rowCount: copy.rowCount };
      }),
  };
}
