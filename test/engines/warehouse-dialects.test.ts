import { DuckDBInstance } from '@duckdb/node-api';
import { expect, it } from 'vitest';
import { parsePhysicalType } from '../../src/contract/physical-type.ts';
import { bigQueryDialect } from '../../src/engines/bigquery/dialect.ts';
import { withSeconds } from '../../src/engines/common/dialect-parts.ts';
import { redshiftDialect } from '../../src/engines/redshift/dialect.ts';
import { sparkDialect } from '../../src/engines/spark/dialect.ts';
import { nestedDialect } from '../../src/sql/field-sql.ts';

it('adds the seconds to a time that has none, and leaves other times alone', async () => {
  const wanted = {
    '2026-01-31': '2026-01-31',
    '2026-01-31 10:15': '2026-01-31 10:15:00',
    '2026-01-31T10:15Z': '2026-01-31T10:15:00Z',
    '2026-01-31T10:15+02:00': '2026-01-31T10:15:00+02:00',
    '2026-01-31T10:15:30.25-0330': '2026-01-31T10:15:30.25-0330',
  };
  const instance = await DuckDBInstance.create();
  const connection = await instance.connect();
  const rows = Object.keys(wanted).map((text) => `('${text}')`);
  const result = await connection.runAndReadAll(`SELECT t, ${withSeconds('t')} FROM (VALUES ${rows}) AS times(t)`);
  connection.closeSync();
  instance.closeSync();
  expect(Object.fromEntries(result.getRows())).toEqual(wanted);
});

it('refuses a name that Spark would read as a variable', () => {
  expect(() => sparkDialect.quoteName('orders_${env:HOME}')).toThrow(/variable/);
  expect(sparkDialect.quoteName('a$`{b}')).toBe('`a$``{b}`');
});

it("takes the collation off text inside BigQuery's arrays", () => {
  const tags = { sql: 'tags', type: parsePhysicalType('array<string>') };
  const items = { name: 'items', tags: [] };
  expect(nestedDialect(bigQueryDialect).elements('t', tags, items, 'tag').element.sql).toBe("COLLATE(tag, '')");
});

it('refuses to look inside a SUPER value', () => {
  expect(() => nestedDialect(redshiftDialect)).toThrow(/nested values cannot be checked/);
});
