// Finds a resource's table in its database, and the columns to read from it.

import type { Settings } from '../../config/settings.ts';
import type { DatabaseAddress } from '../../engines/common/address.ts';
import { isLocalHost, tlsSettingsFrom } from '../../engines/common/tls.ts';
import type { Connection, ExportedColumn } from '../../sql/connection.ts';
import { TrothError } from '../../support/errors.ts';
import { rememberSecret } from '../../support/secrets.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { didYouMean } from '../../support/suggest.ts';
import { snakeCase } from '../naming.ts';
import { type DatabaseSource, primaryKeyOf } from '../source-config.ts';
import { assertSameOrigin, type ExtractRequest } from './extraction.ts';

export type TableResource = DatabaseSource['resources'][number];

export interface SourceTable {
  /** As the resource writes it. */
  name: string;
  /** Quoted for the database. */
  from: string;
  /** The same however the table is written. */
  origin: string;
  allColumns: ExportedColumn[];
  /** Those that are declared, with the key, cursor and delete marker; or else all. */
  columns: ExportedColumn[];
  column(name: string): ExportedColumn;
  quote(name: string): string;
}

export function addressOfSource(source: DatabaseSource, settings: Settings): DatabaseAddress {
  const setting = (name: string): string | undefined =>
    settings.get(`DATACONTRACT_${source.kind.toUpperCase()}_${name}`);
  if (source.host === undefined) throw new Error(`The connection ${source.connection} was not opened`);
  const tls = tlsSettingsFrom(setting);
  const address: DatabaseAddress = {
    host: source.host,
    port: Number(source.port ?? (source.kind === 'postgres' ? 5432 : 3306)),
    database: source.database,
    user: source.username ?? setting('USERNAME'),
    password: source.password ?? setting('PASSWORD'),
    tls: { ...tls, sslmode: source.ssl_mode ?? tls.sslmode },
  };
  rememberSecret(address.password);
  return address;
}

const quoteForMysql = (text: string): string => `\`${text.replaceAll('`', '``')}\``;

/** It asks the catalog, since a role may be allowed to select only some of the columns. */
export async function findTable(
  connection: Connection,
  source: DatabaseSource,
  resource: TableResource,
  request: ExtractRequest,
): Promise<SourceTable> {
  const isMysql = source.kind === 'mysql';
  const quote = isMysql ? quoteForMysql : quoteName;
  const [schema, name] = [resource.schema ?? source.schema, resource.table ?? resource.name];
  const steps = schema === undefined ? name.split('.') : [schema, name];
  const from = steps.map(quote).join('.');
  const { rows } = await connection.query(
    isMysql
      ? `SHOW COLUMNS FROM ${from}`
      : `SELECT attname, format_type(atttypid, atttypmod), relnamespace::regnamespace || '.' || quote_ident(relname)
         FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
         WHERE attrelid = ${quoteText(from)}::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum`,
    { signal: request.signal },
  );
  const { host, port } = addressOfSource(source, request.settings);
  const path = isMysql ? [source.database, ...steps].slice(-2).join('.') : `${source.database}.${rows[0]?.[2]}`;
  const origin = `${isLocalHost(host) ? 'localhost' : host.toLowerCase()}:${port}/${path}`;
  assertSameOrigin(request, origin);

  const allColumns = rows.map(([column, type]) => ({ name: String(column), type: String(type).toLowerCase() }));
  const column = (wanted: string): ExportedColumn => {
    const found =
      allColumns.find((one) => one.name === wanted) ??
      allColumns.find((one) => one.name.toLowerCase() === wanted.toLowerCase() || snakeCase(one.name) === wanted);
    if (found) return found;
    const names = allColumns.map((one) => one.name);
    throw new TrothError('field-missing', `${name} has no column "${wanted}"`, { hint: didYouMean(wanted, names) });
  };
  const needed = [
    primaryKeyOf(resource),
    resource.incremental?.cursor_field ?? [],
    resource.load_hints?.hard_delete ?? [],
  ];
  const chosen = new Set([...(resource.columns ?? []), ...needed.flat()].map(column));
  return { name, from, origin, allColumns, columns: resource.columns ? [...chosen] : allColumns, column, quote };
}

export const selectFrom = ({ columns, quote, from }: SourceTable): string =>
  `SELECT ${columns.map(({ name }) => quote(name)).join(', ')} FROM ${from}`;
