import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { openFiles } from '../../src/formats/open-files.ts';
import { folderWith } from '../support/cli.ts';
import { requestFor } from './request.ts';

const folderOf = (...names: string[]) => folderWith(Object.fromEntries(names.map((name) => [name, 'a\n1\n'])));
const open = (folder: string, location: string, format?: string) =>
  openFiles(requestFor(location, { baseFolders: [folder], format }));
const found = async (folder: string, location: string, format?: string) =>
  (await open(folder, location, format)).files.map(({ path }) => relative(folder, path));

test('a folder gives its data files at any depth, without markers, checksums and locks', async () => {
  const junk = ['_SUCCESS', '.a.csv.crc', 'a.crc', '~$a.csv', '.~lock.a.csv#', '_temporary/0/b.csv', '.git/c.csv'];
  const folder = folderOf('a.csv', '_b.csv', 'deep/C.CSV.GZ', '000000_0', 'README.md', ...junk);
  writeFileSync(join(folder, 'deep/C.CSV.GZ'), gzipSync('a\n1\n'));
  expect(await found(folder, '.')).toEqual(['000000_0', '_b.csv', 'a.csv', 'deep/C.CSV.GZ']);
  const { format, files, notes } = await open(folder, '.');
  expect([format, files.at(-1)?.compression]).toEqual(['csv', 'gzip']);
  expect(notes).toEqual([expect.stringContaining('_temporary/0/b.csv'), expect.stringContaining('README.md')]);
});

test.each([
  ['*.csv', ['B.CSV', 'a.csv', 'o1.csv', 'o[1].csv']],
  ['**/x*.csv', ['c++ (old)/x.csv', 'd/e/x.csv', 'd[1]/x.csv']],
  ['d/**.csv', ['d/e/x.csv']],
  ['d/*/', ['d/e/x.csv']],
  ['o[1].csv', ['o[1].csv']],
  ['o[0-9].csv', ['o1.csv']],
  ['[!oB]*.csv', ['a.csv']],
  ['d[1]/*.csv', ['d[1]/x.csv']],
  ['c++ (old)/*.csv', ['c++ (old)/x.csv']],
  ['*+ (old)/x.csv', ['c++ (old)/x.csv']],
  ['{a,o1}.csv', ['a.csv', 'o1.csv']],
  ['caf\u00e9.tsv', ['cafe\u0301.tsv']],
  ['caf\u00e9*', ['cafe\u0301.tsv']],
])('%s', async (location, expected) => {
  const names = [
    'a.csv',
    'B.CSV',
    'o1.csv',
    'o[1].csv',
    'd[1]/x.csv',
    'd/e/x.csv',
    'c++ (old)/x.csv',
    'cafe\u0301.tsv',
  ];
  expect(await found(folderOf(...names), location)).toEqual(expected);
});

test('key=value folders give values, but not those above the path as written', async () => {
  const folder = folderOf('run=7/t/city=S%C3%A3o%2FP/_n=__HIVE_DEFAULT_PARTITION__/p=5%/a=b.csv');
  const { files } = await open(join(folder, 'run=7'), 't');
  expect(files[0]?.partition).toEqual({ city: 'São/P', _n: null, p: '5%' });
});

test('a relative path is taken from the first base folder that has data', async () => {
  const [first, second] = [folderOf('a.csv'), folderOf('a.csv', 'b.csv', 'd/c.csv')];
  mkdirSync(join(first, 'd'));
  const locate = async (path: string) => (await openFiles(requestFor(path, { baseFolders: [first, second] }))).location;
  expect(await locate('a.csv')).toBe(join(first, 'a.csv'));
  expect(await locate('b*.csv')).toBe(join(second, 'b*.csv'));
  expect(await locate('d')).toBe(join(second, 'd'));
  expect(await locate(pathToFileURL(join(second, 'b.csv')).href)).toBe(join(second, 'b.csv'));
  await expect(locate('z.csv')).rejects.toThrow(`${first}/z.csv or ${second}/z.csv`);
});

test('the declared format wins over the extension and picks among mixed files', async () => {
  const folder = folderOf('a.csv', 'b.jsonl', 'c.dat');
  expect((await open(folder, 'c.dat', 'TSV')).format).toBe('csv');
  expect(await found(folder, '.', 'ndjson')).toEqual(['b.jsonl']);
  expect(await found(folder, '*.{csv,dat}', 'csv')).toEqual(['a.csv', 'c.dat']);
  await expect(open(folder, '.')).rejects.toThrow('several formats: csv, json');
  await expect(open(folder, 'c.dat')).rejects.toThrow('cannot be told');
  await expect(open(folder, 'a.csv', 'orc')).rejects.toThrow('"orc"');
});

test('nothing to read is an error', async () => {
  const folder = folderOf('d/_SUCCESS', 't/_delta_log/0.json', 't/a.parquet');
  await expect(open(folder, 'd')).rejects.toThrow('holds no data files');
  await expect(open(folder, 'd/*.csv')).rejects.toThrow('No file matches');
  await expect(open(folder, 't')).rejects.toThrow('is a table in the delta format');
});

test('links are followed, a circle ends and a dangling link is named', async () => {
  const folder = folderOf('d/a.csv', 'other/b.csv');
  symlinkSync('../other', join(folder, 'd/linked'));
  symlinkSync('../d', join(folder, 'other/back'));
  expect(await found(folder, 'd')).toEqual(['d/a.csv', 'd/linked/b.csv']);
  symlinkSync('gone', join(folder, 'd/c.csv'));
  await expect(open(folder, 'd')).rejects.toThrow('c.csv');
});
