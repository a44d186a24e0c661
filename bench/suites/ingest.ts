// Loads from an API and from PostgreSQL, into DuckDB and PostgreSQL, beside dlt.

import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pythonEnv } from '../../scripts/python-env.ts';
import { createPostgresDatabase, servers, startServers, type TestDatabase } from '../../test/support/servers.ts';
import { type Contender, printRace, race, trothCommand, workFolder } from '../harness.ts';

const pageSize = 1000;

function order(id: number): object {
  return {
    id,
    status: ['paid', 'shipped', 'returned'][id % 3],
    updatedAt: new Date(1.75e12 + id * 1000).toISOString(),
    total: (id % 9973) + 0.25,
    isGift: id % 7 === 0,
    customer: {
      id: id % 5003,
      email: `buyer${id % 5003}@example.com`,
      address: { city: `City ${id % 211}`, zip: `Z${id % 9001}` },
    },
    items: Array.from({ length: 1 + (id % 3) }, (_, line) => ({
      sku: `SKU-${(id * 7 + line) % 4999}`,
      quantity: 1 + line,
      price: (id % 499) + 0.5,
    })),
    tags: id % 2 === 0 ? ['web', 'promo'] : [],
  };
}

function writePages(records: number): void {
  const folder = join(workFolder('ingest'), `pages-${records}`);
  if (existsSync(folder)) return;
  mkdirSync(`${folder}.new`, { recursive: true });
  for (let page = 0; page * pageSize < records; page++) {
    const orders = Array.from({ length: pageSize }, (_, index) => order(page * pageSize + index));
    writeFileSync(join(`${folder}.new`, `${page + 1}`), JSON.stringify(orders));
  }
  renameSync(`${folder}.new`, folder);
}

// In a process of its own, since the harness blocks this one while it times a run.
const api = `
const fs = require('node:fs');
const server = require('node:http').createServer((request, response) => {
  const [, size, page] = /^\\/(pages-\\d+)\\?page=(\\d+)$/.exec(request.url);
  const file = process.argv[1] + '/' + size + '/' + page;
  response.end(fs.existsSync(file) ? fs.readFileSync(file) : '[]');
}).listen(0, '127.0.0.1', () => process.stdout.write(String(server.address().port)));`;

const dltScript = `
import itertools, sys, dlt
source, warehouse, file_format, backend = sys.argv[1:]

if backend == "requests":
    from dlt.sources.helpers import requests

    @dlt.resource(name="orders")
    def orders():
        for page in itertools.count(1):
            records = requests.get(f"{source}?page={page}").json()
            if not records:
                return
            yield records
else:
    from dlt.sources.sql_database import sql_table
    orders = sql_table(source, table="orders", backend=backend, chunk_size=100_000)

destination = dlt.destinations.postgres(warehouse) if "://" in warehouse else dlt.destinations.duckdb(warehouse)
pipeline = dlt.pipeline("bench", pipelines_dir="data/state", dataset_name="bronze", destination=destination)
pipeline.run(orders, write_disposition="merge", primary_key="id", loader_file_format=file_format)`;

const sourceTable = (
  rows: number,
): string => `CREATE TABLE orders AS SELECT n::bigint AS id, (n % 5003)::int AS customer_id,
  (ARRAY['paid', 'shipped', 'returned'])[n % 3 + 1] AS status, (n % 9973 + 0.25)::numeric(12,2) AS total, n % 7 = 0 AS is_gift,
  'buyer' || n % 5003 || '@example.com' AS email, md5(n::text) AS reference, TIMESTAMPTZ '2025-06-01' + n * INTERVAL '1 s' AS updated_at
  FROM generate_series(1, ${rows}) AS n`;

interface Case {
  name: string;
  records: number;
  /** dlt's file format and reader, for each way that is raced. From a table, CSV takes it twice the CPU time. */
  peers: [format: string, backend: string][];
}

const cases: Case[] = [
  { name: 'api-duckdb-1k', records: 1000, peers: [['parquet', 'requests']] },
  { name: 'api-duckdb-200k', records: 200_000, peers: [['parquet', 'requests']] },
  { name: 'api-duckdb-2M', records: 2_000_000, peers: [] },
  {
    name: 'api-postgres-200k',
    records: 200_000,
    peers: [
      ['csv', 'requests'],
      ['parquet', 'requests'],
    ],
  },
  { name: 'api-postgres-2M', records: 2_000_000, peers: [] },
  { name: 'postgres-postgres-1M', records: 1_000_000, peers: [['parquet', 'connectorx']] },
  { name: 'postgres-postgres-10M', records: 10_000_000, peers: [] },
];

const duckDbFile = 'data/warehouse.duckdb';

interface Loader extends Contender {
  /** Unset for DuckDB. */
  warehouse: TestDatabase | undefined;
}

async function loaderFor(
  { name, records }: Case,
  peer: Case['peers'][number] | undefined,
  from: string | TestDatabase,
  python: string,
): Promise<Loader> {
  const label = peer ? `dlt ${peer.join('+')}` : 'troth';
  const cwd = join(workFolder('ingest'), `${name}-${label}`);
  rmSync(cwd, { recursive: true, force: true });
  mkdirSync(cwd);
  const warehouse = name.includes('-postgres-') ? await createPostgresDatabase('bench') : undefined;
  if (peer) {
    const source = typeof from === 'string' ? `${from}/pages-${records}` : from.url;
    return {
      name: label,
      cwd,
      warehouse,
      command: [python, '-c', dltScript, source, warehouse?.url ?? duckDbFile, ...peer],
    };
  }
  const resource = { name: 'orders', load_hints: { write_disposition: 'merge', primary_key: 'id' } };
  const { host, port, user: username, password } = servers.postgres;
  const source =
    typeof from === 'string'
      ? {
          kind: 'rest_api',
          base_url: from,
          resources: [{ ...resource, endpoint: `pages-${records}`, pagination: { type: 'page' } }],
        }
      : { kind: 'postgres', host, port, username, password, database: from.name, resources: [resource] };
  writeFileSync(join(cwd, 'pipeline.yml'), JSON.stringify({ source, warehouse: warehouse && { url: warehouse.url } }));
  return { name: label, cwd, warehouse, command: [...trothCommand, 'run'] };
}

async function assertLoaded({ name, cwd, warehouse }: Loader, records: number, isNested: boolean): Promise<void> {
  const items = Array.from({ length: isNested ? records : 0 }, (_, id) => 1 + (id % 3)).reduce(
    (sum, count) => sum + count,
    0,
  );
  const expected = Object.entries({
    orders: records,
    ...(isNested && { orders__items: items, orders__tags: records }),
  });
  const query = `SELECT concat_ws(' ', ${expected.map(([table]) => `(SELECT count(*) FROM bronze.${table})`).join(', ')}) AS counts`;
  const script = `import duckdb, sys; print(duckdb.connect("${duckDbFile}", read_only=True).sql(sys.argv[1]).fetchall()[0][0])`;
  const found = warehouse
    ? (await warehouse.query(query))[0]?.counts
    : spawnSync(join(dlt(), 'python'), ['-c', script, query], { cwd, encoding: 'utf8' }).stdout.trim();
  if (found !== expected.map(([, count]) => count).join(' ')) throw new Error(`${name} loaded "${found}" rows`);
}

const dlt = (): string =>
  pythonEnv('dlt', [
    'dlt[duckdb,parquet,postgres,sql_database]',
    'connectorx',
    'adbc-driver-postgresql',
    'psycopg[binary]',
  ]);

async function runCase(one: Case, apiUrl: string): Promise<void> {
  const { name, records, peers } = one;
  if (name.includes('postgres')) startServers('postgres');
  const table = name.startsWith('postgres') ? await createPostgresDatabase('bench') : undefined;
  if (table) await table.query(sourceTable(records));
  else writePages(records);
  const loaders: Loader[] = [];
  try {
    for (const peer of [undefined, ...peers])
      loaders.push(await loaderFor(one, peer, table ?? apiUrl, join(dlt(), 'python')));
    for (const step of ['into an empty table', 'over the same keys']) {
      printRace(`${name}, merged ${step}`, race(loaders, 1));
      for (const loader of loaders) await assertLoaded(loader, records, !table);
    }
  } finally {
    for (const { cwd } of loaders) rmSync(cwd, { recursive: true });
    for (const database of [table, ...loaders.map(({ warehouse }) => warehouse)]) await database?.drop();
  }
}

/** Each case is merged into an empty warehouse, and then again over its own rows, so that every row is replaced. */
export async function run(only: RegExp): Promise<void> {
  const server = spawn(process.execPath, ['-e', api, workFolder('ingest')], { stdio: ['ignore', 'pipe', 'inherit'] });
  try {
    const url = `http://127.0.0.1:${(await once(server.stdout, 'data'))[0]}`;
    for (const one of cases.filter(({ name }) => only.test(name))) await runCase(one, url);
  } finally {
    server.kill();
  }
}
