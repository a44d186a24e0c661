import { copyFileSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { quoteText } from '../../src/support/sql-text.ts';
import { type Contender, printRace, race, trothCommand, workFolder } from '../harness.ts';
import { ordersContract, ordersQuery, ordersSodaContract } from '../orders.ts';
import { sodaOnViews } from '../peers/soda.ts';

/** One more day lands beside a year of orders: `--incremental`, a full run, and Soda. */

const [days, rowsPerDay] = [365, 30_000];

async function writeDays(cwd: string, format: string): Promise<void> {
  if (existsSync(join(cwd, 'landing'))) return;
  mkdirSync(join(cwd, 'days'), { recursive: true });
  const database = await DuckDb.open();
  const all = ordersQuery((days + 1) * rowsPerDay);
  for (let day = 0; day <= days; day++) {
    const query = all.replace(/range\(\d+\)/, `range(${day * rowsPerDay}, ${(day + 1) * rowsPerDay})`);
    const path = join(cwd, day < days ? `days/${String(day).padStart(3, '0')}.${format}` : 'landing');
    await database.run(`COPY (${query}) TO ${quoteText(path)} (FORMAT ${format})`);
  }
  database.close();
}

export async function run(only: RegExp): Promise<void> {
  for (const format of ['parquet', 'csv']) {
    const label = `${format}: 1 file added to ${days}`;
    if (!only.test(label)) continue;
    const cwd = workFolder(`incremental/${format}`);
    await writeDays(cwd, format);
    writeFileSync(join(cwd, 'contract.yaml'), JSON.stringify(ordersContract({ type: 'local', format, path: 'days' })));
    const newest = join(cwd, `days/${days}.${format}`);
    const full: Contender = { name: 'full', command: [...trothCommand, 'test', 'contract.yaml'], cwd };
    const incremental = { name: 'incremental', command: [...full.command, '--incremental'], cwd };

    for (const path of [newest, join(cwd, '.troth')]) rmSync(path, { recursive: true, force: true });
    printRace(`${format}: filling the cache`, race([incremental], 1));
    // Each copy is a file that the cache has never seen.
    const landing = { ...incremental, prepare: (): void => copyFileSync(join(cwd, 'landing'), newest) };
    const [own, whole] = race([landing, full], Number(process.env.TROTH_BENCH_ROUNDS ?? 3));
    const peer = sodaOnViews(cwd, { orders: `'days/*.${format}'` }, ordersSodaContract('ds/main/orders'));
    if (!own || !whole) continue;
    printRace(`${label}, against a full run`, [own, whole]);
    printRace(`${label}, against Soda`, [own, ...race([peer], 1)]);
  }
}
