import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { pythonEnv } from '../../scripts/python-env.ts';
import { openFiles } from '../../src/formats/open-files.ts';
import type { FileRequest } from '../../src/storage/data-file.ts';
import { parquetRows, query, requestFor } from '../storage/request.ts';
import { folderWith } from '../support/cli.ts';

const folder = folderWith();
const open = (name: string, more?: Partial<FileRequest>) => openFiles(requestFor(join(folder, name), more));
const lines = async (name: string, more?: Partial<FileRequest>) =>
  readFileSync((await open(name, more)).files[0].path, 'utf8').split('\n');

const writeFiles = String.raw`
import datetime as dt, decimal, fastavro, openpyxl, uuid, zipfile
from openpyxl.utils.datetime import CALENDAR_MAC_1904

for name in ("orders", "mac"):
    book = openpyxl.Workbook()
    if name == "mac": book.epoch = CALENDAR_MAC_1904
    book.active.title = "Notes"
    book.active.append(["Read me"])
    sheet = book.create_sheet("Orders")
    for row in (["January"], [], ["id", "amount", "day", "at", "time", "paid", "note"],
                ["007", 19.99, dt.date(2026, 1, 31), dt.datetime(2026, 1, 31, 23, 59, 59, 123000), dt.time(9, 30), True, "Zoë 😀 <&>"],
                [123456789012345, 1e-7, None, None, None, False]):
        sheet.append(row)
    book.copy_worksheet(sheet).sheet_state = "hidden"
    book.save(name + ".xlsx")

logical = lambda base, kind, **more: {"type": base, "logicalType": kind, **more}
node = {"type": "record", "name": "Node", "fields": [{"name": "next", "type": ["null", "Node"]}]}
columns = {
    "id": ("long", 2**63 - 1), "ratio": ("float", 0.1), "nan": ("double", float("nan")), "text": (["null", "string"], 'é"\n'),
    "raw": ("bytes", b"\x00\xff\\"), "day": (logical("int", "date"), dt.date(1, 1, 1)),
    "at": (logical("long", "timestamp-micros"), dt.datetime(1969, 12, 31, 23, 59, 59, 999999, dt.timezone.utc)),
    "local": (logical("long", "local-timestamp-millis"), dt.datetime(2026, 1, 31, 9, 30, 0, 5000)),
    "time": (logical("long", "time-micros"), dt.time(23, 59, 59, 1)),
    "amount": (logical("bytes", "decimal", precision=38, scale=4), decimal.Decimal("-123456789012345678901234.0001")),
    "cents": (logical("fixed", "decimal", name="Cents", size=4, precision=5, scale=2), decimal.Decimal("0.05")),
    "key": (logical("string", "uuid"), uuid.UUID(int=1)), "state": ({"type": "enum", "name": "State", "symbols": ["A", "B"]}, "B"),
    "again": ("State", "A"), "tags": ({"type": "map", "values": {"type": "array", "items": "int"}}, {"k": [1, 2]}),
    "either": (["int", "string"], "7"), "chain": (node, {"next": {"next": None}}),
}
schema = {"type": "record", "name": "Order", "namespace": "shop", "fields": [{"name": k, "type": v[0]} for k, v in columns.items()]}
for codec in ("null", "deflate", "snappy", "zstandard"):
    with open(codec + ".avro", "wb") as file:
        fastavro.writer(file, schema, [{k: v[1] for k, v in columns.items()}] * 15000, codec=codec)
with zipfile.ZipFile("books.zip", "w", zipfile.ZIP_DEFLATED) as archive:
    archive.write("orders.xlsx")
`;

beforeAll(() => {
  const python = join(pythonEnv('file-writers', ['openpyxl', 'fastavro[snappy,zstandard]']), 'python');
  execFileSync(python, ['-c', writeFiles], { cwd: folder });
});

test.each(['orders.xlsx', 'mac.xlsx', 'books.zip'])(
  '%s from openpyxl keeps its values and row numbers',
  async (name) => {
    expect(await lines(name, { expectedColumns: ['ID', 'amount'] })).toEqual([
      'January,,,,,,',
      '',
      'id,amount,day,at,time,paid,note',
      '007,19.99,2026-01-31,2026-01-31T23:59:59.123,09:30:00,true,Zoë 😀 <&>',
      '123456789012345,1e-7,,,,false,',
      '',
    ]);
  },
);

test('a sheet is chosen by name or number, and never by guessing', async () => {
  for (const sheet of ['notes', 1]) expect(await lines('orders.xlsx', { options: { sheet } })).toEqual(['Read me', '']);
  await expect(open('orders.xlsx')).rejects.toThrow('"Notes", "Orders" of');
  await expect(open('orders.xlsx', { options: { sheet: 'Order' } })).rejects.toThrow('has no sheet "Order"');
});

test.each(['null', 'deflate', 'snappy', 'zstandard'])('Avro from fastavro with the codec %s', async (codec) => {
  const set = await open(`${codec}.avro`);
  expect(await parquetRows(set, 'count(*) AS total')).toEqual([{ total: '15000' }]);
  expect(await parquetRows(set, 'DISTINCT COLUMNS(*)::VARCHAR')).toEqual([
    {
      id: '9223372036854775807',
      ratio: '0.1',
      nan: 'nan',
      text: 'é"\n',
      raw: '\\x00\\xFF\\x5C',
      day: '0001-01-01',
      at: '1969-12-31 23:59:59.999999+00',
      local: '2026-01-31 09:30:00.005',
      time: '23:59:59.000001',
      amount: '-123456789012345678901234.0001',
      cents: '0.05',
      key: '00000000-0000-0000-0000-000000000001',
      state: 'B',
      again: 'A',
      tags: '{k=[1, 2]}',
      either: '"7"',
      chain: "{'next': '{\"next\":null}'}",
    },
  ]);
  const types = await query(
    `SELECT column_type FROM (DESCRIBE SELECT id, ratio, "at", amount FROM '${set.files[0].path}')`,
  );
  expect(types.map((row) => row.column_type)).toEqual(['BIGINT', 'FLOAT', 'TIMESTAMP WITH TIME ZONE', 'DECIMAL(38,4)']);
});
