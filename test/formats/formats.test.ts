import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { ByteReader } from '../../src/formats/avro/byte-reader.ts';
import { meaningOf, numberText } from '../../src/formats/excel/cell-text.ts';
import { openFiles } from '../../src/formats/open-files.ts';
import { runContract } from '../../src/run/run-contract.ts';
import type { FileRequest } from '../../src/storage/data-file.ts';
import { describeError } from '../../src/support/errors.ts';
import { Scratch } from '../../src/support/scratch.ts';
import { contractFor, parquetRows, query, requestFor } from '../storage/request.ts';
import { folderWith } from '../support/cli.ts';
import { zipOf } from './zip-kit.ts';

const open = (name: string, content: string | Buffer, more?: Partial<FileRequest>) =>
  openFiles(requestFor(join(folderWith({ [name]: content }), name), more));
const textOf = ({ files }: { files: { path: string }[] }) =>
  files.map(({ path }) => readFileSync(path, 'utf8')).join('');

describe('zip', () => {
  test('gives the data inside, named by archive and entry', async () => {
    const entries = {
      'day=1/é.CSV': 'a\n1\n',
      '__MACOSX/._é.CSV': 'x',
      'notes.md': 'x',
      'day=2/': '',
      'day=2/b.csv': 'a\n2\n',
    };
    const set = await open('Orders.ZIP', zipOf(entries));
    expect([set.format, textOf(set)]).toEqual(['csv', 'a\n1\na\n2\n']);
    expect(set.files[0]).toMatchObject({
      name: expect.stringMatching(/Orders.ZIP\/day=1\/é.CSV$/),
      partition: { day: '1' },
    });
  });

  test.each([
    ['not a zip', Buffer.from('a\n1\n'), 'cannot be read as a zip archive'],
    ['empty', zipOf({ 'd/': '' }), 'holds no data files'],
    ['nested', zipOf({ 'b.zip': zipOf({ 'a.csv': 'a' }) }), 'inside an archive'],
    ['a path that leaves it', zipOf({ '../a.csv': 'a' }), 'invalid relative path'],
    ['vast', zipOf({ 'a.csv': 'a' }, 2 ** 31), 'more than 250 times'],
    ['larger than it says', zipOf({ 'a.csv': 'a'.repeat(1000) }, 10), 'too many bytes'],
  ])('is refused when %s', (_, content, message) => expect(open('a.zip', content)).rejects.toThrow(message));

  test('stops at the disk limit', async () => {
    const limited = { settings: new Settings({ TROTH_MAX_SCRATCH_GB: '0.000001' }), scratch: new Scratch() };
    await expect(open('a.zip', zipOf({ 'a.csv': 'a'.repeat(2000) }), limited)).rejects.toThrow(
      'the limit is 0.000001 GB',
    );
    limited.scratch.remove();
  });
});

test('Parquet named .gzip is read whether or not it is gzipped', async () => {
  const path = join(folderWith(), 'a.parquet');
  await query(`COPY (SELECT 1 AS id) TO '${path}'`);
  for (const content of [readFileSync(path), gzipSync(readFileSync(path))]) {
    expect(await parquetRows(await open('a.parquet.gzip', content))).toEqual([{ id: 1 }]);
  }
});

describe('xlsx', () => {
  const workbookOf = (rows: string, strings = '') =>
    zipOf({
      'xl/workbook.xml': '<x:workbook><x:sheets><x:sheet name="R&amp;D" r:id="a"/></x:sheets></x:workbook>',
      'xl/_rels/workbook.xml.rels': `<Relationships><Relationship Id="a" Type="x/worksheet" Target="s.xml"/>
        <Relationship Id="b" Type="x/sharedStrings" Target="/xl/t.xml"/></Relationships>`,
      'xl/s.xml': `<worksheet><sheetData>${rows}</sheetData></worksheet>`,
      'xl/t.xml': `<sst>${strings}</sst>`,
    });

  test('rich, escaped and shared text, formula results and cells with no address', async () => {
    const strings =
      '<si><r><t>a,</t></r><r><t xml:space="preserve"> </t></r><r><t>"b"_x000D_&#128512;</t></r><rPh><t>hint</t></rPh></si>';
    const rows = `<row><c t="s"><v>0</v></c><c t="b"><v>0</v></c></row>
      <row r="3"><c r="B3"><f>1+1</f><v>2</v></c><c t="str"><f>""</f><v></v></c><c t="e"><v>#N/A</v></c></row>`;
    const set = await open('a.xlsx', workbookOf(rows, strings));
    expect(textOf(set)).toBe('"a, ""b""\r😀",false,,\n\n,2,,#N/A\n');
    expect(set).toMatchObject({ format: 'csv', converted: true, notes: [expect.stringContaining('"R&D"')] });
  });

  test("a bad cell is reported by the sheet's own row number", async () => {
    const row = (number: number, ...cells: string[]) =>
      `<row r="${number}">${cells.map((text) => `<c t="inlineStr"><is><t>${text}</t></is></c>`).join('')}</row>`;
    const rows = [row(1, 'Two\nlines'), row(3, 'id', 'note'), row(4, '1', 'a\nb'), row(5, ' '), row(8, 'bad', 'c')];
    const data = join(folderWith({ 'a.xlsx': workbookOf(rows.join('')) }), 'a.xlsx');
    const run = await runContract(contractFor({ type: 'local', path: data, format: 'xlsx' }), { samples: true });
    expect(run.checks.flatMap((check) => check.sampleLocations ?? [])).toMatchObject([{ line: 8 }]);
  });

  test('a wide row far down widens every row', async () => {
    const text = textOf(
      await open(
        'a.xlsx',
        workbookOf(`${'<row><c><v>1</v></c></row>'.repeat(200)}<row><c r="C201"><v>2</v></c></row>`),
      ),
    );
    expect(text).toBe(`${'1,,\n'.repeat(200)},,2\n`);
  });

  test.each([
    ['1.1000000000000001', 0, undefined, '1.1'],
    ['0.30000000000000004', 2, undefined, '0.30000000000000004'],
    ['9007199254740993', 0, undefined, '9007199254740993'],
    ['501', 164, '00000', '00501'],
    ['46053', 14, undefined, '2026-01-31'],
    ['46053.395833333336', 14, undefined, '2026-01-31T09:30:00'],
    ['46053', 164, '[$-409]d\\-mmm\\-yy;@', '2026-01-31'],
    ['1', 14, undefined, '1900-01-01'],
    ['0.5', 164, 'h:mm AM/PM', '12:00:00'],
    ['1.5', 164, '[h]:mm', '36:00:00'],
    ['3', 164, '0.0 "days";[Red]\\-0\\ \\m', '3'],
    ['3', 164, '_-* #,##0 [$USD]_-', '3'],
  ])('%s under format %s %s is %s', (stored, id, code, text) =>
    expect(numberText(stored, meaningOf(id, code), false)).toBe(text),
  );

  test('a damaged sheet opens or is refused', () => {
    const rows =
      '<row r="1"><c r="A1" t="inlineStr"><is><t>id&#65;</t></is></c></row><row r="2"><c r="A2" s="1"><v>45000.5</v></c><c t="s"><v>0</v></c></row>';
    return fuzz('a.xlsx', Buffer.from(rows), (bytes) => workbookOf(bytes.toString()));
  });

  test.each([
    [Buffer.from('d0cf11e0a1b11ae1', 'hex'), 'old .xls workbook'],
    [zipOf({ 'a.txt': 'a' }), 'cannot be read as a workbook'],
    [workbookOf(''), 'no visible sheet with data'],
    [workbookOf('<row><c><v>1</v></row>'), 'cannot be read as a workbook'],
    [workbookOf('<row r="2000000"/>'), "past a sheet's end"],
    [workbookOf('<row><c r="A1"><f>1+1</f></c><c><v>1</v></c></row>'), 'cell A1 of the sheet "R&D"'],
  ])('refusal %#', (content, message) => expect(open('a.xlsx', content)).rejects.toThrow(message));
});

/** Any few changed bytes must give a file that opens, or a refusal that names it. */
function fuzz(name: string, sound: Buffer, pack = (bytes: Buffer) => bytes) {
  const changes = fc.array(fc.tuple(fc.nat(sound.length - 1), fc.nat(255)), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(changes, async (pairs) => {
    const bytes = Buffer.from(sound);
    for (const [at, byte] of pairs) bytes[at] = byte;
    await open(name, pack(bytes)).catch((error) => {
      expect([error.name, describeError(error)]).toEqual(['TrothError', expect.stringContaining(name)]);
    });
  });
  return fc.assert(property, { seed: 5, numRuns: 60 * Number(process.env.PROPERTY_SCALE ?? 1) });
}

test('a damaged archive opens or is refused', () => fuzz('a.zip', zipOf({ 'a.csv': 'id\n1\n', 'b.csv': 'id\n2\n' })));

describe('Avro', () => {
  const long = (value: bigint | number) => {
    const bytes = [];
    let rest = BigInt.asUintN(64, (BigInt(value) << 1n) ^ (BigInt(value) >> 63n));
    for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
    return Buffer.from([...bytes, Number(rest)]);
  };
  const sized = (content: string | Buffer) => Buffer.concat([long(Buffer.byteLength(content)), Buffer.from(content)]);
  const containerOf = (ids: bigint[], codec = 'null') => {
    const schema = JSON.stringify({ type: 'record', name: 'r', fields: [{ name: 'id', type: 'long' }] });
    const marker = Buffer.alloc(16, 7);
    const header = [
      Buffer.from('Obj\x01'),
      long(2),
      ...['avro.schema', schema, 'avro.codec', codec].map(sized),
      long(0),
      marker,
    ];
    return Buffer.concat([...header, ...ids.flatMap((id) => [long(1), sized(long(id)), marker])]);
  };

  test('every long decodes exactly', () => {
    const anyLong = fc.tuple(fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }), fc.nat(63));
    const property = fc.property(
      anyLong,
      ([value, shift]) => BigInt(new ByteReader(long(value >> BigInt(shift))).long()) === value >> BigInt(shift),
    );
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });

  test('a damaged file opens or is refused', () => fuzz('a.avro', containerOf([1n, 300n, -(2n ** 60n)])));

  test('a file becomes Parquet, even with no records', async () => {
    expect(await parquetRows(await open('a.AVRO', containerOf([2n ** 63n - 1n, -1n])))).toEqual([
      { id: '-1' },
      { id: '9223372036854775807' },
    ]);
    expect(await parquetRows(await open('a.avro', containerOf([])), 'id')).toEqual([]);
  });

  test.each([
    [containerOf([1n, 2n]).subarray(0, -3), 'ends in the middle'],
    [Buffer.concat([containerOf([1n]).subarray(0, -1), Buffer.of(0)]), 'marker'],
    [containerOf([1n], 'bzip2'), 'codec bzip2'],
    [Buffer.from('{"id": 1}'), 'does not start like'],
  ])('refusal %#', (content, message) => expect(open('a.avro', content)).rejects.toThrow(message));
});
