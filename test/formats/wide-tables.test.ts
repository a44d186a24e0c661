import { expect, test } from 'vitest';
import { checkOf, checkPath, checkText, column, problems, withOptions } from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';

const inSql = { scan: { prefilter: false } };

test('a table that SQL reads some columns at a time keeps every count and sample', async () => {
  const names = Array.from({ length: 130 }, (_, index) => `c${index}`);
  const rows = [names, names.map(() => 1), names.map((name) => (name === 'c0' ? 2 : name === 'c129' ? -1 : 1))];
  const properties = names.map((name) => ({ ...withOptions(name, 'integer', { minimum: 0 }), unique: name === 'c0' }));
  const table = {
    quality: [{ id: 'far', type: 'sql', query: 'SELECT count(*) FROM {object} WHERE c0 > c128', mustBe: 0 }],
  };
  const run = await checkText('t.csv', rows.join('\n'), properties, { ...inSql, table });
  expect(Object.values(problems(run))).toEqual([1, 1]);
  expect(checkOf(run, 'c129__field_minimum')).toMatchObject({
    failedSamples: [{ c0: 2, c129: -1 }],
    sampleLocations: [{ line: 3 }],
  });
});

test('files with differing columns and formats are read in their order', async () => {
  const texts = ['id;n;a\n1;1,5;x\n', 'id;b;n\n2;y;2,5\n', 'id;c\n3;z\n', 'id;n\n4;4.5\n', 'n;id\n-1.5;5\n'];
  const folder = folderWith(Object.fromEntries(texts.map((text, index) => [`${index}.csv`, text])));
  const properties = [column('id', 'integer'), withOptions('n', 'number', { minimum: 2 })];
  const run = await checkPath(folder, properties, { ...inSql, keys: { format: 'csv' } });
  expect(checkOf(run, 'n__field_minimum').sampleLocations.map(({ file }) => file.slice(-5))).toEqual([
    '0.csv',
    '4.csv',
  ]);
});
