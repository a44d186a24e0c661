import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { mayReturnSensitive } from '../../src/checks/sensitive.ts';
import { checkPath, checkText, column, contractOf, parquetOf, problems, withOptions } from './harness.ts';

describe('sensitive values', () => {
  const restricted = { classification: 'restricted' };
  const { tables } = contractOf([
    { name: 't', properties: [column('id', 'integer'), column('price', 'number')] },
    { name: 'people', properties: [column('ssn', 'integer', restricted)] },
  ]);

  test.each([
    'SELECT count(*) * 0 + max(ssn) FROM people',
    'SELECT max("SSN") FROM people',
    'SELECT * FROM people',
    'SELECT DISTINCT * EXCLUDE (id) FROM people',
    'SELECT p FROM people p',
    'SELECT #1 FROM people',
    "SELECT max(columns('s.n')) FROM people",
    'SELECT id FROM (SELECT ssn AS id FROM people)',
    'SELECT id FROM people p(id)',
    'SELECT count(*) FROM t WHERE false UNION ALL FROM people',
    'SELECT /* count( */ ssn FROM people',
    'FROM people',
  ])('are withheld from %s', (query) => expect(mayReturnSensitive(query, tables, undefined)).toBe(true));

  test.each([
    'SELECT count(*) FROM people WHERE ssn > 0',
    'SELECT count(DISTINCT ssn) - count(*) AS repeats FROM people',
    'WITH x AS (SELECT ssn FROM people) SELECT count(*) FROM x',
    'SELECT 100.0 * avg(price * id) FROM {object} WHERE (id > 0)',
  ])('are not in %s', (query) => expect(mayReturnSensitive(query, tables, undefined)).toBe(false));

  test('stay out of the error for a JSON record that is no object', async () => {
    const run = await checkText('t.json', '{"ssn": 1}\n[7712345]\n', [column('ssn', 'integer', restricted)]);
    expect(run.result).toBe('error');
    expect(JSON.stringify(run)).not.toContain('7712345');
  });

  test('stay out of query results and ages', async () => {
    const properties = [column('ssn', 'integer', restricted), column('born', 'date', restricted)];
    const run = await checkText('t.csv', 'ssn,born\n7712345,1971-03-04\n', properties, {
      table: { quality: [{ type: 'sql', query: 'SELECT max(#1) FROM {object}', mustBe: 0 }] },
      top: { slaProperties: [{ property: 'retention', value: 1, unit: 'y', element: 't.born' }] },
    });
    expect(problems(run)).toEqual({ model_quality_sql_0: 'failed', born__servicelevel_retention: 'failed' });
    expect(JSON.stringify(run)).not.toMatch(/7712345|1971-03|age_seconds/);
  });
});

test.each([
  ['date', 'yyyy-mm-dd', '2024-12-31', '2024-13-01'],
  ['date', 'mm/dd/yyyy', '02/29/2024', '02/30/2024'],
  ['date', '%d/%m/%Y', '31/12/2024', '12/31/2024'],
  ['timestamp', '%Y-%m-%dT%H:%M:%S', '2024-12-31T23:59:59', '2024-12-31T23:60:00'],
  ['timestamp', 'YYYY-MM-DD HH:MM:SS', '2024-12-31 23:59:59', '2024-12-31 23:10:61'],
  ['timestamp', 'yyyy-mm-dd hh:mm:ss', '2024-12-31 23:59:59', '2024-13-01 10:00:00'],
  ['timestamp', "yyyy-MM-dd'T'HH:mmXXX", '2024-12-31T10:00+05:30', '2024-12-31T10:00+99:00'],
])('the %s format %s takes %s and not %s', async (type, format, good, bad) => {
  const run = await checkText('t.csv', `id,at\n1,${good}\n2,${bad}\n`, [withOptions('at', type, { format })]);
  expect(problems(run)).toEqual({ at__field_type: 1 });
  expect(run.checks.find(({ result }) => result === 'failed')?.failedSamples).toEqual([{ at: bad }]);
});

test('a physical type limits the values, whatever the logical type', async () => {
  const properties = [
    column('key', 'string', { physicalType: 'uuid' }),
    column('n', 'number', { physicalType: 'bigint' }),
  ];
  const key = '123e4567-e89b-12d3-a456-426614174000';
  const fromText = await checkText('t.csv', `key,n\nx,1.5\n${key},2\n`, properties);
  const stored = await checkPath(
    await parquetOf(`FROM (VALUES ('x', 1.5::DOUBLE), ('${key}', 2)) t(key, n)`),
    properties,
  );
  for (const run of [fromText, stored]) expect(problems(run)).toEqual({ key__field_type: 1, n__field_type: 1 });
});

test("the fields of an object that is stored as a map must fit the map's values", async () => {
  const object = column('o', 'object', { properties: [column('x', 'string')] });
  const run = await checkPath(await parquetOf("SELECT map {'x': 1} AS o"), [object]);
  expect(problems(run)).toEqual({ o__field_type: 'failed' });
});

test('one stored column does not stand for two that differ in letter case', async () => {
  const run = await checkPath(await parquetOf('SELECT 1 AS a'), [column('a', 'integer'), column('A', 'integer')]);
  expect(problems(run)).toEqual({ A__field_is_present: 'failed', A__field_type: 'skipped' });
});

test.each([
  ['t.csv', gzipSync('a,b\nx,1\n')],
  ['t.csv.gz', 'a,b\nx,1\n'],
  ['t.json', gzipSync('{"a": "x"}')],
])('%s is unpacked, or not, by its content', async (name, content) => {
  expect(problems(await checkText(name, content, [column('a', 'integer')]))).toEqual({ a__field_type: 1 });
});

test('a CSV cell that is declared as an object or array is read as JSON', async () => {
  const object = column('o', 'object', { properties: [column('y', 'integer', { required: true })] });
  const list = withOptions('l', 'array', { minItems: 1 });
  const rows = ['o,l', '"{""y"": 1}",[1]', 'hello,[]', '"{""y"": ""a""}",7', '{},', ',[2]'];
  expect(problems(await checkText('t.csv', rows.join('\n'), [object, list]))).toEqual({
    o__field_type: 1,
    'o.y__field_nested_type': 1,
    'o.y__field_required': 1,
    l__field_type: 1,
    l__field_min_items: 1,
  });
});

test('an expression does not pass because an undeclared CSV column is text', async () => {
  const quality = ['u != 10', "u != '10'"].map((expression) => ({
    type: 'custom',
    engine: 'troth',
    implementation: { expression },
  }));
  const run = await checkText('t.csv', 'a,u\n1,10\n2,9\n', [column('a', 'integer')], { table: { quality } });
  expect(problems(run)).toEqual({ model_expression: 'error', model_expression_2: 1 });
});

test('a date format that cannot be used is pointed out when the contract is read', () => {
  const { origin } = contractOf([{ name: 't', properties: [withOptions('at', 'date', { format: 'yyyy-QQ' })] }]);
  expect(origin.warnings).toEqual([expect.stringContaining('"QQ"')]);
});
