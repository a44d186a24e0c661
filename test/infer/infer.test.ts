import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { inferContract } from '../../src/infer/infer-contract.ts';
import { folderWith, troth } from '../support/cli.ts';
import { failures, fileWith, inferred as inferredAs } from './kit.ts';

// Strict guarantees show all that was read of each column.
const inferred = (source, options = {}, runOptions = {}) =>
  inferredAs(source, { strictness: 'strict', ...options }, runOptions);
const csv = (text: string, options = {}) => inferred(fileWith('orders.csv', text), options);
const lines = (count: number, line: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => line(n)).join('\n');

const orders = `order_id,customer_id,zip,status,total,change,paid,day,placed_at,note
11,907,01234,new,10.50,-1,true,15/03/2026,2026-03-15T10:00:00+01:00,
14,35,99999,paid,3.00,2,FALSE,01/04/2026,2026-03-15 11:00:00,
19,4410,00700,new,7.25,0,true,02/04/2026,2026-03-15T12:00:00Z,
23,88,12345,paid,1200.00,,false,,2026-03-16T00:00:00Z,
`;
const ordersPromises = {
  order_id: 'integer; required; >= 0',
  customer_id: 'integer; required; >= 0',
  zip: 'string; required',
  status: 'string; required; new|paid',
  total: 'number; required; >= 0; scale 2',
  change: 'integer',
  paid: 'boolean; required',
  day: 'date; format dd/MM/yyyy',
  placed_at: 'timestamp; required',
  note: '',
};

describe('CSV', () => {
  test('types, key, labels, signs and volume', async () => {
    const { promises, table, text, contract } = await csv(orders);
    expect(promises).toEqual(ordersPromises);
    expect([table.primaryKey, contract.onBreach]).toEqual([['order_id'], 'warn']);
    expect(table.rules.filter(({ kind }) => kind === 'rowCount').map(({ threshold }) => threshold)).toEqual([
      { operator: '>', value: 0 },
      { operator: 'between', value: 1, upper: 448 },
    ]);
    expect(text).toContain('- name: total  # seen 3 to 1200');
    expect(
      await failures(contract, { data: fileWith('bad.csv', orders.replace('paid,3.00', 'lost,-3.001')) }),
    ).toHaveLength(2);
  });

  test('as a European spreadsheet saves it', async () => {
    const saved = `\uFEFFOrders in March\r\n\r\n${orders
      .replaceAll(',', ';')
      .replace(/\.(\d\d;)/g, ',$1')
      .replace('1200', '1.200')
      .replaceAll('\n', '\r\n')}\n  \n`;
    const { promises, server } = await csv(saved);
    expect([promises, server.decimalSeparator]).toEqual([ordersPromises, ',']);
  });

  test('a value far past the sample still decides', async () => {
    const early = lines(9000, (n) => `${n},${n},${n},2026-01-01,${'ab'[n % 2]},,01/02/2026,1`);
    const late = '1,007,1.5,2026-02-30,c,2.5,01/13/2026,N/A\n9001,1,1,2026-01-01,c,,01/02/2026,1';
    const { promises, table, server } = await csv(`id,code,amount,day,state,late,us,count\n${early}\n${late}`);
    expect(promises).toEqual({
      id: 'integer; required; >= 0',
      code: 'string; required',
      amount: 'number; required; >= 0',
      day: 'string; required',
      state: 'string; required; a|b|c',
      late: 'number; >= 0',
      us: 'date; required; format MM/dd/yyyy',
      count: 'integer; >= 0',
    });
    expect([table.primaryKey, server.nullValues]).toEqual([[], ['N/A']]);
  });

  test('what has two readings stays text, with a note, until an option settles it', async () => {
    const text = 'day,size\n01/02/2026,"1,234"\n03/04/2026,"2,500"\n';
    const unsure = await csv(text);
    expect(Object.values(unsure.promises)).toEqual(['string; required', 'string; required']);
    expect(unsure.notes.map(({ message }) => /--[\w-]+/.exec(message)[0])).toEqual([
      '--date-format',
      '--decimal-separator',
    ]);
    const told = await csv(text, { dateFormat: 'MM/dd/yyyy', serverOptions: { decimalSeparator: '.' } });
    expect(Object.values(told.promises)).toEqual(['date; required; format MM/dd/yyyy', 'integer; required; >= 0']);
  });

  test.each([
    ['5.3.2026', '15.11.2026', 'date; required; format d.M.yyyy'],
    ['5 Mar 2026', '15 Nov 2026', 'date; required; format d MMM yyyy'],
    ['"March 5, 2026"', '"May 15, 2026"', 'date; required; format MMMM d, yyyy'],
    ['3/15/2026 9:05 PM', '11/2/2026 10:30 AM', 'timestamp; required; format M/d/yyyy h:mm a'],
    ['15/03/2026 09:05', '16/03/2026 10:30:01', 'timestamp; required; format dd/MM/yyyy HH:mm[:ss]'],
    ['20260315', '20261102', 'date; required; format yyyyMMdd'],
    ['09:05', '23:59:59', 'time; required'],
    ['+4917012345', '+4917054321', 'string; required'],
    ['12345678901234567890123', '1', 'string; required'],
    ['1e3', 'NaN', 'number; >= 0'],
  ])('%s and %s', async (first, second, promise) => {
    expect((await csv(`day,n\n${first},1\n${second},2\n`)).promises.day).toBe(promise);
  });

  test('a stray value among numbers or dates leaves the column text, with a note', async () => {
    const { notes } = await csv('total,day\n1,2026-01-01\n2,2026-01-02\n3,2026-02-30\n#DIV/0!,2026-01-04\n');
    expect(notes.map(({ message }) => message)).toEqual([
      expect.stringMatching(/are numbers/),
      expect.stringMatching(/like dates/),
    ]);
  });

  test('nothing is unique, or a closed set, by chance', async () => {
    const { table, promises } = await csv(
      `customer_id,amount,city,batch\n${lines(30, (n) => `${n * 7919 + 13},${n},${n ? 'Oslo' : 'Rome'},B7`)}`,
    );
    expect([table.primaryKey, promises.city, promises.batch]).toEqual([[], 'string; required', 'string; required']);
    expect(table.columns.filter(({ unique }) => unique)).toEqual([]);
  });

  test('values of a private column are not written', async () => {
    const { text } = await csv(`password,pin,contact\n${lines(9, () => 'hunter,4711,a@example.com')}`);
    expect(text).not.toMatch(/hunter|4711|a@example/);
  });

  test('a header alone gives columns and no volume; a ragged row gives a note', async () => {
    expect((await csv('a,b\n')).table).toMatchObject({ columns: [{ name: 'a' }, { name: 'b' }], rules: [] });
    const { notes, rowCounts } = await inferContract(fileWith('t.csv', 'a,b\n1,2\n3,4\nTotal\n'));
    expect([rowCounts, notes[0].message]).toEqual([
      { t: 2 },
      expect.stringMatching(/^1 row with more or fewer fields/),
    ]);
  });

  test('a missing or repeated header is refused', async () => {
    await expect(csv('1,2.5,a\n2,3.5,b\n')).rejects.toThrow(/first row holds values/);
    await expect(csv('a,a\n1,2\n')).rejects.toThrow(/More than one column is named a/);
  });
});

test('JSON: nested structure over all records', async () => {
  const record = (n: number) => ({
    id: n,
    code: '007',
    at: '2026-03-15T10:00:00Z',
    mixed: n % 2 ? 1 : 'one',
    buyer: n % 3 ? { name: `B${n}`, ...(n === 5000 && { vip: true }) } : null,
    lines: [{ kind: n % 2 ? 'box' : 'bag', weight: n === 4999 ? 0.5 : 1 }],
    byDay: { [`2026-03-${n % 28}`]: 1 },
  });
  const { promises } = await inferred(
    fileWith(
      'events.ndjson',
      lines(5001, (n) => JSON.stringify(record(n))),
    ),
  );
  expect(promises).toEqual({
    id: 'integer; required; >= 0',
    code: 'string; required',
    at: 'timestamp; required',
    mixed: 'required',
    buyer: 'object',
    'buyer.name': 'string; required',
    'buyer.vip': 'boolean',
    lines: 'array; required',
    'lines[]': 'object; required',
    'lines[].kind': 'string; required; bag|box',
    'lines[].weight': 'number; required; >= 0',
    byDay: 'object; required',
  });
});

test('Parquet: stored types, partitions and odd values, in both formats', async () => {
  const folder = join(folderWith(), 'trips');
  const database = await DuckDb.open();
  await database.run(`COPY (SELECT 'T' || n AS trip_id, (n / 4)::DECIMAL(9, 2) AS fare, n::DOUBLE AS km, if(n = 3, 'nan', '1')::DOUBLE AS score,
      if(n = 3, 'inf', '1')::FLOAT AS ratio, '2026-01-01' AS label, 'a'::BLOB AS photo, uuid() AS token, TIMESTAMPTZ '2026-01-01' AS "at", NULL AS nothing,
      [{'x': -n}] AS stops, MAP {'a': n} AS extras, ['north', 'south'][1 + n % 2] AS region FROM range(40) AS t(n))
    TO '${folder}' (FORMAT parquet, PARTITION_BY region)`);
  database.close();
  const { promises, table, server } = await inferred(folder);
  expect([table.name, table.primaryKey, server.format]).toEqual(['trips', ['trip_id'], 'parquet']);
  expect(promises).toMatchObject({
    fare: 'number; required; >= 0; precision 9; scale 2',
    km: 'number; required; >= 0',
    score: 'number; >= 0',
    label: 'string; required',
    'stops[].x': 'integer; required; <= 0',
    region: 'string; required; north|south',
  });
  const akad = await inferred(folder, { as: 'akad', owner: { team: 'Mobility' } });
  expect(akad.contract.origin.document).toMatchObject({
    metadata: { name: 'trips', version: '0.1.0', owner: { team: 'Mobility', email: 'TODO@example.com' } },
    on_breach: 'warn',
    volume: { min_rows: 20, max_rows: 80 },
    quality: expect.arrayContaining([
      { column: 'trip_id', max_duplicate_percentage: 0 },
      { column: 'km', min_value: 0 },
    ]),
  });
  expect(akad.notes).toContainEqual({ path: 'trips.stops', message: expect.stringContaining('the whole column') });
});

test('rows in memory', async () => {
  const rows = [1, 2, 3].map((id) => ({ id, at: new Date(id), tags: ['a'] }));
  const { promises } = await inferred(rows, { name: 'things' }, { data: rows });
  expect(promises).toMatchObject({
    id: 'integer; required; >= 0',
    at: 'timestamp; required',
    'tags[]': 'string; required; a',
  });
});

test('the command writes a contract that test passes, and replaces no file unasked', async () => {
  const cwd = folderWith({ 'orders.csv': orders });
  const args = ['infer', '--name', 'daily', '--location', 'orders.csv', '--output', 'contracts/daily.yaml'];
  expect(await troth(args, { cwd })).toEqual({
    code: 0,
    stdout: 'Wrote starter contract to contracts/daily.yaml\n',
    stderr: '',
  });
  expect(readFileSync(join(cwd, 'contracts/daily.yaml'), 'utf8')).not.toContain('$schema');
  expect((await troth(['test', 'contracts/daily.yaml'], { cwd })).code).toBe(0);
  expect(await troth(args, { cwd })).toMatchObject({ code: 2, stderr: expect.stringContaining('--overwrite') });
  expect((await troth(['infer', '--name', 'daily'], { cwd })).code).toBe(2);
});
