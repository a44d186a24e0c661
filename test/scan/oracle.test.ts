import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { quoteText } from '../../src/support/sql-text.ts';
import { checkPath, column, parquetOf } from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';

const rarely = <Good, Bad>(good: fc.Arbitrary<Good>, ...bad: Bad[]) =>
  fc.oneof({ weight: 6, arbitrary: good }, { weight: 1, arbitrary: fc.constantFrom(null, ...bad) });

const row = fc.record({
  tag: fc.constant('row'),
  id: rarely(fc.integer({ min: 1, max: 60 })),
  code: rarely(fc.stringMatching(/^[a-c]{2,4}$/), 'a', 'abcab', 'é😀', 'a,"b', 'a\nb', 'AB'),
  state: rarely(fc.constantFrom('on', 'off'), 'ON', 'on ', "o'n"),
  units: rarely(
    fc.integer({ min: 0, max: 20 }).map((n) => n * 5),
    -5,
    101,
    7,
    2.5,
  ),
  price: rarely(
    fc.integer({ min: 1, max: 999 }).map((n) => n / 100),
    0,
    -0.01,
    10.01,
    0.005,
  ),
  day: rarely(fc.constantFrom('2026-01-01', '2026-06-30'), '2025-12-31'),
  at: rarely(fc.constantFrom('2026-03-01T10:00:00Z', '2026-03-01T13:00:00+02:00'), '2026-03-01T11:30:00-01:00'),
});

const properties = [
  column('tag', 'string'),
  column('id', 'integer', { required: true, unique: true }),
  column('code', 'string', { logicalTypeOptions: { minLength: 2, maxLength: 4, pattern: '^[a-c]+$' } }),
  column('state', 'string', {
    quality: [
      { metric: 'invalidValues', arguments: { validValues: ['on', 'off'] }, mustBe: 0 },
      { metric: 'nullValues', unit: 'percent', mustBeLessThan: 5 },
      { metric: 'invalidValues', arguments: { pattern: '^(?!ON)' }, mustBe: 0 },
    ],
  }),
  column('units', 'integer', { required: true }),
  column('price', 'number', { logicalTypeOptions: { exclusiveMinimum: 0, maximum: 10, multipleOf: 0.01 } }),
  column('day', 'date', { logicalTypeOptions: { minimum: '2026-01-01' } }),
  column('at', 'timestamp', { logicalTypeOptions: { maximum: '2026-03-01T12:00:00Z' } }),
];
const quality = [
  { metric: 'rowCount', mustBeGreaterThan: 0 },
  { metric: 'duplicateValues', arguments: { properties: ['state', 'day'] }, mustBe: 0 },
  { type: 'sql', query: 'SELECT count(*) FROM {object} WHERE price > id', mustBe: 0 },
];

/** Each check's offending rows, numbered from 1, found one row at a time. */
function oracle(rows) {
  const where = (name, isBad) => rows.flatMap((r, index) => (r[name] !== null && isBad(r[name], r) ? [index + 1] : []));
  const nulls = (name) => rows.flatMap((r, index) => (r[name] === null ? [index + 1] : []));
  return {
    id__field_required: nulls('id'),
    code__field_min_length: where('code', (v) => [...v].length < 2),
    code__field_max_length: where('code', (v) => [...v].length > 4),
    code__field_regex: where('code', (v) => !/^[a-c]+$/.test(v)),
    state__field_invalid_values: where('state', (v) => v !== 'on' && v !== 'off'),
    state__field_null_values: nulls('state'),
    state__field_invalid_values_2: where('state', (v) => v.startsWith('ON')),
    units__field_type: where('units', (v) => !Number.isInteger(v)),
    units__field_required: nulls('units'),
    price__field_minimum: where('price', (v) => v <= 0),
    price__field_maximum: where('price', (v) => v > 10),
    price__field_multiple_of: where('price', (v) => /\.\d{3}/.test(String(v))),
    day__field_minimum: where('day', (v) => v < '2026-01-01'),
    at__field_maximum: where('at', (v) => Date.parse(v) > Date.parse('2026-03-01T12:00:00Z')),
    model_quality_sql_0: where('price', (v, r) => r.id !== null && v > r.id),
  };
}

function repeatedValues(rows, ...names) {
  const keys = rows
    .filter((r) => names.every((name) => r[name] !== null))
    .map((r) => JSON.stringify(names.map((name) => r[name])));
  return new Set(keys.filter((key, index) => keys.indexOf(key) !== index)).size;
}

async function sourcesOf(rows) {
  const cell = (value) => (value === null ? '' : /[",\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value);
  const folder = folderWith({
    't.csv': [Object.keys(rows[0]), ...rows.map((r) => Object.values(r).map(cell))].join('\n'),
    't.json': rows.map((r) => JSON.stringify(r)).join('\n'),
  });
  const types =
    "{tag: 'VARCHAR', id: 'INT', code: 'VARCHAR', state: 'VARCHAR', units: 'DOUBLE', price: 'DOUBLE', day: 'DATE', \"at\": 'TIMESTAMPTZ'}";
  const parquet = await parquetOf(`FROM read_json(${quoteText(join(folder, 't.json'))}, columns = ${types})`);
  return [[parquet], [join(folder, 't.csv')], [join(folder, 't.json')], ['rows.csv', rows]];
}

const tunings = [{ prefilter: false }, { splitBytes: 300, keyBytes: 0 }];

test('every format gives the counts and rows of a naive oracle, with and without the prefilter', async () => {
  const property = fc.asyncProperty(fc.array(row, { minLength: 20, maxLength: 150, size: 'max' }), async (rows) => {
    const expected = oracle(rows);
    const counts = {
      ...Object.fromEntries(Object.entries(expected).map(([key, offenders]) => [key, offenders.length])),
      id__field_unique: repeatedValues(rows, 'id'),
      model_duplicate_values: repeatedValues(rows, 'state', 'day'),
      row_count: rows.length,
    };
    for (const [path, data] of await sourcesOf(rows)) {
      for (const scan of tunings) {
        const run = await checkPath(path, properties, { table: { quality }, data, scan });
        const byKey = (key) => run.checks.find((check) => check.key === `t__${key}`);
        const label = `${path} ${JSON.stringify(scan)}`;
        expect(
          Object.fromEntries(Object.keys(counts).map((key) => [key, byKey(key).diagnostics.value])),
          label,
        ).toEqual(counts);
        for (const [key, offenders] of Object.entries(expected)) {
          if (byKey(key).result !== 'failed') continue;
          expect(
            byKey(key).sampleLocations.map((location) => location.row),
            `${label} ${key}`,
          ).toEqual(offenders.slice(0, 5));
        }
      }
    }
  });
  await fc.assert(property, { seed: 20270101, numRuns: 2, endOnFailure: true });
});
