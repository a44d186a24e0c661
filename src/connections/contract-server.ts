// Points a contract's server at a stored connection.

import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { SettingValues } from '../config/settings.ts';
import type { Server } from '../contract/model.ts';
import { parseDatabaseUrl } from '../engines/common/database-url.ts';
import { basicAuthorization } from '../http/basic-login.ts';
import { TrothError } from '../support/errors.ts';
import type { Connection, StoredConnection } from './connection-types.ts';

export interface ConnectedServer {
  server: Server;
  /** The only settings that the run needs. They win over the server's keys. */
  values: SettingValues;
}

const typesByLocation: [RegExp, StoredConnection['type']][] = [
  [/^s3[an]?:\/\//i, 's3'],
  [/^(gs|gcs):\/\//i, 'gcs'],
  [/^(az|azure|abfss?|wasbs?):\/\/|^https:\/\/\w+\.(blob|dfs)\.core\.windows\.net\/[^?]*$/i, 'azure'],
  [/^https?:\/\//i, 'http'],
];
const typesByServer: Record<string, StoredConnection['type']> = {
  redshift: 'postgres',
  sqlite: 'file',
  duckdb: 'file',
};

const isDatabaseFile = ({ type }: Server): boolean => type === 'sqlite' || type === 'duckdb';

/** The path or URL of a server that is a file, a folder or a pattern. */
export function locationOf(server: Server): string {
  const { path, location, database } = server.options;
  return String((server.type === 'duckdb' ? database : (path ?? location ?? database)) ?? '');
}

export function withLocation(server: Server, written: string): Server {
  const { path: _path, location: _location, ...options } = server.options;
  return { ...server, options: { ...options, [isDatabaseFile(server) ? 'database' : 'path']: written } };
}

/** Akad's `format: sql` as the server that its URL names. `fallback` is the type to take if the URL is a variable. */
export function withoutConnectionString(server: Server, fallback?: string): Server {
  if (server.type !== 'sql') return server;
  const url = String(server.options.connectionString ?? '');
  if (fallback !== undefined && url.startsWith('${')) return { ...server, type: fallback, options: {} };
  const { type, address } = parseDatabaseUrl(url.replace(/\$\{[^}]*\}/g, '0'));
  return { ...server, type, options: { database: address.database } };
}

/** The type of connection that a server takes. For files, the location decides, as it does when they are read. */
export function connectionTypeOf(server: Server): string {
  if (!['local', 's3', 'gcs', 'azure', 'api'].includes(server.type)) return typesByServer[server.type] ?? server.type;
  return typesByLocation.find(([pattern]) => pattern.test(locationOf(server)))?.[1] ?? 'file';
}

export function assertSuits(written: Server, type: string): void {
  const needed = connectionTypeOf(withoutConnectionString(written, type));
  if (needed === type) return;
  throw new TrothError(
    'connection-invalid',
    `The server "${written.name}" takes a connection of the type ${needed}, not ${type}`,
  );
}

function prefixed(prefix: string, config: Record<string, unknown>): SettingValues {
  const nameOf = (key: string): string =>
    `DATACONTRACT_${prefix}_${key === 'ssl_mode' ? 'SSLMODE' : key}`.toUpperCase();
  const given = Object.entries(config).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    given.map(([key, value]) => [nameOf(key), typeof value === 'object' ? JSON.stringify(value) : String(value)]),
  );
}

type Config<Type> = Extract<Connection, { type: Type }>['config'];

function credentialHeaders({ auth, token, headers }: Config<'http'>): Record<string, unknown> {
  if (!auth) return { ...headers, ...(token && { authorization: `Bearer ${token}` }) };
  if (auth.type === 'bearer') return { ...headers, authorization: `Bearer ${auth.token}` };
  if (auth.type === 'basic')
    return { ...headers, authorization: basicAuthorization(auth.username, auth.password ?? '') };
  if (auth.type === 'api_key' && auth.in !== 'query') return { ...headers, [auth.name ?? 'x-api-key']: auth.key };
  throw new TrothError(
    'connection-invalid',
    "A contract's server signs in by bearer, by basic or by an api_key in a header",
  );
}

function connectWebFile(server: Server, config: Config<'http'>): ConnectedServer {
  const base = new URL(config.base_url);
  if (!`${locationOf(server)}/`.toLowerCase().startsWith(`${base.origin}/`)) {
    throw new TrothError(
      'connection-invalid',
      `The server "${server.name}" is not at ${base.origin}, which the connection is for`,
    );
  }
  const { options } = server;
  const headers = { ...(options.headers as object), ...credentialHeaders(config) };
  return { server: { ...server, options: { ...options, headers } }, values: {} };
}

/** A connection to a folder is where the contract's path starts. One to a file or a pattern replaces that path. */
function connectFile(server: Server, { path }: Config<'file'>): ConnectedServer {
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
  return { server: withLocation(server, isFolder ? resolve(path, locationOf(server)) : path), values: {} };
}

function connectBucket(server: Server, config: Config<'s3'>): ConnectedServer {
  const { bucket, endpoint: endpoint_url, region, access_key_id, secret_access_key, session_token } = config;
  if (
    !locationOf(server)
      .replace(/^\w+:\/\//, '')
      .startsWith(`${bucket}/`)
  ) {
    throw new TrothError(
      'connection-invalid',
      `The server "${server.name}" is not in ${bucket}, which the connection is for`,
    );
  }
  return { server, values: prefixed('S3', { endpoint_url, region, access_key_id, secret_access_key, session_token }) };
}

function connectBrokers(server: Server, config: Config<'kafka'>): ConnectedServer {
  const { brokers, security_protocol, sasl_mechanism, username: sasl_username, password: sasl_password } = config;
  const ssl_mode = security_protocol && (security_protocol.endsWith('SSL') ? 'require' : 'disable');
  return {
    server,
    values: prefixed('KAFKA', { host: String(brokers), ssl_mode, sasl_mechanism, sasl_username, sasl_password }),
  };
}

/** What the connection says wins, and the contract supplies the rest. Credentials go only to the connection's host. */
export function connectServer(written: Server, connection: StoredConnection): ConnectedServer {
  assertSuits(written, connection.type);
  const server = withoutConnectionString(written, connection.type);
  switch (connection.type) {
    case 'file':
      return connectFile(server, connection.config);
    case 'http':
      return connectWebFile(server, connection.config);
    case 's3':
      return connectBucket(server, connection.config);
    case 'kafka':
      return connectBrokers(server, connection.config);
    default: {
      // Another port, or for Snowflake another host, would be another machine's service.
      const { port: _port, host: _host, ...options } = server.options;
      const prefix = server.type === 'redshift' ? server.type : connection.type;
      return { server: { ...server, options }, values: prefixed(prefix, connection.config) };
    }
  }
}
