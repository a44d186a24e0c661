// Reads MySQL's catalog.

import { declaredType } from '../../contract/declared-type.ts';
import type { Table } from '../../contract/model.ts';
import { parsePhysicalType } from '../../contract/physical-type.ts';
import type { Catalog, CatalogColumn } from '../../sql/catalog.ts';
import { type Ask, declaredColumn, firstCells, groupKeys, groupTables } from '../common/catalog.ts';
import { informationSchemaKeys } from '../common/information-schema.ts';
import { mysqlDialect } from './dialect.ts';

const { quoteText } = mysqlDialect;

function toColumn([name = '', written = '', nullable, comment]: string[]): CatalogColumn {
  const column = { name, nullable: nullable === 'YES', comment: comment || undefined };
  const like = (other: string): CatalogColumn['type'] => ({ ...parsePhysicalType(other), written });
  if (/^(tinyint|bit)\(1\)/.test(written)) return { ...column, type: like('boolean'), read: (sql) => `(${sql} <> 0)` };
  if (/^(bit|year)\b/.test(written)) return { ...column, type: like('bigint'), read: (sql) => `(${sql} + 0)` };
  if (/^(set|enum|inet\d)\b/.test(written)) return { ...column, type: like('text') };
  if (written.startsWith('timestamp')) return { ...column, type: like('timestamptz') };
  return written === 'json' ? asJson({ ...column, type: like('json') }) : { ...column, type: like(written) };
}

function asJson(column: CatalogColumn): CatalogColumn {
  return {
    ...column,
    type: parsePhysicalType('json'),
    read: (sql) => `CASE WHEN JSON_TYPE(${sql}) <> 'NULL' THEN ${sql} END`,
  };
}

/** BOOLEAN is stored as `tinyint(1)`, and MariaDB's JSON as `longtext`, so the contract says which is meant. */
export function adaptMysqlColumn(column: CatalogColumn, table: Table): CatalogColumn {
  const { logical, physical } = declaredType(declaredColumn(table, column.name));
  if (column.type.family === 'boolean' && (logical === 'integer' || logical === 'number')) {
    return {
      ...column,
      type: { ...parsePhysicalType('smallint'), written: column.type.written },
      read: (sql) => `(${sql} + 0)`,
    };
  }
  const isMeantAsJson = physical?.family === 'json' || ['object', 'array', 'map'].includes(logical ?? '');
  return column.type.written === 'longtext' && isMeantAsJson ? asJson(column) : column;
}

export function mysqlCatalog(ask: Ask, database?: string): Catalog {
  const inSchema = `table_schema = ${database === undefined ? 'DATABASE()' : quoteText(database)}`;
  const tables = async (): Promise<(string | null)[][]> =>
    ask(`SELECT table_name FROM information_schema.tables WHERE ${inSchema} ORDER BY 1`);
  const columnsOf = (name: string): Promise<(string | null)[][]> => {
    const own = `${inSchema} AND table_name = ${quoteText(name)}`;
    return ask(`
      SELECT table_schema, table_name,
        (SELECT max(table_comment) FROM information_schema.tables WHERE ${own} AND table_type <> 'VIEW'),
        column_name, CONVERT(column_type USING utf8mb4), is_nullable, CONVERT(column_comment USING utf8mb4)
      FROM information_schema.columns WHERE ${own} ORDER BY ordinal_position`);
  };
  return {
    tableNames: async () => firstCells(await tables()),
    // Asked by exact name, since MariaDB would otherwise open every table to compare.
    async lookUp(name) {
      const exact = await columnsOf(name);
      const others =
        exact.length > 0
          ? []
          : firstCells(await tables()).filter((other) => other.toLowerCase() === name.toLowerCase());
      return groupTables([...exact, ...(await Promise.all(others.map(columnsOf))).flat()], toColumn);
    },
    // The information schema lacks them in older releases, and escapes their quotes twice in MySQL 8.
    checks: async ({ path }) =>
      (await ask(`SHOW CREATE TABLE ${path.map(mysqlDialect.quoteName).join('.')}`)).flatMap(([, sql]) => sql ?? []),
    keys: async (table) =>
      groupKeys(
        await ask(informationSchemaKeys(table, mysqlDialect, 'k.referenced_table_name, k.referenced_column_name')),
      ),
  };
}
