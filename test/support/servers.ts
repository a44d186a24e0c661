import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import pg from 'pg';

const host = '127.0.0.1';

/** Where the test servers listen, and their test credentials. */
export const servers = {
  postgres: {
    host,
    port: Number(process.env.TROTH_TEST_POSTGRES_PORT ?? 15432),
    user: 'postgres',
    password: 'troth-test-password',
  },
  mariadb: { host, port: 13306, user: 'troth', password: 'troth-test-password' },
  mysql: { host, port: 13307, user: 'troth', password: 'troth-test-password' },
  valkey: { host, port: 16379, url: `redis://${host}:16379` },
  mailpit: { host, port: 18025, smtpPort: 11025, api: `http://${host}:18025/api/v1` },
  seaweedfs: {
    host,
    port: 18333,
    endpoint: `http://${host}:18333`,
    region: 'us-east-1',
    accessKeyId: 'testkey',
    secretAccessKey: 'testsecret',
  },
  trino: { host, port: 18090, user: 'troth', url: `http://${host}:18090` },
  spark: { host, port: 11000 },
  snowflake: { host, port: 18101, url: `http://${host}:18101` },
  bigquery: { host, port: 18102, url: `http://${host}:18102` },
  translator: { host, port: 18103, url: `http://${host}:18103` },
  clickhouse: { host, port: 18123, user: 'troth', password: 'troth-test-password' },
  kafka: { host, port: 19092, saslPort: 19094, controllerPort: 19093, user: 'troth', password: 'troth-test-password' },
  azurite: { host, port: 20000, account: 'trothtest', accountKey: btoa('troth-test-account-key') },
} as const;

/** Installs and starts whichever of these are not running yet. It throws if one does not come up. */
export function startServers(...names: string[]): void {
  execFileSync(process.execPath, ['--import', 'tsx', 'scripts/test-servers.ts', 'start', ...names], {
    cwd: fileURLToPath(new URL('../..', import.meta.url)),
    stdio: 'pipe',
  });
}

/** A name for a database, bucket or topic that no other test run shares. */
export const uniqueName = (prefix: string): string => `${prefix}${randomBytes(5).toString('hex')}`;

export function postgresUrl(database = 'postgres'): string {
  const { user, password, port } = servers.postgres;
  return `postgresql://${user}:${password}@${host}:${port}/${database}`;
}

export async function queryPostgres(database: string, sql: string): Promise<pg.QueryResultRow[]> {
  const client = new pg.Client(postgresUrl(database));
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

export interface TestDatabase {
  name: string;
  url: string;
  query(sql: string): Promise<pg.QueryResultRow[]>;
  drop(): Promise<unknown>;
}

export async function createPostgresDatabase(prefix: string): Promise<TestDatabase> {
  const name = uniqueName(prefix);
  await queryPostgres('postgres', `CREATE DATABASE ${name}`);
  return {
    name,
    url: postgresUrl(name),
    query: (sql) => queryPostgres(name, sql),
    drop: () => queryPostgres('postgres', `DROP DATABASE ${name} WITH (FORCE)`),
  };
}

/** Runs one statement on the test Trino and returns its rows. */
export async function queryTrino(sql: string): Promise<unknown[][]> {
  const headers = { 'X-Trino-User': servers.trino.user, 'X-Trino-Time-Zone': 'UTC' };
  const rows: unknown[][] = [];
  let response = await fetch(`${servers.trino.url}/v1/statement`, { method: 'POST', headers, body: sql });
  for (;;) {
    const page = await response.json();
    if (page.error) throw new Error(page.error.message);
    rows.push(...(page.data ?? []));
    if (!page.nextUri) return rows;
    response = await fetch(page.nextUri, { headers });
  }
}
