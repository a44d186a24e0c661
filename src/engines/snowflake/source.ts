// Opens a Snowflake schema, and reads its catalog.

import type { Server } from '../../contract/model.ts';
import { type DataType, parsePhysicalType } from '../../contract/physical-type.ts';
import type { Catalog, CatalogColumn, CatalogTable } from '../../sql/catalog.ts';
import type { Rows } from '../../sql/connection.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { type Ask, firstCells, groupKeys, groupTables } from '../common/catalog.ts';
import { databaseSource } from '../common/database-source.ts';
import { asDouble, foldedToUpper, typeWithDigits } from '../common/dialect-parts.ts';
import { Pool } from '../common/pool.ts';
import { connectSnowflake } from './connect.ts';
import { snowflakeSettings } from './connections-file.ts';
import { snowflakeDialect, snowflakeRules } from './dialect.ts';

const { quoteName, quoteText } = snowflakeDialect;

function snowflakeType(written: string): DataType {
  const type = asDouble(parsePhysicalType(written));
  // Every integer type is NUMBER(38, 0), and arrays and objects hold variants.
  if (type.family === 'decimal' && type.scale === 0) return { ...type, family: 'integer', bits: 128 };
  return ['array', 'object', 'map'].includes(type.family) ? { ...type, family: 'json' } : type;
}

function toColumn([name = '', written = '', length, precision, scale, nullable, comment]: string[]): CatalogColumn {
  const type = snowflakeType(typeWithDigits(written, length, precision, scale));
  const column = { name, type, nullable: nullable !== 'NO', comment: comment || undefined };
  if (type.family === 'json') return { ...column, read: (sql) => `STRIP_NULL_VALUE(TO_VARIANT(${sql}))` };
  // The catalog does not promise to name a column's collation, so any text may have one.
  return type.family === 'text' && type.name !== 'uuid' ? { ...column, read: (sql) => `COLLATE(${sql}, '')` } : column;
}

function snowflakeCatalog(ask: Ask, show: (sql: string) => Promise<Rows>, database: string, schema: string): Catalog {
  const view = (name: string): string => `${quoteName(database)}.information_schema.${name}`;
  async function keyRows(what: string, kind: string, table: string, columns: string[]): Promise<(string | null)[][]> {
    const { names, rows } = await show(`SHOW ${what} KEYS IN TABLE ${table}`);
    const cell = (row: (string | null)[], name: string): string | null => row[names.indexOf(name)] ?? null;
    const [keyName = '', ...parts] = columns;
    return rows
      .toSorted((a, b) => Number(cell(a, 'key_sequence')) - Number(cell(b, 'key_sequence')))
      .map((row) => [cell(row, keyName), kind, ...parts.map((name) => cell(row, name))]);
  }
  const describe = async (isNamed: (column: string) => string): Promise<CatalogTable[]> =>
    groupTables(
      await ask(`
        SELECT c.table_schema, c.table_name, t.comment AS table_comment, c.column_name, c.data_type, c.character_maximum_length,
          c.numeric_precision, c.numeric_scale, c.is_nullable, c.comment
        FROM ${view('columns')} AS c JOIN ${view('tables')} AS t ON t.table_schema = c.table_schema AND t.table_name = c.table_name
        WHERE ${['c', 't'].map((each) => `${each}.table_schema = ${quoteText(schema)} AND ${isNamed(`${each}.table_name`)}`).join(' AND ')}
        ORDER BY c.ordinal_position`),
      toColumn,
    );
  return {
    tableNames: async () =>
      firstCells(
        await ask(`SELECT table_name FROM ${view('tables')} WHERE table_schema = ${quoteText(schema)} ORDER BY 1`),
      ),
    async lookUp(name) {
      // Only a bare name narrows Snowflake's search. With a function around it, the whole schema is described first.
      const usual = [...new Set([name, name.toUpperCase(), name.toLowerCase()])].map(quoteText).join(', ');
      const found = await describe((column) => `${column} IN (${usual})`);
      return found.length > 0 ? found : describe((column) => `UPPER(${column}) = UPPER(${quoteText(name)})`);
    },
    async keys({ path }) {
      const table = [database, ...path].map(quoteName).join('.');
      return groupKeys([
        ...(await keyRows('PRIMARY', 'primary', table, ['constraint_name', 'column_name'])),
        ...(await keyRows('UNIQUE', 'unique', table, ['constraint_name', 'column_name'])),
        ...(await keyRows('IMPORTED', 'foreign', table, [
          'fk_name',
          'fk_column_name',
          'pk_table_name',
          'pk_column_name',
        ])),
      ]);
    },
  };
}

export async function openSnowflake(server: Server, context: SourceContext): Promise<Source> {
  const settings = await snowflakeSettings(server, context);
  const [writtenDatabase, writtenSchema] = [settings.requireOption('database'), settings.requireOption('schema')];
  const [database, schema] = [foldedToUpper(writtenDatabase), foldedToUpper(writtenSchema)];
  const connection = await connectSnowflake(settings, writtenDatabase, writtenSchema);
  return databaseSource(
    {
      location: `snowflake://${settings.requireOption('account')}/${database}/${schema}`,
      container: database,
      namesContainer: true,
      pool: new Pool(connection, settings.number('CONNECTIONS') ?? 4),
      dialect: snowflakeDialect,
      rules: snowflakeRules,
      physicalTypes: { oneTextType: true, charIsText: true, oneNumberType: true },
      catalog: (ask, other = writtenSchema) =>
        snowflakeCatalog(
          ask,
          (sql) => connection.query(sql, { signal: context.signal }),
          database,
          foldedToUpper(other),
        ),
    },
    settings,
    context,
  );
}
