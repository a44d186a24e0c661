import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Contract } from '../../src/contract/model.ts';
import { withDuckDb } from '../../src/duckdb/with-duckdb.ts';
import { inferContract } from '../../src/infer/infer-contract.ts';
import { updateContract } from '../../src/infer/update.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { folderWith, troth } from '../support/cli.ts';
import { failures, fileWith, inferred } from './kit.ts';

const draw = (salt: string, range: number) => `(hash('${salt}' || n) % ${range})::BIGINT`;
const trips = (from: number, count: number) => `SELECT n AS trip_id, 'AB-' || (1000 + ${draw('plate', 9000)}) AS plate,
  ['cash', 'card', 'card', 'card', 'app'][1 + ${draw('pay', 5)}] AS payment, 1 + ${draw('km', 3000)} / 7 AS km,
  TIMESTAMP '2020-01-01' + to_minutes(n) AS started FROM range(${from}, ${from + count}) AS t(n)`;

async function written(query: string, file = join(folderWith(), 'trips.csv')) {
  await withDuckDb((database) => database.run(`COPY (${query}) TO '${file}'`));
  return file;
}

describe('expectations', () => {
  const batch = trips(2000, 1000);
  const changed = (change: string) => `SELECT * REPLACE (${change}) FROM (${batch})`;
  let contract: Contract;
  beforeAll(async () => {
    ({ contract } = await inferred(await written(trips(0, 2000))));
  });

  test.each([
    ['the next batch', batch],
    ['a small batch', trips(9000, 150)],
    ['one new label', changed("if(trip_id = 2500, 'voucher', payment) AS payment")],
    ['a first null', changed('if(trip_id = 2500, NULL, km) AS km')],
  ])('%s passes', async (_, query) => {
    expect(await failures(contract, { data: await written(query) })).toEqual([]);
  });

  test.each([
    ['nulls', changed('if(trip_id % 3 = 0, NULL, km) AS km'), 'km'],
    ['another unit', changed('km * 1000 AS km'), 'km'],
    ['a placeholder', changed('if(trip_id % 10 = 0, -999, km) AS km'), 'km'],
    ['a constant', changed("'AB-1234' AS plate"), 'plate'],
    ['a cut code', changed('plate[4:] AS plate'), 'plate'],
    ['another letter case', changed('upper(payment) AS payment'), 'payment'],
    ['another mix', changed("if(payment = 'card', 'app', payment) AS payment"), 'payment'],
    ['the epoch', changed("TIMESTAMP '1970-01-01' + to_seconds(trip_id) AS started"), 'started'],
    ['an extra column', `SELECT *, 1 AS tip FROM (${batch})`, 'tip'],
  ])('%s is a warning', async (_, query, column) => {
    const { result, checks } = await runContract(contract, { data: await written(query) });
    expect(result).toBe('warning');
    expect(JSON.stringify(checks.filter((check) => check.result === 'warning'))).toContain(column);
  });

  test('a repeated key and an empty load fail', async () => {
    for (const query of [`${batch} UNION ALL ${trips(2000, 5)}`, `${batch} LIMIT 0`])
      expect((await runContract(contract, { data: await written(query) })).result).toBe('failed');
  });
});

test('data that is still arriving gets a freshness rule, and old data none', async () => {
  const file = await written(trips(0, 500));
  const kindsAt = async (now: string) =>
    (await inferContract(file, { now: new Date(now) })).contract.tables[0].rules.map(({ kind }) => kind);
  expect(await kindsAt('2020-01-01T10:00:00Z')).toContain('freshness');
  expect(await kindsAt('2021-01-01')).not.toContain('freshness');
});

test('a handful of rows is taken as an example to follow, unless a strictness is given', async () => {
  const file = await written(trips(0, 5));
  expect((await inferred(file)).promises.km).toBe('number; required; >= 0');
  expect((await inferred(file, { strictness: 'normal' })).promises.km).toBe('number');
});

test('personal data is classified by its values, which are never written', async () => {
  const rows = Array.from(
    { length: 40 },
    (_, n) => `u${n % 2}@example.com,+44 20 7946 000${n % 2},${n % 2}1 Mill Road,4111 1111 1111 1111,ok`,
  );
  const { table, text } = await inferred(fileWith('t.csv', `a,b,c,d,e\n${rows.join('\n')}\n`));
  expect(table.columns.map(({ classification }) => classification)).toEqual(['pii', 'pii', 'pii', 'pii', undefined]);
  expect(text).not.toMatch(/u0@|7946|Mill|4111/);
});

test('a value outside the excerpt of a large file still decides its type', async () => {
  const query = `SELECT n AS id, if(n = 70001, 'none', n::VARCHAR) AS size, repeat('x', 40) AS filler FROM range(120000) AS t(n)`;
  const { promises, rowCounts } = await inferred(await written(query));
  expect([promises.id, promises.size, rowCounts]).toEqual([
    'integer; required',
    'string; required',
    { trips: 120_000 },
  ]);
});

test('a path names the rows of a JSON document', async () => {
  const features = [1, 2].map((id) => ({ id, properties: { name: 'a' } }));
  const file = fileWith('places.json', JSON.stringify({ type: 'FeatureCollection', features }));
  const { promises, rowCounts } = await inferred(file, { serverOptions: { recordsPath: 'features' } });
  expect([Object.keys(promises), rowCounts]).toEqual([['id', 'properties', 'properties.name'], { places: 2 }]);
});

test('files that are a table each get their keys and foreign keys, in one contract or in several', async () => {
  const cwd = folderWith();
  await written('SELECT n AS customer_id FROM range(1, 51) AS t(n)', join(cwd, 'customers.csv'));
  await written(
    `SELECT n AS order_id, 1 + ${draw('c', 50)} AS customer_id FROM range(200) AS t(n)`,
    join(cwd, 'orders.csv'),
  );
  await written(
    `SELECT n // 3 AS order_id, n % 3 AS line_no, ${draw('q', 9)} AS quantity FROM range(600) AS t(n)`,
    join(cwd, 'lines.csv'),
  );
  const files = ['customers.csv', 'orders.csv', 'lines.csv'];
  const { contract } = JSON.parse((await troth(['infer', ...files, '--json'], { cwd })).stdout);
  const marked = (key: string) =>
    contract.schema
      .flatMap(({ name, properties }) => properties.filter((each) => each[key]).map((each) => `${name}.${each.name}`))
      .sort();
  expect(marked('primaryKey')).toEqual(['customers.customer_id', 'lines.line_no', 'lines.order_id', 'orders.order_id']);
  const references = contract.schema.flatMap(({ relationships = [] }) =>
    relationships.map(({ from, to }) => `${from} ${to}`),
  );
  expect(references.sort()).toEqual(['lines.order_id orders.order_id', 'orders.customer_id customers.customer_id']);

  expect((await troth(['infer', ...files, '--output-dir', 'contracts'], { cwd })).code).toBe(0);
  expect((await troth(['test', 'contracts/orders.odcs.yaml'], { cwd })).stdout).toContain('PASSED');
  writeFileSync(join(cwd, 'customers.csv'), 'customer_id\n1\n');
  expect((await troth(['test', 'contracts/orders.odcs.yaml'], { cwd })).stdout).toContain('FAILED');
});

test('an update adds columns and refreshes tolerances, and keeps what a person wrote', async () => {
  const cwd = folderWith();
  const [data, file] = [join(cwd, 'trips.csv'), join(cwd, 'trips.odcs.yaml')];
  await written(trips(0, 500), data);
  await troth(['infer', 'trips.csv', '--output', 'trips.odcs.yaml'], { cwd });
  const first = readFileSync(file, 'utf8');
  expect((await updateContract(first, file)).text).toBe(first);

  const edited = first
    .replace('[app, card, cash]', '[app, card, cash, voucher]')
    .replace('schema:', '# Agreed with Finance.\nschema:');
  await written(`SELECT * EXCLUDE (plate) REPLACE (km * 1000 AS km), 2 AS tip FROM (${trips(0, 500)})`, data);
  const { text, notes } = await updateContract(edited, file);
  for (const kept of ['[app, card, cash, voucher]', '# Agreed with Finance.', 'name: plate', 'name: tip'])
    expect(text).toContain(kept);
  expect(notes).toEqual([{ path: 'trips.plate', message: expect.stringContaining('no longer in the data') }]);
  writeFileSync(file, text);
  const { checks } = JSON.parse((await troth(['test', file, '--json'], { cwd })).stdout);
  expect(checks.filter(({ result, field }) => result !== 'passed' && field !== 'plate')).toEqual([]);
});
