import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { quoteText } from '../../src/support/sql-text.ts';
import { checkOf, checkPath, column, problems, query } from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';
import { checkWithAndWithout } from './both-ways.ts';

const required = true;
const properties = [
  column('note', 'string', { required, logicalTypeOptions: { minLength: 2, maxLength: 5 } }),
  column('id', 'string', { unique: true }),
  column('count', 'integer', { required }),
  column('ratio', 'number'),
  column('paid', 'boolean', { required }),
  column('day', 'date', { required }),
  column('at', 'timestamp'),
  column('units', 'integer', { logicalTypeOptions: { minimum: 0 } }),
];
const usual = ['ok', 'id', '1', '0.5', 'true', '2026-02-03', '2026-03-01 10:00:00', '1'];
const rowWith = (index, cell, id = 'late') => usual.with(1, id).with(index, cell).join(',');
/** More rows than the layout is judged by. */
const top = (id = (row) => `k${row}`) =>
  [properties.map(({ name }) => name), ...Array.from({ length: 3000 }, (_, row) => rowWith(1, id(row))), ''].join('\n');

async function bothWays(files, columns = properties, extras = {}) {
  const path = folderWith(Object.fromEntries([files].flat().map((text, index) => [`${index}.csv`, text])));
  const { statements, ...rest } = await checkWithAndWithout('typedRead', path, columns, {
    ...extras,
    keys: { format: 'csv', ...extras.keys },
  });
  const made = (name) => statements.filter((sql) => new RegExp(`^CREATE TABLE troth_${name}\\d+ AS SELECT`).test(sql));
  return { ...rest, scans: made('typed'), asText: made('stage').length > 0, keyInPass: made('suspects').length > 0 };
}

test('an odd cell in a column that DuckDB skips costs no second read', async () => {
  const late = [
    rowWith(2, '1.5', 'a'),
    rowWith(5, '2026-02-30', 'b'),
    rowWith(5, '2028-02-29', 'c'),
    rowWith(0, '', 'd'),
  ];
  const result = await bothWays(top() + late.join('\n'));
  expect(result).toMatchObject({
    problems: { count__field_type: 1, day__field_type: 1, note__field_required: 1 },
    asText: false,
  });
  expect(result.scans).toEqual([expect.not.stringMatching(/"day" (IS|:=)/)]);
});

test('when a skipped column is often in doubt, the file is read again with it', async () => {
  const late = Array.from({ length: 3000 }, (_, row) => rowWith(0, 'Zoë', `z${row}`));
  const result = await bothWays(top() + late.join('\n'));
  expect(result).toMatchObject({ problems: {}, asText: false });
  expect(result.scans).toHaveLength(2);
});

test.each([
  ['a skipped', properties],
  ['an undeclared', properties.slice(1)],
])('bytes that are no UTF-8 in %s column are reported in the file itself', async (_, columns) => {
  const { run } = await bothWays([Buffer.from(top() + rowWith(0, 'a\xff'), 'latin1')], columns);
  expect(run.result).toBe('error');
  expect(run.checks.map(({ reason }) => reason).join()).toMatch(/0\.csv/);
});

test('rows of nulls are no rows, and move no sample', async () => {
  const late = [',,,,,,,', '', '"",,,,,,,', rowWith(7, '-1', 'k5'), ',,,,,,,', rowWith(4, '')];
  const result = await bothWays([
    top() + late.join('\n'),
    `${top((row) => `m${row}`)},,,,,,,\n${rowWith(7, '-2', 'z')}`,
  ]);
  expect(result).toMatchObject({
    problems: { units__field_minimum: 2, id__field_unique: 1, paid__field_required: 1 },
    asText: false,
    keyInPass: true,
  });
  expect(checkOf(result.run, 'units__field_minimum').sampleLocations.map(({ row }) => row)).toEqual([3001, 3001]);
});

test('a key is the same with and without quotes', async () => {
  const keys = ['"k1"', '"a,""b"', '"a,""b"', '"x\ny"', '"x\ny"', '', '""', 'K2', 'k3 '];
  const late = keys.map((key, row) => rowWith(0, row % 2 ? '"a,b"' : '"a""b"', key));
  expect(await bothWays(top() + late.join('\n'))).toMatchObject({ problems: { id__field_unique: 3 }, keyInPass: true });
});

test.each([
  ['7', true],
  ['"7"', true],
  ['007', false],
  ['7.0', false],
  ['-0', false],
])('the integer key %s repeats', async (key, keyInPass) => {
  const columns = properties.with(1, column('id', 'integer', { unique: true }));
  expect(await bothWays(top(String) + rowWith(1, key), columns)).toMatchObject({
    problems: { id__field_unique: 1 },
    keyInPass,
  });
});

test.each(['NOTE = upper(id)', `"Note" = 'none' OR t.paid IS NULL`, 'len(concat(t)) < 0 OR note = upper(id)'])(
  'the rule %s sees every column that it reads',
  async (condition) => {
    const quality = [{ type: 'sql', query: `SELECT count(*) FROM {object} WHERE ${condition}`, mustBe: 0 }];
    const result = await bothWays(top() + [rowWith(0, 'AB', 'ab'), rowWith(0, 'none')].join('\n'), properties, {
      table: { quality },
    });
    expect(result.problems).toEqual({ model_quality_sql_0: 1 });
  },
);

test('keys are found again in a file that several threads read', async () => {
  const path = join(folderWith(), 't.csv');
  const id = "CASE WHEN n % 100000 = 99999 THEN 'key-' || (n - 50000) ELSE 'key-' || n END";
  await query(
    `COPY (SELECT ${id} AS id, repeat('a', 30) AS note, n FROM range(800000) AS numbers(n)) TO ${quoteText(path)}`,
  );
  const columns = [properties[1], column('note', 'string'), column('n', 'integer')];
  const run = await checkPath(path, columns, { shortcuts: { typedRead: true } });
  expect(problems(run)).toEqual({ id__field_unique: 8 });
  expect(checkOf(run, 'id__field_unique').sampleLocations[0].row).toBe(200000);
});

const numbers = `${'9'.repeat(400)}|${'9'.repeat(18)}|${'9'.repeat(19)}|-1|1.0|1.5|1e2|1e99|+3| 4|007|inf|nan|"5"|.5|-`;
const oddCells = [
  'x|longer|"ab"|"a,b"|"a\nb"|"a""b"|é|éé😀éé|abcde| ',
  'k1|"k2"|k|é|"a,b"',
  numbers,
  numbers,
  'False|TRUE|tRuE|t|1|"false"',
  '2026-02-29|2028-02-29|2026-04-31|2026-12-31|2026-13-01|2026-00-10|0000-01-01|1000-01-01|epoch|2026-02-03 00:00:00',
  '2026-03-01T23:59:59.1234567890Z|2026-03-01 24:00:00|2026-03-01 29:00:00|2026-06-31 10:00:00|9999-12-31 23:59:59.9999999+00',
].map((cells) => [...cells.split('|'), '', '""', 'NA', '"NA"']);

test.each([{}, { nullValues: ['', 'NA', '007'] }])(
  'skipped columns judge every odd cell as a text read does (%j)',
  async (keys) => {
    const late = oddCells.flatMap((cells, index) => cells.map((cell, row) => rowWith(index, cell, `${index}-${row}`)));
    expect((await bothWays(top() + late.join('\n'), properties, { keys })).asText).toBe(false);
  },
);

test('the pass gives the verdicts, samples and places of a text read, whatever late rows hold', async () => {
  const lateRow = fc.oneof(
    {
      weight: 4,
      arbitrary: fc.constantFrom(...oddCells.flatMap((cells, index) => cells.map((cell) => rowWith(index, cell)))),
    },
    fc.constantFrom('', ',,,,,,,', '"",,,NA,,,,', `${usual},`, 'ok,,,,,,,', ',,,,,,,,'),
  );
  const file = fc.array(lateRow, { minLength: 1, maxLength: 6 }).map((rows) => top() + rows.join('\n'));
  const keys = fc.constantFrom({}, { nullValues: ['', 'NA'] });
  const property = fc.asyncProperty(
    fc.array(file, { minLength: 1, maxLength: 2 }),
    fc.boolean(),
    keys,
    async (texts, isWindows, chosen) => {
      await bothWays(isWindows ? texts.map((text) => text.replace(/\r?\n/g, '\r\n')) : texts, properties, {
        keys: chosen,
      });
    },
  );
  await fc.assert(property, { seed: 20270102, numRuns: 20, endOnFailure: true });
});

test.each(['RowId', 'troth_kept', 'troth_suspect', 'troth_raw1'])('a column may be named %s', async (name) => {
  const rows = Array.from({ length: 3000 }, (_, row) => `${2999 - row},1`);
  const columns = [column(name, 'integer', { required, unique: true }), properties[7]];
  const failedRows = join(folderWith(), 'failed.parquet');
  const { run } = await bothWays([`${name},units`, ...rows, ',', '7,-1', ',1'].join('\n'), columns, { failedRows });
  expect(problems(run)).toEqual({
    [`${name}__field_required`]: 1,
    [`${name}__field_unique`]: 1,
    units__field_minimum: 1,
  });
  expect(checkOf(run, 'units__field_minimum').sampleLocations).toMatchObject([{ row: 3001 }]);
  const listed = await query(`SELECT troth_row::INT AS row FROM ${quoteText(failedRows)}`);
  expect(listed.map(({ row }) => row)).toEqual([2993, 3001, 3002]);
});
