import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { Settings } from '../../../src/config/settings.ts';
import { checkPath, checkText, column, problems, reasons, rowsRead } from '../../run/harness.ts';
import { folderWith } from '../../support/cli.ts';

const properties = [column('id', 'integer'), column('note', 'string'), column('n', 'integer')];
/** More rows than the layout is judged by. */
const top = `id,note,n\n${'1,a,2\n'.repeat(50)}`;
const tabbed = (text: string) => text.replaceAll(',', '\t');
const lastRows = async (text: string, count: number, keys = {}) =>
  (await rowsRead((extras) => checkText('t.csv', text, properties, { ...extras, keys }))).rows.slice(-count);

describe('broken quoting is an error that names its line', () => {
  test.each([
    ['never closed', '2,"open,3\n4,b,5\n'],
    ['after a space', '2, "open,3\n4,b,5\n'],
    ['before doubled ones', '2,"open ""a"" b""'],
    ['closed by the next quoted cell', '2,"open,3\n4,b,5\n6,"c",7\n'],
    ['closed by an inch mark', '2,"open,3\n4,b,5\n6,pipe 5",7\n'],
    ['ditto marks', '2,",3\n4,",5\n'],
  ])('%s', async (_, rows) => {
    const run = await checkText('t.csv', top + rows, properties);
    expect([run.result, reasons(run)]).toEqual(['error', expect.stringMatching(/t\.csv:52: A quote/)]);
  });

  test.each([
    ['plain', (text: string) => text, {}],
    ['gzip', gzipSync, {}],
    ['UTF-16', (text: string) => Buffer.from(text, 'utf16le'), { encoding: 'utf-16le' }],
    ['another delimiter', (text: string) => text.replaceAll(',', '::'), { delimiter: '::' }],
  ])('in the last of many files, and in each incremental run: %s', async (_, pack, keys) => {
    const texts = Array.from({ length: 7 }, (_, index) => (index < 6 ? top : `${top}2,"open,3\n4,b,5\n`));
    const folder = folderWith(Object.fromEntries(texts.map((text, index) => [`${100 + index}.csv`, pack(text)])));
    const settings = new Settings({ TROTH_HOME: folderWith() });
    for (const incremental of [false, true, true]) {
      const run = await checkPath(folder, properties, { keys: { format: 'csv', ...keys }, incremental, settings });
      expect(reasons(run)).toMatch(/106\.csv:52: A quote is never closed/);
    }
  });
});

test.each([
  ['2,"a,\nb, c",3', 'a,\nb, c'],
  ['2,5" disk,3', '5" disk'],
  ['2,"Big" Shop,3', '"Big" Shop'],
  ['2, "a,b" ,3', 'a,b'],
])('%j is one row', async (row, note) => {
  expect(await lastRows(`${top}${row}\n`, 1)).toEqual([['2', note, '3']]);
});

test('a declared quote is never doubted', async () => {
  const text = `${top}2,",3\n4,",5\n`;
  expect(await lastRows(text, 1, { quote: '"' })).toEqual([['2', ',3\n4,', '5']]);
  expect(await lastRows(text, 2, { quote: 'none' })).toEqual([
    ['2', '"', '3'],
    ['4', '"', '5'],
  ]);
});

test.each([
  ['"open', 'b'],
  ['"open', 'pipe 5"'],
  ['"Big" Shop', '"whole"'],
])('tab-separated text with no quoting keeps %s and %s', async (first, second) => {
  for (const start of ['id,note,n\n', top]) {
    const rows = await lastRows(tabbed(`${start}2,${first},3\n4,${second},5\n`), 2);
    expect(rows.map(([, note]) => note)).toEqual([first, second]);
  }
});

test('tab-separated text that does use quoting is held to it', async () => {
  const run = await checkText('t.csv', tabbed('"id","note","n"\n1,"a",2\n3,4,"cut'), properties);
  expect(reasons(run)).toMatch(/never closed/);
});

test('a row of null markers is a row', async () => {
  const required = [column('a', 'integer', { required: true }), column('b', 'integer')];
  const run = await checkText('t.csv', 'a,b\n1,2\nNA,NA\n', required, { keys: { nullValues: ['NA'] } });
  expect(problems(run)).toEqual({ a__field_required: 1 });
});

test('a file is read the same way however many lie beside it', async () => {
  const files = Array.from({ length: 80 }, (_, index) => [
    `${100 + index}.csv`,
    `a;b\n1;${index < 79 ? '1.5' : '2,5'}\n`,
  ]);
  const path = join(folderWith(Object.fromEntries(files)), '*.csv');
  const { rows } = await rowsRead((extras) => checkPath(path, [column('a', 'integer'), column('b', 'number')], extras));
  expect(rows.at(-1)).toEqual(['1', '2.5']);
});

test('dates that read the same either way need no format, in a file of any length', async () => {
  for (const count of [2, 500]) {
    const run = await checkText('t.csv', `a,b\n${'1,03/03/2026\n'.repeat(count)}`, [column('b', 'date')]);
    expect(run.result).toBe('passed');
  }
});
