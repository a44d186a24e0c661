// Opens a Trino schema, and reads its catalog.

import type { Server } from '../../contract/model.ts';
import { parsePhysicalType } from '../../contract/physical-type.ts';
import type { Catalog } from '../../sql/catalog.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { type Ask, firstCells, groupTables } from '../common/catalog.ts';
import { type Database, databaseSource } from '../common/database-source.ts';
import { Pool } from '../common/pool.ts';
import { ServerSettings } from '../common/server-settings.ts';
import { connectTrino } from './connect.ts';
import { trinoDialect, trinoRules } from './dialect.ts';

/** Trino keeps every name in lower case, and has no keys. */
export function trinoCatalog(ask: Ask, catalog: string, schema: string): Catalog {
  const listed = (view: string): string =>
    `${quoteName(catalog)}.information_schema.${view} WHERE table_schema = ${quoteText(schema)}`;
  return {
    tableNames: async () => firstCells(await ask(`SELECT table_name FROM ${listed('tables')} ORDER BY 1`)),
    lookUp: async (name) =>
      groupTables(
        await ask(`
          SELECT table_schema, table_name, '', column_name, data_type, is_nullable, comment
          FROM ${listed('columns')} AND table_name = ${quoteText(name.toLowerCase())} ORDER BY ordinal_position`),
        ([column = '', type = '', nullable, comment]) => ({
          name: column,
          type: parsePhysicalType(type),
          nullable: nullable !== 'NO',
          comment: comment || undefined,
        }),
      ),
  };
}

/** What Trino and Athena share. */
export const trinoDatabase = (catalog: string, schema: string): Omit<Database, 'location' | 'pool'> => ({
  container: catalog,
  namesContainer: true,
  dialect: trinoDialect,
  rules: trinoRules,
  physicalTypes: { oneTextType: true },
  catalog: (ask, other = schema) => trinoCatalog(ask, catalog, other.toLowerCase()),
});

export async function openTrino(server: Server, context: SourceContext): Promise<Source> {
  const settings = new ServerSettings('TRINO', server, context);
  const catalog = settings.requireOption('catalog').toLowerCase();
  const schema = settings.requireOption('schema').toLowerCase();
  return databaseSource(
    {
      location: `trino://${settings.requireOption('host').replace(/^https?:\/\//, '')}/${catalog}/${schema}`,
      pool: new Pool(connectTrino(settings, catalog, schema), settings.number('CONNECTIONS') ?? 4),
      ...trinoDatabase(catalog, schema),
    },
    settings,
    context,
  );
}
