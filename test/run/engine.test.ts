import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { RepeatedHashes, wordsOf } from '../../src/scan/repeated-hashes.ts';
import { DiskBudget } from '../../src/storage/disk-budget.ts';
import { Scratch } from '../../src/support/scratch.ts';

test('a stream that fails midway throws instead of ending', async () => {
  const database = await DuckDb.open();
  const reading = database.withConnection((connection) =>
    connection.streamAndReadAll("SELECT CASE WHEN i = 500000 THEN error('boom') ELSE i END FROM range(1000000) t(i)"),
  );
  await expect(reading).rejects.toThrow('boom');
  database.close();
});

test.each([0, 2 ** 30])('repeated hashes are found with a budget of %i bytes', (budget) => {
  const scratch = new Scratch();
  const bytes = randomBytes(8 * 1_200_000).fill(0, 0, 8);
  const hashes = new RepeatedHashes(scratch, budget);
  hashes.add(wordsOf(bytes));
  hashes.add(wordsOf(bytes.subarray(0, 24)));
  expect(new Set(hashes.find(10))).toEqual(new Set([0, 8, 16].map((offset) => bytes.readBigUInt64LE(offset))));
  expect(hashes.find(2)).toBeUndefined();
  const { folder } = scratch;
  scratch.remove();
  expect(existsSync(folder)).toBe(false);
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
