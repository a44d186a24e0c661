import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { AwsClient } from 'aws4fetch';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { DeltaTable } from '../../src/formats/delta/delta-table.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { LocalStore } from '../../src/storage/local-store.ts';
import { database, write } from '../formats/delta/table-kit.ts';
import { column, contractOf, problems, reasons, withOptions } from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';
import { servers, startServers, uniqueName } from '../support/servers.ts';

const bucket = uniqueName('batches');
const { endpoint, accessKeyId, secretAccessKey, region } = servers.seaweedfs;
const s3 = new AwsClient({ accessKeyId, secretAccessKey, region, service: 's3' });
const [days, rowsPerDay] = [24, 2000];
const sizes = new Map<string, number>();

/** The key 7 repeats in three files, and every 5,000th row breaks the bounds. */
const rowsOf = (day: number) => `
  SELECT CASE WHEN i % 20000 = 7 THEN 7 ELSE i END AS id, CASE WHEN i % 5000 = 4999 THEN -1 ELSE i % 50 END AS units,
    CASE WHEN i % 3 > 0 THEN sha256(i::VARCHAR) || sha256((-i)::VARCHAR) END AS note,
    TIMESTAMP '2026-01-01' + to_minutes(i * 7919 % 48000) AS "at"
  FROM range(${day * rowsPerDay}, ${(day + 1) * rowsPerDay}) AS numbers(i)`;

const pad = 'p'.repeat(20_000);
const csvOf = (value: unknown = 1) => `id,value,pad\n1,${value},${pad}\n`;
const jsonOf = (...records: object[]) => records.map((record) => `${JSON.stringify({ ...record, pad })}\n`).join('');
/** Tables of twelve files, each given by its ending and content. Day 5 is in a later batch. */
const oddTables: Record<string, (day: number) => [string, string]> = {
  plain: () => ['.csv', csvOf()],
  late_key: (day) => ['.json', jsonOf({ id: 1, ...(day === 0 && { x: 1 }) }, { id: 2, ...(day === 5 && { x: -1 }) })],
  gaps: (day) => ['.json', day % 2 === 0 || day === 11 ? '' : jsonOf({ id: day })],
  mixed: (day) => (day === 5 ? ['.json', JSON.stringify({ other: pad })] : ['.csv', csvOf()]),
  unnamed: (day) => [day === 5 ? '' : '.csv', csvOf()],
  day_first: (day) => ['.csv', csvOf(day === 5 ? '25/03/2026' : '02/03/2026')],
  either_first: (day) => ['.csv', csvOf({ 0: '02/03/2026', 5: '03/25/2026' }[day] ?? '25/03/2026')],
  open_quote: (day) => ['.csv', csvOf() + (day === 5 ? `${'1,1,a\n'.repeat(50)}2,"cut` : '')],
};

beforeAll(async () => {
  startServers('seaweedfs');
  const local = folderWith();
  const delta = new DeltaTable(new LocalStore(join(local, 'delta')));
  const objects = new Map<string, Buffer>();
  const add = async (folder: string, day: number, format: string, sql: string, more = '') => {
    const path = join(folderWith(), `part.${format}`);
    await database.run(`COPY (${sql}) TO '${path}'`);
    const content = Buffer.concat([readFileSync(path), Buffer.from(more)]);
    objects.set(`${folder}/day=${String(day).padStart(2, '0')}/part.${format}`, content);
  };
  for (let day = 0; day < days; day++) {
    const rows = rowsOf(day);
    for (const format of ['parquet', 'csv', 'json']) await add(format, day, format, rows);
    await add('ragged', day, 'csv', rows, day === 15 ? '99999,1\n' : '');
    const changes = { 9: "'x' AS extra, *", 15: '* EXCLUDE (units)' };
    await add('evolved', day, 'parquet', `SELECT ${changes[day] ?? '*'} FROM (${rows})`);
    await add('retyped', day, 'parquet', day === 15 ? `SELECT * REPLACE (units / 2 AS units) FROM (${rows})` : rows);
  }
  const everyDay = Array.from({ length: days }, (_, day) => `SELECT *, ${day} AS day FROM (${rowsOf(day)})`);
  await write(delta, everyDay.join(' UNION ALL '), 'table', ['day']);
  for (const { key } of await new LocalStore(local).list()) objects.set(key, readFileSync(join(local, key)));
  for (const [folder, fileOf] of Object.entries(oddTables)) {
    for (let day = 0; day < 12; day++) {
      const [ending, content] = fileOf(day);
      objects.set(`${folder}/${10 + day}${ending}`, Buffer.from(content));
    }
  }
  objects.set('units/units.csv', Buffer.from(['units', ...Array(50).keys()].join('\n')));

  expect((await s3.fetch(`${endpoint}/${bucket}`, { method: 'PUT' })).ok).toBe(true);
  for (const [key, body] of objects) {
    expect((await s3.fetch(`${endpoint}/${bucket}/${key}`, { method: 'PUT', body })).ok).toBe(true);
    const [folder] = key.split('/');
    sizes.set(folder, (sizes.get(folder) ?? 0) + body.length);
  }
});

const properties = [
  column('id', 'integer', { unique: true }),
  column('units', 'integer', { required: true, logicalTypeOptions: { minimum: 0 } }),
  column('note', 'string', { quality: [{ metric: 'nullValues', unit: 'percent', mustBeLessThan: 30 }] }),
  column('at', 'timestamp'),
  withOptions('day', 'integer', { maximum: 21 }),
];
const sqlRule = (query: string) => ({ type: 'sql', query, mustBe: 0 });
const quality = [{ metric: 'rowCount', mustBe: 1 }, sqlRule('SELECT count(*) FROM {object} WHERE units > id')];
const slaProperties = [{ property: 'freshness', value: 1, unit: 'h', element: 'at' }];

function check(folder: string, share: number, table = {}, options = {}, others: object[] = []) {
  const server = { type: 's3', path: undefined, format: undefined, location: `s3://${bucket}/{model}` };
  const schema = [{ name: folder, properties, quality, ...table }, ...others];
  const settings = new Settings({
    DATACONTRACT_S3_ENDPOINT_URL: endpoint,
    DATACONTRACT_S3_ACCESS_KEY_ID: accessKeyId,
    DATACONTRACT_S3_SECRET_ACCESS_KEY: secretAccessKey,
    TROTH_MAX_SCRATCH_GB: String((share * sizes.get(folder)) / 1e9),
  });
  const now = new Date('2027-01-01');
  const contract = contractOf(schema, server, {
    slaProperties: others.length > 0 || folder in oddTables ? [] : slaProperties,
  });
  return runContract(contract, { settings, samples: true, now, ...options });
}

const findings = ({ checks }) =>
  checks
    .filter(({ result }) => result !== 'passed')
    .map(({ key, result, reason, diagnostics, failedSamples }) => ({
      key,
      result,
      reason,
      value: diagnostics?.value,
      samples: failedSamples?.length,
    }));

async function expectSameInBatches(folder: string, ...rest) {
  const [whole, batched] = [await check(folder, 10, ...rest), await check(folder, 0.8, ...rest)];
  expect(batched.datasets[0]?.notes.join(), reasons(batched)).toMatch(/24 files, fetched in \d+ batches/);
  expect(whole.datasets[0].notes.join()).not.toMatch(/fetched in/);
  expect(findings(batched)).toEqual(findings(whole));
  expect(batched.datasets[0].rowCount).toBe(whole.datasets[0].rowCount);
  return batched;
}

test.each(['parquet', 'csv', 'json', 'delta'])('%s that does not fit gives the counts of one pass', async (folder) => {
  const run = await expectSameInBatches(folder);
  expect(problems(run)).toMatchObject({
    [`${folder}__id__field_unique`]: 1,
    [`${folder}__units__field_minimum`]: 9,
    [`${folder}__day__field_maximum`]: 2 * rowsPerDay,
    [`${folder}__row_count`]: days * rowsPerDay,
  });
  expect(run.checks.find(({ type }) => /freshness/.test(type)).result).toBe('failed');
  const { failedSamples, sampleLocations } = run.checks.find(({ key }) => key.endsWith('units__field_minimum'));
  expect(failedSamples).toHaveLength(5);
  for (const [index, { id }] of failedSamples.entries()) {
    const file = expect.stringMatching(new RegExp(`day=0?${Math.floor(id / rowsPerDay)}/`));
    expect(sampleLocations[index]).toMatchObject({ file, row: (id % rowsPerDay) + 1 });
  }
});

test('so do a filter, a late ragged row, files that add or lack a column, and a foreign key', async () => {
  for (const folder of ['parquet', 'csv']) await expectSameInBatches(folder, { quality: [] }, { filter: 'id % 2 = 1' });
  expect(reasons(await expectSameInBatches('ragged'))).toMatch(/fields/);
  expect(problems(await expectSameInBatches('evolved'))).toMatchObject({ evolved__units__field_required: rowsPerDay });
  const relationships = [{ type: 'foreignKey', from: 'csv.units', to: 'units.units' }];
  const parent = { name: 'units', properties: [column('units', 'integer')] };
  const run = await expectSameInBatches('csv', { relationships }, {}, [parent]);
  expect(run.checks.find(({ type }) => /foreign/.test(type)).diagnostics.value).toBe(9);
});

const idOnly = { properties: [column('id', 'integer')] };
const dated = { properties: [column('value', 'date')] };

test.each([
  ['plain', { properties: [] }, 'error'],
  ['late_key', { ...idOnly, quality: [sqlRule('SELECT count(*) FROM {object} WHERE x::INTEGER < 0')] }, 'failed'],
  ['gaps', idOnly, 'passed'],
  ['gaps', { properties: [column('absent', 'string')] }, 'failed'],
  ['mixed', idOnly, 'error'],
  ['unnamed', idOnly, 'passed'],
  ['day_first', dated, 'passed'],
  ['either_first', dated, 'error'],
  ['open_quote', idOnly, 'error'],
])('%s with %j has the result of one pass', async (folder, table, result) => {
  const run = (share: number) => check(folder, share, { quality: [], ...table });
  const [whole, batched] = [await run(10), await run(1.1)];
  expect([whole.result, batched.result], reasons(batched)).toEqual([result, result]);
  expect(new Set(reasons(batched).split('\n'))).toEqual(new Set(reasons(whole).split('\n')));
});

test('the disk never holds more than the limit', async () => {
  const folder = folderWith();
  vi.stubEnv('TMPDIR', folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  let most = 0;
  const watch = setInterval(() => {
    const found = readdirSync(folder, { recursive: true }).map((name) =>
      statSync(join(folder, String(name)), { throwIfNoEntry: false }),
    );
    most = Math.max(
      most,
      found.reduce((bytes, stats) => bytes + (stats?.size ?? 0), 0),
    );
  }, 2);
  const run = await check('json', 0.4).finally(() => clearInterval(watch));
  expect(run.datasets[0].rowCount).toBe(days * rowsPerDay);
  expect(most).toBeGreaterThan(0);
  expect(most).toBeLessThan(0.4 * sizes.get('json'));
});

test.each([
  ['retyped', {}, 'the files differ in the column units'],
  [
    'parquet',
    { quality: [sqlRule('SELECT count(DISTINCT units) FROM {object}')] },
    'a rule reads the table as a whole',
  ],
  ...[{ expression: 'units <= units.mean() * 2' }, { column: 'units', statistic: 'sum', mustBe: 0 }].map((rule) => [
    'parquet',
    { quality: [{ type: 'custom', engine: 'troth', implementation: { ...rule, where: 'units > 0' } }] },
    'a rule reads the table as a whole',
  ]),
])('%s with %j is fetched at once, or refused with the reason', async (folder, table, reason) => {
  expect(findings(await check(folder, 1.5, table))).toEqual(findings(await check(folder, 10, table)));
  const refused = await check(folder, 0.8, table);
  expect(refused.result).toBe('error');
  expect(reasons(refused)).toContain(`All files are fetched at once, because ${reason}`);
});

test.each(['parquet', 'delta', 'evolved', 'csv'])('splits of %s give the same in batches', async (folder) => {
  const note = { ...properties[2], logicalTypeOptions: { pattern: '^(?:[^0].|0[^0])' } };
  const table = { properties: properties.with(2, note) };
  const run = await expectSameInBatches(folder, table, { scan: { threads: 2, splitBytes: 50_000 } });
  expect(problems(run)[`${folder}__note__field_regex`]).toBeGreaterThan(50);
  const evidence = ({ checks }) =>
    checks.map(({ diagnostics, failedSamples, sampleLocations }) => [
      diagnostics?.value,
      failedSamples,
      sampleLocations,
    ]);
  expect(evidence(run)).toEqual(evidence(await check(folder, 0.8, table)));
});
