import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { isStableCondition } from '../../src/scan/incremental/stable-condition.ts';
import { quoteText } from '../../src/support/sql-text.ts';
import { checkPath, column, problems } from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';

function place(format = 'csv') {
  const root = folderWith();
  const [data, home] = [join(root, 'data'), join(root, 'home')];
  const check = async (properties, { incremental = true, ...extras } = {}) => {
    // A file is remembered only once its time stamp can no longer hide a change.
    if (incremental) await sleep(25);
    const settings = new Settings({ TROTH_HOME: home });
    return checkPath(data, properties, { keys: { format }, settings, incremental, ...extras });
  };
  const write = (name, text) => {
    mkdirSync(dirname(join(data, name)), { recursive: true });
    writeFileSync(join(data, name), text);
  };
  const cached = () =>
    readdirSync(home, { recursive: true, encoding: 'utf8' })
      .map((name) => join(home, name))
      .filter((path) => statSync(path).isFile())
      .sort((a, b) => statSync(a).size - statSync(b).size);
  return { data, home, check, write, cached };
}

const filesRead = (run) => /read (\d+ of \d+) files/.exec(run.datasets[0].notes.join())?.[1];
const outcome = (run) => ({
  result: run.result,
  rows: run.datasets.map(({ rowCount }) => rowCount),
  checks: run.checks.map(({ id, ...check }) => check),
});

const row = fc.record({
  id: fc.option(fc.integer({ min: 1, max: 40 }), { freq: 12 }),
  code: fc.constantFrom('ab', 'abc', 'ab', 'X', null),
  price: fc.constantFrom(1, 2.5, 9, 10, 100, -3, null),
  at: fc.constantFrom('2026-03-01 10:00:00', '2026-03-02 09:00:00', '2025-12-31 23:59:59', null),
});
const rules = fc.record({
  maximum: fc.constantFrom(9, 99),
  pattern: fc.constantFrom('^[a-c]+$', '^ab$'),
  priceType: fc.constantFrom('number', 'number', 'integer'),
  key: fc.constantFrom(['id', 'region'], ['code', 'at']),
  filter: fc.constantFrom(undefined, undefined, 'id > 10'),
});
const slot = fc.nat(4);
const writing = fc.record({ write: slot, rows: fc.array(row, { maxLength: 5 }), lacksCode: fc.nat(5).map((n) => !n) });
const step = fc.oneof(
  { weight: 5, arbitrary: writing },
  { weight: 2, arbitrary: fc.record({ remove: slot }) },
  { weight: 2, arbitrary: fc.record({ rules }) },
  { weight: 2, arbitrary: fc.record({ damage: fc.nat(), how: fc.constantFrom('flip', 'cut', 'remove') }) },
);

const contractFor = ({ maximum, pattern, priceType, key, filter }) => [
  [
    column('id', 'integer', { required: true, unique: true }),
    column('region', 'string', { logicalTypeOptions: { maxLength: 1 } }),
    column('code', 'string', {
      logicalTypeOptions: { pattern },
      quality: [{ metric: 'nullValues', unit: 'percent', mustBeLessThan: 20 }],
    }),
    column('price', priceType, { logicalTypeOptions: { maximum } }),
    column('at', 'timestamp'),
  ],
  {
    filter,
    now: new Date('2026-03-03'),
    top: { slaProperties: [{ property: 'latency', value: 20, unit: 'h', element: 't.at' }] },
    table: {
      quality: [
        { metric: 'rowCount', mustBeGreaterThan: 6 },
        { metric: 'duplicateValues', arguments: { properties: key }, mustBe: 0 },
        { type: 'sql', query: 'SELECT count(*) FROM {object} WHERE abs(price) > id', mustBe: 0 },
        ...(maximum === 9 ? [] : [{ type: 'sql', query: 'SELECT count(DISTINCT code) FROM {object}', mustBe: 1 }]),
      ],
    },
  },
];

test.each(['csv', 'parquet', 'json'])(
  'an incremental run on %s equals a full one, whatever changed',
  async (format) => {
    const database = await DuckDb.open();
    const property = fc.asyncProperty(rules, fc.array(step, { minLength: 6, maxLength: 6 }), async (first, steps) => {
      const { data, check, write, cached } = place(format);
      const nameOf = (index) => `region=${['a', 'bb'][index % 2]}/${index}.${format}`;
      const save = async (index, rows, lacksCode = false) => {
        write(nameOf(index), '');
        const shape = '[{"id":"BIGINT","code":"VARCHAR","price":"DOUBLE","at":"TIMESTAMP"}]';
        await database.run(
          `COPY (SELECT * ${lacksCode ? 'EXCLUDE (code)' : ''} FROM (SELECT unnest(from_json(${quoteText(JSON.stringify(rows))}, '${shape}'), recursive := true)))
           TO ${quoteText(join(data, nameOf(index)))} (FORMAT ${format})`,
        );
      };
      await save(5, [{ id: 20, code: 'ab', price: 1, at: '2026-01-01 00:00:00' }]);
      await save(0, [{ id: 21, code: 'X', price: 100 }]);
      let current = first;
      await check(...contractFor(current));
      for (const change of steps) {
        if ('write' in change) await save(change.write, change.rows, change.lacksCode);
        else if ('remove' in change) rmSync(join(data, nameOf(change.remove)), { force: true });
        else if ('rules' in change) current = change.rules;
        else {
          const path = cached()[change.damage % cached().length];
          const bytes = readFileSync(path);
          bytes[change.damage % bytes.length] ^= 1;
          if (change.how === 'remove') rmSync(path);
          else writeFileSync(path, change.how === 'cut' ? bytes.subarray(0, -3) : bytes);
        }
        const [properties, extras] = contractFor(current);
        const incremental = await check(properties, extras);
        expect(filesRead(incremental)).toBeDefined();
        expect(outcome(incremental)).toEqual(outcome(await check(properties, { ...extras, incremental: false })));
      }
    });
    try {
      await fc.assert(property, { seed: 12, numRuns: Number(process.env.PROPERTY_RUNS ?? 2), endOnFailure: true });
    } finally {
      database.close();
    }
  },
  300_000,
);

const keyed = [column('id', 'integer', { unique: true }), column('n', 'integer', { required: true })];

test('only new files are read, and those that share a key with them', async () => {
  const { data, check, write } = place();
  for (const id of [1, 2, 3]) write(`${id}.csv`, `id,n\n${id},0\n`);
  expect(filesRead(await check(keyed))).toBe('3 of 3');
  expect(filesRead(await check(keyed))).toBe('0 of 3');
  write('4.csv', 'id,n\n4,0\n');
  expect(filesRead(await check(keyed))).toBe('1 of 4');
  write('5.csv', 'id,n\n2,0\n');
  const repeated = await check(keyed);
  expect([filesRead(repeated), problems(repeated)]).toEqual(['2 of 5', { id__field_unique: 1 }]);
  rmSync(join(data, '2.csv'));
  const mended = await check(keyed);
  expect([filesRead(mended), mended.result]).toEqual(['0 of 4', 'passed']);
});

test('damaged hashes do not hide a repeated key', async () => {
  const { check, write, cached } = place();
  write('1.csv', 'id,n\n1,0\n');
  await check(keyed);
  writeFileSync(cached()[0], Buffer.alloc(8));
  write('2.csv', 'id,n\n1,0\n');
  expect(problems(await check(keyed))).toEqual({ id__field_unique: 1 });
});

test('a rewrite that keeps the size and the modification time is seen', async () => {
  const { data, check, write } = place();
  for (const [cell, result] of [
    ['0', 'passed'],
    ['x', 'failed'],
  ]) {
    write('1.csv', `id,n\n1,${cell}\n`);
    utimesSync(join(data, '1.csv'), 1000, 1000);
    expect((await check(keyed)).result).toBe(result);
  }
});

test('a file is read again when its neighbours change what its dates mean', async () => {
  const { check, write } = place();
  const dated = [column('id', 'integer'), column('day', 'date', { logicalTypeOptions: { minimum: '2026-02-01' } })];
  write('1.csv', 'id,day\n1,01/02/2026\n');
  write('2.csv', 'id,day\n2,25/03/2026\n');
  expect((await check(dated)).result).toBe('passed');
  write('2.csv', 'id,day\n2,03/25/2026\n');
  expect(problems(await check(dated))).toEqual({ day__field_minimum: 1 });
});

test('freshness follows the clock, and nothing of a sensitive column is kept', async () => {
  const { check, write, cached } = place();
  write('1.csv', 'id,at\n123456789,2026-03-01 10:00:00\n');
  const top = { slaProperties: [{ property: 'latency', value: 1, unit: 'd', element: 't.at' }] };
  const properties = (rest) => [column('id', 'integer', { unique: true, ...rest }), column('at', 'timestamp', rest)];
  expect((await check(properties({}), { top, now: new Date('2026-03-02') })).result).toBe('passed');
  const later = await check(properties({}), { top, now: new Date('2026-03-03') });
  expect([filesRead(later), later.result]).toEqual(['0 of 1', 'failed']);
  expect(cached()).toHaveLength(2);
  expect((await check(properties({ classification: 'pii' }), { top, now: new Date('2026-03-02') })).result).toBe(
    'passed',
  );
  expect(cached().map((path) => /2026-03|123456789/.test(readFileSync(path, 'utf8')))).toEqual([false]);
});

test('a cache that cannot be written changes no verdict', async () => {
  const { home, check, write } = place();
  write('1.csv', 'id,n\n1,0\n1,\n');
  writeFileSync(home, '');
  const run = await check(keyed);
  expect(problems(run)).toEqual({ id__field_unique: 1, n__field_required: 1 });
  expect(run.datasets[0].notes.join()).toContain('the cache cannot be kept');
});

test.each([
  ['abs(t.total - 1e3) > 0.5 AND "Age" NOT IN (1, 2) OR total::TEXT LIKE \'now()\'', true],
  ['total IS DISTINCT FROM age', true],
  ['total > current_date', false],
  ['age(total) > INTERVAL 1 DAY', false],
  ['total."age" () > 1', false],
  ['random() < 0.5', false],
  ['total IN (FROM t)', false],
  ['total > (SELECT 1)', false],
])('%s is stable: %s', (condition, expected) => {
  expect(isStableCondition(condition, ['t', 'total', 'age', 'from'])).toBe(expected);
});
