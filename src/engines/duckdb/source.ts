// Opens a DuckDB database file.

import type { Server } from '../../contract/model.ts';
import { DuckDb } from '../../duckdb/duckdb.ts';
import { type Connection, cancellable, toCell } from '../../sql/connection.ts';
import { DuckDbDriver } from '../../sql/duckdb/driver.ts';
import { assertReadOnlyQuery } from '../../sql/duckdb/query-guard.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { describeError } from '../../support/errors.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import type { DatabaseAddress } from '../common/address.ts';
import { findDatabaseFile } from '../common/database-file.ts';
import { databaseSource } from '../common/database-source.ts';
import { connectionFailure, queryFailure } from '../common/failures.ts';
import { Pool } from '../common/pool.ts';
import { ServerSettings } from '../common/server-settings.ts';
import { duckDbCatalog, duckDbRules, storedDuckDbDialect } from './database.ts';

const product = 'DuckDB';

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
      dialect: storedDuckDbDialect,
      rules: duckDbRules,
      assertReadOnly: (sql) => assertReadOnlyQuery(database, sql, names?.tables ?? []),
      catalog: (ask, other = schema) => duckDbCatalog(ask, other),
    },
    settings,
    context,
  );
}
