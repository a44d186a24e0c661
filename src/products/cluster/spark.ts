// Spark as a cluster for products.

import { parsePhysicalType } from '../../contract/physical-type.ts';
import { connectSpark } from '../../engines/spark/connect.ts';
import { sparkDialect, sparkRules } from '../../engines/spark/dialect.ts';
import { sparkSource } from '../../engines/spark/source.ts';
import { isRemote } from '../../storage/object-store.ts';
import * as duckDb from '../../support/sql-text.ts';
import { carriedType, duckDbTypes } from './carried-types.ts';
import type { ClusterEngine } from './engine.ts';

const { quoteName, quoteText } = sparkDialect;

const sessionSettings = [
  // Otherwise a cast that fails gives null, and a sum wraps around.
  'spark.sql.ansi.enabled = true',
  // Otherwise any path can be written as a table.
  'spark.sql.runSQLOnFiles = false',
  'spark.sql.session.timeZone = UTC',
  'spark.sql.parquet.outputTimestampType = TIMESTAMP_MICROS',
  'spark.sql.parquet.datetimeRebaseModeInRead = CORRECTED',
  'spark.sql.parquet.datetimeRebaseModeInWrite = CORRECTED',
];

const uri = (folder: string): string => quoteText(isRemote(folder) ? folder.replace(/^s3:/, 's3a:') : `file:${folder}`);

export const sparkEngine: ClusterEngine = {
  dialect: sparkDialect,
  rules: sparkRules,
  connect: connectSpark,
  async createSchema({ ask, schema, settings }, folder) {
    for (const setting of sessionSettings) await ask(`SET ${setting}`);
    await ask(`SET spark.sql.thriftServer.queryTimeout = ${Math.ceil(settings.statementSeconds + 1)}s`);
    await ask(`CREATE SCHEMA ${schema} LOCATION ${uri(folder)}`);
    await ask(`USE ${schema}`);
  },
  async catalogs({ ask }) {
    // SHOW CATALOGS leaves out those that the session has not used yet.
    const named = (await ask('SET')).flatMap(([key = '']) => /^spark\.sql\.catalog\.([^.]+)$/.exec(key)?.[1] ?? []);
    const [[, globalViews = 'global_temp'] = []] = await ask('SET spark.sql.globalTempDatabase');
    return ['spark_catalog', globalViews, ...named];
  },
  fileColumn: ({ name, type }) =>
    `CAST(${duckDb.quoteName(name)} AS ${carriedType(type, duckDbTypes)}) AS ${duckDb.quoteName(name)}`,
  async addTable({ ask }, name, _, folder) {
    await ask(`CREATE TABLE ${quoteName(name)} USING parquet LOCATION ${uri(folder)}`);
  },
  describe: async ({ ask }, query) =>
    (await ask(`DESCRIBE QUERY SELECT * FROM (\n${query}\n)`)).map(([name = '', type = '']) => ({ name, type })),
  async writeResult({ ask }, query, columns, folder) {
    const list = columns.map(({ name, type }, index) => {
      const isText = ['null', 'other', 'json', 'time'].includes(parsePhysicalType(type).family);
      return `${isText ? `CAST(${quoteName(name)} AS STRING)` : quoteName(name)} AS c${index}`;
    });
    await ask(`INSERT OVERWRITE DIRECTORY ${uri(folder)} USING parquet SELECT ${list.join(', ')} FROM (\n${query}\n)`);
    return [folder];
  },
  source: ({ connection, settings, schema }, context) =>
    sparkSource(
      {
        connection: { query: connection.query, close: async () => {} },
        location: `spark://${settings.requireOption('host')}`,
        catalog: undefined,
        schema,
        opening: [],
      },
      settings,
      context,
    ),
};
