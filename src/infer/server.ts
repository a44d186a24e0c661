// The server that an inferred contract names.

import { basename, dirname } from 'node:path';
import type { Server } from '../contract/model.ts';
import type { Note } from '../convert/note.ts';
import { parseDatabaseUrl } from '../engines/common/database-url.ts';
import type { FileDataset } from '../engines/files/source.ts';
import { formatOf } from '../storage/file-formats.ts';

/** `exports/Daily Sales.csv.gz` and `Daily Sales/*.parquet` both give `Daily_Sales`. */
export function nameAt(location: string): string {
  const path = location.replace(/\?.*=.*/, '');
  const stem = basename(path).replace(/(\.[a-z]\w*)+$/i, '');
  if (/[*?{=]/.test(stem) && dirname(path) !== path) return nameAt(dirname(path));
  return stem.replace(/[^\p{L}\p{N}_-]+/gu, '_').replace(/^_|_$/g, '') || 'data';
}

export function formatRead({ notes, parts }: FileDataset, location: string): string {
  if (notes.some((note) => /Delta table/.test(note))) return 'delta';
  if (notes.some((note) => /Iceberg table/.test(note))) return 'iceberg';
  const scanned = /^read_(parquet|json|csv)/.exec(parts[0]?.scan ?? '')?.[1];
  return formatOf(location.replace(/\?.*=.*/, '')) ?? formatOf(parts[0]?.files[0]?.name ?? '') ?? scanned ?? 'parquet';
}

/** ODCS has servers of its own for these two, which other tools read too. They take credentials from the settings. */
export function standardServer(server: Server, schema: string | undefined, notes: Note[]): Server {
  const { connectionString, ...others } = server.options;
  if (server.type !== 'sql' || /\?|\$\{/.test(String(connectionString))) return server;
  const { type, address } = parseDatabaseUrl(String(connectionString));
  const { host, port, database, user } = address;
  if ((type !== 'postgres' && type !== 'mysql') || !database || !user) return server;
  const prefix = `DATACONTRACT_${type.toUpperCase()}`;
  notes.push({ path: 'servers', message: `to connect, set ${prefix}_USERNAME and ${prefix}_PASSWORD` });
  return {
    name: server.name,
    type,
    options: { host, port, database, ...(type === 'postgres' && { schema }), ...others },
  };
}
