import { expect, test } from 'vitest';
import { parseContract } from '../../src/contract/read-contract.ts';
import { manifestOf } from '../../src/convert/dbt/properties.ts';
import { syncProject, withExposures } from '../../src/convert/dbt/sync.ts';
import { importContract } from '../../src/convert/import/import-contract.ts';
import { folderWith, troth } from '../support/cli.ts';
import { dbtProject, ordersContract } from './dbt-project.ts';

const files = new Map(Object.entries(dbtProject));
const imported = () => importContract('dbt', JSON.stringify(manifestOf(files)), { file: 'manifest.json' }).contract;
const contractOf = (text: string) => parseContract(text, { location: 'orders.odcs.yaml' });

test("a project's own files give its tables, with aliases, versions, sources and freshness", () => {
  const tables = Object.fromEntries(imported().tables.map((table) => [table.name, table]));
  const columnsOf = (name: string) => tables[name].columns.map((column) => column.name);
  expect(tables.orders.physicalName).toBe('fct_orders');
  expect(tables.orders.columns[0]).toMatchObject({ name: 'id', required: true, unique: true });
  expect(tables.orders.columns[0].logicalType).toBeUndefined();
  expect([columnsOf('people'), columnsOf('people_v1')]).toEqual([['id'], ['id', 'fax']]);
  expect(tables.loads).toMatchObject({
    tags: ['dbt:source:raw'],
    rules: [{ kind: 'freshness', maxAgeSeconds: 43_200 }],
  });
});

test('an import and a sync change no file', () => {
  expect([...syncProject(files, [imported()]).changed.keys()]).toEqual([]);
});

test('a sync adds tests and keeps comments, and takes away only its own', () => {
  const { changed } = syncProject(files, [contractOf(ordersContract)]);
  expect([...changed.keys()]).toEqual(['models/schema.yml', 'macros/troth_tests.sql']);
  const text = changed.get('models/schema.yml');
  for (const part of ['# Finance reads this.', 'data_tests: [unique, not_null]', 'total >= 0'])
    expect(text).toContain(part);

  const synced = new Map([...files, ['models/schema.yml', text]]);
  expect(syncProject(synced, [contractOf(ordersContract)]).changed.has('models/schema.yml')).toBe(false);
  const relaxed = contractOf(
    ordersContract.replace(/, logicalTypeOptions: \{.*?\}/, '').replace('required: true', 'required: false'),
  );
  const after = syncProject(synced, [relaxed]).changed.get('models/schema.yml');
  expect(after).not.toContain('total >= 0');
  expect(after).toContain('data_tests: [unique, not_null]');
});

test('exposures become consumers', () => {
  expect(contractOf(withExposures(ordersContract, contractOf(ordersContract), files)).consumers).toMatchObject([
    { name: 'Revenue', type: 'dashboard', through: { orders: ['daily'] } },
  ]);
});

test('--check exits 1 until the project is synced', async () => {
  const cwd = folderWith({ ...dbtProject, 'orders.odcs.yaml': ordersContract });
  const sync = (...flags: string[]) => troth(['dbt', 'sync', 'orders.odcs.yaml', ...flags], { cwd });
  expect(await sync('--check')).toMatchObject({ code: 1, stdout: expect.stringContaining('+++ models/schema.yml') });
  expect([(await sync()).code, (await sync('--check')).code]).toEqual([0, 0]);
});
