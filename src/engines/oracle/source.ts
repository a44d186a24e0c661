// Opens an Oracle schema, and reads its catalog.

import { declaredType } from '../../contract/declared-type.ts';
import type { Server, Table } from '../../contract/model.ts';
import { type DataType, parsePhysicalType } from '../../contract/physical-type.ts';
import type { Catalog, CatalogColumn } from '../../sql/catalog.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { addressOf, type DatabaseAddress, describeAddress } from '../common/address.ts';
import { type Ask, declaredColumn, firstCells, groupKeys, groupTables } from '../common/catalog.ts';
import { databaseSource } from '../common/database-source.ts';
import { foldedToUpper, typeWithDigits } from '../common/dialect-parts.ts';
import { Pool } from '../common/pool.ts';
import { ServerSettings } from '../common/server-settings.ts';
import { connectOracle } from './connect.ts';
import { oracleDialect, oracleRules } from './dialect.ts';

const { quoteName, quoteText } = oracleDialect;

function oracleType(base: string, length?: string, precision?: string, scale?: string): DataType {
  const type = parsePhysicalType(typeWithDigits(base, length, precision, scale));
  if (base === 'NUMBER' && scale && Number(scale) <= 0) return { ...type, family: 'integer', bits: 128 };
  // FLOAT is a NUMBER, and LONG a text.
  const family = ({ FLOAT: 'decimal', NCLOB: 'text', LONG: 'other' } as const)[base];
  return family ? { ...type, family } : type;
}

function toColumn([
  name = '',
  base = '',
  length,
  precision,
  scale,
  nullable,
  collation,
  comment,
]: string[]): CatalogColumn {
  const read = (sql: string): string => {
    if (base === 'BOOLEAN') return `CASE WHEN ${sql} THEN 1 WHEN NOT ${sql} THEN 0 END`;
    const text = /^(USING_NLS_COMP|BINARY|)$/.test(collation ?? '') ? sql : `(${sql} COLLATE BINARY)`;
    return /^N?CHAR$/.test(base) ? `RTRIM(${text})` : text;
  };
  return {
    name,
    type: oracleType(base, length, precision, scale),
    nullable: nullable !== 'N',
    comment: comment || undefined,
    read,
  };
}

/** A DATE holds a time of day too, so it may be meant as either. */
function adapt(column: CatalogColumn, table: Table): CatalogColumn {
  const isMeantAsTime =
    column.type.family === 'date' && declaredType(declaredColumn(table, column.name)).logical === 'timestamp';
  return isMeantAsTime ? { ...column, type: { ...column.type, family: 'timestamp', zoned: false } } : column;
}

function oracleCatalog(ask: Ask, schema: string): Catalog {
  const owner = quoteText(schema);
  return {
    tableNames: async () =>
      firstCells(
        await ask(
          `SELECT DISTINCT table_name FROM all_tab_columns WHERE owner = ${owner} AND table_name NOT LIKE 'BIN$%' ORDER BY 1`,
        ),
      ),
    lookUp: async (name) =>
      groupTables(
        await ask(`
          SELECT c.owner, c.table_name, NULL, c.column_name, c.data_type, c.char_length, c.data_precision, c.data_scale,
            c.nullable, c.collation, m.comments
          FROM all_tab_columns c LEFT JOIN all_col_comments m
            ON m.owner = c.owner AND m.table_name = c.table_name AND m.column_name = c.column_name
          WHERE c.owner = ${owner} AND UPPER(c.table_name) = UPPER(${quoteText(name)}) ORDER BY c.column_id`),
        toColumn,
      ),
    keys: async ({ path: [, name = ''] }) =>
      groupKeys(
        await ask(`
          SELECT k.constraint_name, CASE k.constraint_type WHEN 'P' THEN 'primary' WHEN 'U' THEN 'unique' ELSE 'foreign' END,
            c.column_name, p.table_name, p.column_name
          FROM all_constraints k JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
          LEFT JOIN all_cons_columns p ON p.owner = k.r_owner AND p.constraint_name = k.r_constraint_name AND p.position = c.position
          WHERE k.owner = ${owner} AND k.table_name = ${quoteText(name)} AND k.constraint_type IN ('P', 'U', 'R')
          ORDER BY k.constraint_name, c.position`),
      ),
  };
}

export async function openOracle(server: Server, context: SourceContext, fromUrl?: DatabaseAddress): Promise<Source> {
  const database = server.options.serviceName ?? server.options.database;
  const settings = new ServerSettings('ORACLE', { ...server, options: { ...server.options, database } }, context);
  const found = addressOf(settings, 1521, fromUrl);
  const address = { ...found, database: (!fromUrl && settings.get('SERVICE_NAME')) || found.database };
  const schema = foldedToUpper(settings.option('schema') ?? address.user ?? '');
  const connection = await connectOracle(address, [
    `ALTER SESSION SET CURRENT_SCHEMA = ${quoteName(schema)} TIME_ZONE = '+00:00' NLS_COMP = BINARY NLS_SORT = BINARY NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = GREGORIAN`,
    // Every statement then sees the same snapshot.
    'SET TRANSACTION READ ONLY',
  ]);
  return databaseSource(
    {
      location: `oracle://${describeAddress(address)}/${address.database}/${schema}`,
      pool: new Pool(connection),
      dialect: oracleDialect,
      rules: oracleRules,
      physicalTypes: {},
      catalog: (ask, other) => oracleCatalog(ask, other ? foldedToUpper(other) : schema),
      adapt,
    },
    settings,
    context,
  );
}
