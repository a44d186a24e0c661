// Opens a Redshift schema, and reads its catalog.

import type { Server } from '../../contract/model.ts';
import { parsePhysicalType } from '../../contract/physical-type.ts';
import type { Catalog, CatalogColumn, CatalogKey } from '../../sql/catalog.ts';
import { closing, recoverAfterFailure } from '../../sql/connection.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { scanSql, unquote } from '../../support/sql-lexer.ts';
import { addressOf, type DatabaseAddress, describeAddress } from '../common/address.ts';
import { type Ask, firstCells, groupTables } from '../common/catalog.ts';
import { databaseSource } from '../common/database-source.ts';
import { typeWithDigits } from '../common/dialect-parts.ts';
import { Pool } from '../common/pool.ts';
import { ServerSettings } from '../common/server-settings.ts';
import { connectPostgres } from '../postgres/connect.ts';
import { redshiftDialect, redshiftRules } from './dialect.ts';

const { quoteName, quoteText } = redshiftDialect;

function toColumn(
  [name = '', type = '', length, precision, scale, nullable, comment, collation = '']: string[],
  usualCollation: string,
): CatalogColumn {
  const ignoresCase = type.includes('char') && /insensitive|^ci$/i.test(collation || usualCollation);
  return {
    name,
    type: parsePhysicalType(typeWithDigits(type, length, precision, scale)),
    nullable: !/^(no|false)$/i.test(nullable ?? ''),
    comment: comment || undefined,
    read: ignoresCase ? (sql) => `collate(${sql}, 'case_sensitive')` : undefined,
  };
}

/** Reads `PRIMARY KEY (a, b)`, `UNIQUE (a)` or `FOREIGN KEY (a) REFERENCES s.t(b)`. */
function parseKey(definition: string): CatalogKey {
  const lists: string[][] = [[]];
  for (const { kind, written } of scanSql(definition)) {
    if (written === '(' || written === ')') lists.push([]);
    if (kind === 'word' || kind === 'name') lists.at(-1)?.push(kind === 'name' ? unquote(written, false) : written);
  }
  const [[kind = ''] = [], columns = [], references = [], theirs = []] = lists;
  const target = kind === 'FOREIGN' ? { table: references.at(-1) ?? '', columns: theirs } : undefined;
  return { kind: kind.toLowerCase() as CatalogKey['kind'], columns, target };
}

/** `svv_columns` also lists late-binding views and external tables. */
function redshiftCatalog(ask: Ask, schema: string, usualCollation: string): Catalog {
  const columns = `svv_columns WHERE lower(table_schema) = lower(${quoteText(schema)})`;
  return {
    tableNames: async () => firstCells(await ask(`SELECT DISTINCT table_name FROM ${columns} ORDER BY 1`)),
    lookUp: async (name) =>
      groupTables(
        await ask(`
          SELECT table_schema, table_name, '', column_name, data_type, character_maximum_length, numeric_precision,
            numeric_scale, is_nullable, remarks, collation_name
          FROM ${columns} AND lower(table_name) = lower(${quoteText(name)}) ORDER BY ordinal_position`),
        (cells) => toColumn(cells, usualCollation),
      ),
    // `information_schema` shows keys only to a table's owner.
    keys: async ({ path: [inSchema = '', name = ''] }) =>
      firstCells(
        await ask(`
          SELECT pg_get_constraintdef(k.oid) FROM pg_constraint AS k
          JOIN pg_class AS c ON c.oid = k.conrelid JOIN pg_namespace AS n ON n.oid = c.relnamespace
          WHERE n.nspname = ${quoteText(inSchema)} AND c.relname = ${quoteText(name)} AND k.contype IN ('p', 'u', 'f')
          ORDER BY k.conname`),
      ).map(parseKey),
  };
}

async function signedAddress(settings: ServerSettings, fromUrl: DatabaseAddress | undefined): Promise<DatabaseAddress> {
  const hasLogin = fromUrl ?? settings.get('USERNAME') ?? settings.get('PASSWORD');
  const isAtAws = /\.amazonaws\.com/i.test(settings.option('host') ?? '');
  const method = settings.choice('AUTHENTICATION', ['password', 'iam'], hasLogin || !isAtAws ? 'password' : 'iam');
  if (method === 'password') return addressOf(settings, 5439, fromUrl);
  const where = fromUrl ?? {
    host: settings.requireOption('host'),
    port: settings.port(5439),
    database: settings.requireOption('database'),
  };
  const login = await (await import('./iam.ts')).iamLogin(where.host, where.database ?? '', settings);
  const address = addressOf(settings, 5439, { ...where, ...login });
  return { ...address, tls: { ...address.tls, sslmode: address.tls?.sslmode ?? 'require' } };
}

export async function openRedshift(server: Server, context: SourceContext, fromUrl?: DatabaseAddress): Promise<Source> {
  const settings = new ServerSettings('REDSHIFT', server, context);
  const address = await signedAddress(settings, fromUrl);
  const schema = settings.option('schema') ?? 'public';
  const opening = [
    'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY',
    "SET LOCAL timezone TO 'UTC'",
    "SET LOCAL datestyle TO 'ISO, YMD'",
    'SET LOCAL extra_float_digits TO 2',
    `SET LOCAL statement_timeout TO ${Math.ceil(settings.statementSeconds + 1) * 1000}`,
  ];
  const first = await connectPostgres(address, { product: 'Redshift', opening });
  const prepare = async (): Promise<{ collation: string | undefined; searchPath: string }> => {
    const [collation] = firstCells((await first.query('SELECT db_collation()')).rows);
    const external = await first.query(
      `SELECT 1 FROM svv_external_schemas WHERE lower(schemaname) = lower(${quoteText(schema)})`,
    );
    // Spectrum's schemas cannot be on the path. A bare name must then find nothing, rather than its namesake in `public`.
    const searchPath = `SET LOCAL search_path TO ${external.rows.length > 0 ? 'pg_catalog' : quoteName(schema.toLowerCase())}`;
    await first.query(searchPath);
    return { collation, searchPath };
  };
  const { collation, searchPath } = await prepare().catch(closing(first));
  // Redshift has no savepoints, so after a failed statement the rest see a new snapshot.
  const connection = recoverAfterFailure(first, ['ROLLBACK', ...opening, searchPath]);
  return databaseSource(
    {
      location: `redshift://${describeAddress(address)}/${address.database}/${schema}`,
      container: address.database,
      needsSchema: searchPath.endsWith(' pg_catalog'),
      pool: new Pool(connection),
      dialect: redshiftDialect,
      rules: redshiftRules,
      physicalTypes: { oneTextType: true },
      catalog: (ask, other = schema) => redshiftCatalog(ask, other, collation ?? ''),
    },
    settings,
    context,
  );
}
