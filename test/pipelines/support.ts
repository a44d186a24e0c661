import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { Pipeline } from '../../src/pipelines/pipeline.ts';
import { folderWith } from '../support/cli.ts';

const servers = [];
afterAll(() => {
  for (const server of servers.splice(0)) server.close().closeAllConnections();
});

/** A loopback API. What `handle` returns is sent as JSON, a string as it is; undefined leaves the reply to it. */
export async function serve(handle) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const url = new URL(request.url, `http://${request.headers.host}`);
    const body = Buffer.concat(await request.toArray()).toString();
    const seen = { url, query: Object.fromEntries(url.searchParams), headers: request.headers, body, at: Date.now() };
    requests.push(seen);
    const reply = await handle(seen, response);
    if (reply === undefined || reply === response) return;
    response.end(typeof reply === 'string' || reply instanceof Uint8Array ? reply : JSON.stringify(reply));
  });
  servers.push(server);
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

export async function queryWarehouse(path, ...queries) {
  const database = await DuckDb.open();
  try {
    await database.run(`ATTACH '${path}' AS w (READ_ONLY)`);
    return await database.withConnection(async (connection) => {
      await connection.run('USE w');
      const results = [];
      for (const sql of queries) results.push((await connection.runAndReadAll(sql)).getRowsJson());
      return results;
    });
  } finally {
    database.close();
  }
}

/** A folder with a warehouse, and ways to load and read it. */
export function project(files = {}, options = {}) {
  const cwd = folderWith(files);
  const path = join(cwd, 'data/warehouse.duckdb');
  const run = (source, runOptions = {}, more = {}) =>
    new Pipeline({ cwd, env: { HOME: cwd, TROTH_HOME: `${cwd}/.troth` }, ...options, ...more }).run(source, runOptions);
  const query = async (sql) => (await queryWarehouse(path, sql))[0];
  /** Loads a reply, given as records or as JSON text, into `bronze.t`. */
  const load = async (reply, resource = {}, runOptions = {}) => {
    const fetch = async () => new Response(typeof reply === 'string' ? reply : JSON.stringify(reply));
    const source = { kind: 'rest_api', base_url: 'http://127.0.0.1', resources: [{ name: 't', ...resource }] };
    return (await run(source, runOptions, { fetch })).resources[0];
  };
  const types = async (table = 't') =>
    Object.fromEntries(
      (await query(`SELECT column_name, column_type FROM (DESCRIBE bronze.${table})`)).filter(
        ([name]) => !/^_(dlt|axiomatic)_(id|load_id|root_id|parent_id|list_idx|extracted_at_utc)$/.test(name),
      ),
    );
  return { cwd, path, run, query, load, types };
}

export const merge = (key = 'id', more = {}) => ({
  load_hints: { write_disposition: 'merge', primary_key: key, ...more },
});

export function seeded(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}
