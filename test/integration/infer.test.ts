import { join } from 'node:path';
import Database from 'libsql';
import mysql from 'mysql2/promise';
import { beforeAll, expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { describeRule } from '../../src/convert/export/describe.ts';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { inferContract } from '../../src/infer/infer-contract.ts';
import { inferred } from '../infer/kit.ts';
import { folderWith } from '../support/cli.ts';
import { createPostgresDatabase, servers, startServers, uniqueName } from '../support/servers.ts';

beforeAll(() => startServers('postgres', 'mariadb'));

const shop = `
  CREATE TABLE customers (code varchar(8) PRIMARY KEY, email varchar(50) UNIQUE);
  CREATE TABLE orders (
    shop integer NOT NULL, number integer NOT NULL, customer varchar(8), status varchar(8), total decimal(10,2), weight double precision,
    paid boolean, day date, PRIMARY KEY (shop, number), FOREIGN KEY (customer) REFERENCES customers (code));
  INSERT INTO customers VALUES ('007', 'a@example.com');
  INSERT INTO orders VALUES (1, 1, '007', 'new', 1.5, -1, true, '2026-01-31'), (1, 2, NULL, 'NEW', 2, 2, false, '2026-02-01'),
    (2, 1, NULL, 'new', 3, 3, true, '2026-02-02'), (2, 2, NULL, 'NEW', 4, 4, true, NULL);`;

async function expectShop(source, values = {}, rest = {}) {
  const settings = new Settings(values);
  const result = await inferred(source, { tables: ['orders', 'customers'], settings }, { settings });
  expect(result.promises).toMatchObject({
    status: 'string; required; NEW|new',
    weight: 'number; required',
    paid: 'boolean; required',
    day: 'date',
    ...rest,
  });
  expect(result.table.primaryKey).toEqual(['shop', 'number']);
  expect(result.table.rules.map(describeRule)).toContain('foreign key (customer) to customers (code)');
  expect(result.contract.tables[1].columns[1].unique).toBe(true);
  return result;
}

const total = 'number; required; >= 0; precision 10; scale 2';

test('PostgreSQL: catalog types, keys and comments, and no password', async () => {
  const database = await createPostgresDatabase('infer');
  const { user, password } = servers.postgres;
  try {
    await database.query(`${shop} COMMENT ON COLUMN orders.total IS 'With tax'; CREATE TYPE mood AS ENUM ('a');
      ALTER TABLE orders ADD tags text[] DEFAULT '{a}', ADD extra jsonb DEFAULT '{}', ADD ref uuid DEFAULT gen_random_uuid(), ADD photo bytea,
        ADD at timestamptz DEFAULT now(), ADD mood mood DEFAULT 'a', ADD wait interval DEFAULT '1 day', ADD fee money DEFAULT 1, ADD place point DEFAULT '(1,2)',
        ADD padded char(4) DEFAULT 'ab', ADD raw json DEFAULT '{}'`);
    const { table, text, contract } = await expectShop(
      database.url,
      { DATACONTRACT_POSTGRES_USERNAME: user, DATACONTRACT_POSTGRES_PASSWORD: password },
      { total },
    );
    expect(table.columns[4]).toMatchObject({ physicalType: 'numeric(10,2)', description: 'With tax' });
    const akad = await inferred(
      database.url,
      { tables: ['orders'], as: 'akad' },
      { settings: new Settings({ DB_PASSWORD: password }) },
    );
    expect(akad.text).toContain('postgres:${DB_PASSWORD}@');
    expect(text + akad.text).not.toContain(password);
    await expectShop({ contract }, { DATACONTRACT_POSTGRES_USERNAME: user, DATACONTRACT_POSTGRES_PASSWORD: password });

    await database.query(
      'ALTER TABLE orders ADD CHECK (weight < 10), ADD CHECK (total > weight OR paid OR number = 2)',
    );
    const whole = await inferContract(database.url, { exclude: ['cust*'] });
    expect(whole.contract.tables.map(({ name }) => name)).toEqual(['orders']);
    expect(whole.text).toMatch(/exclusiveMaximum: 10\n.*OR paid OR/s);
  } finally {
    await database.drop();
  }
});

test('MariaDB, whose collation ignores case', async () => {
  const { host, port, user, password } = servers.mariadb;
  const connection = await mysql.createConnection({ host, port, user, password, multipleStatements: true });
  const name = uniqueName('infer');
  try {
    await connection.query(`CREATE DATABASE ${name}; USE ${name}; ${shop}`);
    await expectShop(
      `mysql+pymysql://${user}:${password}@${host}:${port}/${name}`,
      { DATACONTRACT_MYSQL_USERNAME: user, DATACONTRACT_MYSQL_PASSWORD: password },
      { total },
    );
  } finally {
    await connection.query(`DROP DATABASE IF EXISTS ${name}`);
    await connection.end();
  }
});

test('SQLite, whose columns may hold anything', async () => {
  const path = join(folderWith(), 'shop.db');
  const database = new Database(path);
  database.exec(`${shop} ALTER TABLE orders ADD loose DEFAULT 1; ALTER TABLE orders ADD half integer DEFAULT 0.5;
    ALTER TABLE orders ADD mixed integer DEFAULT 1; UPDATE orders SET mixed = 'one' WHERE shop = 2`);
  database.close();
  await expectShop(path, {}, { loose: 'integer; required; >= 0', half: 'number; required; >= 0', mixed: 'required' });
});

test('a declared key that the data breaks is left out, with a note', async () => {
  const path = join(folderWith(), 'shop.db');
  const database = new Database(path);
  database.exec(`${shop} PRAGMA foreign_keys = OFF; UPDATE orders SET customer = 'gone'`);
  database.close();
  const { notes } = await inferred(path, { tables: ['orders', 'customers'] });
  expect(notes).toEqual([
    { path: 'orders', message: 'the foreign key (customer) is left out, since the data breaks it' },
  ]);
});

test('a DuckDB file', async () => {
  const path = join(folderWith(), 'shop.duckdb');
  const database = await DuckDb.open({ path });
  await database.run(shop);
  database.close();
  await expectShop(path, {}, { total });
});
