import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Settings } from '../../src/config/settings.ts';
import { createPostgresDatabase, startServers } from '../../test/support/servers.ts';
import { median, workFolder } from '../harness.ts';
import { type Load, requestsPerSecond } from '../registry/load.ts';
import { akadContract, fillWithRuns } from '../registry/many-runs.ts';
import { type Served, serveAkad, serveTroth } from '../registry/processes.ts';

type Kind = 'SQLite' | 'PostgreSQL';
type Start = (folder: string, databaseUrl?: string) => Promise<Served>;

/** Starts each server on an empty database of its own, and removes it all afterwards. */
async function withServers(kind: Kind, starts: Start[], work: (servers: Served[]) => Promise<void>): Promise<void> {
  if (kind === 'PostgreSQL') startServers('postgres');
  const undo: (() => unknown)[] = [];
  try {
    const servers: Served[] = [];
    for (const start of starts) {
      const folder = mkdtempSync(join(workFolder('registry'), 'server-'));
      const database = kind === 'PostgreSQL' ? await createPostgresDatabase('registrybench') : undefined;
      undo.push(
        () => rmSync(folder, { recursive: true }),
        () => database?.drop(),
      );
      const server = await start(folder, database?.url);
      servers.push(server);
      undo.push(server.stop);
    }
    await work(servers);
  } finally {
    for (const step of undo.reverse()) await step();
  }
}

let posted = 0;

/** Each has a time of its own, so that none is taken for a retry. */
function newResult(isBreach: boolean): string {
  const clause = {
    clause_type: 'schema.column_type',
    status: 'PASS',
    expected: 'string',
    observed: 'string',
    message: '',
  };
  return JSON.stringify({
    contract_name: 'orders',
    contract_version: '1.0.0',
    dataset_location: 'lake/orders.parquet',
    validated_at: new Date(Date.UTC(2026, 0, 1) + posted++ * 1000).toISOString(),
    overall_status: isBreach ? 'BREACH' : 'COMPLIANT',
    row_count: 1000,
    clause_results: Array.from({ length: 12 }, (_, index) => ({
      ...clause,
      clause_target: `column_${index}`,
      ...(isBreach && index < 2 && { status: 'FAIL' }),
    })),
  });
}

const loads: Record<string, Omit<Load, 'url'>> = {
  'fetch a contract': { path: '/contracts/orders', status: 200 },
  'post a result': { path: '/validation-results/', status: 201, body: () => newResult(false) },
  'post a breach': { path: '/validation-results/', status: 201, body: () => newResult(true) },
};

async function compareThroughput(kind: Kind, servers: Served[]): Promise<void> {
  for (const { url, token } of servers) {
    await fetch(`${url}/contracts/`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', authorization: `Bearer ${token}` },
      body: JSON.stringify({ name: 'orders', version: '1.0.0', content: akadContract('orders', '1.0.0') }),
    });
  }
  for (const [label, load] of Object.entries(loads)) {
    const rates = servers.map((): number[] => []);
    // The servers take turns, and the first round only warms them.
    for (let round = 0; round < 4; round++) {
      for (const [index, server] of servers.entries())
        rates[index]?.push(await requestsPerSecond({ ...server, ...load }, 1.5));
    }
    const [troth = 0, akad = 0] = rates.map((own) => median(own.slice(1)));
    console.log(
      `${label}, ${kind} | Troth ${Math.round(troth)}/s | Akad ${Math.round(akad)}/s | ratio ${(troth / akad).toFixed(2)}`,
    );
  }
}

const pages = [
  '/',
  '/ui/contracts/table_0',
  '/ui/contracts/table_7',
  '/ui/contracts/table_7/schema',
  '/ui/contracts/table_7/versions',
  '/ui/runs/5000',
  '/ui/incidents',
  '/ui/incidents?status=resolved',
  '/ui/incidents?status=all&contract=table_7',
  '/ui/incidents/7',
  '/ui/breaches',
  '/ui/breaches?status=ERROR&contract=table_7',
  '/ui/search?q=column_3',
];

async function comparePages(kind: Kind, servers: Served[]): Promise<void> {
  for (const path of pages) {
    const times = servers.map((): number[] => []);
    for (let round = 0; round < 21; round++) {
      for (const [index, { url, token }] of servers.entries()) {
        const start = performance.now();
        const response = await fetch(url + path, { headers: { authorization: `Bearer ${token}` } });
        await response.text();
        if (!response.ok) throw new Error(`${path} answered ${response.status}`);
        times[index]?.push(performance.now() - start);
      }
    }
    const [few = 0, many = 0] = times.map(median);
    console.log(
      `${path}, ${kind} | 10k runs ${few.toFixed(1)} ms | 1M runs ${many.toFixed(1)} ms | growth ${(many / few).toFixed(2)}`,
    );
  }
}

const filledWith =
  (count: number): Start =>
  async (folder, databaseUrl) => {
    await fillWithRuns(new Settings({ TROTH_HOME: folder, DATABASE_URL: databaseUrl }), count);
    return serveTroth(folder, databaseUrl);
  };

export async function run(only: RegExp): Promise<void> {
  for (const kind of ['SQLite', 'PostgreSQL'] as const) {
    if (only.test(`throughput ${kind}`))
      await withServers(kind, [serveTroth, serveAkad], (servers) => compareThroughput(kind, servers));
    if (only.test(`pages ${kind}`))
      await withServers(kind, [filledWith(10_000), filledWith(1_000_000)], (servers) => comparePages(kind, servers));
  }
}
