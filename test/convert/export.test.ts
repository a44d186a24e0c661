import { spawnSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import addFormats from 'ajv-formats';
import avro from 'avsc';
import { transformSync } from 'esbuild';
import Database from 'libsql';
import { describe, expect, test } from 'vitest';
import * as zod from 'zod';
import { exportContract, exportFormats } from '../../src/convert/export/export-contract.ts';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { folderWith, projectRoot } from '../support/cli.ts';
import { awkward, awkwardName, badOrders, exported, goodOrders, read, shopDocument } from './sample.ts';

const orders = { tables: ['orders'] };
const acceptedAmong = (rows, accepts) => Object.keys(rows).filter((name) => accepts(rows[name]));
const leftOut = (format, options?) => exported(format, options).notes.map(({ path, message }) => `${path}: ${message}`);

test('ajv in strict mode takes the good rows and refuses each bad one', () => {
  const compile = (options?) =>
    addFormats(new Ajv({ strict: true })).compile(JSON.parse(exported('jsonschema', options).text));
  expect(goodOrders.map((row) => compile(orders)(row))).toEqual([true, true]);
  expect(acceptedAmong(badOrders, compile(orders))).toEqual([]);
  expect(
    [
      { id: 1, email: 'a@example.com' },
      { id: 1, email: 'a' },
    ].map((row) => compile()(row)),
  ).toEqual([true, false]);
});

test('Zod takes the good rows and refuses each bad one', () => {
  const module = { exports: {} };
  const { code } = transformSync(exported('zod').text, { loader: 'ts', format: 'cjs' });
  new Function('module', 'require', code)(module, () => zod);
  const { Orders } = module.exports;
  expect(goodOrders.map((row) => Orders.parse(row))).toEqual(goodOrders);
  expect(acceptedAmong(badOrders, (row) => Orders.safeParse(row).success)).toEqual([]);
  expect(Orders.description).toBe(awkward);
});

test('tsc compiles the types and the Zod module, and refuses wrong rows', () => {
  const refused = ['required', 'allowed', 'nested', 'extra'].map(
    (name) => `// @ts-expect-error\nexport const ${name}: Orders = ${JSON.stringify(badOrders[name])};`,
  );
  const folder = folderWith({
    'types.ts': exported('typescript').text,
    'schemas.ts': exported('zod').text,
    'use.ts': `import type { Orders } from './types';\nimport type { Orders as Parsed } from './schemas';
      export const rows: (Orders & Parsed)[] = ${JSON.stringify(goodOrders)};\n${refused.join('\n')}`,
    'tsconfig.json': '{"compilerOptions": {"strict": true, "noEmit": true, "skipLibCheck": true, "types": []}}',
  });
  symlinkSync(join(projectRoot, 'node_modules'), join(folder, 'node_modules'));
  const { status, stdout } = spawnSync(join(projectRoot, 'node_modules/.bin/tsc'), ['-p', folder], {
    encoding: 'utf8',
  });
  expect([status, stdout]).toEqual([0, '']);
});

test('avsc reads the records and encodes a row', () => {
  const { text, notes } = exported('avro');
  const [order, customer] = avro.Type.forSchema(JSON.parse(text)).types;
  expect(order.doc).toBe(awkward);
  expect(order.field('total').type.types[1].typeName).toBe('bytes');
  expect(customer.fromBuffer(customer.toBuffer({ id: 1, tier: 'gold' }))).toMatchObject({
    id: 1,
    email: null,
    tier: 'gold',
  });
  expect(customer.isValid({ id: 1, email: null, tier: 'tin' })).toBe(false);
  expect(notes).toContainEqual({ path: 'orders.customer id', message: expect.stringContaining('named customer_id') });
});

describe('SQL', () => {
  const insert = (status) => `INSERT INTO customers (id) VALUES (7) ON CONFLICT DO NOTHING;
    INSERT INTO orders (id, "customer id", status) VALUES ('O/${status.length}', 7, '${status}')`;

  test('runs on DuckDB, with descriptions intact', async () => {
    const database = await DuckDb.open();
    await database.run(exported('sql', { dialect: 'duckdb' }).text);
    await database.run(insert('new'));
    await expect(database.run(insert('lost'))).rejects.toThrow(/CHECK/);
    const described = await database.rows(
      'SELECT column_name, comment FROM duckdb_columns() WHERE comment IS NOT NULL',
    );
    expect(described).toEqual([{ column_name: awkwardName, comment: awkward }]);
    database.close();
  });

  test('runs on SQLite', () => {
    const database = new Database(':memory:');
    database.exec(exported('sql', { dialect: 'sqlite' }).text);
    database.exec(insert('new'));
    expect(() => database.exec(insert('lost'))).toThrow(/CHECK/);
  });

  test('a physical type is never copied when it is more than a type', () => {
    const properties = [{ name: 'a', logicalType: 'string', physicalType: 'text); DROP TABLE b; --' }];
    const contract = read(JSON.stringify({ ...shopDocument, schema: [{ name: 't', properties }] }));
    expect(exportContract(contract, 'sql').text).toContain('"a" TEXT\n);');
  });

  test('a key that the warehouse only records counts as left out', () => {
    expect(exported('sql', { dialect: 'bigquery' }).text).toContain('PRIMARY KEY (`id`) NOT ENFORCED');
    expect(leftOut('sql', { dialect: 'bigquery' })).toContain('customers: primary key (id)');
  });
});

test('each format says what it leaves out', () => {
  expect(leftOut('jsonschema', orders)).toEqual([
    'orders: primary key (id)',
    'orders.total: precision 10; scale 2',
    'orders: row count > 0',
    'orders.customer id: foreign key (customer id) to customers (id)',
  ]);
  expect(leftOut('sql')).toEqual([
    'orders.lines: items >= 1',
    'orders.lines[]: required',
    'orders.lines[].sku: type string; required',
    'orders: row count > 0',
    'customers.email: format email',
  ]);
  expect(leftOut('typescript')).toContain('orders.class: >= 1; < 10');
  expect(leftOut('akad', orders)).toContain('orders.lines: the whole column, since Akad has no such type');
  expect(['odcs', 'markdown', 'html'].flatMap((format) => leftOut(format))).toEqual([]);
});

test('Markdown keeps a description inside its cell', () => {
  const rows = exported('markdown', orders)
    .text.split('\n')
    .filter((line) => line.includes('varchar(5)'));
  expect(rows).toHaveLength(1);
  expect(rows[0].split(/(?<!\\)\|/)).toHaveLength(6);
  expect(rows[0]).toContain('\\</p\\>\\<b\\>\\|<br>second line');
});

test('no format writes a secret', () => {
  const contract = read(`apiVersion: datacontract/v1
kind: DataContract
metadata: {name: t, version: "1.0.0", owner: {team: A, email: a@example.com}}
dataset: {format: sql, connection_string: "postgresql://u:p@ss/hunter2@h/db?sslpassword=hunter2", table_name: t}
schema: {columns: [{name: password, type: string}]}
consumers: [{team: B, email: b@example.com, slack_webhook: "https://hooks.slack.com/services/hunter2"}]
notifications: {webhook: {url: "https://example.com/?token=hunter2", headers: {Authorization: Bearer hunter2}}}`);
  for (const format of exportFormats)
    expect(JSON.stringify(exportContract(contract, format)), format).not.toContain('hunter2');
  expect(exportContract(contract, 'akad').text).toContain('postgresql://u:${DB_PASSWORD}@h/db');
});
