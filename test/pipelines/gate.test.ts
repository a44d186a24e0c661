import { expect, test } from 'vitest';
import { merge, project, serve } from './support.ts';

const contract = (schema, more = '') =>
  `apiVersion: v3.0.2\nkind: DataContract\nid: c\nversion: 1.0.0\nstatus: active\n${more}schema:\n${schema}`;
const flat = (rules = '') =>
  contract(`
  - name: t
    ${rules}
    properties:
      - {name: id, logicalType: integer, required: true}
      - {name: unitPrice, logicalType: number, logicalTypeOptions: {minimum: 0}}
      - {name: note, logicalType: string}
  - name: t__items
    properties: [{name: quantity, logicalType: integer, logicalTypeOptions: {minimum: 1}}]`);
const good = [
  { id: 1, unitPrice: 2, note: null, items: [{ quantity: 1 }] },
  { id: 2, unitPrice: 2.5 },
];
const gated = (on_breach, more = merge()) => ({ contract: 'c.yaml', on_breach, ...more });

test('a breach fails the load whole, even in a value that would go to a variant column; warn lets it through', async () => {
  const { load, query } = project({ 'c.yaml': flat() });
  expect((await load(good, gated())).gate.result).toBe('passed');
  const bad = [
    { id: 3, unitPrice: 1, note: 'n' },
    { id: 4, unitPrice: -0.5 },
  ];
  await expect(load(bad, gated())).rejects.toMatchObject({
    code: 'contract-breached',
    report: { resources: [{ status: 'rolled-back', gate: { result: 'failed' } }] },
  });
  expect(await query('SELECT count(*)::INT FROM bronze.t')).toEqual([[2]]);
  expect(await load(bad, gated('warn'))).toMatchObject({ rows: 2, gate: { result: 'failed' } });
  expect((await load([{ id: 5 }], gated())).gate.result).toBe('passed');
});

test('quarantine sets bad records aside once, with their reasons and children, and loads the rest', async () => {
  const { load, query, types } = project({ 'c.yaml': flat() });
  const bad = [{ id: 'x', stray: 1 }, { id: null }, { id: 3, items: [{ quantity: 2 }, { quantity: 0 }] }];
  const records = [bad[0], { id: 2, unitPrice: 9 }, bad[1], good[0], bad[2], good[1]];
  for (const _ of [1, 2]) expect(await load(records, gated('quarantine'))).toMatchObject({ rows: 2, quarantined: 3 });
  expect(await query('SELECT id, (SELECT count(*)::INT FROM bronze.t__items) FROM bronze.t ORDER BY id')).toEqual([
    ['1', 1],
    ['2', 1],
  ]);
  expect(await types()).toMatchObject({ id: 'BIGINT' });
  expect(await types()).not.toHaveProperty('stray');
  const kept = await query('SELECT record, reasons FROM bronze_quarantine.t');
  expect(kept.map(([record]) => JSON.parse(record))).toEqual(bad);
  expect(kept[2][1]).toContain('quantity');
});

test('quarantine does not excuse a rule about the whole table, nor empty a table under replace', async () => {
  const { load } = project({ 'c.yaml': flat('quality: [{metric: rowCount, mustBeGreaterThan: 2}]') });
  await expect(load([...good, { id: null }], gated('quarantine'))).rejects.toMatchObject({ code: 'contract-breached' });
  const replace = gated('quarantine', { load_hints: { write_disposition: 'replace' } });
  for (const records of [[], [{ id: 'a' }, { id: 'b' }, { id: 'c' }]]) {
    await expect(load(records, replace)).rejects.toMatchObject({ code: 'contract-breached' });
  }
});

test('a rule that cannot run stops the load, even under warn', async () => {
  const { load } = project({ 'c.yaml': flat('quality: [{type: sql, query: "SELECT nothing FROM t", mustBe: 0}]') });
  await expect(load(good, gated('warn'))).rejects.toMatchObject({ code: 'contract-unchecked' });
});

test('a contract with nested columns sees the records whole', async () => {
  const nested = contract(`
  - name: orders
    properties:
      - {name: customer, logicalType: object, properties: [{name: id, logicalType: integer, required: true}]}`);
  const { load } = project({ 'c.yaml': nested });
  const report = await load(
    '[{"customer": {"id": 9007199254740993}}, {"customer": {"name": "n"}}]',
    gated('quarantine', {}),
  );
  expect(report).toMatchObject({ rows: 1, quarantined: 1 });
});

test('CSV rows are checked by their spelling, with foreign keys into a table loaded before', async () => {
  const schema = `
  - {name: shops, properties: [{name: shopId, logicalType: string}]}
  - name: sales
    properties:
      - {name: shopId, logicalType: string, relationships: [{to: shops.shopId}]}
      - {name: amount, logicalType: integer}`;
  const { run, query } = project({
    'c.yaml': contract(schema).replace('v3.0.2', 'v3.1.0'),
    'shops.csv': 'shopId\na\n',
    'sales.csv': 'shopId,amount,note\na,1,"two\nlines"\nb,2,\na,1.5,\na,,\n',
  });
  const resources = [
    { name: 'shops', path: 'shops.csv' },
    { name: 'sales', path: 'sales.csv', ...gated('quarantine', {}) },
  ];
  await run({ kind: 'file', resources });
  expect(await query('SELECT amount FROM bronze.sales')).toEqual([['1'], ['']]);
  expect(await query("SELECT record::JSON->>'amount' FROM bronze_quarantine.sales")).toEqual([['2'], ['1.5']]);
});

test("a breach alerts the contract's channels", async () => {
  const hook = await serve(() => ({}));
  const akad = `apiVersion: datacontract/v1\nkind: DataContract
metadata: {name: t, version: 1.0.0, owner: {team: data, email: data@example.com}}
dataset: {format: parquet, location: unused.parquet}
on_breach: warn
schema: {columns: [{name: id, type: integer, nullable: false}]}
notifications: {webhook: {url: "${hook.url}"}}`;
  const report = await project({ 'c.yaml': akad }).load([{ id: 1 }, { id: null }], { contract: 'c.yaml' });
  expect(report).toMatchObject({ rows: 2, gate: { result: 'failed' } });
  expect(hook.requests).toHaveLength(1);
});
