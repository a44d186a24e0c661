import { expect, test } from 'vitest';
import { lookBack, nextTick } from '../../src/products/cron.ts';
import { productInputs } from '../../src/products/manifest/product.ts';
import { filesInMemory } from '../../src/products/manifest/product-files.ts';
import { loadProduct } from '../../src/products/manifest/read-product.ts';
import { calendarOf, parsePeriod, wallTimeIn } from '../../src/products/partitions.ts';
import { periodsReading } from '../../src/scheduler/queue-events.ts';
import { productFiles, upstream } from './kit.ts';

function ticks(expression: string, timezone: string, after: string, count: number) {
  let time = Date.parse(after);
  return Array.from({ length: count }, () => {
    time = nextTick({ expression, timezone }, time);
    return new Date(time).toISOString().slice(5, 16);
  });
}

test.each([
  ['0 6 * * *', 'Africa/Nairobi', '2026-03-01T03:00:00Z', ['03-02T03:00', '03-03T03:00']],
  ['30 1 * * *', 'Europe/London', '2026-03-28T00:00:00Z', ['03-28T01:30', '03-29T01:30', '03-30T00:30']],
  ['30 1 * * *', 'Europe/London', '2026-10-24T12:00:00Z', ['10-25T00:30', '10-26T01:30']],
  // A restart inside the repeated hour.
  ['30 1 * * *', 'Europe/London', '2026-10-25T01:10:00Z', ['10-26T01:30']],
  ['30 2,3 * * *', 'America/New_York', '2026-03-08T00:00:00Z', ['03-08T07:30', '03-09T06:30']],
  ['15 * * * *', 'Europe/London', '2026-10-24T23:30:00Z', ['10-25T00:15', '10-25T01:15', '10-25T02:15']],
  ['15 * * * *', 'Europe/London', '2026-03-29T00:00:00Z', ['03-29T00:15', '03-29T01:15', '03-29T02:15']],
  ['0 0 * * *', 'America/Santiago', '2026-09-05T12:00:00Z', ['09-06T04:00', '09-07T03:00']],
  ['0 0 29 2 *', 'UTC', '2026-01-01T00:00:00Z', ['02-29T00:00']],
  ['0 0 13 * 5', 'UTC', '2026-05-07T00:00:00Z', ['05-08T00:00', '05-13T00:00', '05-15T00:00']],
])('%s in %s after %s', (expression, zone, after, expected) => {
  expect(ticks(expression, zone, after, expected.length)).toEqual(expected);
});

test.each(['America/New_York', 'Australia/Lord_Howe', 'America/Havana'])(
  'a daily schedule ticks once on each day of a year in %s',
  (timezone) => {
    let time = Date.parse('2026-01-01T00:00:00Z');
    const days = Array.from({ length: 365 }, () => {
      time = nextTick({ expression: '15 2 * * *', timezone }, time);
      return Math.floor(wallTimeIn(timezone, time) / 86_400_000);
    });
    expect(days).toEqual(days.map((_, index) => days[0] + index));
  },
);

function partitioned(granularity: string, more = {}) {
  const schema = [{ name: 'at', type: 'timestamp', primary_key: true, role: 'identity' }];
  const spec = {
    schema,
    output: { partitioning: [{ field: 'at', granularity }] },
    sql: "SELECT '{{ partition_key }}'",
    ...more,
  };
  return loadProduct(filesInMemory('p', productFiles('pp', spec)));
}

test.each([
  [2, ['2026-02-28', '2026-03-01']],
  ['3d', ['2026-02-27', '2026-02-28', '2026-03-01']],
  [0, []],
])('a look-back of %s', (look_back, expected) => {
  const product = partitioned('day', { compute: { schedule: { look_back } } });
  expect(lookBack(product, parsePeriod('2026-03-02', calendarOf(product))).map(({ key }) => key)).toEqual(expected);
});

test.each([
  ['day', 'same_day', 'day', '2026-03-02', ['2026-03-02']],
  ['day', 'previous_period', 'day', '2026-03-02', ['2026-03-03']],
  ['day', 'same_period', 'hour', '2026-03-02T23', ['2026-03-02']],
  ['month', 'previous_period', 'day', '2026-03-02', ['2026-04']],
  ['day', 'all', 'day', null, ['2026-06-09']],
])('a product by %s that reads %s of one by %s follows %s', (own, partition_mapping, theirs, key, expected) => {
  const product = partitioned(own, { inputs: [upstream('source', { partition_mapping })] });
  const periods = periodsReading(
    product,
    productInputs(product)[0],
    partitioned(theirs),
    key,
    Date.parse('2026-06-10'),
  );
  expect(periods.map((period) => period.key)).toEqual(expected);
});
