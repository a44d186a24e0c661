import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parsePhysicalType } from '../../src/contract/physical-type.ts';
import { decimalTextSql } from '../../src/formats/parquet/wide-decimals.ts';
import { compareExactly } from '../../src/sql/duckdb/digits.ts';
import { compareDecimals, parseDecimal } from '../../src/support/decimal.ts';
import { checkPath, checkText, column, parquetOf, problems, query, reasons } from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';

const fixture = (name: string) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
const unique = (type: string, logicalTypeOptions = {}, rest = {}) => [
  column('v', type, { unique: true, logicalTypeOptions, ...rest }),
];
const listing = (validValues: string[]) => ({
  quality: [{ id: 'list', metric: 'invalidValues', arguments: { validValues }, mustBe: 0 }],
});
const csv = (...values: string[]) => `id;v\n${values.map((value, index) => `${index};${value}\n`).join('')}`;
const counts = (run) => Object.values(problems(run));

describe('text', () => {
  const second = '2026-01-01T00:00:00';
  test.each([
    ['timestamp', [`${second}.000000001Z`, `${second}.000000002Z`], `${second}.000000001Z`],
    ['timestamp', ['20260101T000000.0000001Z', '20260101T010000.0000002+0100'], `${second}.0000001Z`],
    ['time', ['10:00:00.000000001', '10:00:00.000000002'], '10:00:00.000000001'],
    ['time', ['12:00+02:00', '10:00:01Z'], '10:00:00'],
    ['number', ['9007199254740992', '9007199254740993'], 9007199254740992],
    ['number', ['100', '100.00000000000000000001'], 100],
    ['number', ['0,5', '0,50000000000000000001'], 0.5],
    ['number', ['-1', '-0.99999999999999999999'], -1],
  ])('the %s values %j differ, and only the second is above %s', async (type, values, maximum) => {
    expect(problems(await checkText('t.csv', csv(...values), unique(type, { maximum })))).toEqual({
      v__field_maximum: 1,
    });
  });

  test('a declared pattern keeps nanoseconds', async () => {
    const options = { format: 'dd/MM/yyyy HH:mm:ss.SSSSSSSSS', maximum: `${second}.0000009Z` };
    const text = csv('01/01/2026 00:00:00.000000900', '01/01/2026 00:00:00.000000901');
    expect(problems(await checkText('t.csv', text, unique('timestamp', options)))).toEqual({ v__field_maximum: 1 });
  });

  test('one value in two forms still repeats', async () => {
    const text = csv('12345678901234567890', '1.234567890123456789e19', '1.5', '1.50000000000000000000');
    expect(counts(await checkText('t.csv', text, unique('number')))).toEqual([2]);
  });

  test('lists, multiples and JSON strings', async () => {
    const text = csv('1', '1.00000000000000000001', '', '1.00000000000000000000');
    expect(counts(await checkText('t.csv', text, [column('v', 'number', listing(['1']))]))).toEqual([1]);
    const odd = csv('12345678901234567890', '12345678901234567891', '2.00000000000000000001');
    expect(counts(await checkText('t.csv', odd, unique('number', { multipleOf: 2 })))).toEqual([2]);
    const json = `{"v":"${second}.000000001Z"}\n{"v":"${second}.000000002Z"}\n`;
    expect(counts(await checkText('t.json', json, unique('timestamp', { maximum: `${second}Z` })))).toEqual([2]);
  });

  test.each([
    ['t.json', (text: string) => text],
    ['t.json.gz', gzipSync],
  ])('fractions in %s, where strings stay as they are', async (name, pack) => {
    const note = 'x: 0.10000000000000000001, \\"y\\": 1.0000000000000000001e2,';
    const numbers = ['100', '100.00000000000000000001', '1.0000000000000000000002e2', '99.9'];
    const text = numbers.map((number) => `{"v": ${number}, "note": "${note}"}\n`).join('');
    const properties = [
      ...unique('number', { maximum: 100 }),
      column('note', 'string', listing([JSON.parse(`"${note}"`)])),
    ];
    expect(problems(await checkText(name, pack(text), properties))).toEqual({ v__field_maximum: 2 });
  });

  test('a column that is declared a double holds the nearest one', async () => {
    const properties = unique('number', { maximum: 0.1 }, { physicalType: 'double' });
    expect(reasons(await checkText('t.csv', csv('0.10000000000000001'), properties))).toBe('');
  });

  test('accepted rows keep their digits, and rejected rows are private', async () => {
    const quarantine = folderWith();
    const text = `n,t\n12345678901234567891,${second}.000000001Z\nx,\n`;
    await checkText('t.csv', text, [column('n', 'number'), column('t', 'timestamp')], { quarantine });
    expect(await query(`SELECT n, t::VARCHAR AS t FROM '${quarantine}/t.accepted.parquet'`)).toEqual([
      { n: '12345678901234567891', t: '2026-01-01 00:00:00.000000001' },
    ]);
    expect(statSync(join(quarantine, 't.rejected.parquet')).mode & 0o777).toBe(0o600);
  });

  test('numbers that tie as doubles are ordered as their digits are', async () => {
    const tail = fc.string({ unit: fc.constantFrom(...'019'), maxLength: 3 });
    const stems = [
      '0.99999999999999999',
      '1.00000000000000000',
      '9.99999999999999999',
      '10.0000000000000000',
      '9.0000000000000000',
      '8.9999999999999999',
    ];
    const number = fc.tuple(fc.constantFrom(...stems), tail).map((pieces) => pieces.join(''));
    const pairs = fc
      .sample(fc.tuple(fc.constantFrom('', '-'), number, number), { seed: 1, numRuns: 1500 })
      .map(([sign, a, b]) => [sign + a, sign + b]);
    const value = (name: string) => ({ sql: `${name}::DOUBLE`, type: parsePhysicalType('double'), digits: name });
    const rows = await query(
      `SELECT ${compareExactly(value('a'), '<', value('b'))} AS less FROM (SELECT pair[1] AS a, pair[2] AS b FROM (SELECT unnest('${JSON.stringify(pairs)}'::JSON::VARCHAR[][]) AS pair))`,
    );
    expect(rows.map(({ less }) => less)).toEqual(
      pairs.map(([a, b]) => compareDecimals(parseDecimal(a), parseDecimal(b)) < 0),
    );
  });
});

describe('Parquet and Avro', () => {
  const steps = (type: string, start: string) =>
    parquetOf(`SELECT ('${start}.00000000' || n)::${type} AS v FROM range(1, 4) AS steps(n)`);

  test.each(['TIMESTAMP_NS', 'TIMESTAMPTZ_NS'])(
    '%s meets bounds, however near or far, and the present',
    async (type) => {
      const path = await steps(type, '2026-01-01 00:00:00');
      const table = {
        quality: [{ id: 'past', type: 'sql', query: 'SELECT count(*) FROM {object} WHERE v > now()', mustBe: 0 }],
      };
      const properties = unique('timestamp', {
        minimum: '2026-01-01T00:00:00.000000002Z',
        maximum: '9999-12-31T00:00:00Z',
      });
      expect(problems(await checkPath(path, properties, { table }))).toEqual({ v__field_minimum: 1 });
    },
  );

  test('times of day, and INT96', async () => {
    expect(
      counts(await checkPath(await steps('TIME_NS', '10:00:00'), unique('time', { maximum: '10:00:00.000000002' }))),
    ).toEqual([1]);
    expect(
      counts(
        await checkPath(await parquetOf("SELECT TIMETZ '10:00:00+00' AS v"), unique('time', { maximum: '09:00:00' })),
      ),
    ).toEqual([1]);
    const maximum = '2026-01-01T00:00:00.000000002Z';
    expect(counts(await checkPath(fixture('int96.parquet'), unique('timestamp', { maximum })))).toEqual([1]);
  });

  test.each(['parquet', 'avro'])('a decimal of 76 digits in %s keeps them all', async (format) => {
    const properties = unique('number', { minimum: 0, multipleOf: 0.1 });
    const run = await checkPath(fixture(`wide-decimals.${format}`), properties, { keys: { format } });
    expect(problems(run)).toEqual({ v__field_minimum: 1, v__field_multiple_of: 2 });
  });

  test("bytes give the decimal that BigInt's arithmetic does", async () => {
    const numbers = fc
      .sample(fc.bigInt({ min: 1n - 10n ** 76n, max: 10n ** 76n - 1n }), { seed: 1, numRuns: 200 })
      .concat(0n, -1n);
    const hex = numbers.map((number) =>
      BigInt.asUintN(256, number)
        .toString(16)
        .padStart(64, '0')
        .replace(/^(00)+(?=[0-7])|^(ff)+(?=[89a-f])/, ''),
    );
    const rows = await query(
      `SELECT ${decimalTextSql('bytes', { precision: 76, scale: 0 })} AS text FROM (SELECT unhex(unnest(['${hex.join("', '")}'])) AS bytes)`,
    );
    expect(rows.map(({ text }) => text)).toEqual(numbers.map(String));
  });

  test.each([
    ['9007199254740993::BIGINT', '9007199254740992::DOUBLE'],
    ['1.25::DECIMAL(38, 18)', '1::DECIMAL(38, 0)'],
    ["TIMESTAMP_NS '2026-01-01 00:00:00.000000001'", "TIMESTAMPTZ '2026-01-01 00:00:00+00'"],
  ])('%s and %s stay apart in one folder', async (first, second) => {
    const folder = folderWith();
    await parquetOf(`SELECT ${first} AS v`, join(folder, 'a.parquet'));
    await parquetOf(`SELECT ${second} AS v`, join(folder, 'b.parquet'));
    expect(
      reasons(await checkPath(join(folder, '*.parquet'), unique(first.includes('TIME') ? 'timestamp' : 'number'))),
    ).toBe('');
  });

  test('a bound beyond a decimal type can still be checked', async () => {
    const path = await parquetOf('SELECT 1.5::DECIMAL(38, 30) AS v');
    expect(reasons(await checkPath(path, unique('number', { maximum: 1e12, minimum: -1e12 })))).toBe('');
  });

  test('statistics of an unknown writer hide no row', async () => {
    const path = await parquetOf('SELECT unnest([1, 1094795585]) AS v');
    const bytes = readFileSync(path, 'latin1');
    const footer = bytes.length - 8 - Buffer.from(bytes, 'latin1').readUInt32LE(bytes.length - 8);
    writeFileSync(
      path,
      bytes.slice(0, footer) + bytes.slice(footer).replaceAll('AAAA', '\x02\0\0\0').replace('DuckDB', 'OtherW'),
      'latin1',
    );
    const table = {
      quality: [{ id: 'big', type: 'sql', query: 'SELECT sum(v) FROM {object} WHERE v > 9', mustBe: 0 }],
    };
    expect(counts(await checkPath(path, unique('integer', { maximum: 9 }), { table }))).toEqual([1, 1094795585]);
  });

  test('a page that fails its checksum is an error', async () => {
    const sound = readFileSync(fixture('checksums.parquet'), 'latin1');
    const check = (bytes: string) => checkText('t.parquet', Buffer.from(bytes, 'latin1'), unique('string'));
    expect(reasons(await check(sound))).toBe('');
    expect(reasons(await check(sound.replace('second', 'secant')))).toMatch(
      /t\.parquet: .*a page of v fails its checksum/,
    );
  });
});
