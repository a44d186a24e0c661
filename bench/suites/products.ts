import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { dbt } from '../../scripts/python-env.ts';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { quoteText } from '../../src/support/sql-text.ts';
import { type Contender, printRace, race, trothCommand, workFolder } from '../harness.ts';
import { chainedProducts, dbtProject, shopProducts, writeFiles } from '../product-projects.ts';

const day = '2026-03-01';

function troth(cwd: string, ...args: string[]): string {
  const [node = '', ...script] = trothCommand;
  return execFileSync(node, [...script, ...args], { cwd, encoding: 'utf8' });
}

async function withDatabase<Result>(
  path: string | undefined,
  work: (database: DuckDb) => Promise<Result>,
): Promise<Result> {
  const database = await DuckDb.open({ path });
  return work(database).finally(() => database.close());
}

async function writeSales(folder: string, rows: number, shops: number): Promise<void> {
  if (existsSync(join(folder, 'shops.csv'))) return;
  const shopId = (number: string): string => `printf('00000000-0000-4000-8000-%012d', ${number})`;
  await withDatabase(undefined, (database) =>
    database.run(`
      COPY (SELECT 'R' || (10000000 + range) AS receipt, ${shopId(`range % ${shops}`)} AS shop,
          DATE '${day}' + (range // ${shops} % ${rows > 1000 ? 30 : 2})::INTEGER AS day,
          (hash(range) % 9000 / 100)::DECIMAL(8,2) AS amount FROM range(${rows})) TO ${quoteText(join(folder, 'receipts.csv'))};
      COPY (SELECT ${shopId('range')} AS shop, 'r' || range % 7 AS region FROM range(${shops})) TO ${quoteText(join(folder, 'shops.csv'))}`),
  );
}

/** Three products from two CSV files, against the same three models and their tests in dbt. */
async function raceRun(label: string, rows: number, shops: number, rounds: number): Promise<void> {
  const cwd = workFolder(`products/run-${rows}`);
  await writeSales(cwd, rows, shops);
  writeFiles(cwd, { ...shopProducts, ...dbtProject(day) });
  const [home, deployed, warehouse] = ['.troth', '.deployed', 'warehouse.duckdb'].map((name) => join(cwd, name)) as [
    string,
    string,
    string,
  ];
  for (const folder of [home, deployed]) rmSync(folder, { recursive: true, force: true });
  for (const name of ['shops', 'receipts']) {
    troth(
      cwd,
      'connection',
      'create',
      '--name',
      name,
      '--connector-type',
      'file',
      '--config',
      `{"path": "${name}.csv"}`,
    );
  }
  troth(cwd, 'deploy', 'products');
  cpSync(home, deployed, { recursive: true });
  const reset = (): void => {
    rmSync(home, { recursive: true });
    cpSync(deployed, home, { recursive: true });
  };
  const contenders: Contender[] = [
    {
      name: 'troth run',
      cwd,
      command: [...trothCommand, 'run', 'shop-days', '--upstream', '--partition', day],
      prepare: reset,
    },
    {
      name: 'dbt build',
      cwd,
      command: [join(dbt(), 'dbt'), 'build', '--project-dir', 'dbt', '--profiles-dir', 'dbt', '--no-version-check'],
      prepare: () => rmSync(warehouse, { force: true }),
    },
  ];
  printRace(label, race(contenders, rounds));
  const total = 'SELECT count(*)::VARCHAR AS shops, sum(revenue)::VARCHAR AS revenue FROM shop_days';
  const [ours, theirs] = [
    JSON.parse(troth(cwd, 'query', total, '--json')),
    await withDatabase(warehouse, (database) => database.rows(total)),
  ];
  if (JSON.stringify(ours) !== JSON.stringify(theirs))
    throw new Error(`The results differ: ${JSON.stringify([ours, theirs])}`);
}

/** The last of 200 deployed products, which depends on all the others. */
function raceValidation(): void {
  const cwd = workFolder('products/workspace');
  writeFiles(cwd, chainedProducts(200));
  rmSync(join(cwd, '.troth'), { recursive: true, force: true });
  troth(cwd, 'deploy', '.');
  const validate = (...flags: string[]): Contender => ({
    name: ['validate', ...flags].join(' '),
    cwd,
    command: [...trothCommand, 'validate', 'step-199', ...flags],
  });
  printRace(
    'Fast validation',
    race([{ name: 'empty Node', cwd, command: [process.execPath, '-e', '0'] }, validate('--fast')], 15),
  );
  for (const flags of [[], ['--check-deploy'], ['--strict']])
    printRace('Among 200 products', race([validate(...flags)]));
}

export async function run(only: RegExp): Promise<void> {
  if (only.test('validate')) raceValidation();
  if (only.test('small')) await raceRun('Three products, 360 transactions', 360, 60, 3);
  if (only.test('large')) await raceRun('Three products, 10M transactions', 10_000_000, 2000, 1);
}
