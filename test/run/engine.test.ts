import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { DiskBudget } from '../../src/storage/disk-budget.ts';

test('a stream that fails midway throws instead of ending', async () => {
  const database = await DuckDb.open();
  const reading = database.withConnection((connection) =>
    connection.streamAndReadAll("SELECT CASE WHEN i = 500000 THEN error('boom') ELSE i END FROM range(1000000) t(i)"),
  );
  await expect(reading).rejects.toThrow('boom');
  database.close();
});

test("an engine that is used again does not keep the last run's disk limit", async () => {
  const database = await DuckDb.open();
  const budgetOf = (limit) =>
    DiskBudget.of({ scratch: database.scratch, settings: new Settings({ TROTH_MAX_SCRATCH_GB: limit }) });
  budgetOf('0.001').take(400_000, 'a file');
  expect(budgetOf('0.001').available).toBe(600_000);
  expect(await database.empty()).toBe(true);
  expect(budgetOf('0.002').available).toBe(2_000_000);
  database.close();
});
