import type { Server } from '../../contract/model.ts';
import { parsePhysicalType } from '../../contract/physical-type.ts';
import { DuckDb } from '../../duckdb/duckdb.ts';
import type { Catalog } from '../../sql/catalog.ts';
import { type Connection, cancellable, toCell } from '../../sql/connection.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { duckDbDialect } from '../../sql/duckdb/dialect.ts';
import { DuckDbDriver } from '../../sql/duckdb/driver.ts';
import { withoutJsonNull } from '../../sql/duckdb/json-tree.ts';
import { jsonValue } from '../../sql/duckdb/json-values.ts';
import { assertReadOnlyQuery } from '../../sql/duckdb/query-guard.ts';
import type { QueryRules } from '../../sql/guard/query-guard.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { describeError } from '../../support/errors.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import type { DatabaseAddress } from '../common/address.ts';
import { type Ask, firstCells, groupKeys, groupTables, nameOf } from '../common/catalog.ts';
import { findDatabaseFile } from '../common/database-file.ts';
import { databaseSource } from '../common/database-source.ts';
import { connectionFailure, queryFailure } from '../common/failures.ts';
import { Pool } from '../common/pool.ts';
import { ServerSettings } from '../common/server-settings.ts';

const product = 'DuckDB';

const dialect: Dialect = {
  ...duckDbDialect,
  // Unlike a data file's, a stored column may have a collation.
  exact: ({ sql }) => `${sql} COLLATE "binary"`,
  fromJson: (json, column) =>
    jsonValue(withoutJsonNull(`trim(${json}::JSON::VARCHAR, ${quoteText(' \t\r\n')})`), column),
};

const rules: QueryRules = {
  nameQuotes: '"',
  backslashEscapes: false,
  lineComment: /--/,
  tableCase: 'ignored',
  forbiddenFunctions: /^(getenv|current_setting|nextval|write_log)$/,
};

function duckDbCatalog(ask: Ask, schema: string): Catalog {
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

function connectionTo(database: DuckDb, schema: string): Connection {
  const driver = new DuckDbDriver(database, {
    tableNames: () => [],
    ruleTimeoutSeconds: () => 0,
    confine: async () => {},
    translate: (error) => queryFailure(product, describeError(error).split('\n')[0]),
  });
  return {
    query: (sql, { signal, maxRows } = {}) =>
      driver.execute(sql, {}, async (connection) => {
        await connection.run(`SET schema = ${quoteText(quoteName(schema))}`);
        const limited = maxRows ? `SELECT * FROM (${sql}\n) LIMIT ${maxRows}` : sql;
        const reader = await cancellable(
          signal,
          () => connection.runAndReadAll(limited),
          async () => connection.interrupt(),
        );
        return { names: reader.columnNames(), rows: reader.getRowsJson().map((row) => row.map(toCell)) };
      }),
    close: async () => database.close(),
  };
}

/** A DuckDB database file. While it is open read-only, no other process can write to it. */
export async function openDuckDbFile(
  server: Server,
  context: SourceContext,
  fromUrl?: DatabaseAddress,
): Promise<Source> {
  const settings = new ServerSettings('DUCKDB', server, context);
  const path = findDatabaseFile(fromUrl?.database ?? settings.requireOption('database'), settings);
  const schema = settings.option('schema') ?? 'main';
  const database = await DuckDb.open({ path, readOnly: true, memoryLimit: context.memoryLimit }).catch((error) =>
    Promise.reject(connectionFailure(product, path, error)),
  );
  const [names] = await database.rows<{ container: string; tables: string[] | null }>(
    'SELECT current_database() AS container, list(DISTINCT table_name) AS tables FROM duckdb_columns()',
  );
  return databaseSource(
    {
      location: `${path}/${schema}`,
      container: names?.container,
      namesContainer: true,
      pool: new Pool(connectionTo(database, schema), 2),
      dialect,
      rules,
      assertReadOnly: (sql) => assertReadOnlyQuery(database, sql, names?.tables ?? []),
      catalog: (ask) => duckDbCatalog(ask, schema),
    },
    settings,
    context,
  );
}
