// `troth compare` beside datacompy and reladiff: a PostgreSQL table against a Parquet file, with 100 differences.
// CPU and memory are the clients'.

import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { pythonEnv } from '../../scripts/python-env.ts';
import { withDuckDb } from '../../src/duckdb/with-duckdb.ts';
import { quoteText } from '../../src/support/sql-text.ts';
import { postgresUrl, startServers } from '../../test/support/servers.ts';
import { type Contender, printRace, race, trothCommand, workFolder } from '../harness.ts';
import { ordersFile } from '../orders.ts';
import { database, loadPostgres, schemaOf } from '../orders-postgres.ts';

/** Of every hundredth part of the keys, one row is dropped, changed or added again under a new key. */
async function writeCopy(rows: number, path: string): Promise<void> {
  const original = quoteText(await ordersFile(rows, 'parquet'));
  const fault = `CASE WHEN order_id[5:]::INT % ${rows / 100 + 1} = 1 THEN order_id[5:]::INT // ${rows / 100 + 1} % 3 END`;
  const query = `SELECT * REPLACE (total + (${fault} IS NOT DISTINCT FROM 0)::INT / 100 AS total) FROM ${original} WHERE ${fault} IS DISTINCT FROM 1
    UNION ALL SELECT * REPLACE ('NEW' || order_id[4:] AS order_id) FROM ${original} WHERE ${fault} = 2`;
  await withDuckDb((duckDb) => duckDb.run(`COPY (${query}) TO ${quoteText(path)}`));
}

function reladiff(cwd: string, table: string): Contender {
  const bin = pythonEnv('reconcilers', ['reladiff[postgresql,duckdb]', 'psycopg2-binary']);
  const view = "CREATE OR REPLACE VIEW orders AS FROM 'copy.parquet'";
  execFileSync(join(bin, 'python'), ['-c', `import duckdb; duckdb.connect("view.duckdb").execute("${view}")`], { cwd });
  const sides = [postgresUrl(database), table, `duckdb://main:@/${join(cwd, 'view.duckdb')}`, 'orders'];
  return { name: 'reladiff', command: [join(bin, 'reladiff'), ...sides, '-k', 'order_id', '-c', '%', '-j', '2'], cwd };
}

export async function run(only: RegExp): Promise<void> {
  for (const [label, rows] of Object.entries({ '1M': 1e6, '10M': 1e7 })) {
    if (!only.test(label)) continue;
    startServers('postgres');
    await loadPostgres({ rows, dirty: false });
    const [cwd, url] = [workFolder(`reconcile/${label}`), postgresUrl(database)];
    const table = `${schemaOf({ rows, dirty: false })}.orders`;
    if (!existsSync(join(cwd, 'copy.parquet'))) await writeCopy(rows, join(cwd, 'copy.parquet'));

    const command = [...trothCommand, 'compare', url, 'copy.parquet', '--table', table, '--key', 'order_id'];
    const { stdout } = spawnSync(process.execPath, command.slice(1), { cwd, encoding: 'utf8' });
    if (!stdout.includes('33 rows missing, 33 rows extra, 34 rows changed (total in 34)')) throw new Error(stdout);
    const python = join(pythonEnv('datacompy', ['datacompy', 'polars', 'connectorx', 'pyarrow']), 'python');
    const script = fileURLToPath(new URL('../peers/on_datacompy.py', import.meta.url));
    const contenders: Contender[] = [
      { name: 'Troth', command, cwd, exitCodes: [1] },
      { name: 'datacompy', command: [python, script, url, table, 'copy.parquet', 'order_id', '100'], cwd },
      // It scans both tables for each range of keys that it bisects, which at 10M rows takes too long to wait for.
      ...(rows > 1e6 ? [] : [reladiff(cwd, table)]),
    ];
    printRace(label, race(contenders, rows > 1e6 ? 3 : 1));
  }
}
