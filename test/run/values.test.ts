import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../support/cli.ts';
import {
  checkOf,
  checkPath,
  checkText,
  column,
  parquetOf,
  problems,
  reasons,
  rowsRead,
  withOptions,
} from './harness.ts';

/** Reads each text as the column's type, after a first value that sets the spelling. Null means mistyped. */
async function read(property, first: string, texts: string[]) {
  const csv = `k,x\n${[...Array(30).fill(first), ...texts].map((text) => `k,"${text}"`).join('\n')}`;
  const { rows, run } = await rowsRead((extras) => checkText('t.csv', csv, [column('k', 'string'), property], extras));
  const values = rows.slice(30).map(([, value]) => value);
  expect(checkOf(run, 'x__field_type').diagnostics.value).toBe(values.filter((value) => value === null).length);
  return values;
}

describe('text is read as its declared type and never rounded', () => {
  test.each([
    [
      'integer',
      {},
      '1',
      { '007': '7', '-3': '-3', '+4': '4', '7.0': '7', '1e3': '1000', '9007199254740993': '9007199254740993' },
      ['1.5', '0x1F', '1_000', ' 7 ', '7 ', '1e-1', '9223372036854775808', '-', 'one'],
    ],
    [
      'number',
      {},
      '1.5',
      { '1e3': '1000', '.5': '0.5', '-2.5E-1': '-0.25' },
      ['1_0', 'Infinity', 'inf', '1e999', '+-1', '1.2.3', '1 ', '1,5'],
    ],
    [
      'number',
      { physicalType: 'decimal(4,2)' },
      '1.5',
      { '1.50000': '1.50', '99.99': '99.99', '15e-1': '1.50' },
      ['1.999', '-0.001', '100', '1e-3'],
    ],
    ['boolean', {}, 'true', { TRUE: 'true', False: 'false' }, ['yes', 't', '1']],
    [
      'date',
      {},
      '2024-01-01',
      { '2024-02-29': '2024-02-29', '2024-03-01 00:00:00': '2024-03-01' },
      ['infinity', 'epoch', '24-01-02', '2023-02-29', '2024-01-01 junk', '2024-01-01 09:00:00', '2024/01/02'],
    ],
    [
      'timestamp',
      {},
      '2024-01-01 00:00:00',
      {
        '2024-01-01T10:00:00+05:00': '2024-01-01 05:00:00',
        '2024-01-01 10:00:00 -0130': '2024-01-01 11:30:00',
        '2024-01-01T10:00:00.123Z': '2024-01-01 10:00:00.123',
        '2024-01-01': '2024-01-01 00:00:00',
        '2024-01-01 10:00+05': '2024-01-01 05:00:00',
      },
      ['2024-01-01T10:00:00+99:00', '2024-01-01 25:00:00', 'epoch'],
    ],
    [
      'timestamp',
      { logicalTypeOptions: { defaultTimezone: 'Europe/Paris' } },
      '2024-01-01 00:00:00',
      { '2024-07-01 12:00:00': '2024-07-01 10:00:00+00', '2024-07-01T12:00:00Z': '2024-07-01 12:00:00+00' },
      [],
    ],
    [
      'date',
      { logicalTypeOptions: { format: 'MM/dd/yyyy' } },
      '01/05/2024',
      { '01/05/2024': '2024-01-05' },
      ['2024-01-05', '1/5/2024', '13/01/2024'],
    ],
    ['time', {}, '10:00:00', { '23:59': '23:59:00' }, ['24:30:00', 'noon']],
  ])('%s %j', async (type, rest, first, good, bad) => {
    const values = await read(column('x', type, rest), first, [...Object.keys(good), ...bad]);
    expect(values).toEqual([...Object.values(good), ...bad.map(() => null)]);
  });

  test('one bad cell far down fails one check and names its row', async () => {
    const csv = `id,n\n${'1,2\n'.repeat(50_000)}2,1.5\n`;
    const run = await checkText('t.csv', csv, [column('id', 'integer'), column('n', 'integer', { required: true })]);
    expect(problems(run)).toEqual({ n__field_type: 1 });
    expect(checkOf(run, 'n__field_type')).toMatchObject({
      failedSamples: [{ n: 1.5 }],
      sampleLocations: [{ row: 50_001, line: 50_002 }],
    });
  });

  test('JSON values keep their own types', async () => {
    const json =
      '[{"n": "7", "s": 7, "b": "true"}, {"n": true, "s": "7"}, {"n": 1.5, "b": true}, {"n": 9007199254740993}, {"n": 9007199254740992}]';
    const run = await checkText('t.json', json, [
      column('n', 'integer', { unique: true }),
      column('s', 'string'),
      column('b', 'boolean'),
    ]);
    expect(problems(run)).toEqual({ n__field_type: 3, s__field_type: 1, b__field_type: 1 });
  });
});

describe('floats', () => {
  test('NaN is a missing value, and infinity is no number', async () => {
    const path = await parquetOf("SELECT unnest(['nan', 'inf', '1', NULL]::DOUBLE[]) AS x");
    const run = await checkPath(path, [
      column('x', 'number', { required: true, logicalTypeOptions: { minimum: 0, maximum: 5 } }),
    ]);
    expect(problems(run)).toEqual({ x__field_type: 1, x__field_required: 2, x__field_maximum: 1 });
    const text = await checkText('t.csv', 'k,x\na,NaN\nb,1', [
      column('k', 'string'),
      column('x', 'number', { required: true }),
    ]);
    expect(problems(text)).toEqual({ x__field_required: 1 });
  });

  test('a bound is rounded as the stored value was', async () => {
    const path = await parquetOf('SELECT 0.1::FLOAT AS x, 0.3::DOUBLE AS y');
    const options = { maximum: 0.1, multipleOf: 0.1 };
    expect(
      problems(
        await checkPath(path, [withOptions('x', 'number', options), withOptions('y', 'number', { multipleOf: 0.1 })]),
      ),
    ).toEqual({});
  });
});

describe('stored types', () => {
  test("Parquet's JSON is an object or an array only where its value is", async () => {
    const path = await parquetOf(
      `SELECT text::JSON AS a, text::JSON AS b FROM unnest(['{"n": 1}', '{"n": -1}', '[1]', '7', 'null', NULL]) AS t(text)`,
    );
    const run = await checkPath(path, [
      column('a', 'object', { properties: [withOptions('n', 'integer', { minimum: 0 })] }),
      column('b', 'array'),
    ]);
    expect(problems(run)).toEqual({ a__field_type: 2, 'a.n__field_minimum': 1, b__field_type: 3 });
  });

  test.each([
    ['NULL', 1],
    ["{'n': 1}", 1],
    ["'text'", 2],
  ])("Parquet's JSON is judged by value beside a file that stores %s", async (other, count) => {
    const folder = folderWith();
    await parquetOf(`SELECT unnest(['{"n": -1}', '7'])::JSON AS a`, join(folder, 'a.parquet'));
    await parquetOf(`SELECT ${other} AS a`, join(folder, 'b.parquet'));
    const a = column('a', 'object', { properties: [withOptions('n', 'integer', { minimum: 0 })] });
    const run = await checkPath(folder, [a], { keys: { format: 'parquet' } });
    expect(problems(run)).toEqual({ a__field_type: count, 'a.n__field_minimum': 1 });
  });

  test("Parquet's JSON may start with a line break, and SQL sees its undeclared keys", async () => {
    const path = await parquetOf(`SELECT '\n\t{"n": 1, "z": 2}'::JSON AS a`);
    const quality = [{ type: 'sql', query: "SELECT count(*) FROM {object} WHERE (a ->> 'z') = '2'", mustBe: 0 }];
    const a = column('a', 'object', { properties: [column('n', 'integer')] });
    expect(problems(await checkPath(path, [a], { table: { quality } }))).toEqual({ model_quality_sql_0: 1 });
  });

  test('digits in text are not integers, and widths are checked by range', async () => {
    const path = await parquetOf(
      "SELECT '1' AS a, 1 AS b, 5000000000 AS c, 5000000000 AS d, 200 AS e, 1.25::DECIMAL(10,3) AS f, 'abcd' AS g",
    );
    const run = await checkPath(path, [
      withOptions('a', 'integer', { minimum: 0 }),
      column('b', 'string'),
      column('c', 'integer'),
      column('d', 'integer', { physicalType: 'int4' }),
      withOptions('e', 'integer', { format: 'i8' }),
      column('f', 'number', { physicalType: 'decimal(5,1)' }),
      column('g', 'string', { physicalType: 'varchar(3)' }),
    ]);
    expect(problems(run)).toEqual({
      a__field_type: 'failed',
      a__field_minimum: 'failed',
      b__field_type: 'failed',
      d__field_type: 1,
      e__field_format: 1,
      f__field_type: 1,
      g__field_type: 1,
    });
  });

  test('times with no zone are in the declared one', async () => {
    const path = await parquetOf("SELECT TIMESTAMP '2026-07-01 12:00:00' AS x");
    const limited = (rest) =>
      checkPath(path, [withOptions('x', 'timestamp', { maximum: '2026-07-01T10:00:00Z', ...rest })]);
    expect(problems(await limited({ defaultTimezone: 'Europe/Paris' }))).toEqual({});
    expect(problems(await limited({ timezone: true }))).toEqual({ x__field_maximum: 1, x__field_timezone: 1 });
  });
});

describe('patterns mean what ECMA-262 says', () => {
  const texts = ['ab', 'a b', 'a\u00a0b', 'a\rb', 'ab\n', 'é', '😀', '٣', 'aab', 'A-1', 'a#b&c~'];
  test.each([
    '^a\\sb$',
    '^a.b$',
    '^ab$',
    '^\\u00e9$',
    '^.$',
    '^\\d$',
    '^(?<first>a)\\k<first>',
    '^(?=.*\\d)',
    '^[^\\W\\d]+$',
    '^\\p{Lu}',
    '\\bb',
    '^[\\w#&~-]+$',
    'a{2}|[^]{4}',
  ])('%s', async (pattern) => {
    const run = await checkPath('t.csv', [withOptions('x', 'string', { pattern })], {
      data: texts.map((x) => ({ x })),
    });
    expect(checkOf(run, 'x__field_regex').diagnostics.value).toBe(
      texts.filter((text) => !new RegExp(pattern, 'u').test(text)).length,
    );
  });

  test('one that backtracks without end is an error of its own', async () => {
    const run = await checkPath(
      't.csv',
      [column('x', 'string', { required: true, logicalTypeOptions: { pattern: '^(?=a)(a+)+$' } })],
      { data: [{ x: `${'a'.repeat(60)}!` }, {}] },
    );
    expect(problems(run)).toEqual({ x__field_required: 1, x__field_regex: 'error' });
    expect(reasons(run)).toContain('backtracks');
  });

  test.each([
    ['email', ['a.b+c@example.org'], ['a@b', 'a b@example.org', '.a@example.org']],
    ['uuid', ['123e4567-E89B-12d3-a456-426614174000'], ['123e4567']],
    ['uri', ['https://example.org/a?b=%20'], ['example.org', 'http://a b']],
    ['ipv4', ['10.0.0.255'], ['10.0.0.256', '01.2.3.4']],
    ['ipv6', ['::', '::1', 'fe80::1:2', '1:2:3:4:5:6:7:8', '::ffff:1.2.3.4'], ['1::2::3', '1:2:3:4:5:6:7', ':::']],
    ['date-time', ['2024-02-29T10:00:00Z'], ['2023-02-29T10:00:00Z']],
  ])('the format %s', async (format, good, bad) => {
    const run = await checkPath('t.csv', [withOptions('x', 'string', { format })], {
      data: [...good, ...bad].map((x) => ({ x })),
    });
    expect(checkOf(run, 'x__field_format').failedSamples).toEqual(bad.map((x) => ({ x })));
  });
});

describe('nested values', () => {
  const properties = [
    column('who', 'object', {
      properties: [column('age', 'integer', { required: true, logicalTypeOptions: { minimum: 0 } })],
    }),
    column('lines', 'array', {
      logicalTypeOptions: { minItems: 1, uniqueItems: true },
      items: {
        logicalType: 'object',
        properties: [column('sku', 'string', { unique: true, logicalTypeOptions: { pattern: '^S' } })],
      },
    }),
  ];
  const rows = [
    { who: { age: 3 }, lines: [{ sku: 'S1' }, { sku: 'x' }] },
    { who: { age: null }, lines: [] },
    { who: null, lines: [{ sku: 'S2' }, { sku: 'S2' }] },
    { who: { age: -1 }, lines: null },
  ];
  const expected = {
    'who.age__field_required': 1,
    'who.age__field_minimum': 1,
    lines__field_min_items: 1,
    lines__field_unique_items: 1,
    'lines[].sku__field_unique': 1,
    'lines[].sku__field_regex': 1,
  };

  test('give the same counts from JSON, memory and Parquet', async () => {
    expect(problems(await checkText('t.json', JSON.stringify(rows), properties))).toEqual(expected);
    expect(problems(await checkPath('t.json', properties, { data: rows }))).toEqual(expected);
    const structure = '[{"who": {"age": "INT"}, "lines": [{"sku": "VARCHAR"}]}]';
    const path = await parquetOf(
      `SELECT r.* FROM (SELECT unnest(from_json('${JSON.stringify(rows)}', '${structure}')) AS r)`,
    );
    expect(problems(await checkPath(path, properties))).toEqual(expected);
  });

  test('of the wrong kind fail only their type', async () => {
    const run = await checkPath('t.json', properties, { data: [{ who: 'text', lines: [{ sku: 5 }] }] });
    expect(problems(run)).toEqual({ who__field_type: 1, 'lines[].sku__field_nested_type': 1 });
  });
});
