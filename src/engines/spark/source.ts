// Opens a Spark schema.

import type { Server } from '../../contract/model.ts';
import { type Connection, closing } from '../../sql/connection.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { databaseSource } from '../common/database-source.ts';
import { Pool } from '../common/pool.ts';
import { ServerSettings } from '../common/server-settings.ts';
import { sparkCatalog } from './catalog.ts';
import { connectSpark } from './connect.ts';
import { sparkDialect, sparkRules } from './dialect.ts';

export interface SparkSession {
  connection: Connection;
  location: string;
  catalog: string | undefined;
  schema: string;
  /** Statements to run first. */
  opening: string[];
}

/** What Spark and Databricks share, once signed in. */
export async function sparkSource(
  { connection, location, catalog, schema, opening }: SparkSession,
  settings: ServerSettings,
  context: SourceContext,
): Promise<Source> {
  const namespace = catalog === undefined ? [schema] : [catalog, schema];
  const prepare = async (): Promise<void> => {
    for (const sql of ["SET TIME ZONE 'UTC'", ...opening, `USE ${namespace.map(sparkDialect.quoteName).join('.')}`]) {
      await connection.query(sql, { signal: context.signal });
    }
  };
  await prepare().catch(closing(connection));
  return databaseSource(
    {
      location: `${location}/${namespace.join('/')}`,
      container: catalog,
      namesContainer: true,
      pool: new Pool(connection, settings.number('CONNECTIONS') ?? 4),
      dialect: sparkDialect,
      rules: sparkRules,
      physicalTypes: {},
      catalog: (ask, other = schema) => sparkCatalog(ask, namespace.with(-1, other)),
    },
    settings,
    context,
  );
}

export async function openSpark(server: Server, context: SourceContext): Promise<Source> {
  const settings = new ServerSettings('SPARK', server, context);
  const session = {
    location: `spark://${settings.requireOption('host')}`,
    catalog: settings.option('catalog'),
    schema: settings.option('schema') ?? settings.option('database') ?? 'default',
    opening: [`SET spark.sql.thriftServer.queryTimeout = ${Math.ceil(settings.statementSeconds + 1)}s`],
  };
  return sparkSource({ ...session, connection: await connectSpark(settings) }, settings, context);
}
