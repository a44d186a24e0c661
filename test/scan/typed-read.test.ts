import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkOf, checkText, column, withOptions } from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';
import { checkWithAndWithout } from './both-ways.ts';

const properties = [
  column('id', 'integer', { required: true, logicalTypeOptions: { minimum: 0 } }),
  withOptions('note', 'string', { maxLength: 4, pattern: '^[^bx]*$|^l.n' }),
  withOptions('ratio', 'number', { maximum: 10 }),
  column('price', 'number', { physicalType: 'decimal(6,2)', logicalTypeOptions: { minimum: 0 } }),
  column('paid', 'boolean', { required: true }),
  withOptions('day', 'date', { minimum: '2026-01-01' }),
  withOptions('at', 'timestamp', { maximum: '2026-03-01T12:00:00Z' }),
  column('state', 'string', {
    quality: [{ metric: 'invalidValues', arguments: { validValues: ['on', 'a,b', 'é', 'o.f'] }, mustBe: 0 }],
  }),
];
const header = properties.map(({ name }) => name).join(',');
const usual = ['1', 'a', '0.5', '12.50', 'true', '2026-02-03', '2026-03-01 10:00:00', 'on'];
/** More rows than the layout is judged by. */
const top = `${header}\n${`${usual.join(',')}\n`.repeat(2000)}`;

const numbers = `${'9'.repeat(400)}|-1|1.0|1.5|1.005|1_000|0x10|1e2|1e99|+3| 4|007|inf|nan|NaN|99999999999999999999|12345.67|"5"|.5|5.|-`;
const oddCells = [
  numbers,
  'x|lxn|"x"|longer|"a,b"|"a\nb"|"a""b"|a"b|é😀',
  numbers,
  numbers,
  'False|TRUE|tRuE|t|1|yes|"false"',
  '2025-12-31|2026-02-30|2026-2-3|2026/02/03|epoch|infinity|0000-01-01|2026-02-03 00:00:00|2026-02-03 10:00:00',
  [
    '2026-03-01T12:00:01Z|2026-03-01T13:00:00+02:00|2026-03-01 12:00:00.0000009|2026-03-01 12:00:00.5+00',
    '2026-03-01 24:00:00|2026-03-01 25:00:00|2026-03-01 23:59:60|2026-02-30 10:00:00|2026-03-01|epoch',
  ].join('|'),
  'ON|on |"on"|"a,b"|é|o.f|off|"on\r\non"',
].map((cells) => [...cells.split('|'), '', '""', 'NA', '"NA"']);

const rowWith = (index, cell) => usual.with(index, cell).join(',');

async function checkBothWays(files, { keys = {}, filter = undefined, columns = properties } = {}) {
  const path = folderWith(Object.fromEntries([files].flat().map((text, index) => [`p=${index}/t.csv`, text])));
  const extras = { keys: { format: 'csv', ...keys }, filter };
  const { problems, statements } = await checkWithAndWithout('typedRead', path, columns, extras);
  return { problems, wasReadAsText: statements.some((sql) => sql.startsWith('CREATE TABLE troth_stage')) };
}

test('a file that is spelt the usual way is read once, with types, even when it breaks rules', async () => {
  const rows = [rowWith(0, '-1'), rowWith(4, ''), rowWith(1, '"a\nlong one"'), rowWith(7, 'ON'), ''];
  expect(await checkBothWays(top + rows.join('\n'))).toEqual({
    problems: {
      id__field_minimum: 1,
      paid__field_required: 1,
      note__field_max_length: 1,
      state__field_invalid_values: 1,
    },
    wasReadAsText: false,
  });
});

const lateFaults = `${top}${rowWith(0, '-07')}\n\n${rowWith(7, 'ON')}\n`;

test.each([
  ['a byte-order mark', `\ufeff${lateFaults}`],
  ['titles above the header', `Report\n\nmade today,x\n${lateFaults}`],
  ['tabs', lateFaults.replaceAll(',', '\t')],
  ['pipes', lateFaults.replaceAll(',', '|')],
])('so is one with %s', async (_, text) => {
  expect(await checkBothWays(text)).toEqual({
    problems: { id__field_minimum: 1, state__field_invalid_values: 1 },
    wasReadAsText: false,
  });
});

test('a rule about how a number or a time is written still sees its text', async () => {
  const quality = [{ metric: 'invalidValues', arguments: { pattern: '^[1-9]' }, mustBe: 0 }];
  const columns = properties
    .with(0, column('id', 'integer', { quality }))
    .with(6, withOptions('at', 'timestamp', { timezone: false }));
  const text = top + [rowWith(0, '007'), rowWith(6, '2026-03-01T10:00:00Z')].join('\n');
  expect(await checkBothWays(text, { columns })).toEqual({
    problems: { id__field_invalid_values: 1, at__field_timezone: 1 },
    wasReadAsText: false,
  });
});

test('a sample shows a float that was read with its type', async () => {
  const text = top + rowWith(2, '12.5');
  expect(await checkBothWays(text)).toEqual({ problems: { ratio__field_maximum: 1 }, wasReadAsText: false });
  const run = await checkText('t.csv', text, properties, { shortcuts: { typedRead: true } });
  expect(checkOf(run, 'ratio__field_maximum').failedSamples).toEqual([{ ratio: 12.5 }]);
});

test('a late cell that the engine would round is still mistyped', async () => {
  expect(await checkBothWays(top + rowWith(0, '1.5'))).toEqual({
    problems: { id__field_type: 1 },
    wasReadAsText: true,
  });
});

test('a pattern that backtracks without end is left to the engine', async () => {
  const columns = properties.with(1, withOptions('note', 'string', { pattern: '^(a+)+$' }));
  expect(await checkBothWays(top + rowWith(1, `${'a'.repeat(50)}!`), { columns })).toEqual({
    problems: { note__field_regex: 1 },
    wasReadAsText: true,
  });
});

test('a typed read gives the verdicts, samples and places of a text read, whatever late rows hold', async () => {
  const rowsFor = (...columns) => columns.flatMap((index) => oddCells[index].map((cell) => rowWith(index, cell)));
  const lateRow = fc.oneof(
    fc.constantFrom(...rowsFor(0, 2, 3, 4, 5, 6)),
    { weight: 3, arbitrary: fc.constantFrom(...rowsFor(1, 7)) },
    fc.constantFrom('', ',,,,,,,', '"",,,NA,,,,', `${usual},`),
  );
  const file = fc
    .tuple(fc.array(lateRow, { minLength: 1, maxLength: 3 }), fc.constantFrom('', '\n'))
    .map(([rows, end]) => top + rows.join('\n') + end);
  const options = fc.record({
    keys: fc.constantFrom({}, { nullValues: ['', 'NA'] }),
    filter: fc.constantFrom(undefined, "state <> 'ON'"),
  });
  const files = fc.array(file, { minLength: 1, maxLength: 2 });
  const property = fc.asyncProperty(files, fc.boolean(), options, async (texts, isWindows, chosen) => {
    await checkBothWays(isWindows ? texts.map((text) => text.replace(/\r?\n/g, '\r\n')) : texts, chosen);
  });
  await fc.assert(property, { seed: 20270102, numRuns: 40, endOnFailure: true });
});
