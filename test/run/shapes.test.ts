import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { borrowEngine, returnEngine } from '../../src/engines/files/spare-engines.ts';
import { schemaBytesReader } from '../../src/formats/parquet/schema-bytes.ts';
import { folderWith } from '../support/cli.ts';
import { checkOf, checkPath, checkText, column, parquetOf, problems, withOptions } from './harness.ts';

const id = column('id', 'integer', { unique: true });

test('an engine is handed on empty, and never once it was confined', async () => {
  const first = await borrowEngine(undefined);
  await first.run(`CREATE TABLE ${first.newName('rows')} AS SELECT 1`);
  await returnEngine(first);
  const second = await borrowEngine(undefined);
  expect(second).toBe(first);
  expect(await second.rows('SHOW TABLES')).toEqual([]);
  await second.confine({});
  await returnEngine(second);
  const third = await borrowEngine(undefined);
  expect(third).not.toBe(first);
  third.close();
});

test('a run sees a file that was rewritten since the run before', async () => {
  const path = join(folderWith(), 't.parquet');
  for (const [second, result] of [
    [2, 'passed'],
    [1, 'failed'],
  ]) {
    await parquetOf(`SELECT unnest([1, ${second}]) AS id`, path);
    expect((await checkPath(path, [id])).result).toBe(result);
  }
});

test.each([
  ['plain', '70,"far, ""too"" long"\r\n', { note__field_max_length: 1 }, { line: 2 }],
  ['with a line break', '70,"far too\nlong"\n', { note__field_max_length: 1 }, { row: 1 }],
  ['with a ragged row', '70,far too long\n71,a,b\n', { note__field_max_length: 1, model_row_shape: 1 }, { line: 2 }],
])('among many small files, one that is %s is named', async (_, odd, expected, place) => {
  const files = Object.fromEntries(Array.from({ length: 70 }, (_, n) => [`day=${n}/a.csv`, `id,note\n${n},é\n\n`]));
  const folder = folderWith({ ...files, 'day=70/a.csv': `id,note\n${odd}` });
  const properties = [
    id,
    withOptions('note', 'string', { maxLength: 1 }),
    withOptions('day', 'integer', { maximum: 70 }),
  ];
  const run = await checkPath(folder, properties, { keys: { format: 'csv' } });
  expect(problems(run)).toEqual(expected);
  const found = JSON.stringify(checkOf(run, 'note__field_max_length'));
  expect(found).toContain('day=70/a.csv');
  expect(found).toContain(JSON.stringify(place).slice(1, -1));
});

test('Parquet files have the same schema bytes only if their columns agree', async () => {
  const read = schemaBytesReader();
  const bytesOf = (path) => read({ name: path, path, size: statSync(path).size, partition: {} });
  const rest = "{a: [1.5], b: now()} AS nested, 'x' AS last";
  const queries = [
    `1 AS id, ${rest}`,
    `2 AS id, ${rest} FROM range(3)`,
    `1 AS id, ${rest}2`,
    `1::UINTEGER AS id, ${rest}`,
  ];
  const found = [];
  for (const query of queries) found.push(bytesOf(await parquetOf(`SELECT ${query}`)));
  expect(found.map((bytes) => found.indexOf(bytes))).toEqual([0, 0, 2, 3]);
  const broken = join(folderWith(), 'broken.parquet');
  writeFileSync(broken, Buffer.from('PAR1\x15\x02\x19\xff\xff\xff\x7fPAR1', 'latin1'));
  expect(bytesOf(broken)).toBeUndefined();
});

test('data that is half bad has exact counts and its first rows as samples', async () => {
  const rows = Array.from({ length: 50_000 }, (_, n) => `${n},${n % 2 ? -1 : 1},${'x'.repeat(n === 49_999 ? 91 : 90)}`);
  const properties = [id, withOptions('n', 'integer', { minimum: 0 }), withOptions('pad', 'string', { maxLength: 90 })];
  const run = await checkText('t.csv', `id,n,pad\n${rows.join('\n')}\n`, properties);
  expect(problems(run)).toEqual({ n__field_minimum: 25_000, pad__field_max_length: 1 });
  expect(checkOf(run, 'n__field_minimum').failedSamples.map((sample) => sample.id)).toEqual([1, 3, 5, 7, 9]);
});
