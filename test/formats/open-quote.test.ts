import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { mayEndInQuote } from '../../src/formats/csv/open-quote.ts';
import { checkPath, checkText, column, reasons } from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';

const properties = [column('id', 'integer'), column('note', 'string')];
/** More rows than the layout is judged by. */
const top = `id,note\n${'1,a\n'.repeat(50)}`;
/** So many that the engine gives each to one thread. */
const fileCount = 2 * availableParallelism() + 1;

function folderEndingIn(rows: string, pack: (text: string) => string | Uint8Array = (text) => text) {
  const files = Array.from({ length: fileCount }, (_, index) => [`${index}.csv`, pack(index === 1 ? top + rows : top)]);
  return folderWith(Object.fromEntries(files));
}

test.each([
  ['plain', '2,"open\nx,b\n', undefined, {}],
  ['at the start of a row', '"2', undefined, {}],
  ['before escaped ones', '2,"open ""a"" b""', undefined, {}],
  ['after a space', '2, "open\nx,b\n', undefined, {}],
  ['after a space that starts a row', ' "2,open\n3,b\n', undefined, {}],
  ['gzip', '2,"open\nx,b\n', gzipSync, {}],
  ['UTF-16', '2,"open\nx,b\n', (text: string) => Buffer.from(text, 'utf16le'), { encoding: 'utf-16le' }],
  ['another delimiter', '2,"open\nx,b\n', (text: string) => text.replaceAll(',', '::'), { delimiter: '::' }],
])('a quote that is never closed in one of many files is an error: %s', async (_, rows, pack, keys) => {
  const run = await checkPath(folderEndingIn(rows, pack), properties, { keys: { format: 'csv', ...keys } });
  expect(run.result).toBe('error');
  expect(reasons(run)).toMatch(/1\.csv:52: A quote is never closed/);
});

test('it is one in every incremental run', async () => {
  const path = folderEndingIn('2,"open\nx,b\n');
  const options = { keys: { format: 'csv' }, incremental: true, settings: new Settings({ TROTH_HOME: folderWith() }) };
  for (const _ of [1, 2]) expect(reasons(await checkPath(path, properties, options))).toMatch(/never closed/);
});

test('it is one in a single file whose cells hold line breaks', async () => {
  const run = await checkText('t.csv', `${top.replace('1,a', '1,"a\nb"')}2,"open\nx,b\n`, properties);
  expect(reasons(run)).toMatch(/t\.csv:53: A quote is never closed/);
});

test.each(['2,"a,"\n', '2,"a\n"', '2,5" disk\n', '2,a "b\n', '2,""'])('%j is no open quote', async (rows) => {
  const run = await checkPath(folderEndingIn(rows), properties, { keys: { format: 'csv' } });
  expect([run.result, run.datasets[0].rowCount]).toEqual(['passed', 50 * fileCount + 1]);
});

test('a run of quotes counts as one wherever the pieces of a file meet', async () => {
  const endings = { ',"""b': true, ',""b': false, 'b"""\n': false, ',"b""""': true, ',"b",""': false, ',"': true };
  for (const [ending, expected] of Object.entries(endings)) {
    for (let shift = 0; shift <= ending.length; shift++) {
      const path = join(folderWith({ 't.csv': 'a'.repeat(2 ** 20 - shift) + ending }), 't.csv');
      const file = { name: 't.csv', path, size: 2 ** 20, partition: {} };
      expect([ending, shift, await mayEndInQuote(file, {}, undefined)]).toEqual([ending, shift, expected]);
    }
  }
});

test('no row is lost without an error, whatever blanks stand before a lone quote', async () => {
  for (const blanks of [' ', '  ', '\t', ' \t']) {
    for (const row of [`${blanks}"2,open`, `2,${blanks}"open`]) {
      const run = await checkPath(folderEndingIn(`${row}\n3,b\n`), properties, { keys: { format: 'csv' } });
      if (run.result === 'error') expect(reasons(run), row).toMatch(/never closed/);
      else expect(run.datasets[0].rowCount, row).toBe(50 * fileCount + 2);
    }
  }
});

test('with a known delimiter the search agrees with a reader that goes byte by byte', async () => {
  const endsInQuote = (text: string) => !/^(?:(?: ?"(?:[^"]|"")*"(?!")[^,\n]*|(?! ?")[^,\n]*)(?:[,\n]|$))*$/.test(text);
  const text = fc.string({ unit: fc.constantFrom(...'""a ,\n'), maxLength: 12, size: 'max' });
  const property = fc.asyncProperty(text, async (written) => {
    const path = join(folderWith({ 't.csv': written }), 't.csv');
    const file = { name: 't.csv', path, size: written.length, partition: {} };
    expect(await mayEndInQuote(file, { delimiter: ',' }, undefined), written).toBe(endsInQuote(written));
  });
  await fc.assert(property, { seed: 20270102, numRuns: 1000 });
});
