// Opens a MySQL or MariaDB database.

import type { Server } from '../../contract/model.ts';
import { closing } from '../../sql/connection.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { addressOf, type DatabaseAddress, describeAddress } from '../common/address.ts';
import { databaseSource } from '../common/database-source.ts';
import { Pool } from '../common/pool.ts';
import { ServerSettings } from '../common/server-settings.ts';
import { adaptMysqlColumn, mysqlCatalog } from './catalog.ts';
import { connectMysql } from './connect.ts';
import { mysqlDialect, mysqlRules } from './dialect.ts';

export async function openMysql(server: Server, context: SourceContext, fromUrl?: DatabaseAddress): Promise<Source> {
  const settings = new ServerSettings('MYSQL', server, context);
  const address = addressOf(settings, 3306, fromUrl);
  // The client cancels first. This limit is for a client that has been killed.
  const seconds = Math.ceil(settings.statementSeconds + 1);
  // Each server skips the other's versioned comment. MariaDB's subquery cache goes by a column's collation, and so
  // would answer for `ABC` what it found for `abc`.
  const connection = await connectMysql(address, [
    `SET tmp_table_size = 134217728, max_heap_table_size = 134217728 /*!80000 , max_execution_time = ${seconds * 1000} */ /*M! , max_statement_time = ${seconds}, optimizer_switch = 'subquery_cache=off' */`,
  ]);
  const { rows } = await connection.query('SELECT @@lower_case_table_names').catch(closing(connection));
  return databaseSource(
    {
      location: `mysql://${describeAddress(address)}/${address.database}`,
      // A snapshot cannot be shared between connections.
      pool: new Pool(connection),
      dialect: mysqlDialect,
      rules: rows[0]?.[0] === '0' ? mysqlRules : { ...mysqlRules, tableCase: 'ignored' },
      catalog: mysqlCatalog,
      adapt: adaptMysqlColumn,
    },
    settings,
    context,
  );
}
