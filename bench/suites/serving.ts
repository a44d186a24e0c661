import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { createPostgresDatabase, startServers } from '../../test/support/servers.ts';
import { median, trothCommand, workFolder } from '../harness.ts';
import { key, product, writeFiles } from '../product-projects.ts';
import { requestsPerSecond } from '../registry/load.ts';
import { type Served, serveTroth } from '../registry/processes.ts';

const rowCount = Number(process.env.TROTH_BENCH_ROWS ?? 1_000_000);
const lookups = '/api/v1/products/accounts/data';
const anyId = (): number => Math.floor(Math.random() * rowCount);

/** Every row of a publish has the same `round`, which is also the table's version. */
function writeProduct(folder: string, round: number): void {
  const files = product('.', 'accounts', {
    metadata: { domain: 'bank', version: `1.0.${round}` },
    output: {
      schema: [
        key('id', 'integer'),
        { name: 'email', type: 'string' },
        { name: 'balance', type: 'decimal(12,2)' },
        { name: 'opened_at', type: 'timestamp' },
        { name: 'round', type: 'integer' },
      ],
    },
    endpoints: [{ type: 'lookup', config: { index_columns: ['email'] } }],
    compute: { schedule: { type: 'manual' } },
    sql: `SELECT range AS id, 'user' || range || '@example.org' AS email, (hash(range) % 1000000) / 100 AS balance,
       to_timestamp(1600000000 + range * 60) AS opened_at, ${round} AS round FROM range(${rowCount})`,
  });
  writeFiles(folder, files);
}

async function publish(home: string, databaseUrl: string | undefined, round: number): Promise<void> {
  const [program = '', ...args] = trothCommand;
  const env = { PATH: process.env.PATH, HOME: home, TROTH_HOME: home, TROTH_DATABASE_URL: databaseUrl };
  writeProduct(join(home, 'accounts'), round);
  for (const command of ['deploy', 'run'])
    await promisify(execFile)(program, [...args, command, 'accounts'], { cwd: home, env });
}

/** Three rows far apart. Throws if they are not all there, and all of the version that the reply names. */
async function versionSeen({ url, token }: Served): Promise<number | undefined> {
  const query = [0, 1 + (anyId() % (rowCount - 2)), rowCount - 1].map((id) => `id=${id}`).join('&');
  const response = await fetch(`${url}${lookups}?${query}`, { headers: { authorization: `Bearer ${token}` } });
  const { data, meta } = await response.json();
  if (!response.ok) return undefined;
  if (data.filter(({ round }: { round: number }) => round === meta.table_version).length === 3)
    return meta.table_version;
  throw new Error(`A lookup mixed versions: ${JSON.stringify({ data, meta })}`);
}

async function measure(label: string, home: string, databaseUrl: string | undefined): Promise<void> {
  await publish(home, databaseUrl, 0);
  const server = await serveTroth(home, databaseUrl);
  try {
    const loadStart = performance.now();
    while ((await versionSeen(server)) === undefined) {
      if (performance.now() - loadStart > 300_000) throw new Error('The rows were never served');
      await sleep(100);
    }
    console.log(`${label}: ${rowCount} rows loaded in ${((performance.now() - loadStart) / 1000).toFixed(1)} s`);

    const routes = {
      'no token (/health)': () => '/health',
      'empty route (/api/me)': () => '/api/me',
      'lookup by key': () => `${lookups}?id=${anyId()}`,
      'lookup by index': () => `${lookups}?email=user${anyId()}@example.org`,
    };
    const rates = Object.keys(routes).map((): number[] => []);
    for (const path of Object.values(routes)) await requestsPerSecond({ ...server, path, status: 200 }, 1);
    for (let round = 0; round < 3; round++) {
      for (const [index, path] of Object.values(routes).entries()) {
        rates[index]?.push(await requestsPerSecond({ ...server, path, status: 200 }, 1.5));
      }
    }
    const [bare = 0, empty = 0] = rates.map(median);
    for (const [index, name] of Object.keys(routes).entries()) {
      const rate = median(rates[index] ?? []);
      const shares =
        index > 1 ? `, ${(rate / empty).toFixed(2)} of /api/me, ${(rate / bare).toFixed(2)} of /health` : '';
      console.log(`  ${name}: ${Math.round(rate)} requests/s${shares}`);
    }

    let [count, slowest, isNew] = [0, 0, false];
    const read = async (): Promise<void> => {
      while (!isNew) {
        const start = performance.now();
        const version = await versionSeen(server);
        if (version === undefined) throw new Error('A lookup failed during the publish');
        [count, slowest, isNew] = [count + 1, Math.max(slowest, performance.now() - start), isNew || version === 1];
      }
    };
    await Promise.all([publish(home, databaseUrl, 1), read(), read()]);
    console.log(
      `  while every row changed: ${count} lookups, none failed or mixed, the slowest ${Math.round(slowest)} ms`,
    );
  } finally {
    await server.stop();
  }
}

export async function run(only: RegExp): Promise<void> {
  for (const kind of ['SQLite', 'PostgreSQL']) {
    const label = `lookups on ${kind}`;
    if (!only.test(label)) continue;
    if (kind === 'PostgreSQL') startServers('postgres');
    const database = kind === 'PostgreSQL' ? await createPostgresDatabase('servingbench') : undefined;
    const home = mkdtempSync(join(workFolder('serving'), 'server-'));
    try {
      await measure(label, home, database?.url);
    } finally {
      rmSync(home, { recursive: true });
      await database?.drop();
    }
  }
}
