// Puts a stored connection and a resource's own keys together as a source that the loader reads.

import { Settings } from '../config/settings.ts';
import type { Connection } from '../connections/connection-types.ts';
import type { DatabaseAddress } from '../engines/common/address.ts';
import { TrothError } from '../support/errors.ts';
import { addressOfSource } from './extract/source-table.ts';
import type { Source } from './source-config.ts';

export type Keys = Record<string, unknown>;

type Readable = Exclude<Connection, { type: 'kafka' }>;

/** Paths and URLs in `resources` are taken to lie below the connection's. `own` has keys that win over its keys. */
export function sourceFrom(connection: Readable, resources: Keys[], own: Keys = {}): Source {
  return keysOf(connection, resources, own) as Source;
}

function keysOf(connection: Readable, resources: Keys[], own: Keys): object {
  const below = (root: string, defaults: Keys): Keys[] =>
    resources.map((resource) => ({
      ...defaults,
      ...resource,
      path: [root.replace(/(.)\/+$/, '$1'), resource.path ?? []].flat().join('/'),
    }));
  switch (connection.type) {
    case 'file':
      return { ...own, kind: 'file', resources: below(connection.config.path, connection.config) };
    case 's3': {
      const { bucket, prefix = '', endpoint, ...rest } = connection.config;
      const { format, delimiter, quote, encoding, skip_rows, sheet, records_path } = rest;
      const reading = { format, delimiter, quote, encoding, skip_rows, sheet, records_path };
      return {
        ...own,
        kind: 's3',
        endpoint_url: endpoint,
        resources: below(`s3://${bucket}/${prefix.replace(/^\/+/, '')}`, reading),
      };
    }
    case 'http': {
      const { auth_type: _, token, ...keys } = connection.config;
      const reach = { ...(token && { auth: { type: 'bearer', token } }), ...keys, ...own, base_url: keys.base_url };
      if (own.kind !== 'http_file') return { ...reach, kind: 'rest_api', resources };
      const urlOf = (path: unknown): string =>
        path ? `${keys.base_url.replace(/\/+$/, '')}/${String(path).replace(/^\/+/, '')}` : keys.base_url;
      const downloads = resources.map((resource) => ({
        ...resource,
        url: urlOf(resource.url ?? resource.endpoint ?? resource.endpoint_path),
      }));
      return { ...reach, kind: 'http_file', resources: downloads };
    }
    default:
      return {
        ...own,
        ...connection.config,
        schema: own.schema ?? connection.config.schema,
        kind: connection.type,
        resources,
      };
  }
}

/** The settings to read it with. A connection that has S3 keys of its own takes nothing from `settings`. */
export function settingsFor({ type, config }: Connection, settings: Settings): Settings {
  if (type !== 's3') return settings;
  return (config.access_key_id ? new Settings() : settings).with({
    DATACONTRACT_S3_ENDPOINT_URL: config.endpoint,
    DATACONTRACT_S3_REGION: config.region,
    DATACONTRACT_S3_ACCESS_KEY_ID: config.access_key_id,
    DATACONTRACT_S3_SECRET_ACCESS_KEY: config.secret_access_key,
    DATACONTRACT_S3_SESSION_TOKEN: config.session_token,
  });
}

export function wrongType(name: string, connection: Connection, wanted: string): TrothError {
  return new TrothError(
    'connection-invalid',
    `The connection "${name}" is for ${connection.type}, and ${wanted} is needed`,
  );
}

export function warehouseAt(
  name: string,
  connection: Connection,
  settings: Settings,
): { path: string; address: DatabaseAddress } {
  if (connection.type !== 'postgres') throw wrongType(name, connection, 'postgres');
  const address = addressOfSource({ kind: 'postgres', ...connection.config, resources: [] }, settings);
  return { path: `postgresql://${address.host}:${address.port}/${address.database}`, address };
}
