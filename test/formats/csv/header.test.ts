import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readCsvLayout } from '../../../src/formats/csv/layout.ts';
import { readHead } from '../../../src/storage/text-bytes.ts';
import { folderWith } from '../../support/cli.ts';

async function layoutOf(text: string, names: string[] = [], skipRows?: number) {
  const file = { name: 't.csv', path: join(folderWith({ 't.csv': text }), 't.csv'), size: 2 ** 20, partition: {} };
  return readCsvLayout(file, await readHead(file, 64), { expectedNames: new Set(names), skipRows });
}

test.each([
  ['a last column with no name', 'sku,name,\nA1,bolt,steel\nB2,nut,brass\n', ['sku', 'name', '']],
  ['a first column with no name', ',name\n0,bolt\n1,nut\n', ['', 'name']],
  ['fewer names than fields', 'a,b,c\nx,y,z,w\nx,y,z,w\n', ['a', 'b', 'c']],
  ['a title over numbers', 'Stock\nsku,n\nbolt,4\n', ['sku', 'n']],
  ['a padded title', 'Stock,,\nsku,name,n\nA1,bolt,4\n', ['sku', 'name', 'n']],
  [
    'a title and a blank line over text',
    'Stock, by part\n\nsku,name,kind\nx,bolt,steel\ny,nut,brass\n',
    ['sku', 'name', 'kind'],
  ],
  ['labels over groups of names', 'Part,,Stock,\nsku,name,n,cost\nA1,bolt,4,5\n', ['sku', 'name', 'n', 'cost']],
  ['a comment', '# parts\nname;kind\nbolt;steel\n', ['name', 'kind']],
])('the header is found by its shape: %s', async (_, text, header) => {
  expect((await layoutOf(text)).header).toEqual(header);
});

test.each([
  ['a header of one name', 'sku,,\nA1,bolt,steel\nB2,nut,brass\n', []],
  ['one column with commas', 'name\nSmith, John\nDoe, Jane\n', []],
  ['a row above the header', '1,Ann,4\nid,name,n\n2,Bo,5\n', ['id', 'name', 'n']],
  ['a sparse row above the header', '1,,\nid,name,n\n2,Bo,5\n', ['id', 'name', 'n']],
  ['another header above it', 'key,who,k\n1,Ann,4\nid,name,n\n2,Bo,5\n', ['id', 'name', 'n']],
  ['a value that is the name of the only column', 'word\nname\nnoun\n', ['name']],
])('a row that may belong to the table is not dropped: %s', async (_, text, names) => {
  await expect(layoutOf(text, names)).rejects.toMatchObject({ code: 'data-ambiguous' });
  expect((await layoutOf(text, names, 0)).headerLine).toBe(1);
});

test("a value that happens to be a column's name does not make its row the header", async () => {
  expect((await layoutOf('a,b,c\nx,y,z\nname,y,z\n', ['id', 'name', 'n'])).header).toEqual(['a', 'b', 'c']);
});
