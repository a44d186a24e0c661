import { expect, test, vi } from 'vitest';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { keywords, parseSimpleSql } from '../../src/scan/plan/simple-sql.ts';
import { checkText, column, parquetOf, query, withOptions } from '../run/harness.ts';
import { randomOf } from './random-tables.ts';
import { checkBothWays } from './same-as-sql.ts';

const counting = (condition: string) => ({
  type: 'sql',
  query: `SELECT count(*) FROM {object} WHERE ${condition}`,
  mustBe: 0,
});

test("no word that DuckDB reserves is taken for a column's name", async () => {
  const rows = await query("SELECT keyword_name AS word FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'");
  expect(rows.filter(({ word }) => !keywords.has(word) && parseSimpleSql(`${word} IS NULL`, 't'))).toEqual([]);
});

test.each([
  'a > 1) OR (b > 1',
  'a > 1; SELECT 1',
  'a > 1 -- b',
  'a > 1 /* b */',
  "a IN (FROM 'other.csv')",
  "getenv('HOME') = 'x'",
  'other.a > 1',
  "a = e'x'",
  'a !=- 1',
  'a < b < c',
  "a = 'open",
])('%s is left to the engine and its guard', (condition) => {
  expect(parseSimpleSql(condition, 't')).toBeUndefined();
});

test('random conditions count the rows that DuckDB counts, and fail where it fails', async () => {
  const r = randomOf(7);
  const number = (depth: number): string => {
    if (depth === 0 || r.chance(0.3))
      return r.pick(['small', 'big', 'price', 'ratio', '3', '0.1', '100', '1e1', '2.50']);
    const [a, b] = [number(depth - 1), number(depth - 1)];
    return r.pick([
      `${a} + ${b}`,
      `${a} - ${b}`,
      `${a} * ${b}`,
      `(${a}) / ${b}`,
      `abs(${a})`,
      `coalesce(${a}, ${b})`,
      `-(${a})`,
    ]);
  };
  const comparison = () => {
    const [a, b, c] = [number(2), number(1), number(0)];
    return r.pick([
      `${a} ${r.pick(['=', '<>', '<', '>='])} ${b}`,
      `${a} NOT BETWEEN ${b} AND ${c}`,
      `${a} IN (${b}, ${c})`,
      `${a} IS NULL`,
    ]);
  };
  const quality = Array.from({ length: 24 }, () =>
    counting(r.pick([comparison(), `NOT ${comparison()} AND ${comparison()}`, `${comparison()} OR ${comparison()}`])),
  );
  const path = await parquetOf(
    `SELECT nullif(n % 5, 4)::TINYINT AS small, (n * n - 9)::BIGINT AS big, (nullif(n % 7, 2) / 10)::DECIMAL(9,2) AS price,
       CASE n WHEN 5 THEN 'nan' WHEN 6 THEN NULL ELSE n % 4 / 10 END AS ratio FROM range(60) AS numbers(n)`,
  );
  const properties = [
    column('small', 'integer'),
    column('big', 'integer'),
    column('price', 'number'),
    column('ratio', 'number'),
  ];
  for (const some of [quality.slice(0, 12), quality.slice(12)]) {
    const { statements } = await checkBothWays(path, properties, { table: { quality: some } });
    expect(statements.join()).toContain('troth_place');
  }
}, 60_000);

const properties = [column('id', 'integer', { unique: true }), withOptions('code', 'string', { pattern: '^[a-z]+$' })];

test('a clean file with simple rules needs no engine', async () => {
  const start = vi.spyOn(DuckDb.prototype, 'start');
  const run = await checkText('t.csv', 'id,code\n1,a\n2,b\n', properties, {
    table: { quality: [counting('id * 2 > 9')] },
  });
  expect([run.result, start.mock.calls.length]).toEqual(['passed', 0]);
  start.mockRestore();
});

test('--explain gives the plan, and only the statements that the whole table needs', async () => {
  const printed: string[] = [];
  const quality = [counting('id * 2 > 9'), counting("upper(code) = 'X'")];
  await checkText('t.csv', 'id,code\n1,a\n', properties, { table: { quality }, explain: (text) => printed.push(text) });
  expect(printed).toEqual([
    expect.stringMatching(
      /1 file in 1 split.*column code: text, 1 test.*condition: \(id \* 2 > 9\).*key: id.*whole table: 1 measure/s,
    ),
    expect.stringMatching(/upper\(code\).*read_csv/s),
  ]);
  expect(printed[1]).not.toContain('id * 2');
});
