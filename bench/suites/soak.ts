import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once, setMaxListeners } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { dump } from 'js-yaml';
import { Settings } from '../../src/config/settings.ts';
import { residentBytes } from '../../src/products/logic/child-process.ts';
import { readLocalCredentials } from '../../src/registry/local-credentials.ts';
import { createPostgresDatabase, startServers } from '../../test/support/servers.ts';
import { median, trothCommand, workFolder } from '../harness.ts';
import { shopProducts } from '../product-projects.ts';

const minutes = Number(process.env.TROTH_BENCH_MINUTES ?? 60);
/** Multiplies every rate, so that a short run can show a leak. */
const pace = Number(process.env.TROTH_BENCH_PACE ?? 1);
const [windows, samplesPerWindow] = [12, 30];
const [shops, receipts, contracts] = [100, 2000, 20];
const day = '2026-05-01';

type Call = (path: string, body?: unknown, signal?: AbortSignal) => Promise<string>;
type Sample = Record<'rss' | 'heap' | 'files' | 'children' | 'childRss', number>;

const any = (count: number): number => Math.floor(Math.random() * count);
const shopId = (index: number): string => `00000000-0000-4000-8000-${String(index).padStart(12, '0')}`;
const anyContract = (): string => `contract-${any(contracts)}`;

/** A tenth of the amounts change each time, so that every publish has rows to load. */
function writeSources(folder: string, round: number): void {
  const lines = (count: number, line: (index: number) => string): string =>
    Array.from({ length: count }, (_, index) => `${line(index)}\n`).join('');
  const receipt = (index: number): string => `r${index},${shopId(index % shops)},${day},${index % 10 ? index : round}`;
  writeFileSync(join(folder, 'shops.csv'), `shop,region\n${lines(shops, (index) => `${shopId(index)},r${index % 7}`)}`);
  writeFileSync(join(folder, 'receipts.csv'), `receipt,shop,day,amount\n${lines(receipts, receipt)}`);
}

/** `shops` runs every minute, and `shop-days` whenever one of its inputs publishes. */
async function deploy(call: Call): Promise<void> {
  const manifest = (kind: string, body: object): string => dump({ apiVersion: 'akili/v1', kind, ...body });
  const all = {
    ...shopProducts,
    'products/shops/compute.yaml': manifest('Compute', { schedule: { type: 'cron', expression: '* * * * *' } }),
    'products/receipts/serving.yaml': manifest('Serving', {
      endpoints: ['lookup', 'realtime', 'timeseries', 'analytics'].map((type) => ({ type })),
    }),
    'products/shop-days/inputs.yaml': manifest('Inputs', {
      inputs: ['shops', 'receipts'].map((id) => ({ id, type: 'data_product' })),
    }),
    'products/shop-days/compute.yaml': manifest('Compute', { schedule: { type: 'event' } }),
    'products/shop-days/logic/transform.sql': shopProducts['products/shop-days/logic/transform.sql']?.replace(
      '{{ partition_key }}',
      day,
    ),
  };
  const products = ['shops', 'receipts', 'shop-days'].map((folder) => {
    const own = Object.entries(all).filter(([path]) => path.startsWith(`products/${folder}/`));
    return { folder, files: Object.fromEntries(own.map(([path, text]) => [path.split('/').slice(2).join('/'), text])) };
  });
  for (const name of ['shops', 'receipts']) {
    await call('/api/v1/connections', { name, type: 'file', config: { path: `${name}.csv` } });
  }
  await call('/api/v1/deployments', { products });
  await call('/api/v1/products/shop-days/runs', { upstream: true });
  for (let tries = 0; !(await call('/api/v1/products/shop-days/data').catch(() => tries++ > 300)); ) await sleep(200);
}

function publish(call: Call, name: string, patch: number): Promise<string> {
  const version = `1.0.${patch}`;
  const properties = Array.from({ length: 20 }, (_, index) => ({ name: `column_${index}`, logicalType: 'string' }));
  const content = { apiVersion: 'v3.1.0', kind: 'DataContract', id: name, version, status: 'active' };
  return call('/contracts', { name, version, content: { ...content, schema: [{ name: 'rows', properties }] } });
}

/** By name: the seconds between calls, and the call. Whatever can differ from one call to the next does. */
function workload(call: Call, dataFolder: string): Record<string, [number, (count: number) => Promise<unknown>]> {
  const rows = '/api/v1/products/receipts';
  const check = (index: number): object => ({ type: `check_${index}`, result: any(50) ? 'passed' : 'failed' });
  const pages = (): string[] => [
    ...['/', '/ui/breaches', '/ui/products', '/ui/lineage', '/ui/products/shop-days', '/ui/runs/1'],
    ...[`/ui/contracts/${anyContract()}`, `/ui/search?q=column_${any(1000)}`],
  ];
  const someReceipts = (): string => Array.from({ length: 1 + any(20) }, () => `receipt=r${any(receipts)}`).join('&');
  return {
    publishes: [10, (count) => publish(call, anyContract(), count + 1)],
    fetches: [0.5, () => call(`/contracts/${anyContract()}`)],
    results: [
      1,
      () =>
        call('/api/test-results', {
          runId: randomUUID(),
          dataContractId: anyContract(),
          timestampStart: new Date().toISOString(),
          checks: Array.from({ length: 10 }, (_, index) => check(index)),
        }),
    ],
    pages: [3, (count) => call(pages()[count % pages().length] ?? '/')],
    lookups: [0.3, () => call(`${rows}/data?${someReceipts()}&limit=${1 + any(1000)}`)],
    realtime: [1, () => call(`${rows}/realtime/r${any(receipts)}`)],
    refusals: [2, () => call(`/api/v1/products/${randomUUID()}/data`).catch(() => {})],
    series: [10, () => call(`${rows}/timeseries?bucket=day&measures=amount&shop_id=${shopId(any(shops))}`)],
    queries: [8, () => call('/api/v1/query', { sql: `FROM receipts WHERE amount > ${any(receipts)}` })],
    'hang-ups': [
      120,
      () => call('/api/v1/query', { sql: 'FROM receipts' }, AbortSignal.timeout(any(80))).catch(() => {}),
    ],
    runs: [
      60,
      (count) => {
        writeSources(dataFolder, count);
        return call(`${rows}/runs`, {});
      },
    ],
  };
}

async function sampleOf(pid: number, call: Call): Promise<Sample> {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number);
  const heap = Number(/^nodejs_heap_size_used_bytes (\d+)/m.exec(await call('/metrics'))?.[1]);
  return {
    rss: residentBytes(pid) / 2 ** 20,
    heap: heap / 2 ** 20,
    files: readdirSync(`/proc/${pid}/fd`).length,
    children: children.length,
    childRss: children.reduce((sum, child) => sum + residentBytes(child) / 2 ** 20, 0),
  };
}

async function watch(pid: number, call: Call): Promise<void> {
  console.log('  minute | RSS MB, median | heap MB, least | open files, median | children, most | their MB, median');
  const start = performance.now();
  for (let window = 0; window < windows; window++) {
    const samples: Sample[] = [];
    for (let taken = 1; taken <= samplesPerWindow; taken++) {
      await sleep(start + ((window + taken / samplesPerWindow) * minutes * 60_000) / windows - performance.now());
      samples.push(await sampleOf(pid, call));
    }
    const all = (figure: keyof Sample): number[] => samples.map((sample) => sample[figure]);
    const cells = [
      ((window + 1) * minutes) / windows,
      median(all('rss')),
      Math.min(...all('heap')),
      median(all('files')),
      Math.max(...all('children')),
      median(all('childRss')),
    ];
    console.log(`  ${cells.map((cell) => Number(cell.toFixed(1))).join(' | ')}`);
  }
}

async function soak(home: string, databaseUrl: string | undefined): Promise<void> {
  const [program = '', ...args] = trothCommand;
  const env = { PATH: process.env.PATH, HOME: home, TROTH_HOME: home, DATABASE_URL: databaseUrl };
  const server = spawn(program, [...args, 'serve', '--port', '0'], { cwd: home, env });
  const [exited, stop] = [once(server, 'exit'), new AbortController()];
  setMaxListeners(0, stop.signal);
  const counts: Record<string, number> = { 'published runs': 0, faults: 0 };
  const count = (name: string): void => void Object.assign(counts, { [name]: (counts[name] ?? 0) + 1 });
  const fault = (text: unknown): void => {
    count('faults');
    console.error(String(text).slice(0, 500));
  };
  createInterface(server.stderr).on('line', (line) => {
    if (!line.includes('"level":"info"')) fault(line);
    else if (line.includes('"a run ended"')) count('published runs');
  });
  try {
    await once(server.stdout, 'data');
    const { url, token } = readLocalCredentials(new Settings({ TROTH_HOME: home })) ?? {};
    const call: Call = async (path, body, signal) => {
      const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
      const sent = body === undefined ? {} : { method: 'POST', body: JSON.stringify(body) };
      const response = await fetch(`${url}${path}`, { headers, signal: signal ?? null, ...sent });
      const text = await response.text();
      if (response.ok) return text;
      throw new Error(`${path} answered ${response.status}: ${text}`);
    };
    const dataFolder = join(home, 'data', 'default');
    mkdirSync(dataFolder, { recursive: true });
    writeSources(dataFolder, 0);
    await deploy(call);
    for (let index = 0; index < contracts; index++) await publish(call, `contract-${index}`, 0);

    const callers = Object.entries(workload(call, dataFolder)).map(async ([name, [seconds, send]]) => {
      while (await sleep((seconds * 1000) / pace, true, { signal: stop.signal }).catch(() => false)) {
        await send(counts[name] ?? 0).catch(fault);
        count(name);
      }
    });
    await watch(server.pid as number, call);
    stop.abort();
    await Promise.all(callers);
    console.log(`  ${Object.entries(counts).map(([name, total]) => ` ${total} ${name}`)}`);
    if (counts.faults) throw new Error('Requests failed, or the server logged faults');
  } finally {
    stop.abort();
    server.kill();
    await exited;
  }
}

/** Mixed load on one server, with its memory, files and processes over time. It reads Linux's `/proc`. */
export async function run(only: RegExp): Promise<void> {
  for (const kind of ['SQLite', 'PostgreSQL'].filter((each) => only.test(each))) {
    console.log(`${minutes} minutes on ${kind}`);
    if (kind === 'PostgreSQL') startServers('postgres');
    const database = kind === 'PostgreSQL' ? await createPostgresDatabase('soak') : undefined;
    const home = mkdtempSync(join(workFolder('soak'), 'server-'));
    try {
      await soak(home, database?.url);
    } finally {
      rmSync(home, { recursive: true });
      await database?.drop();
    }
  }
}
