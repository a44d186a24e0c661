import pg from 'pg';
import { onTestFinished } from 'vitest';
import { project } from '../../pipelines/support.ts';
import { createPostgresDatabase, queryPostgres, servers } from '../../support/servers.ts';

/** A database that goes, with its slots, when the test ends. */
export async function database(sql = '') {
  const made = await createPostgresDatabase('loader');
  const clients = [];
  onTestFinished(async () => {
    for (const client of clients) await client.end();
    await queryPostgres(
      'postgres',
      `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = '${made.name}'`,
    );
    await made.drop();
  });
  const connect = async () => {
    const client = new pg.Client(made.url);
    clients.push(client);
    await client.connect();
    return client;
  };
  const own = await connect();
  await own.query(sql);
  const { host, port, user: username, password } = servers.postgres;
  const config = { host, port, database: made.name, username, password };
  const lines = async (text) =>
    (await own.query({ text, rowMode: 'array', types: { getTypeParser: () => String } })).rows.map(String);
  const source = (resource) => ({ kind: 'postgres', ...config, resources: [{ name: 't', ...resource }] });
  return { ...made, config, connect, source, lines, query: (text) => own.query(text) };
}

export const kinds = ['duckdb', 'postgres'];

/** A project with a warehouse of this kind. `lines` gives each row of a query as comma-separated text. */
export async function warehouse(kind, files = {}) {
  const target = kind === 'postgres' ? await database() : undefined;
  const made = project(files, target && { warehouse: { kind, url: target.url } });
  const lines = target?.lines ?? (async (sql) => (await made.query(sql)).map(String));
  const sync = async (source, options) => (await made.run(source, options)).resources[0];
  return { ...made, lines, sync, target };
}
