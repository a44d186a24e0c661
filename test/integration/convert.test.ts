import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import mysql from 'mysql2/promise';
import { chromium } from 'playwright-core';
import { beforeAll, expect, test } from 'vitest';
import { dataContractCli, dbt, noTelemetry, pythonReaders } from '../../scripts/python-env.ts';
import { contractDocument } from '../../src/convert/export/contract-document.ts';
import { describeRule } from '../../src/convert/export/describe.ts';
import { exportContract } from '../../src/convert/export/export-contract.ts';
import { dialectNames } from '../../src/convert/export/sql/dialects.ts';
import { importContract } from '../../src/convert/import/import-contract.ts';
import { yamlText } from '../../src/convert/yaml-text.ts';
import { quoteText } from '../../src/support/sql-text.ts';
import { dbtProject, ordersContract } from '../convert/dbt-project.ts';
import { awkward, awkwardName, badOrders, exported, goodOrders, read, shop, trips } from '../convert/sample.ts';
import { cleanEnv, folderWith, troth } from '../support/cli.ts';
import { createPostgresDatabase, servers, startServers, uniqueName } from '../support/servers.ts';

beforeAll(() => startServers('postgres', 'mariadb'));

async function run(program: string, args: string[], cwd: string) {
  const env = { ...cleanEnv, ...noTelemetry, HOME: cwd, NO_COLOR: '1' };
  const {
    code = 0,
    stdout,
    stderr,
  } = await promisify(execFile)(program, args, { cwd, env }).catch((failure) => failure);
  return { code, stdout, output: stdout + stderr };
}

async function python(script: string, files: Record<string, string>) {
  const { code, stdout, output } = await run(
    join(pythonReaders(), 'python'),
    ['-W', 'error', '-c', script],
    folderWith(files),
  );
  expect(code, output).toBe(0);
  return JSON.parse(stdout);
}

test('PostgreSQL creates the tables, takes good rows and refuses bad ones', async () => {
  const database = await createPostgresDatabase('export');
  try {
    await database.query(`${exported('sql').text} INSERT INTO customers (id) VALUES (7)`);
    const insert = (row) =>
      database.query(
        `INSERT INTO orders SELECT * FROM json_populate_record(NULL::orders, ${quoteText(JSON.stringify(row))})`,
      );
    const accepted = [];
    for (const [name, row] of Object.entries({ ...badOrders, orphan: { ...goodOrders[0], 'customer id': 8 } })) {
      await insert(row).then(
        () => accepted.push(name),
        () => {},
      );
      await database.query('TRUNCATE orders');
    }
    // The first and last are lost on the way in, and the export lists the other two as left out.
    expect(accepted).toEqual(['offset', 'minItems', 'nested', 'extra']);
    for (const row of goodOrders) await insert(row);
    expect(await database.query("SELECT obj_description('orders'::regclass) AS text")).toEqual([{ text: awkward }]);

    // As the server prints them back, which is how a dump has them.
    const printed = await database.query(
      "SELECT pg_get_constraintdef(oid) AS text FROM pg_constraint WHERE conrelid = 'orders'::regclass AND contype = 'c'",
    );
    const ddl = `CREATE TABLE t (id text, status text, class bigint, total numeric, ${printed.map(({ text }) => text).join(', ')})`;
    const [table] = importContract('sql', ddl, { file: 'dump.sql' }).contract.tables;
    expect(table.rules).toEqual([]);
    expect(table.columns).toMatchObject([
      { pattern: '^O/\\d+$' },
      { allowedValues: ['new', "won't", awkward] },
      { minimum: '1', exclusiveMaximum: '10' },
      { minimum: '0.5' },
    ]);
  } finally {
    await database.drop();
  }
});

test('MariaDB creates the tables, and what it prints back is imported', async () => {
  const connection = await mysql.createConnection({ ...servers.mariadb, multipleStatements: true });
  const name = uniqueName('export');
  try {
    await connection.query(
      `CREATE DATABASE ${name}; USE ${name}; ${exported('sql', { dialect: 'mysql' }).text} INSERT INTO customers (id) VALUES (7)`,
    );
    const insert = (id: string) =>
      connection.query('INSERT INTO orders (id, `customer id`, status) VALUES (?, 7, ?)', [id, awkward]);
    await insert('O/1');
    await expect(insert('o/2')).rejects.toThrow(/CONSTRAINT/);
    const [[created]] = await connection.query('SHOW CREATE TABLE orders');
    const [table] = importContract('sql', created['Create Table'], { file: 'dump.sql' }).contract.tables;
    expect(table).toMatchObject({ description: awkward, primaryKey: ['id'] });
    expect(table.columns[2].allowedValues).toEqual(['new', "won't", awkward]);
  } finally {
    await connection.query(`DROP DATABASE IF EXISTS ${name}`);
    await connection.end();
  }
});

test('sqlglot parses the DDL of every dialect', async () => {
  const scripts = Object.fromEntries(
    dialectNames.map((dialect) => [dialect === 'sqlserver' ? 'tsql' : dialect, exported('sql', { dialect }).text]),
  );
  const counts = await python(
    `import json, sqlglot
print(json.dumps([sum(s.key == "create" for s in sqlglot.parse(sql, read=d) if s) for d, sql in json.load(open("ddl.json")).items()]))`,
    { 'ddl.json': JSON.stringify(scripts) },
  );
  expect(counts).toEqual(dialectNames.map(() => 2));
});

test('Pydantic takes the good rows and refuses each bad one', async () => {
  const result = await python(
    `import json, pathlib, pydantic
from models import Orders
def accepts(row: dict) -> bool:
    try:
        return bool(Orders.model_validate(row))
    except pydantic.ValidationError:
        return False
rows = json.loads(pathlib.Path("rows.json").read_text())
print(json.dumps([[name for name, row in rows.items() if accepts(row)], Orders.__doc__]))`,
    { 'models.py': exported('pydantic').text, 'rows.json': JSON.stringify({ ...goodOrders, ...badOrders }) },
  );
  expect(result).toEqual([['0', '1'], awkward]);
});

test('dbt parses the models and sources, runs their tests, and its manifest is imported', async () => {
  const folder = folderWith({
    'dbt_project.yml': 'name: shop\nversion: "1.0"\nprofile: shop\n',
    'profiles.yml': 'shop: {target: dev, outputs: {dev: {type: duckdb, path: ":memory:"}}}',
    'models/models.yml': exported('dbt-models', { dialect: 'duckdb' }).text,
    'models/sources.yml': exportContract(read(trips), 'dbt-sources').text,
    'models/customers.sql': "select 7 as id, 'a@example.com' as email, 'tin' as tier",
    'models/orders.sql': `select 'O/1' as id, 7 as "customer id", 'won''t' as status`,
  });
  const parsed = await run(join(dbt(), 'dbt'), ['--warn-error', 'parse'], folder);
  expect(parsed.code, parsed.output).toBe(0);
  const built = await run(
    join(dbt(), 'dbt'),
    ['build', '--select', 'orders', 'customers', '--exclude', 'test_name:relationships'],
    folder,
  );
  const { results } = JSON.parse(readFileSync(join(folder, 'target/run_results.json'), 'utf8'));
  const failed = results.filter(({ status }) => status !== 'pass' && status !== 'success');
  expect(
    failed.map((result) => result.unique_id),
    built.output,
  ).toEqual([expect.stringContaining('accepted_values_customers_tier')]);

  const { contract } = importContract('dbt', readFileSync(join(folder, 'target/manifest.json'), 'utf8'), {
    file: 'manifest.json',
  });
  const table = (name: string) => contract.tables.find((own) => own.name === name);
  expect(table('orders').description).toBe(awkward);
  expect(table('orders').columns[0]).toMatchObject({ name: 'id', logicalType: 'string', required: true, unique: true });
  expect(table('orders').rules.map(describeRule)).toEqual(['foreign key (customer id) to customers (id)']);
  expect(table('customers').columns[2].allowedValues).toEqual(['gold', 'basic']);
  expect(table('trips').columns[0]).toMatchObject({ required: true });
});

test("dbt's manifest is in step with its project, and dbt build runs the tests that a sync adds", async () => {
  const cwd = folderWith({ ...dbtProject, 'orders.odcs.yaml': ordersContract });
  expect((await run(join(dbt(), 'dbt'), ['parse'], cwd)).code).toBe(0);
  await troth(['import', 'dbt', 'target/manifest.json', '--output', 'all.odcs.yaml'], { cwd });
  expect(await troth(['dbt', 'sync', 'all.odcs.yaml', '--check'], { cwd })).toMatchObject({ code: 0 });

  await troth(['dbt', 'sync', 'orders.odcs.yaml'], { cwd });
  const built = await run(join(dbt(), 'dbt'), ['build', '--select', 'orders'], cwd);
  const { results } = JSON.parse(readFileSync(join(cwd, 'target/run_results.json'), 'utf8'));
  const withStatus = (wanted: string) =>
    results.flatMap(({ status, unique_id }) => (status === wanted ? unique_id : []));
  expect(withStatus('fail'), built.output).toEqual([expect.stringContaining('troth_condition')]);
  expect(withStatus('pass')).toContainEqual(expect.stringContaining('accepted_values'));
});

test.each([
  ['ODCS', shop],
  ['Akad', read(trips)],
  ['SQL', importContract('sql', exported('sql').text, { file: 'shop.sql' }).contract],
  ['Avro', importContract('avro', exported('avro').text, { file: 'shop.avsc' }).contract],
])('the Data Contract CLI lints ODCS that came from %s', async (_, contract) => {
  const folder = folderWith({ 'contract.yaml': yamlText(contractDocument(contract, 'odcs').document) });
  const { code, output } = await run(
    join(dataContractCli(), 'datacontract'),
    ['lint', '--all-errors', 'contract.yaml'],
    folder,
  );
  expect(code, output).toBe(0);
});

test('a browser shows names and descriptions as text', async () => {
  const browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
  try {
    const page = await browser.newPage();
    await page.setContent(exported('html').text);
    expect(await page.locator('tr', { hasText: 'varchar(5)' }).locator('td').allTextContents()).toEqual([
      awkwardName,
      'string (varchar(5))',
      '',
      awkward,
    ]);
    expect(await page.locator('b').count()).toBe(0);
  } finally {
    await browser.close();
  }
});
