import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import {
  checkOf,
  checkPath,
  checkText,
  column,
  parquetOf,
  problems,
  query,
  reasons,
  rowsRead,
} from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';

const properties = [
  column('id', 'integer', { required: true }),
  column('città', 'string'),
  column('price', 'number'),
  column('day', 'date'),
  column('paid', 'boolean'),
];
const clean = 'id,città,price,day,paid\n1,Köln,1.5,2026-01-31,true\n2,東京,1250.25,2026-02-01,false\n';
const cleanRows = [
  ['1', 'Köln', '1.5', '2026-01-31', 'true'],
  ['2', '東京', '1250.25', '2026-02-01', 'false'],
];
const semicolons = clean.replaceAll(',', ';');
const dated = (first: string, second: string) => clean.replace('2026-01-31', first).replace('2026-02-01', second);

describe('a file as people save it reads like the clean one', () => {
  test.each([
    ['clean', clean],
    ['semicolons', semicolons],
    ['tabs', clean.replaceAll(',', '\t')],
    ['pipes', clean.replaceAll(',', '|')],
    ['decimal commas', semicolons.replaceAll('.', ',')],
    ['decimal commas with thousands', semicolons.replace('1.5', '1,5').replace('1250.25', '1.250,25')],
    ['decimal commas with spaces for thousands', semicolons.replace('1.5', '1,5').replace('1250.25', '1\u202f250,25')],
    ['spaces after separators, but not before quotes', clean.replaceAll(',', ', ').replace(' Köln', '"Köln"')],
    ['quoted decimal commas', clean.replace('1.5', '"1,5"').replace('1250.25', '"1250,25"')],
    ['thousands', clean.replace('1250.25', '"1,250.25"')],
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['CR', clean.replaceAll('\n', '\r')],
    ['mixed line ends', clean.replace('true\n', 'true\r\n')],
    ['a byte-order mark', `\ufeff${clean}`],
    ['UTF-16, named by its byte-order mark', Buffer.from(`\ufeff${clean}`, 'utf16le')],
    ['the same, big-endian', Buffer.from(`\ufeff${clean}`, 'utf16le').swap16()],
    ['no final line end', clean.trim()],
    ['title rows', `Sales, by city\n\nExported 2026,,,,\n${clean}`],
    ['title rows with CRLF and a byte-order mark', `\ufeff\r\nSales\r\n\r\n${clean.replaceAll('\n', '\r\n')}`],
    ['a title with a line break', `"Sales\nby ""city"""\n${clean}`],
    ["Excel's separator line", `sep=;\n${semicolons}`],
    ['blank and empty rows', `${clean.replace('true\n', 'true\n\n,,,,\n')},,,,\n\n`],
    ['a line of spaces', clean.replace('true\n', 'true\n   \n')],
    ['trailing separators', clean.replaceAll('\n', ',\n')],
    ['a trailing separator in the header alone', clean.replace('\n', ',\n')],
    ['header case and spaces', clean.replace('id,città,price', ' ID ,CITTÀ ,Price')],
    ['decomposed accents in the header', clean.replace('città', 'città'.normalize('NFD'))],
    ['spaces after separators', clean.replaceAll(',', ', ').replace('Köln', '"Köln"')],
    ['every field quoted', clean.replace(/[^,\n]+/g, '"$&"')],
    ['TRUE and FALSE', clean.replace('true', 'TRUE').replace('false', 'FALSE')],
    ['t and f', clean.replace('true', 't').replace('false', 'f')],
    ['exponents', clean.replace('1250.25', '1.25025E+03')],
    ['day first', dated('31/01/2026', '01/02/2026')],
    ['month first', dated('1/31/2026', '2/1/2026')],
    ['dots', dated('31.01.2026', '01.02.2026')],
    ['year first', dated('2026/01/31', '2026/02/01')],
    ['month names', dated('31-Jan-2026', '1-FEB-2026')],
    ['long month names', dated('"January 31, 2026"', '"February 1, 2026"')],
  ])('%s', async (_, text) => {
    const { run, rows } = await rowsRead((extras) =>
      checkText('données [1].csv', text, properties, { ...extras, table: { customProperties: [] } }),
    );
    expect(reasons(run)).toBe('');
    expect(rows).toEqual(cleanRows);
  });

  test('gzip and zstd', async () => {
    const zstd = join(folderWith(), 't.csv.zst');
    await query(
      `COPY (FROM read_csv('${join(folderWith({ 't.csv': clean }), 't.csv')}')) TO '${zstd}' (COMPRESSION zstd)`,
    );
    expect((await rowsRead((extras) => checkPath(zstd, properties, extras))).rows).toEqual(cleanRows);
    expect((await rowsRead((extras) => checkText('t.csv.gz', gzipSync(semicolons), properties, extras))).rows).toEqual(
      cleanRows,
    );
  });

  test('quoted line breaks, and rows that start with #', async () => {
    const { rows } = await rowsRead((extras) =>
      checkText('t.csv', 'a,b\n#1,"x\r\ny"\n007,z\n', [column('a', 'string'), column('b', 'string')], extras),
    );
    expect(rows).toEqual([
      ['#1', 'x\r\ny'],
      ['007', 'z'],
    ]);
  });

  test('a quote right after a separator, in a file that has spaces after the others', async () => {
    const text = `a, b, c\n${'1, x, y\n'.repeat(5000)}1, x,"p, q"\n`;
    const strings = ['a', 'b', 'c'].map((name) => column(name, 'string'));
    expect((await rowsRead((extras) => checkText('t.csv', text, strings, extras))).rows.at(-1)).toEqual([
      '1',
      'x',
      'p, q',
    ]);
  });

  test('the report says how it was read', async () => {
    const run = await checkText('t.csv', `Title\n${semicolons.replaceAll('.', ',')}`, properties);
    expect(run.datasets[0].notes.join()).toContain('separated by ";", header on line 2, decimal commas');
  });

  test('an irregular line far down is still found', async () => {
    const run = await checkText(
      't.csv',
      `${clean}${'3,x,1,2026-01-01,true\n'.repeat(5000)}  \n,x,1,2026-01-01,true\r\n`,
      properties,
    );
    expect(problems(run)).toEqual({ id__field_required: 1 });
    expect(checkOf(run, 'id__field_required').sampleLocations[0].line).toBe(5005);
  });

  test('in one column, an empty line between values is a missing value', async () => {
    const run = await checkText('t.csv', 'id\n1\n\n2\n\n\n', [properties[0]]);
    expect([problems(run), run.datasets[0].rowCount]).toEqual([{ id__field_required: 1 }, 3]);
  });
});

describe('what has two readings is an error that names the key to set', () => {
  test.each([
    [dated('01/02/2026', '03/04/2026'), 'dateFormat', { dateFormat: 'dd/MM/yyyy' }],
    [dated('31/01/26', '01/02/26'), 'dateFormat', { dateFormat: 'dd/MM/yy' }],
    [semicolons.replace('1.5', '1,5').replace('1250.25', '1.234'), 'decimalSeparator', { decimalSeparator: ',' }],
    [semicolons.replace('1.5', '1,500').replace('1250.25', '1,234'), 'decimalSeparator', { decimalSeparator: ',' }],
    [Buffer.from(clean.replace('東京', 'x'), 'latin1'), 'encoding', { encoding: 'windows-1252' }],
    [Buffer.from(clean, 'utf16le'), 'encoding', { encoding: 'utf-16le' }],
  ])('%#', async (content, key, keys) => {
    const run = await checkText('t.csv', content, properties);
    expect(run.result).toBe('error');
    expect(reasons(run)).toContain(`"${key}"`);
    expect(reasons(await checkText('t.csv', content, properties, { keys }))).toBe('');
  });

  test('a later row can settle the order of day and month', async () => {
    const text = `${dated('01/02/2026', '03/04/2026')}${'3,x,1,05/06/2026,true\n'.repeat(3000)}4,x,1,12/31/2026,true\n`;
    expect((await rowsRead((extras) => checkText('t.csv', text, properties, extras))).rows[0][3]).toBe('2026-01-02');
  });

  test('bad bytes far down, in a column that no rule reads', async () => {
    const content = Buffer.concat([Buffer.from(`id,note\n${'1,x\n'.repeat(9000)}2,`), Buffer.from([0xe9, 0x0a])]);
    expect(reasons(await checkText('t.csv', content, [properties[0]]))).toMatch(/t\.csv:9002: .*"encoding"/);
  });
});

describe('what is declared is enforced', () => {
  test('delimiter, date format and null markers', async () => {
    expect(problems(await checkText('t.csv', semicolons, properties, { keys: { delimiter: ',' } }))).toMatchObject({
      id__field_is_present: 'failed',
    });
    expect(problems(await checkText('t.csv', clean, properties, { keys: { dateFormat: 'dd/MM/yyyy' } }))).toEqual({
      day__field_type: 2,
    });
    const marked = clean.replace('1.5', 'NA');
    expect(problems(await checkText('t.csv', marked, properties))).toEqual({ price__field_type: 1 });
    expect(problems(await checkText('t.csv', marked, properties, { keys: { nullValues: ['NA'] } }))).toEqual({});
  });
});

describe('broken files never pass', () => {
  test('ragged rows are reported with their lines, and still counted', async () => {
    const run = await checkText(
      't.csv',
      `${clean}3,"two\nlines",1,2026-01-01,true\n4,x\n5,x,1,2026-01-01,true,extra\n`,
      properties,
    );
    expect([problems(run), run.datasets[0].rowCount]).toEqual([{ model_row_shape: 2 }, 5]);
    expect(checkOf(run, 'model_row_shape').sampleLocations.map(({ line }) => line)).toEqual([6, 7]);
  });

  test.each([
    ['t.csv', '', /empty/],
    ['t.csv', `${clean}3,"open`, /t\.csv:4: A quote is never closed/],
    ['t.csv', 'id,ID ,Id\n1,2,3\n'.replace('id', 'iD'), /more than one column named id/],
    ['t.csv.gz', gzipSync(clean.repeat(4000)).subarray(0, 900), /t\.csv\.gz/],
    ['t.json', '', /empty/],
    ['t.json', '[{"id": 1}, {"id": 2}', /Malformed JSON/],
    ['t.json', '{"id": 1}\n{"id": ', /Malformed JSON/],
    ['t.json', '{"id": 1, "id": 2}', /duplicate key/],
    ['t.parquet', 'PAR1 cut off', /cut off|empty/],
  ])('%s %#', async (name, content, cause) => {
    const run = await checkText(name, content, name.includes('json') ? [properties[0]] : properties);
    expect(run.result).toBe('error');
    expect(reasons(run)).toMatch(cause);
  });

  test('JSON with a byte-order mark, and JSON with no records', async () => {
    expect(problems(await checkText('t.json', '\ufeff[{"ID": null}]', [properties[0]]))).toEqual({
      id__field_required: 1,
    });
    expect((await checkText('t.json', '{"id":1}\r{"id":2}\r', [properties[0]])).datasets[0].rowCount).toBe(2);
    expect(problems(await checkText('t.json', '[]', properties))).toEqual({});
    expect(problems(await checkText('t.json', '[{}]', [column('id', 'integer')]))).toMatchObject({
      id__field_is_present: 'failed',
    });
  });
});

describe('sets of files', () => {
  const pair = [column('id', 'integer', { required: true }), column('n', 'integer')];

  test('columns go by name from file to file, and samples name their file', async () => {
    const folder = folderWith({ 'a.csv': 'id,n\n1,10\n', 'b.csv': 'N;ID\n20;2\nx;3\n', 'c.csv': 'id\n4\n' });
    const { rows, run } = await rowsRead((extras) => checkPath(join(folder, '*.csv'), pair, extras));
    expect(rows).toEqual([
      ['1', '10'],
      ['2', '20'],
      ['3', null],
      ['4', null],
    ]);
    expect(checkOf(run, 'n__field_type').sampleLocations).toEqual([{ file: join(folder, 'b.csv'), row: 2, line: 3 }]);
  });

  test('a folder fills a column only where the file lacks it', async () => {
    const folder = folderWith({ 'id=9/n=5/a.csv': 'id,x\n1,a\n', 'id=9/n=6/a.csv': 'id,x\n2,b\n' });
    expect((await rowsRead((extras) => checkPath(join(folder, '**/*.csv'), pair, extras))).rows).toEqual([
      ['1', 'a', '5'],
      ['2', 'b', '6'],
    ]);
  });

  test("Parquet files are not cast to the first one's schema", async () => {
    const folder = folderWith();
    await parquetOf("SELECT 1 AS id, 1 AS n, 'a' AS s", join(folder, 'a.parquet'));
    await parquetOf('SELECT 1.5::DOUBLE AS n, 2 AS id, 7 AS s', join(folder, 'b.parquet'));
    const run = await checkPath(join(folder, '*.parquet'), [...pair, column('s', 'string')]);
    expect(problems(run)).toEqual({ n__field_type: 1, s__field_type: 'failed' });
    expect(reasons(run)).toContain('b.parquet');
  });

  test('a name with glob characters is that file and no other', async () => {
    const folder = folderWith({ 'o1.csv': 'id,n\n1,1\n', 'o[1].csv': 'id,n\n,1\n' });
    expect(problems(await checkPath(join(folder, 'o[1].csv'), pair))).toEqual({ id__field_required: 1 });
  });
});
