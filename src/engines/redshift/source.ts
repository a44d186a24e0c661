// Opens a Redshift schema, and reads its catalog.

import type { Server } from '../../contract/model.ts';
import { parsePhysicalType } from '../../contract/physical-type.ts';
import type { Catalog, CatalogColumn } from '../../sql/catalog.ts';
import { closing, recoverAfterFailure } from '../../sql/connection.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { addressOf, type DatabaseAddress, describeAddress } from '../common/address.ts';
import { type Ask, firstCells, groupKeys, groupTables } from '../common/catalog.ts';
import { databaseSource } from '../common/database-source.ts';
import { typeWithDigits } from '../common/dialect-parts.ts';
import { informationSchemaKeys } from '../common/information-schema.ts';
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
    keys: async (table) => groupKeys(await ask(informationSchemaKeys(table, redshiftDialect))),
  };
}

export async function openRedshift(server: Server, context: SourceContext, fromUrl?: DatabaseAddress): Promise<Source> {
  const settings = new ServerSettings('REDSHIFT', server, context);
  const address = addressOf(settings, 5439, fromUrl);
  const schema = settings.option('schema') ?? 'public';
  const opening = [
    'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY',
    "SET LOCAL timezone TO 'UTC'",
    "SET LOCAL datestyle TO 'ISO, YMD'",
    'SET LOCAL extra_float_digits TO 2',
    `SET LOCAL statement_timeout TO ${Math.ceil(settings.statementSeconds + 1) * 1000}`,
    `SET LOCAL search_path TO ${quoteName(schema.toLowerCase())}`,
  ];
  // Redshift has no savepoints, so after a failed statement the rest see a new snapshot.
  const connection = recoverAfterFailure(await connectPostgres(address, { product: 'Redshift', opening }), [
    'ROLLBACK',
    ...opening,
  ]);
  const [collation] = firstCells((await connection.query('SELECT db_collation()').catch(closing(connection))).rows);
  return databaseSource(
    {
      location: `redshift://${describeAddress(address)}/${address.database}/${schema}`,
      container: address.database,
      pool: new Pool(connection),
      dialect: redshiftDialect,
      rules: redshiftRules,
      physicalTypes: { oneTextType: true },
      catalog: (ask) => redshiftCatalog(ask, schema, collation ?? ''),
    },
    settings,
    context,
  );
}
