import { describe, expect, it } from 'vitest';
import { bigQueryRules } from '../../src/engines/bigquery/dialect.ts';
import { mysqlRules } from '../../src/engines/mysql/dialect.ts';
import { postgresRules } from '../../src/engines/postgres/dialect.ts';
import { snowflakeRules } from '../../src/engines/snowflake/dialect.ts';
import { sparkRules } from '../../src/engines/spark/dialect.ts';
import { sqliteRules } from '../../src/engines/sqlite/dialect.ts';
import { trinoRules } from '../../src/engines/trino/dialect.ts';
import { guardQuery, type QueryRules } from '../../src/sql/guard/query-guard.ts';

const guard = (sql: string, rules: QueryRules, extra?: string) => () =>
  guardQuery(sql, rules, {
    paths: [rules === snowflakeRules ? ['SHOP', 'SALES', 'ORDERS'] : ['my-shop', 'sales', 'orders']],
    variable: 'EXTRA_TABLES',
    extra,
  });

describe('a read-only query over the declared tables is let through', () => {
  it.each([
    ['SELECT count(*) FROM orders;', postgresRules],
    [
      'select 1 from "sales"."orders" o join ORDERS p using (id), sales.orders q group by a, b order by c, d',
      postgresRules,
    ],
    [
      "SELECT extract(epoch FROM made), substring(a FROM 2 FOR 3), trim(BOTH 'x' FROM a) FROM orders WHERE a IS DISTINCT FROM b",
      postgresRules,
    ],
    [
      "SELECT 1 FROM orders WHERE note = 'DELETE FROM x; --' AND note LIKE 'a\\_' ESCAPE '\\' -- it's fine\r\n/* into */",
      postgresRules,
    ],
    ['WITH a (n) AS (SELECT 1), b AS MATERIALIZED (SELECT * FROM a) SELECT * FROM a, b', postgresRules],
    ['WITH RECURSIVE r AS (SELECT 1 UNION ALL SELECT 1 FROM r) SELECT * FROM r', postgresRules],
    [
      'SELECT 1 FROM orders o, LATERAL unnest(o.tags) WITH ORDINALITY t(a, b), (VALUES (1, 2), (3, 4)) v(c, d)',
      postgresRules,
    ],
    [
      'SELECT sum(a) OVER w, o.update FROM orders o JOIN orders p ON o.a = ANY (ARRAY[p.a, p.b]) WINDOW w AS (), v AS ()',
      postgresRules,
    ],
    ['(SELECT 1 FROM orders) UNION (SELECT pg_typeof(a) FROM (orders CROSS JOIN orders AS p))', postgresRules],
    ["SELECT INSERT(a, 1, 2, 'it\\'s'), \"delete\", 1--1 FROM `orders` LIMIT 1, 2 # note", mysqlRules],
    ["SELECT a FROM orders UNION ALL SELECT a, b FROM orders EXCEPT VALUES ('a', b), ('c', d)", postgresRules],
    ["WITH v AS (VALUES ('a'), ('b')) SELECT 1 FROM v, (VALUES ROW('a', 1), ROW('b', 2)) w", mysqlRules],
    ["SELECT 1 FROM VALUES ('a', 1), ('b', 2) AS v(a, b), orders SORT BY a, b", sparkRules],
    ['SELECT 1 FROM orders JOIN orders AS p ON 1 = 1 WHERE a IN (1, 2)', sqliteRules],
    ['SELECT 1 FROM `my-shop.sales.orders` AS o, my-shop.sales.orders, UNNEST(o.tags)', bigQueryRules],
    ['SELECT 1 FROM orders, LATERAL FLATTEN(input => tags), TABLE(FLATTEN(tags))', snowflakeRules],
    [
      "SELECT payload:from.id, payload:update FROM orders WHERE kind = 'procedure' AND procedure <> '->>'",
      snowflakeRules,
    ],
    ["SELECT v:from FROM orders, LATERAL variant_explode(v) WHERE note LIKE '%using' OR note = 'x'", sparkRules],
    ["SELECT 1 FROM orders WHERE note = 'AI.generate(x)'", bigQueryRules],
  ])('%s', (sql, rules) => expect(guard(sql, rules)).not.toThrow());

  it('leaves a path from an alias to the server, and refuses one that starts at no alias', () => {
    expect(guard('SELECT 1 FROM orders o, o.items i, i.parts', bigQueryRules)()).toEqual([
      ['o', 'items'],
      ['i', 'parts'],
    ]);
    expect(guard('SELECT 1 FROM orders o, hr.salaries', bigQueryRules)).toThrow(/hr\.salaries/);
    expect(guard('SELECT 1 FROM orders o, o.items', postgresRules)).toThrow(/o\.items/);
  });

  it('takes more tables from the settings', () => {
    expect(guard('SELECT 1 FROM ref.countries', postgresRules, 'other, REF.countries')).not.toThrow();
    expect(guard('SELECT 1 FROM anything', postgresRules, '*')).not.toThrow();
  });
});

describe("a table's name is read in the letter case that its database reads it", () => {
  const reads =
    (written: string, stored: string, rules: QueryRules, before = '') =>
    () =>
      guardQuery(`${before} SELECT 1 FROM ${written}`, rules, {
        paths: [['sales', stored]],
        variable: '',
        extra: undefined,
      });

  it.each([
    ['ORDERS', 'orders', postgresRules],
    ['"Orders"', 'Orders', postgresRules],
    ['orders', 'ORDERS', snowflakeRules],
    ['"sales"."orders"', 'orders', snowflakeRules],
    ['Orders', 'Orders', mysqlRules],
    ['`sales.Orders` o', 'Orders', bigQueryRules],
    ['"ORDERS"', 'Orders', trinoRules],
    ['SALES.`ORDERS`', 'Orders', sparkRules],
    ['[orders]', 'Orders', sqliteRules],
  ])('%s is %s', (written, stored, rules) => expect(reads(written, stored, rules)).not.toThrow());

  it.each([
    ['"Orders"', 'orders', postgresRules],
    ['Orders', 'Orders', postgresRules],
    ['"SALES".orders', 'orders', postgresRules],
    ['"sales.orders"', 'orders', postgresRules],
    ['orders', 'orders', snowflakeRules],
    ['"orders"', 'ORDERS', snowflakeRules],
    ['ORDERS', 'orders', mysqlRules],
    ['sales.Orders', 'orders', bigQueryRules],
    ['Été', 'été', sqliteRules],
  ])('%s is not %s', (written, stored, rules) => expect(reads(written, stored, rules)).toThrow(/does not declare/));

  it('holds for common table expressions and extra tables too', () => {
    const defining = 'WITH Salaries AS (SELECT 1)';
    expect(reads('salaries', 'orders', mysqlRules, defining)).toThrow(/salaries/);
    expect(reads('salaries', 'orders', bigQueryRules, defining)).not.toThrow();
    expect(reads('"salaries"', 'orders', postgresRules, defining)).not.toThrow();
    expect(guard('SELECT 1 FROM "Rates"', postgresRules, 'rates')).toThrow(/Rates/);
    expect(guard('SELECT 1 FROM "Rates"', postgresRules, '"Rates"')).not.toThrow();
  });
});

describe('anything else is refused', () => {
  it.each([
    ['DROP TABLE orders', postgresRules, /not a SELECT/],
    ['SELECT 1; SELECT 2', postgresRules, /more than one/],
    ['WITH gone AS (DELETE FROM orders RETURNING 1) SELECT 1', postgresRules, /DELETE/],
    ['WITH a AS (SELECT 1) INSERT INTO orders SELECT 1', sparkRules, /INSERT/],
    ["SELECT 1 INTO OUTFILE 'copy'", mysqlRules, /INTO/],
    ['SELECT 1 FROM orders FOR SHARE', postgresRules, /FOR/],
    ['SELECT 1) AS a, (SELECT 1', postgresRules, /brackets/],
    ["SELECT 'open", postgresRules, /never closed/],
    ['SELECT 1 FROM salaries', postgresRules, /salaries.*does not declare/],
    ['SELECT 1 FROM orders AS values(a), salaries', postgresRules, /salaries/],
    ['WITH values AS (SELECT 1) SELECT 1 FROM values v, salaries', postgresRules, /salaries/],
    ['WITH sort AS (SELECT 1) SELECT 1 FROM sort by(a), salaries', postgresRules, /salaries/],
    ['SELECT pay, s.is distinct FROM salaries s', postgresRules, /salaries/],
    ['SELECT 1 FROM VALUES (1), (2) AS v, salaries', sparkRules, /salaries/],
    ['SELECT 1 FROM VALUES (1), (2), salaries', snowflakeRules, /SALARIES/],
    ['SELECT 1 FROM orders AS select JOIN orders ON true, salaries', sparkRules, /salaries/],
    ['SELECT 1 FROM hr.orders', postgresRules, /hr\.orders/],
    ['SELECT 1 FROM orders JOIN orders p ON 1 = 1, salaries', postgresRules, /salaries/],
    ['SELECT 1 FROM orders WHERE EXISTS (TABLE salaries)', postgresRules, /salaries/],
    ['SELECT (SELECT max(a) FROM ((salaries)))', postgresRules, /salaries/],
    ['WITH salaries AS (SELECT * FROM salaries) SELECT 1', postgresRules, /salaries/],
    ['WITH salaries (a) AS (SELECT * FROM salaries) SELECT 1', postgresRules, /salaries/],
    ['SELECT 1 FROM (WITH salaries AS (SELECT 1) SELECT 1) a, salaries', postgresRules, /salaries/],
    ['SELECT 1 FROM orders WHERE 1 IN salaries', sqliteRules, /salaries/],
    ["SELECT 1 FROM 'salaries'", sqliteRules, /not a table/],
    ['SELECT 1 FROM text.`notes.txt`', sparkRules, /notes\.txt/],
    ["SELECT 1 FROM TABLE(other.system.query(query => 'x'))", trinoRules, /function other\.system\.query/],
    ['SELECT pg_catalog."pg_read_file" (\'notes\')', postgresRules, /calls/],
    ["SELECT ('notes'::text).pg_read_file", postgresRules, /calls/],
    ["SELECT query_to_xml('x', true, true, '')", postgresRules, /calls/],
    ["SELECT set_config('a', 'b', true)", postgresRules, /calls/],
    ["SELECT LOAD_FILE('notes')", mysqlRules, /calls/],
    ["SELECT writefile('notes', 'x')", sqliteRules, /calls/],
    ["SELECT reflect('a', 'b')", sparkRules, /calls/],
    ["SELECT TRANSFORM(a) USING 'program' FROM orders", sparkRules, /USING/],
    ["SELECT TRANSFORM(a) USING /* a */ r'program' FROM orders", sparkRules, /USING/],
    ["WITH p AS /* a */ PROCEDURE () RETURNS int AS 'x' CALL p()", snowflakeRules, /PROCEDURE/],
    ['SELECT a:b FROM salaries', snowflakeRules, /SALARIES/],
    ['SELECT `AI` /* a */ . `GENERATE_BOOL`(a) FROM orders', bigQueryRules, /AI/],
    ["SELECT '${env:NAME}'", sparkRules, /\$\{/],
    ['SELECT SYSTEM$ABORT_SESSION(1)', snowflakeRules, /calls/],
    ['SELECT 1 ->> DROP TABLE orders', snowflakeRules, /->>/],
    ["SELECT $$'$$, 1 --'", postgresRules, /outside quotes/],
    ["SELECT E'\\'', 1 --'", postgresRules, /backslash/],
    ['SELECT U&"a"(1)', postgresRules, /outside quotes/],
    ['SELECT 1 /*! , 2 */', mysqlRules, /comment/],
    ["SELECT 1 /* /* */ ' */, 2 --'", postgresRules, /comment/],
    ['SELECT 1 -- a\r, 2', postgresRules, /comment/],
    ['SELECT AI.GENERATE_BOOL(a).result FROM orders', bigQueryRules, /AI/],
    ["SELECT '''a'b''' FROM salaries", bigQueryRules, /salaries/],
  ])('%s', (sql, rules, reason) => expect(guard(sql, rules)).toThrow(reason));
});
