import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { zipOf } from '../formats/zip-kit.ts';
import { checkOf, checkPath, checkText, column, parquetOf, problems, query } from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';

const columns = [column('n', 'integer'), column('note', 'string')];

function workbookOf(rows: Record<number, string[]>) {
  const cells = (texts: string[]) => texts.map((text) => `<c t="inlineStr"><is><t>${text}</t></is></c>`).join('');
  const sheet = Object.entries(rows).map(([number, texts]) => `<row r="${number}">${cells(texts)}</row>`);
  return zipOf({
    'xl/workbook.xml': '<workbook><sheets><sheet name="One" r:id="a"/></sheets></workbook>',
    'xl/_rels/workbook.xml.rels':
      '<Relationships><Relationship Id="a" Type="x/worksheet" Target="sheet.xml"/></Relationships>',
    'xl/sheet.xml': `<worksheet><sheetData>${sheet.join('')}</sheetData></worksheet>`,
  });
}

const sheet = workbookOf({ 1: ['Title'], 3: ['n', 'note'], 4: ['x', 'a\nb'], 5: ['1', 'c'], 9: ['y', 'd'] });

test.each([
  ['t.csv', 'Title\nn,note\nx,a\n1,b\ny,c\n', [3, 5]],
  ['t.csv', 'n,note\r\nx,"a\nb"\n\n1,b\ny,c\n', [2, 6]],
  ['t.csv.gz', gzipSync('n,note\nx,a\n1,b\ny,c\n'), [null, null]],
  ['t.zip', zipOf({ 't.csv': 'n,note\nx,a\n1,b\ny,c\n' }), [2, 4]],
  ['t.xlsx', sheet, [4, 9]],
])('the failed rows of %s are on the lines that the report gives (%#)', async (name, content, lines) => {
  const failedRows = join(folderWith(), 'bad.parquet');
  const run = await checkText(name, content, columns, { failedRows });
  expect(checkOf(run, 'n__field_type').sampleLocations.map(({ line }) => line ?? null)).toEqual(lines);
  expect(await query(`SELECT troth_row::INT AS row, troth_line::INT AS line, n FROM '${failedRows}'`)).toEqual([
    { row: 1, line: lines[0], n: 'x' },
    { row: 3, line: lines[1], n: 'y' },
  ]);
});

test.each([
  ['missing data', 'none.csv', {}],
  ['data that breaks off', 'cut.json', {}],
  ['an unknown server', 'good.csv', { server: 'other' }],
])("after %s, an earlier run's rows are set aside", async (_, name, options) => {
  const data = folderWith({ 'good.csv': 'n,note\nx,a\n', 'cut.json': '{"n": 1, "note": "a"}\n{"n": ' });
  const out = folderWith();
  const evidence = { failedRows: join(out, 'bad.csv'), quarantine: out };
  await checkPath(join(data, 'good.csv'), columns, evidence);
  const run = await checkPath(join(data, name), columns, { ...evidence, ...options });
  expect(readdirSync(out)).toEqual(['bad.csv.stale', 't.accepted.parquet.stale', 't.rejected.parquet.stale']);
  expect(run.logs.map(({ message }) => message).join()).toContain('bad.csv is not from this run');
});

test('the data itself is neither replaced nor set aside', async () => {
  const path = join(folderWith(), 't.csv');
  writeFileSync(path, 'n,note\nx,a\n');
  expect(problems(await checkPath(path, columns, { failedRows: path }))).toMatchObject({ failed_rows: 'error' });
  expect(readFileSync(path, 'utf8')).toBe('n,note\nx,a\n');
});

test('an infinite date or timestamp is no valid one, and is never fresh', async () => {
  const path = await parquetOf(`SELECT day::DATE AS day, day::TIMESTAMP AS at, day::TIMESTAMPTZ AS zoned,
    day::TIMESTAMP_NS AS fine, [day::DATE] AS days FROM unnest(['infinity', '-infinity', '2026-01-01']) AS days(day)`);
  const times = ['at', 'zoned', 'fine'].map((name) => column(name, 'timestamp'));
  const properties = [column('day', 'date'), ...times, column('days', 'array', { items: { logicalType: 'date' } })];
  const top = { slaProperties: [{ property: 'freshness', value: 1, unit: 'd', element: 't.at' }] };
  expect(problems(await checkPath(path, properties, { top }))).toEqual({
    day__field_type: 2,
    at__field_type: 2,
    zoned__field_type: 2,
    fine__field_type: 2,
    'days[]__field_nested_type': 2,
    at__servicelevel_freshness: 'error',
  });
});

test('a sample shows the digits that the file has', async () => {
  const properties = [column('n', 'number', { logicalTypeOptions: { minimum: 0 } })];
  const run = await checkText('t.csv', 'n\n-12345678901234567.89\n-1.5\n', properties, { samples: true });
  expect(checkOf(run, 'n__field_minimum').failedSamples).toEqual([{ n: '-12345678901234567.89' }, { n: -1.5 }]);
});
