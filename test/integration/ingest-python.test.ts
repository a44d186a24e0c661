import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { dbt, noTelemetry, pythonEnv } from '../../scripts/python-env.ts';
import { merge, project, queryWarehouse } from '../pipelines/support.ts';
import { cleanEnv, folderWith, projectRoot, troth } from '../support/cli.ts';

const firstLoad = `[
  {"id": 1, "productId": 7, "HTTPCode": 200, "First Name": "Zoë", "2fa": true, "@type": "a", "price ($)": 10.0, "a__b": 1,
   "__typename": "T", "": 0, "nothing": null, "none": [], "hollow": {}, "day": "2024-01-02", "big": 9007199254740993,
   "createdAt": "2024-01-02T03:04:05.123456+05:30", "local": "2024-01-02 03:04", "basic": "20240102T030405Z",
   "count": 1, "label": "x", "flag": false, "tiny": 1e-7,
   "address": {"geoLocation": {"lat": -37.3159, "long": "81.1496"}, "lines": ["a", null, ""]},
   "lineItems": [{"sku": "A", "options": [{"k": "size", "v": 1}, {"k": "colour", "v": "red"}]}, {"sku": "B"}],
   "matrix": [[1, 2], [], [3]], "mixed": [1, {"a": 2}]},
  {"id": 2, "count": 1.5, "label": 5, "flag": "true", "price ($)": 3, "createdAt": "soon", "local": "2024-03-04",
   "address": "unknown", "lineItems": [{"sku": "C", "note": "line\\nbreak \\"quoted\\""}]},
  {"id": 3, "count": "many", "label": true, "flag": 1, "price ($)": "4.25", "productId": true},
  {"id": 4, "count": "12", "label": 2.5, "productId": 8.0, "createdAt": ""}
]`;
const secondLoad = `[{"id": 2, "count": 2.0, "newField": "n", "lineItems": [{"sku": "D", "options": [{"k": "x"}]}]}, {"id": 5, "tags": ["t"]}]`;

const dltScript = `
import json, sys, dlt
pipeline = dlt.pipeline("parity", pipelines_dir="state", dataset_name="bronze",
                        destination=dlt.destinations.duckdb("data/warehouse.duckdb"))
for text in sys.argv[1:]:
    records = [{**record, "_axiomatic_extracted_at_utc": "2026-01-01T00:00:00+00:00"} for record in json.loads(text)]
    pipeline.run(records, table_name="t", write_disposition="merge", primary_key="id")`;

/** Each table's columns, types and rows. A row's ids give way to its place: its key, then each list index. */
async function describeBronze(path) {
  const [columns] = await queryWarehouse(
    path,
    "SELECT table_name, column_name, data_type FROM duckdb_columns() WHERE schema_name = 'bronze' AND table_name LIKE 't%' ORDER BY ALL",
  );
  const tables = [...new Set(columns.map(([table]) => table))];
  const contents = await queryWarehouse(
    path,
    ...tables.map((table) => `SELECT to_json(r) FROM (SELECT COLUMNS(*)::VARCHAR FROM bronze.${table}) r`),
  );
  const rows = contents.flatMap((texts, index) =>
    texts.map(([text]) => ({ table: tables[index], ...JSON.parse(text) })),
  );
  const placeOf = (id) => {
    const row = rows.find(({ _dlt_id }) => _dlt_id === id);
    return row._dlt_parent_id ? `${placeOf(row._dlt_parent_id)}/${row.table}[${row._dlt_list_idx}]` : row.id;
  };
  const placed = rows.map(
    ({ _dlt_id, _dlt_parent_id, _dlt_root_id, _dlt_load_id, _axiomatic_extracted_at_utc, ...row }) => [
      placeOf(_dlt_id),
      { ...row, root: _dlt_root_id && placeOf(_dlt_root_id) },
    ],
  );
  return { columns, count: rows.length, rows: Object.fromEntries(placed) };
}

test("tables, columns, types and values match dlt's, and a warehouse that dlt filled can be merged into", async () => {
  const [ours, theirs] = [project(), project({ 'data/.keep': '' })];
  const python = join(pythonEnv('dlt', ['dlt[duckdb,parquet]']), 'python');
  const env = { ...cleanEnv, ...noTelemetry, HOME: theirs.cwd };
  execFileSync(python, ['-c', dltScript, firstLoad, secondLoad], { cwd: theirs.cwd, env, stdio: 'pipe' });
  for (const reply of [firstLoad, secondLoad]) await ours.load(reply, merge());
  const expected = await describeBronze(theirs.path);
  expect(expected.count).toBeGreaterThan(20);
  expect(await describeBronze(ours.path)).toEqual(expected);

  for (const reply of [firstLoad, secondLoad]) await theirs.load(reply, merge());
  expect(await describeBronze(theirs.path)).toEqual(expected);
});

test('the store example goes from its API to a gold table with dbt-duckdb, and a failing dbt test exits 1', async () => {
  const cwd = folderWith();
  cpSync(join(projectRoot, 'examples/store'), cwd, { recursive: true });
  const api = spawn(process.execPath, ['api.mjs', '0'], { cwd });
  onTestFinished(() => void api.kill());
  const STORE_URL = String((await once(api.stdout, 'data'))[0]).trim();
  const env = { ...noTelemetry, STORE_URL, AXIOMATIC_SCHEMA_GOLD: 'marts', PATH: dbt() + delimiter + cleanEnv.PATH };
  writeFileSync(join(cwd, 'dbt/dbt_project.yml'), 'test-paths: [checks]\n', { flag: 'a' });
  cpSync(
    folderWith({ 'no_books.sql': "select * from {{ ref('revenue_by_category') }} where category = 'books'" }),
    join(cwd, 'dbt/checks'),
    { recursive: true },
  );

  const result = await troth(['run', '--json'], { cwd, env });
  expect(result.stderr).toContain('PASS=2 WARN=0 ERROR=1');
  expect(result.code).toBe(1);
  expect(JSON.parse(result.stdout)).toMatchObject({
    resources: [{ rows: 12 }, { rows: 120, gate: { result: 'passed' } }],
    transform: { status: 'failed', commands: ['dbt run', 'dbt test'] },
  });

  const get = async (path) =>
    (await fetch(STORE_URL + path, { headers: { authorization: 'Bearer example-token' } })).json();
  const products = (await Promise.all([1, 2, 3].map((page) => get(`/products?page=${page}`)))).flat();
  const orders = (await Promise.all([1, 2, 3].map((page) => get(`/orders?page=${page}`)))).flatMap(({ data }) => data);
  const cents = {};
  for (const { productId, quantity } of orders
    .filter(({ status }) => status === 'paid')
    .flatMap(({ items }) => items)) {
    const { category, priceCents } = products[productId - 1];
    cents[category] = (cents[category] ?? 0) + quantity * priceCents;
  }
  const [gold] = await queryWarehouse(
    join(cwd, 'data/warehouse.duckdb'),
    'SELECT category, (revenue * 100)::INT FROM marts.revenue_by_category',
  );
  expect(Object.fromEntries(gold)).toEqual(cents);
  const staging = await troth(['generate-staging', '--json'], { cwd, env });
  expect(JSON.parse(staging.stdout).models.map(({ status }) => status)).toEqual([
    'unchanged',
    'unchanged',
    'unchanged',
  ]);
});
