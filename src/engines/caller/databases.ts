// The caller's own database connection, inside the transaction that the caller has opened and will undo.

import type { Server } from '../../contract/model.ts';
import { type Connection, recoverAfterFailure } from '../../sql/connection.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { type PatternFlavor, portablePattern } from '../../sql/patterns/portable-pattern.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { type Database, databaseSource } from '../common/database-source.ts';
import { patternIn } from '../common/patterns.ts';
import { Pool } from '../common/pool.ts';
import { ServerSettings } from '../common/server-settings.ts';
import { type Caller, callerConnection, firstLine } from './caller.ts';

export type CallerDialect = keyof typeof databases;

/** `connection` replaces the caller's where statements need more around them. */
type Described = Omit<Database, 'pool' | 'location'> & { connection?: Connection };
type Describe = (connection: Connection, settings: ServerSettings, context: SourceContext) => Promise<Described>;

const firstRow = async (connection: Connection, sql: string): Promise<string[]> =>
  (await connection.query(sql)).rows[0]?.map(String) ?? [];

const postgres: Describe = async (connection, settings) => {
  const [{ postgresCatalog }, { postgresOpening }, { postgresDialect, postgresRules }, { searchPath }] =
    await Promise.all([
      import('../postgres/catalog.ts'),
      import('../postgres/connect.ts'),
      import('../postgres/dialect.ts'),
      import('../postgres/source.ts'),
    ]);
  const schema = settings.option('schema');
  const session = [
    ...postgresOpening.slice(1),
    'SET LOCAL transaction_read_only = on',
    'SET LOCAL jit = off',
    ...(schema === undefined ? [] : [searchPath(schema)]),
    'SAVEPOINT troth',
  ];
  for (const sql of session) await connection.query(sql);
  return {
    container: (await firstRow(connection, 'SELECT current_database()'))[0],
    connection: recoverAfterFailure(connection, ['ROLLBACK TO SAVEPOINT troth']),
    dialect: postgresDialect,
    rules: postgresRules,
    physicalTypes: {},
    catalog: (ask, other) => postgresCatalog(ask, other ?? schema, other === undefined),
  };
};

const mysql: Describe = async (connection, settings, { ruleTimeoutSeconds }) => {
  const [{ adaptMysqlColumn, mysqlCatalog }, { mysqlDialect, mysqlRules }] = await Promise.all([
    import('../mysql/catalog.ts'),
    import('../mysql/dialect.ts'),
  ]);
  await connection.query(
    "SET time_zone = '+00:00', sql_mode = '', sql_select_limit = 18446744073709551615 /*M! , optimizer_switch = 'subquery_cache=off' */",
  );
  const [tableCase] = await firstRow(connection, 'SELECT @@lower_case_table_names');
  // Stopping a statement takes a second connection, so the server keeps the time.
  const query: Connection['query'] = async (sql, options) => {
    const seconds = Math.ceil((options?.maxRows && ruleTimeoutSeconds) || settings.statementSeconds) + 1;
    await connection.query(
      `SET sql_mode = '' /*!80000 , max_execution_time = ${seconds * 1000} */ /*M! , max_statement_time = ${seconds} */`,
    );
    return connection.query(sql, options);
  };
  return {
    connection: { ...connection, query },
    dialect: mysqlDialect,
    rules: tableCase === '0' ? mysqlRules : { ...mysqlRules, tableCase: 'ignored' },
    catalog: mysqlCatalog,
    adapt: adaptMysqlColumn,
  };
};

/** Python's `re`, which the caller lends to SQLite as `troth_search`. */
const pythonFlavor: PatternFlavor = {
  codePoint: (value) => `\\U${value.toString(16).padStart(8, '0')}`,
  end: '\\Z',
  punctuation: (character) => `\\${character}`,
  largestRepeat: 65_535,
};

const sqlite: Describe = async () => {
  const [{ sqliteCatalog }, { sqliteDialectWith, sqliteRules }, { sqliteValue }] = await Promise.all([
    import('../sqlite/catalog.ts'),
    import('../sqlite/dialect.ts'),
    import('../sqlite/values.ts'),
  ]);
  const dialect: Dialect = {
    ...sqliteDialectWith(
      (sql, pattern) => `troth_search(${quoteText(patternIn(pythonFlavor, pattern))}, CAST(${sql} AS TEXT))`,
    ),
    sampleDeviation: (sql) => `troth_deviation(${sql})`,
  };
  return { dialect, rules: sqliteRules, catalog: sqliteCatalog, value: (...named) => sqliteValue(...named, dialect) };
};

/** Nothing is added to the caller's engine, so a pattern that needs JavaScript's matcher is matched here. */
function withoutMatcher(dialect: Dialect): Dialect {
  const matches: Dialect['matches'] = (sql, pattern) => {
    if (portablePattern(pattern) !== undefined) return dialect.matches(sql, pattern);
    throw new TrothError('pattern-not-portable', `This connection cannot match the pattern ${pattern}`);
  };
  return { ...dialect, matches };
}

const duckdb: Describe = async (connection, settings) => {
  const [{ duckDbCatalog, duckDbRules, storedDuckDbDialect }, { assertReadOnlyTree }] = await Promise.all([
    import('../duckdb/database.ts'),
    import('../../sql/duckdb/query-guard.ts'),
  ]);
  const [container, current = 'main'] = await firstRow(connection, 'SELECT current_database(), current_schema()');
  const schema = settings.option('schema') ?? current;
  await connection.query(`SET TimeZone = 'UTC'; SET schema = ${quoteText(quoteName(schema))}`);
  return {
    container,
    namesContainer: true,
    dialect: withoutMatcher(storedDuckDbDialect),
    rules: duckDbRules,
    catalog: (ask, other = schema) => duckDbCatalog(ask, other),
    async assertReadOnly(sql) {
      const [tree, tables = '[]'] = await firstRow(
        connection,
        `SELECT json_serialize_sql(${quoteText(sql)}, skip_null := true, skip_empty := true),
           to_json(list(DISTINCT table_name)) FROM duckdb_columns()`,
      );
      assertReadOnlyTree(tree, JSON.parse(tables));
    },
  };
};

const databases = {
  postgres: { product: 'PostgreSQL', types: ['postgres', 'postgresql'], describe: postgres },
  mysql: { product: 'MySQL', types: ['mysql'], describe: mysql },
  sqlite: { product: 'SQLite', types: ['sqlite'], describe: sqlite },
  duckdb: { product: 'DuckDB', types: ['duckdb'], describe: duckdb },
};

/** The contract's server gives the schema, if it is a server of the same kind. */
export async function callerDatabase(
  caller: Caller,
  dialect: CallerDialect,
  server: Server | undefined,
  context: SourceContext,
): Promise<Source> {
  const { product, types, describe } = databases[dialect];
  const own = server && types.includes(server.type) ? server : { name: dialect, type: dialect, options: {} };
  const settings = new ServerSettings(dialect.toUpperCase(), own, context);
  const plain = callerConnection(caller, product, firstLine);
  const { connection = plain, ...database } = await describe(plain, settings, context);
  const location = [`${product} connection`, database.container].filter(Boolean).join('/');
  return databaseSource({ ...database, location, pool: new Pool(connection) }, settings, context);
}
