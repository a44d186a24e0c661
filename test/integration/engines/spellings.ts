import mysql from 'mysql2/promise';
import { Settings } from '../../../src/config/settings.ts';
import { connectBigQuery } from '../../../src/engines/bigquery/connect.ts';
import { addressOf } from '../../../src/engines/common/address.ts';
import { ServerSettings } from '../../../src/engines/common/server-settings.ts';
import { connectDatabricks } from '../../../src/engines/databricks/connect.ts';
import { connectPostgres } from '../../../src/engines/postgres/connect.ts';
import { connectSnowflake } from '../../../src/engines/snowflake/connect.ts';
import { connectSpark } from '../../../src/engines/spark/connect.ts';
import { connectTrino } from '../../../src/engines/trino/connect.ts';
import type { Connection } from '../../../src/sql/connection.ts';
import { parcelsAsJson, parcelsAsStructs } from '../../engines/parcels.ts';
import { type EngineSpelling, keyedTables, standardTypes, type TestEngine } from '../../engines/test-engine.ts';
import { folderWith } from '../../support/cli.ts';
import { createPostgresDatabase, servers, startServers, uniqueName } from '../../support/servers.ts';
import { serviceAccountFile } from '../../support/service-account.ts';
import { startDatabricksFront, workspace } from './databricks-front.ts';
import { askTranslator } from './translated-clients.ts';

type Place = Pick<TestEngine, 'server' | 'env'>;

/** `TROTH_TEST_SNOWFLAKE='{"account": …}'` and the usual settings point the suite at a real account. */
export const isLive = (type: string) => process.env[`TROTH_TEST_${type.toUpperCase()}`] !== undefined;

export function livePlace(type: string): Place | undefined {
  const keys = process.env[`TROTH_TEST_${type.toUpperCase()}`];
  return keys === undefined ? undefined : { server: { type, ...JSON.parse(keys) }, env: process.env };
}

export const prefixed = (type: string, values: Record<string, string>) =>
  Object.fromEntries(
    Object.entries(values).map(([name, value]) => [`DATACONTRACT_${type.toUpperCase()}_${name}`, value]),
  );

export function settingsOf({ server, env }: Place) {
  const type = String(server.type);
  return new ServerSettings(
    type.toUpperCase(),
    { name: 'main', type, options: server },
    { settings: new Settings(env), fetched: false },
  );
}

/** Makes a schema of its own through `connection`, and drops it at the end. */
export async function inNewSchema(
  place: Place,
  schema: string,
  connection: Connection,
  opening: string[],
  end?: () => unknown,
): Promise<TestEngine> {
  for (const sql of [`CREATE SCHEMA IF NOT EXISTS ${schema}`, ...opening]) await connection.query(sql);
  return {
    server: { ...place.server, [place.server.type === 'bigquery' ? 'dataset' : 'schema']: schema },
    env: place.env,
    run: (sql) => connection.query(sql),
    async close() {
      await connection.query(`DROP SCHEMA ${schema} CASCADE`);
      await connection.close();
      await end?.();
    },
  };
}

async function onPostgres(type: string, opening: string[]) {
  const live = livePlace(type);
  if (!live) startServers('postgres');
  const database = live ? undefined : await createPostgresDatabase('engines');
  const { host, port, user, password } = servers.postgres;
  const place = live ?? {
    server: { type, host, port, database: database?.name },
    env: prefixed(type, { USERNAME: user, PASSWORD: password }),
  };
  const connection = await connectPostgres(addressOf(settingsOf(place), 5439), { opening: ['SELECT 1'] });
  const schema = uniqueName('troth');
  return inNewSchema(
    place,
    schema,
    connection,
    [`SET search_path TO ${schema}`, ...(live ? [] : opening)],
    database?.drop,
  );
}

export const postgres: EngineSpelling = {
  name: 'PostgreSQL',
  keyed: [...keyedTables, "COMMENT ON COLUMN keyed.code IS 'On the label'"],
  types: { ...standardTypes, looseText: 'text COLLATE loose' },
  parcels: [
    ...parcelsAsJson('jsonb'),
    "ALTER TABLE parcels ALTER tags TYPE text[] USING CAST(translate(tags::text, '[]', '{}') AS text[]), ALTER address TYPE json",
  ],
  json: { type: 'jsonb', parse: 'jsonb' },
  lacks: {},
  open: () =>
    onPostgres('postgres', [
      "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
    ]),
};

/** Gives an operator on text another meaning, in the test's own database. */
function textOperator(sign: string, meaning: string) {
  const name = uniqueName('operator');
  return [
    `CREATE FUNCTION public.${name}(a text, b text) RETURNS boolean IMMUTABLE RETURN ${meaning}`,
    `UPDATE pg_operator SET oprcode = 'public.${name}'::regproc WHERE oid = '${sign}(text, text)'::regoperator`,
  ];
}

export const redshift: EngineSpelling = {
  name: 'Redshift',
  types: standardTypes,
  backslashEscapes: isLive('redshift'),
  keyed: postgres.keyed,
  opaqueJson: { type: 'SUPER', parse: 'json_parse' },
  lacks: { 'nested values': 'PostgreSQL has no PartiQL to test them on, so Troth refuses such rules' },
  open: () =>
    onPostgres('redshift', [
      // The parts of Redshift's catalog that Troth reads and PostgreSQL lacks.
      `CREATE VIEW public.svv_columns AS SELECT table_schema, table_name, column_name, ordinal_position, is_nullable, collation_name,
         coalesce(domain_name, data_type) AS data_type, character_maximum_length, numeric_precision, numeric_scale,
         col_description(format('%I.%I', table_schema, table_name)::regclass, ordinal_position) AS remarks
       FROM information_schema.columns`,
      "CREATE VIEW public.svv_external_schemas AS SELECT 'spectrum' AS schemaname",
      'CREATE DOMAIN super AS text',
      'CREATE FUNCTION json_parse(text) RETURNS super RETURN $1',
      'CREATE FUNCTION json_typeof(text) RETURNS text RETURN pg_catalog.json_typeof($1::json)',
      "CREATE FUNCTION pg_catalog.db_collation() RETURNS text RETURN 'case_sensitive'",
      // There they are on every path.
      `UPDATE pg_class SET relnamespace = 'pg_catalog'::regnamespace WHERE relname LIKE 'svv%'`,
      // As on Redshift, patterns are POSIX's, their anchors match at line breaks, and comparisons ignore trailing blanks.
      ...textOperator('~', "regexp_like(a, '(?ew)' || b)"),
      ...textOperator('=', 'texteq(rtrim(a), rtrim(b))'),
      ...textOperator('<>', 'textne(rtrim(a), rtrim(b))'),
    ]),
};

function mysqlLike(name: string, serverName: 'mysql' | 'mariadb'): EngineSpelling {
  return {
    name,
    types: {
      ...standardTypes,
      text: 'TEXT',
      looseText: 'VARCHAR(100) COLLATE utf8mb4_general_ci',
      single: 'FLOAT',
      double: 'DOUBLE',
      timestamp: 'DATETIME(6)',
      instant: 'TIMESTAMP(6) NULL',
    },
    quote: '`',
    backslashEscapes: true,
    literal: (kind, text) => (kind === 'instant' ? `'${new Date(text).toISOString().slice(0, -1)}'` : undefined),
    parcels: parcelsAsJson('JSON'),
    keyed: keyedTables.map((sql) => sql.replace(' UNIQUE', " UNIQUE COMMENT 'On the label'")),
    lacks: { NaN: `${name} cannot store NaN` },
    async open() {
      startServers(serverName);
      const { host, port, user, password } = servers[serverName];
      const connection = await mysql.createConnection({ host, port, user, password, allowPublicKeyRetrieval: true });
      const database = uniqueName('engines');
      for (const sql of [`CREATE DATABASE ${database}`, `USE ${database}`, "SET time_zone = '+00:00'"])
        await connection.query(sql);
      return {
        server: { type: 'mysql', host, port, database },
        env: prefixed('mysql', { USERNAME: user, PASSWORD: password }),
        run: (sql) => connection.query(sql),
        close: () => connection.query(`DROP DATABASE ${database}`).then(() => connection.end()),
      };
    },
  };
}

export const mariadb = mysqlLike('MariaDB', 'mariadb');
export const mysqlServer = mysqlLike('MySQL', 'mysql');

export const trino: EngineSpelling = {
  name: 'Trino',
  types: { ...standardTypes, timestamp: 'TIMESTAMP(6)' },
  parcels: parcelsAsStructs(
    '(id INTEGER, tags ARRAY(VARCHAR), address ROW(city VARCHAR, zip INTEGER), lines ARRAY(ROW(sku VARCHAR, quantity INTEGER)))',
    {
      array: (items) => `ARRAY[${items}]`,
      struct: (fields) => `ROW(${fields.map(([, value]) => value)})`,
    },
  ),
  opaqueJson: { type: 'JSON', parse: 'json_parse' },
  lacks: { 'declared keys': 'Trino has none' },
  open() {
    startServers('trino');
    const place = {
      server: { type: 'trino', host: servers.trino.host, port: servers.trino.port, catalog: 'memory' },
      env: {},
    };
    const schema = uniqueName('troth');
    return inNewSchema(place, schema, connectTrino(settingsOf(place), 'memory', schema), []);
  },
};

export const spark: EngineSpelling = {
  name: 'Spark',
  types: {
    ...standardTypes,
    text: 'STRING',
    looseText: 'STRING COLLATE UTF8_LCASE',
    single: 'FLOAT',
    double: 'DOUBLE',
    timestamp: 'TIMESTAMP_NTZ',
    instant: 'TIMESTAMP',
  },
  quote: '`',
  backslashEscapes: true,
  literal: (_, text) => (text.includes('${') ? `concat('${text.split('${').join("$', '{")}')` : undefined),
  storage: 'USING parquet',
  // A task that is joining rows in memory never looks to see whether it was cancelled.
  endless: 'SELECT sum(id % 7) FROM range(10000000000000)',
  parcels: parcelsAsStructs(
    '(id INT, tags ARRAY<STRING COLLATE UTF8_LCASE>, address STRUCT<city: STRING, zip: INT>, lines ARRAY<STRUCT<sku: STRING, quantity: INT>>) USING parquet',
    {
      array: (items) => `array(${items})`,
      struct: (fields) => `named_struct(${fields.map(([name, value]) => `'${name}', ${value}`)})`,
    },
  ),
  json: { type: 'VARIANT', parse: 'parse_json' },
  lacks: { 'declared keys': "Spark's catalog keeps none" },
  async open() {
    startServers('spark');
    const place = { server: { type: 'spark', ...servers.spark }, env: {} };
    const schema = uniqueName('troth');
    return inNewSchema(place, schema, await connectSpark(settingsOf(place)), [`USE ${schema}`]);
  },
};

export const databricks: EngineSpelling = {
  ...spark,
  name: 'Databricks',
  ...(isLive('databricks') && {
    storage: "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')",
    parcels: spark.parcels?.map((sql) => sql.replace('USING parquet', '')),
  }),
  async open() {
    const live = livePlace('databricks');
    if (!live) startServers('spark');
    const front = live ? undefined : await startDatabricksFront(folderWith());
    const place = live ?? {
      server: { type: 'databricks', host: front?.host, catalog: 'spark_catalog' },
      env: prefixed('databricks', {
        HTTP_PATH: '/sql/1.0/warehouses/test',
        TOKEN: workspace.token,
        SSLROOTCERT: front?.authority ?? '',
      }),
    };
    const schema = uniqueName('troth');
    return inNewSchema(
      place,
      schema,
      await connectDatabricks(settingsOf(place), String(place.server.catalog), 'default'),
      [`USE ${schema}`],
      front?.close,
    );
  },
};

export const snowflake: EngineSpelling = {
  name: 'Snowflake',
  types: {
    ...standardTypes,
    instant: 'TIMESTAMP_TZ',
    timestamp: 'TIMESTAMP_NTZ',
    ...(isLive('snowflake') && { looseText: "VARCHAR COLLATE 'en-ci-rtrim'" }),
  },
  backslashEscapes: true,
  parcels: parcelsAsJson('VARIANT', 'PARSE_JSON'),
  json: { type: 'VARIANT', parse: 'PARSE_JSON' },
  foldsToUpperCase: true,
  // fakesnow's SHOW lists no unique or foreign keys.
  keyed: isLive('snowflake') ? keyedTables : keyedTables.map((sql) => sql.replace(/ UNIQUE|, FOREIGN.*(?=\))/g, '')),
  lacks: isLive('snowflake')
    ? {}
    : {
        'quotes in names': 'fakesnow cannot create such a column',
        cancelling: 'fakesnow accepts a request to cancel, and runs on',
      },
  async open() {
    const live = livePlace('snowflake');
    if (!live) startServers('snowflake');
    const place = live ?? {
      server: { type: 'snowflake', account: 'test', host: servers.snowflake.url, database: 'shop' },
      env: prefixed('snowflake', { USERNAME: 'tester', PASSWORD: 'troth-test-password' }),
    };
    const schema = uniqueName('troth');
    return inNewSchema(
      place,
      schema,
      await connectSnowflake(settingsOf(place), String(place.server.database), 'public'),
      [`USE SCHEMA ${schema}`],
    );
  },
};

export const bigquery: EngineSpelling = {
  name: 'BigQuery',
  types: {
    ...standardTypes,
    integer: 'INT64',
    text: 'STRING',
    looseText: isLive('bigquery') ? "STRING COLLATE 'und:ci'" : 'STRING',
    single: 'FLOAT64',
    double: 'FLOAT64',
    timestamp: 'DATETIME',
    instant: 'TIMESTAMP',
  },
  quote: '`',
  backslashEscapes: true,
  parcels: parcelsAsStructs(
    '(id INT64, tags ARRAY<STRING>, address STRUCT<city STRING, zip INT64>, lines ARRAY<STRUCT<sku STRING, quantity INT64>>)',
    {
      array: (items) => `[${items}]`,
      struct: (fields) => `STRUCT(${fields.map(([name, value]) => `${value} AS ${name}`)})`,
    },
  ),
  json: { type: 'JSON', parse: 'PARSE_JSON' },
  keyed: [
    'CREATE TABLE owners (id INT64, PRIMARY KEY (id) NOT ENFORCED)',
    'CREATE TABLE keyed (a INT64, b INT64, code STRING NOT NULL, owner INT64, PRIMARY KEY (b, a) NOT ENFORCED, FOREIGN KEY (owner) REFERENCES owners (id) NOT ENFORCED)',
  ],
  lacks: { 'quotes in names': 'BigQuery allows none' },
  async open() {
    const live = livePlace('bigquery');
    if (!live) {
      startServers('bigquery');
      process.env.METADATA_SERVER_DETECTION = 'none';
    }
    const place = live ?? {
      server: { type: 'bigquery', project: 'test-project' },
      env: prefixed('bigquery', { API_ENDPOINT: servers.bigquery.url, ACCOUNT_INFO_JSON_PATH: serviceAccountFile() }),
    };
    const schema = uniqueName('troth');
    return inNewSchema(
      place,
      schema,
      await connectBigQuery(settingsOf(place), String(place.server.project), schema),
      [],
    );
  },
};

/** The translator lists no foreign keys. */
export const translatedKeys = keyedTables.map((sql) => sql.replace(/, FOREIGN.*/, ')'));

/** A schema on the stand-in for SQL Server and Oracle. It is filled in DuckDB's own SQL. */
export async function onTranslator(keys: Record<string, unknown>, schema: string): Promise<TestEngine> {
  startServers('translator');
  const run = (sql: string, within = schema) => askTranslator({ session: schema, schema: within, sql });
  await run(`CREATE SCHEMA ${schema}`, 'main');
  return {
    server: { ...keys, host: servers.translator.host, schema },
    env: prefixed(String(keys.type), { USERNAME: 'troth', PASSWORD: 'troth-test-password' }),
    run,
    close: () => run(`DROP SCHEMA ${schema} CASCADE`),
  };
}
