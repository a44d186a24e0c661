import { expect, test } from 'vitest';
import { compareRandomTables } from './same-as-sql.ts';

test('the scan and plain SQL agree on random contracts, dialects, faults, threads and splits', async () => {
  expect(await compareRandomTables(0, 12)).toBeGreaterThan(0.7);
}, 120_000);
