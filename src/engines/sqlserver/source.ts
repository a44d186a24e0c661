// Opens a SQL Server schema, and reads its catalog.

import type { Server } from '../../contract/model.ts';
import { type DataType, parsePhysicalType } from '../../contract/physical-type.ts';
import type { Catalog, CatalogColumn } from '../../sql/catalog.ts';
import { type Connection, closing } from '../../sql/connection.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { addressOf, type DatabaseAddress, describeAddress } from '../common/address.ts';
import { type Ask, firstCells, groupKeys, groupTables } from '../common/catalog.ts';
import { databaseSource } from '../common/database-source.ts';
import { typeWithDigits } from '../common/dialect-parts.ts';
import { informationSchemaKeys } from '../common/information-schema.ts';
import { Pool } from '../common/pool.ts';
import { ServerSettings } from '../common/server-settings.ts';
import { connectSqlServer, signIns } from './connect.ts';
import { sqlServerDialect, sqlServerRules } from './dialect.ts';

const plainDialect = sqlServerDialect(false);
const { quoteText } = plainDialect;

const traits: Record<string, Partial<DataType>> = {
  bit: { family: 'boolean' },
  tinyint: { unsigned: true },
  int: { bits: 32 },
  float: { bits: 64 },
  smallmoney: { family: 'decimal' },
  smalldatetime: { family: 'timestamp', zoned: false },
  // It counts changes, and is no time.
  timestamp: { family: 'binary', name: 'rowversion' },
  image: { family: 'binary' },
};

function readerFor(name: string, { family, length = Number.POSITIVE_INFINITY }: DataType): CatalogColumn['read'] {
  const cast = (type: string) => (sql: string) => `CAST(${sql} AS ${type})`;
  if (name === 'uniqueidentifier') return (sql) => `LOWER(${cast('NVARCHAR(36)')(sql)})`;
  // A longer text must have room for what is put after it.
  const text = cast(`NVARCHAR(${length < 3000 ? length : 'MAX'})`);
  if (family === 'text') return /^n?char$/.test(name) ? (sql) => `RTRIM(${text(sql)})` : text;
  // A bit has no minimum, money prints two of its four decimals, and the old times keep 300ths of a second.
  const type = { bit: 'INT', money: 'DECIMAL(19, 4)', smallmoney: 'DECIMAL(10, 4)', datetime: 'DATETIME2(3)' }[name];
  return type ? cast(type) : undefined;
}

function toColumn([name = '', base = '', length, precision, scale, nullable]: string[]): CatalogColumn {
  const written = /^n?text$/.test(base) ? base : typeWithDigits(base, length, precision, scale);
  const type = { ...parsePhysicalType(written), ...traits[base] };
  return { name, type, nullable: nullable !== 'NO', read: readerFor(base, type) };
}

/** A database whose collation tells case apart knows these views only in capitals. */
function sqlServerCatalog(ask: Ask, schema: string): Catalog {
  const listed = (view: string): string => `INFORMATION_SCHEMA.${view} WHERE TABLE_SCHEMA = ${quoteText(schema)}`;
  return {
    tableNames: async () => firstCells(await ask(`SELECT TABLE_NAME FROM ${listed('TABLES')} ORDER BY 1`)),
    lookUp: async (name) =>
      groupTables(
        await ask(`
          SELECT TABLE_SCHEMA, TABLE_NAME, '', COLUMN_NAME, DATA_TYPE, CHARACTER_MAXIMUM_LENGTH, NUMERIC_PRECISION, NUMERIC_SCALE, IS_NULLABLE
          FROM ${listed('COLUMNS')} AND LOWER(TABLE_NAME) = LOWER(${quoteText(name)}) ORDER BY ORDINAL_POSITION`),
        toColumn,
      ),
    keys: async (table) => groupKeys(await ask(informationSchemaKeys(table, plainDialect))),
  };
}

export async function openSqlServer(
  server: Server,
  context: SourceContext,
  fromUrl?: DatabaseAddress,
): Promise<Source> {
  const settings = new ServerSettings('SQLSERVER', server, context);
  const needsUser = signIns.indexOf(settings.choice('AUTHENTICATION', signIns, 'sql')) < 3;
  const address = addressOf(settings, 1433, fromUrl, needsUser);
  const connect = (): Promise<Connection> => connectSqlServer(address, settings);
  const first = await connect();
  const about = `SELECT SCHEMA_NAME(), CASE WHEN 'a' = 'A' THEN 1 ELSE 0 END, compatibility_level FROM sys.databases WHERE name = DB_NAME()`;
  const [ownSchema, ignoresCase, level] = (await first.query(about).catch(closing(first))).rows[0] ?? [];
  const schema = settings.option('schema') ?? ownSchema ?? 'dbo';
  return databaseSource(
    {
      location: `sqlserver://${describeAddress(address)}/${address.database}/${schema}`,
      container: address.database,
      // A session cannot choose its schema.
      needsSchema: schema !== ownSchema,
      pool: new Pool(first, settings.number('CONNECTIONS') ?? 3, connect),
      dialect: sqlServerDialect(Number(level) >= 170),
      rules: { ...sqlServerRules, tableCase: ignoresCase === '1' ? 'ignored' : 'exact' },
      physicalTypes: {},
      catalog: (ask, other = schema) => sqlServerCatalog(ask, other),
    },
    settings,
    context,
  );
}
