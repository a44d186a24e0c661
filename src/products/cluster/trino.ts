// Trino as a cluster for products.

import { connectTrino } from '../../engines/trino/connect.ts';
import { trinoDialect, trinoRules } from '../../engines/trino/dialect.ts';
import { openTrino } from '../../engines/trino/source.ts';
import { isRemote } from '../../storage/object-store.ts';
import { describeError } from '../../support/errors.ts';
import { present } from '../../support/present.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { carriedType, duckDbTypes, type TypeSyntax } from './carried-types.ts';
import type { ClusterEngine } from './engine.ts';

const seenTypes: TypeSyntax = {
  array: (items) => `ARRAY(${items})`,
  struct: 'ROW',
  timestamp: 'TIMESTAMP(6) WITH TIME ZONE',
};
// The Hive connector has no zoned times, and rounds the others to milliseconds, so in files they are text.
const fileTypes: TypeSyntax = { ...seenTypes, timestamp: 'VARCHAR' };

/** No input can have these names. */
const resultTable = '"the result"';
const probeTable = '"the probe"';
const fileTable = (name: string): string => quoteName(`${name} file`);

const uri = (folder: string): string => quoteText(isRemote(folder) ? folder : `file://${folder}`);

export const trinoEngine: ClusterEngine = {
  dialect: trinoDialect,
  rules: trinoRules,
  connect: async (settings, schema) => connectTrino(settings, settings.requireOption('catalog').toLowerCase(), schema),
  async createSchema({ ask, schema }, folder) {
    await ask(`CREATE SCHEMA ${schema} WITH (location = ${uri(folder)})`);
    try {
      await ask(`CREATE TABLE ${probeTable} (c0 BIGINT)`);
    } catch (error) {
      // A file metastore keeps tables in its own folder only, and says so no sooner than this.
      if (!/Table directory must be/.test(describeError(error))) throw error;
      await ask(`DROP SCHEMA ${schema}`);
      await ask(`CREATE SCHEMA ${schema}`);
    }
  },
  catalogs: async ({ ask }) => ['system', ...(await ask('SHOW CATALOGS')).flat()],
  fileColumn({ name, type }, index) {
    const value = `CAST(${quoteName(name)} AS ${carriedType(type, duckDbTypes)})`;
    return `CAST(${value} AS ${carriedType(type, { ...duckDbTypes, timestamp: 'VARCHAR' })}) AS c${index}`;
  },
  async addTable({ ask }, name, columns, folder) {
    const stored = columns.map(({ type }, index) => `c${index} ${carriedType(type, fileTypes)}`);
    await ask(
      `CREATE TABLE ${fileTable(name)} (${stored.join(', ')}) WITH (format = 'PARQUET', external_location = ${uri(folder)})`,
    );
    const seen = columns.map(
      (column, index) => `CAST(c${index} AS ${carriedType(column.type, seenTypes)}) AS ${quoteName(column.name)}`,
    );
    await ask(`CREATE VIEW ${quoteName(name)} SECURITY INVOKER AS SELECT ${seen.join(', ')} FROM ${fileTable(name)}`);
  },
  async describe({ ask, connection }, query) {
    const noRows = `SELECT * FROM (\n${query}\n) LIMIT 0`;
    const { names } = await connection.query(noRows);
    const list = names.map((name) => `typeof(arbitrary(${quoteName(name)}))`);
    const [types = []] = await ask(`SELECT ${list.join(', ')} FROM (${noRows})`);
    return names.map((name, index) => ({ name, type: present(types[index]) }));
  },
  async writeResult({ ask }, query, columns) {
    const list = columns.map(({ name, type }, index) => {
      const value = type === 'json' ? `json_format(${quoteName(name)})` : quoteName(name);
      return `CAST(${value} AS ${carriedType(type, fileTypes)}) AS c${index}`;
    });
    await ask(`CREATE TABLE ${resultTable} WITH (format = 'PARQUET') AS SELECT ${list.join(', ')} FROM (\n${query}\n)`);
    // The metastore has the last word on where a table is.
    const paths = (await ask(`SELECT DISTINCT "$path" FROM ${resultTable}`)).flat();
    const folderOf = (path: string): string =>
      path
        .replace(/\/[^/]*$/, '')
        .replace(/^file:\/+/, '/')
        .replace(/^s3[an]:/, 's3:');
    return [...new Set(paths.map(folderOf))];
  },
  source: ({ settings }, context) => openTrino(settings.server, context),
};
