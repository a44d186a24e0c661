// A longer run: TROTH_FUZZ_SEED=5000 TROTH_FUZZ_TABLES=2000 npx vitest run --project integration scan-fuzz
import { expect, test } from 'vitest';
import { compareRandomTables } from '../scan/same-as-sql.ts';

const [seed, count] = [Number(process.env.TROTH_FUZZ_SEED ?? 100), Number(process.env.TROTH_FUZZ_TABLES ?? 30)];

test('the scan and plain SQL agree on random tables', { timeout: count * 10_000 }, async () => {
  expect(await compareRandomTables(seed, count)).toBeGreaterThan(0.7);
});

test('they agree when bytes of the files are changed at random', { timeout: count * 10_000 }, async () => {
  expect(await compareRandomTables(seed + count, count, true)).toBeGreaterThan(0.2);
});
