// A table to reconcile with a Parquet file. Its equal rows are spelt in many ways, and its changed ones differ by a hair.

import { join } from 'node:path';
import { expect } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { parquetOf, query } from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';
import { duckDbTables } from './duckdb-tables.ts';
import {
  contractDocument,
  createTable,
  type EngineSpelling,
  type Kind,
  literal,
  ownRule,
  type TestEngine,
} from './test-engine.ts';

const columns: Record<string, Kind> = {
  code: 'looseText',
  serial: 'bigint',
  note: 'text',
  amount: 'decimal',
  rate: 'double',
  paid: 'boolean',
  day: 'date',
  seen: 'instant',
};
const logicalTypes = ['string', 'integer', 'string', 'number', 'number', 'boolean', 'date', 'timestamp'];
const usual = ['9007199254740993', 'é|😀', '1.50', '2', true, '1969-12-31', '2026-01-31 09:30:00.5+00:00'];
const row = (code: string | null, changes = {}) => ({
  ...Object.fromEntries(Object.keys(columns).map((name, index) => [name, [code, ...usual][index]])),
  ...changes,
});

const equal = [
  row('e1'),
  row('e2', { serial: '-1', note: '', amount: '-0.05', rate: '12345678.25', seen: '2026-01-31 09:30:00+00:00' }),
  row('e3', { serial: null, note: null, amount: null, rate: null, paid: null, day: null, seen: null }),
  row('e4', { amount: '0.00', rate: '0.000001', paid: false }),
  row(null),
  row('twice'),
];
/** Each pair is this table's value, and the file's. */
const changes: [string, unknown, unknown][] = [
  ['serial', '9007199254740993', '9007199254740992'],
  ['note', '', null],
  ['note', 'a ', 'a'],
  ['amount', '1.50', '1.51'],
  ['rate', '0.3', '0.30000000000000004'],
  ['paid', false, null],
  ['day', '1970-01-01', '1969-12-31'],
  ['seen', '2026-01-31 09:30:00.5+00:00', '2026-01-31 09:30:00.5+01:00'],
];
const changed = (side: 1 | 2) => changes.map((change, index) => row(`c${index}`, { [change[0]]: change[side] }));
const here = [...equal, row('twice'), row('CASE'), ...changed(1)];
const there = [...equal, row('case'), ...changed(2)];

/** These hash their rows, so that equal ones stay where they are. Snowflake's emulator cannot read hexadecimal. */
const hashing = ['duckdb', 'postgres', 'mysql', 'trino', 'spark', 'databricks', 'bigquery'];

export async function expectReconciled(spelling: EngineSpelling, engine: TestEngine) {
  const blank = 'empty text' in spelling.lacks ? ' ' : '';
  const storable = (rows) => rows.map((each) => (each.note === '' ? { ...each, note: blank } : each));
  await createTable(spelling, engine, 'ledger', columns, storable(here));
  const folder = folderWith();
  const duckDb = { ...duckDbTables, lacks: {} } as EngineSpelling;
  const cells = (each) =>
    Object.entries(columns).map(
      ([name, kind]) =>
        `${literal(duckDb, kind, each[name])}::${kind === 'looseText' ? 'TEXT' : duckDb.types[kind]} AS ${name}`,
    );
  await parquetOf(
    storable(there)
      .map((each) => `SELECT ${cells(each)}`)
      .join(' UNION ALL '),
    join(folder, 'ledger.parquet'),
  );

  const reconcile = (id: string, more = {}) => ownRule(id, { reconcile: 'lake', key: 'code', ...more });
  const quality = [
    reconcile('rows'),
    reconcile('equal', { where: "code LIKE 'e%'" }),
    reconcile('sums', { key: undefined, by: 'sums', where: "code LIKE 'c_'" }),
    ownRule('orphans', { column: 'code', references: 'ledger.code', server: 'lake' }),
    ownRule('repeats', { metric: 'duplicateValues', column: 'code', where: 'serial > 0', mustBe: 0 }),
  ];
  const properties = Object.keys(columns).map((name, index) => ({ name, logicalType: logicalTypes[index] }));
  const document = contractDocument(engine.server, [{ name: 'ledger', properties, quality }]);
  const lake = { server: 'lake', type: 'local', format: 'parquet', path: join(folder, '{object}.parquet') };
  const origin = { location: 'engines.yaml', fetched: false };
  const contract = contractFromDocument({ ...document, servers: [...document.servers, lake] }, origin);
  const options = { settings: new Settings(engine.env), samples: true };
  const { checks } = await runContract(contract, options);
  const found = Object.fromEntries(checks.map((check) => [check.qualityId ?? check.key, check]));

  expect(checks.filter(({ result }) => result === 'error').map(({ reason }) => reason)).toEqual([]);
  expect(found.rows?.observed).toBe(
    '1 row missing, 2 rows extra, 8 rows changed (note in 2, serial in 1, amount in 1, rate in 1, paid in 1, day in 1, seen in 1)',
  );
  expect(found.rows?.failedSamples).toEqual([
    { code: 'c0', troth_difference: 'serial is 9007199254740993, not 9007199254740992' },
    { code: 'c1', troth_difference: `note is "${blank}", not null` },
    { code: 'case', troth_difference: 'missing' },
    { code: 'CASE', troth_difference: 'extra' },
    { code: 'twice', troth_difference: 'extra' },
  ]);
  expect(found.equal).toMatchObject({ result: 'passed', diagnostics: { row_count: 4 } });
  if (hashing.includes(String(engine.server.type))) expect(found.equal?.diagnostics?.fetched_rows).toBe(0);
  expect(found.sums?.observed).toBe(
    'the sum of serial is 72057594037927944, not 72057594037927943; the sum of amount is 12, not 12.01',
  );
  expect(found.orphans?.failedSamples).toEqual([{ code: 'CASE', orphan_count: 1 }]);

  const failedRows = join(folder, 'failed.parquet');
  await runContract(contract, { ...options, failedRows, selection: { qualityIds: ['repeats'] } });
  // Files keep their types, and a database's values come as text.
  const asText = row('twice', { amount: '1.5', paid: 'true', seen: '2026-01-31 09:30:00.5' });
  const repeated = {
    ...(engine.server.location ? { code: 'twice' } : asText),
    troth_rules: ['ledger__code__field_duplicate_values'],
  };
  const rows = await query(`FROM '${failedRows}'`);
  expect(
    rows.map((each) => Object.fromEntries(Object.entries(each).map(([name, cell]) => [name.toLowerCase(), cell]))),
  ).toMatchObject([repeated, repeated]);
}
