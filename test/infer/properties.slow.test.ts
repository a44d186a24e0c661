import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { folderWith } from '../support/cli.ts';
import { failures, fileWith, inferred } from './kit.ts';

/** Multiplies the number of cases, for a longer search. */
const effort = Number(process.env.PROPERTY_EFFORT ?? 1);
const settings = (cases: number) => ({ seed: 4, numRuns: cases * effort, endOnFailure: true });
const oneOf = fc.constantFrom;
const names = ['id', 'order_id', 'day', 'Amount', 'it\'s "x"', 'größe', 'select'];

const cellPools = [
  ['1', '-7', '0', '007', '+5', '-0', '9223372036854775808', '1e3', ' 1'],
  ['1.5', '0.25', '10.00', '-3.125', '.5', '5.', 'NaN', '1e999', '1.234'],
  ['1,5', '1.234,50', '1,234', '1,234.5', '12'],
  ['2026-01-31', '2026-02-30', '2026-01-31 10:00:00', '2026-01-31T10:00:00.5+05:30', '2026-01-31 9:05', '0000-00-00'],
  ['01/02/2026', '13/02/2026', '02/13/2026', '1/2/2026 9:05', '31/02/2026', '1.2.2026', '5 May 2026', '01/02/26'],
  ['true', 'FALSE', 'yes', 'N/A', 'NULL', 'a', 'A', "it's", 'two\nlines', '${HOME}', '09:05', '25:00'],
];

const csvColumn = fc
  .oneof(
    ...cellPools.map((pool) => fc.subarray(['', ...pool], { minLength: 1, maxLength: 3 })),
    fc.subarray(cellPools.flat(), { minLength: 1, maxLength: 2 }),
  )
  .chain((cells) => fc.array(oneOf(...cells), { minLength: 6, maxLength: 6 }));

test(
  'an inferred contract passes on the CSV that it came from',
  async () => {
    await fc.assert(
      fc.asyncProperty(
        fc.array(csvColumn, { minLength: 3, maxLength: 7 }),
        oneOf(',', ';'),
        oneOf('odcs', 'odcs', 'akad'),
        async (columns, delimiter, as) => {
          const rows = [
            names.slice(0, columns.length),
            ...columns[0].map((_, row) => columns.map((cells) => cells[row])),
          ];
          const text = rows.map((row) =>
            row.map((cell) => (/[",;\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell)).join(delimiter),
          );
          await inferred(fileWith('orders.csv', `${text.join('\n')}\n`), { as });
        },
      ),
      settings(30),
    );
  },
  60_000 * effort,
);

const leaves = [
  null,
  0,
  -3,
  1.5,
  1e21,
  2 ** 63,
  true,
  '',
  'a',
  '007',
  '2026-01-31',
  '2026-01-31T10:00:00Z',
  '13/02/2026',
  'é"\\',
];

// An arbitrary of arbitraries, so that the values of one column are mostly alike.
const { shape } = fc.letrec((tie) => ({
  shape: fc.oneof(
    { maxDepth: 3 },
    fc.subarray(leaves, { minLength: 1, maxLength: 2 }).map((values) => oneOf(...values)),
    tie('shape').map((item) => fc.array(item, { maxLength: 2 })),
    fc.tuple(tie('shape'), tie('shape')).map(([a, b]) => fc.record({ 'a/b': a, "it's": b }, { requiredKeys: [] })),
    fc.tuple(tie('shape'), tie('shape')).map((choices) => fc.oneof(...choices)),
  ),
}));

test(
  'an inferred contract passes on the JSON that it came from',
  async () => {
    const records = fc
      .tuple(shape, shape, shape)
      .chain(([id, day, Amount]) => fc.array(fc.record({ id, day, Amount }), { minLength: 1, maxLength: 6 }));
    await fc.assert(
      fc.asyncProperty(records, async (rows) => {
        await inferred(fileWith('orders.json', JSON.stringify(rows)));
      }),
      settings(20),
    );
  },
  60_000 * effort,
);

/** A day of a source whose ids, dates, extremes and size all move on, while its rules stay. */
function dayQuery(seed: number, day: number, rows: number): string {
  const draw = (salt: string, range: number) => `(hash('${seed} ${day} ${salt} ' || n) % ${range})::BIGINT`;
  return `SELECT 'O-' || (${day} * 100000 + n) AS order_id, ${draw('customer', rows * rows)} AS customer_id,
      ['new', 'paid', 'lost'][1 + ${draw('status', 3)}] AS status, 'city ' || ${draw('city', 60)} AS city,
      (${draw('total', 10_000_000 * day)} / 100)::DECIMAL(12, 2) AS total, ${draw('weight', 1e9)} / 7 AS weight, ${draw('views', 1e12)} AS views,
      ${draw('change', 100)} - 50 AS change, CASE WHEN ${draw('gift', 2)} = 0 THEN lpad(${draw('zip', 20_000)}::VARCHAR, 5, '0') END AS zip,
      DATE '2026-03-30' + ${day} AS day, 'load-${day}' AS batch, 'extract_2026_0${day}' AS origin FROM range(${rows}) AS t(n)`;
}

test(
  "an inferred contract passes on the next day's data",
  async () => {
    const database = await DuckDb.open();
    await fc.assert(
      fc.asyncProperty(
        fc.nat(),
        fc.integer({ min: 60, max: 3000 }),
        oneOf(0.6, 1, 1.9),
        oneOf('csv', 'json', 'parquet'),
        oneOf('odcs', 'akad'),
        async (seed, rows, growth, format, as) => {
          const [today, tomorrow] = [1, 2].map(() => join(folderWith(), `orders.${format}`));
          await database.run(
            `COPY (${dayQuery(seed, 1, rows)}) TO '${today}'; COPY (${dayQuery(seed, 2, Math.round(rows * growth))}) TO '${tomorrow}'`,
          );
          const { contract, text } = await inferred(today, { as });
          expect(text).toContain('[lost, new, paid]');
          expect(await failures(contract, { data: tomorrow })).toEqual([]);
        },
      ),
      settings(10),
    );
    database.close();
  },
  60_000 * effort,
);
