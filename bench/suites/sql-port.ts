// Queries over 10M rows through the SQL port, against the same queries in `troth query`'s own engine.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import pg from 'pg';
import { Settings } from '../../src/config/settings.ts';
import { withLocalContext } from '../../src/products/context.ts';
import { queryProducts } from '../../src/products/query.ts';
import { readLocalCredentials } from '../../src/registry/local-credentials.ts';
import { median, trothCommand, workFolder } from '../harness.ts';
import { key, product, writeFiles } from '../product-projects.ts';

const rowCount = Number(process.env.TROTH_BENCH_ROWS ?? 10_000_000);
const rounds = 7;
const [program = '', ...launcher] = trothCommand;

const queries = {
  '200 groups': 'SELECT port, count(*), sum(amount) FROM sales GROUP BY port ORDER BY port',
  '73,000 groups': 'SELECT port, day, count(*), avg(amount) FROM sales GROUP BY port, day ORDER BY port, day',
  'no table': 'SELECT 1',
};

function writeProduct(folder: string): void {
  const files = product('.', 'sales', {
    metadata: { domain: 'shop' },
    output: {
      schema: [
        key('id', 'integer'),
        { name: 'port', type: 'string' },
        { name: 'day', type: 'date' },
        { name: 'amount', type: 'decimal(12,2)' },
      ],
    },
    endpoints: [],
    compute: { schedule: { type: 'manual' } },
    sql: `SELECT range AS id, 'port ' || hash(range) % 200 AS port, DATE '2026-01-01' + (range % 365)::INTEGER AS day,
       (hash(range, 1) % 100000) / 100 AS amount FROM range(${rowCount})`,
  });
  writeFiles(folder, files);
}

async function timed(work: () => Promise<unknown[]>): Promise<{ ms: number; rows: string }> {
  const start = performance.now();
  const rows = await work();
  return { ms: performance.now() - start, rows: JSON.stringify(rows) };
}

async function compare(client: pg.Client, settings: Settings): Promise<void> {
  const asText = { getTypeParser: () => String };
  await withLocalContext({ settings }, async (context) => {
    for (const [label, sql] of Object.entries(queries)) {
      const [own, port]: [number[], number[]] = [[], []];
      for (let round = 0; round < rounds; round++) {
        const direct = await timed(() => queryProducts(context, { sql }, (result) => result.rows(rowCount)));
        const sent = await timed(async () => (await client.query({ text: sql, rowMode: 'array', types: asText })).rows);
        if (direct.rows !== sent.rows) throw new Error(`The port gave other rows for ${label}`);
        own.push(direct.ms);
        port.push(sent.ms);
      }
      const ratio = (median(port) / median(own)).toFixed(2);
      console.log(
        `${label} | own engine ${median(own).toFixed(0)} ms | SQL port ${median(port).toFixed(0)} ms | ${ratio} times as long`,
      );
    }
  });
}

export async function run(): Promise<void> {
  const home = mkdtempSync(join(workFolder('sql-port'), 'run-'));
  const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home, TROTH_HOME: home, TROTH_LOG_LEVEL: 'warn' } };
  writeProduct(join(home, 'sales'));
  for (const command of ['deploy', 'run']) execFileSync(program, [...launcher, command, 'sales'], options);
  const server = spawn(program, [...launcher, 'serve', '--port', '0', '--sql-port', '0', '--json'], options);
  try {
    const { hostname: host, port } = new URL(
      JSON.parse((await once(createInterface(server.stdout), 'line'))[0]).sqlUrl,
    );
    const settings = new Settings({ TROTH_HOME: home });
    const client = new pg.Client({
      host,
      port: Number(port),
      user: 'bench',
      password: readLocalCredentials(settings)?.token,
    });
    await client.connect();
    await compare(client, settings).finally(() => client.end());
  } finally {
    server.kill();
    await once(server, 'exit');
    rmSync(home, { recursive: true });
  }
}
