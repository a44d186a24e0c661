// The dialect, guard rules and catalog of a DuckDB database, wherever it runs.

import { parsePhysicalType } from '../../contract/physical-type.ts';
import type { Catalog } from '../../sql/catalog.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { duckDbDialect } from '../../sql/duckdb/dialect.ts';
import { withoutJsonNull } from '../../sql/duckdb/json-tree.ts';
import { jsonValue } from '../../sql/duckdb/json-values.ts';
import type { QueryRules } from '../../sql/guard/query-guard.ts';
import { quoteText } from '../../support/sql-text.ts';
import { type Ask, firstCells, groupKeys, groupTables, nameOf } from '../common/catalog.ts';

export const storedDuckDbDialect: Dialect = {
  ...duckDbDialect,
  // Unlike a data file's, a stored column may have a collation.
  exact: ({ sql }) => `${sql} COLLATE "binary"`,
  fromJson: (json, column) =>
    jsonValue(withoutJsonNull(`trim(${json}::JSON::VARCHAR, ${quoteText(' \t\r\n')})`), column),
};

export const duckDbRules: QueryRules = {
  nameQuotes: '"',
  backslashEscapes: false,
  lineComment: /--/,
  tableCase: 'ignored',
  forbiddenFunctions: /^(getenv|current_setting|nextval|write_log)$/,
};

export function duckDbCatalog(ask: Ask, schema: string): Catalog {
  const inSchema = `database_name = current_database() AND lower(schema_name) = lower(${quoteText(schema)})`;
  return {
    tableNames: async () =>
      firstCells(
        await ask(`SELECT DISTINCT table_name FROM duckdb_columns() WHERE ${inSchema} AND NOT internal ORDER BY 1`),
      ),
    lookUp: async (name) =>
      groupTables(
        await ask(`
          SELECT schema_name, table_name, (SELECT t.comment FROM duckdb_tables() AS t WHERE t.table_oid = c.table_oid),
            column_name, data_type, is_nullable, comment
          FROM duckdb_columns() AS c WHERE ${inSchema} AND lower(table_name) = lower(${quoteText(name)}) ORDER BY column_index`),
        ([column = '', type = '', nullable, comment]) => ({
          name: column,
          type: parsePhysicalType(type),
          nullable: nullable === 'true',
          comment: comment || undefined,
        }),
      ),
    checks: async (table) =>
      firstCells(
        await ask(
          `SELECT constraint_text FROM duckdb_constraints() WHERE ${inSchema} AND table_name = ${quoteText(nameOf(table))} AND constraint_type = 'CHECK'`,
        ),
      ),
    keys: async (table) =>
      groupKeys(
        await ask(`
          SELECT constraint_index, lower(split_part(constraint_type, ' ', 1)), unnest(constraint_column_names),
            referenced_table, unnest(referenced_column_names)
          FROM duckdb_constraints()
          WHERE ${inSchema} AND table_name = ${quoteText(nameOf(table))} AND constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY')`),
      ),
  };
}
