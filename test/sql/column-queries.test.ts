import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withDuckDb } from '../../src/duckdb/with-duckdb.ts';
import { percentilesQuery } from '../../src/sql/duckdb/column-queries.ts';

const close = fc.integer({ min: -40, max: 40 }).map((step) => 1024 + step / 16);
const extreme = fc.constantFrom(0, -0, 5e-324, -5e-324, 1e300, 2e300, -1e300, Number.MAX_VALUE);
const value = fc.oneof(close, close, extreme, fc.double({ noNaN: true, noDefaultInfinity: true }), fc.constant(null));

function percentileOf(values, fraction) {
  const sorted = values.filter((item) => item !== null).sort((a, b) => (a < b ? -1 : Number(a > b)));
  if (sorted.length === 0) return null;
  const rank = (sorted.length - 1) * fraction;
  const [lower, upper] = [sorted[Math.floor(rank)], sorted[Math.ceil(rank)]];
  const weight = rank - Math.floor(rank);
  if (Number.isFinite(upper - lower)) return lower + (upper - lower) * weight + 0;
  return (lower === upper ? lower : lower * (1 - weight) + upper * weight) + 0;
}

test('percentiles by bins are those of the sorted values', () =>
  withDuckDb(async (duckDb) => {
    const fractions = [0, 0.1, 0.5, 0.95, 1];
    const columns = fc.sample(fc.array(value, { maxLength: 80, size: 'max' }), { seed: 22, numRuns: 20 });
    const endless = [1, 2, 3, 4, 5, 6, 7, Infinity, Infinity, -Infinity, -Infinity];
    for (const values of [[], [null], [-1.7e308, 1.7e308], [-Infinity, 1], endless, ...columns]) {
      const from = `(SELECT unnest([${values.map((item) => (item === null ? 'NULL' : `'${item}'`))}]::DOUBLE[]) AS v)`;
      const [row] = await duckDb.rows(percentilesQuery('v', fractions, from));
      expect(Object.values(row).map((text) => text && Number(text.replace('inf', 'Infinity')) + 0)).toEqual(
        fractions.map((fraction) => percentileOf(values, fraction)),
      );
    }
  }));

test('values that lie close together and far from zero are spread over many bins', () =>
  withDuckDb(async (duckDb) => {
    const query = percentilesQuery('v', [0.5], '(SELECT 1.7e9 + range AS v FROM range(100000))');
    const opened = `${query.slice(0, query.indexOf('\nSELECT CAST'))} SELECT sum(n) AS n FROM troth_bins WHERE is_opened`;
    expect(Number((await duckDb.rows(opened))[0]?.n)).toBeLessThan(1000);
  }));
