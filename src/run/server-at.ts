// The server for a location that a user gives in place of one.

import type { Settings } from '../config/settings.ts';
import type { Server } from '../contract/model.ts';
import { extensionOf } from '../storage/file-formats.ts';

const typesByScheme: [RegExp, string][] = [
  [/^s3a?:/i, 's3'],
  [/^(gs|gcs):/i, 'gcs'],
  [/^(az|azure|abfss?|wasbs?):/i, 'azure'],
  [/^https?:/i, 'api'],
];

/** The server for a path, a URL or a connection string. */
export function serverAt(
  location: string,
  { format, serverOptions }: { format?: string | undefined; serverOptions?: Record<string, unknown> | undefined } = {},
): Server {
  const server = (type: string, options: Record<string, unknown>): Server => ({
    name: 'source',
    type,
    options: { ...options, ...serverOptions },
  });
  const store = typesByScheme.find(([scheme]) => scheme.test(location))?.[1];
  if (store) return server(store, { location, format });
  if (format === 'sql' || /^(?!file:)[\w+]{2,}:\/\//i.test(location))
    return server('sql', { connectionString: location });
  const fileDatabase = format === undefined ? /^(?:(duckdb)|db|sqlite3?)$/.exec(extensionOf(location)) : undefined;
  if (fileDatabase) return server('sql', { connectionString: `${fileDatabase[1] ?? 'sqlite'}:///${location}` });
  return server('local', { path: location, format });
}

/** Settings under which no DATACONTRACT_SQL_CONNECTION_STRING takes the place of the one that the user gave. */
export function pinnedTo({ name, options: { connectionString } }: Server, settings: Settings): Settings {
  if (typeof connectionString !== 'string') return settings;
  return settings.with({ [`DATACONTRACT_SQL_${name.toUpperCase()}_CONNECTION_STRING`]: connectionString });
}
