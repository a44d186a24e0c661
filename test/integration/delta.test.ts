import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { pythonEnv, pythonReaders } from '../../scripts/python-env.ts';
import { DeltaTable } from '../../src/formats/delta/delta-table.ts';
import { LocalStore } from '../../src/storage/local-store.ts';
import { ids, read, write } from '../formats/delta/table-kit.ts';
import { folderWith } from '../support/cli.ts';

const folder = folderWith();
const tableAt = (name: string) => new DeltaTable(new LocalStore(join(folder, name)));

function python(script: string, environment = pythonReaders()) {
  const prelude = 'import json, os, sys, datetime as dt, decimal';
  // The library's threads can abort an ordinary exit.
  const program = `${prelude}\n${script}\nsys.stdout.flush()\nos._exit(0)`;
  return JSON.parse(
    execFileSync(join(environment, 'python'), ['-W', 'ignore', '-c', program], { cwd: folder, encoding: 'utf8' }) ||
      'null',
  );
}
const deltalake = 'import pyarrow as pa\nfrom deltalake import DeltaTable, QueryBuilder, write_deltalake';

let theirVersions: number[][];
beforeAll(() => {
  theirVersions = python(`${deltalake}
def rows(*ids): return pa.table({"id": ids, "city": [["São Paulo", "a/b=c %", None][i % 3] for i in ids]})
write_deltalake("history", rows(0, 1, 2, 3), partition_by=["city"])
write_deltalake("history", rows(4, 5), mode="append")
DeltaTable("history").delete("id = 3")
DeltaTable("history").create_checkpoint()
DeltaTable("history").update({"id": "id + 30"}, predicate="id = 1")
DeltaTable("history").optimize.compact()
write_deltalake("history", rows(6).append_column("note", pa.array(["new"])), mode="append", schema_mode="merge")
DeltaTable("history").restore(1)
versions = range(DeltaTable("history").version() + 1)
print(json.dumps([sorted(DeltaTable("history", version=v).to_pyarrow_table()["id"].to_pylist()) for v in versions]))

at = dt.datetime(2026, 1, 31, 9, 30, 0, 123456)
typed = pa.table({"id": [1], "day": [at.date()], "at": [at.replace(tzinfo=dt.timezone.utc)], "local": [at], "flag": [True], "n": [-5],
                  "amount": [decimal.Decimal("1.50")]})
write_deltalake("typed", typed, partition_by=typed.column_names[1:])
DeltaTable.create("empty", typed.schema, partition_by=["day"])`);
});

test('every version that deltalake wrote has the rows that it reads', async () => {
  expect(theirVersions.length).toBeGreaterThan(5);
  const table = tableAt('history');
  for (const [version, expected] of theirVersions.entries()) expect(await ids(table, version)).toEqual(expected);
  expect((await read(table, 0)).map(({ city }) => city)).toEqual(['São Paulo', 'a/b=c %', null, 'São Paulo']);
  for (const version of [0, 1]) rmSync(join(folder, `history/_delta_log/${String(version).padStart(20, '0')}.json`));
  expect(await ids(table, 3)).toEqual(theirVersions[3]);
});

test('partition values keep their types, and an empty table its columns', async () => {
  expect(await read(tableAt('typed'), undefined, 'COLUMNS(*)::VARCHAR')).toEqual([
    {
      id: '1',
      day: '2026-01-31',
      at: '2026-01-31 09:30:00.123456+00',
      local: '2026-01-31 09:30:00.123456',
      flag: 'true',
      n: '-5',
      amount: '1.50',
    },
  ]);
  expect(await read(tableAt('empty'), undefined, 'count(day) + count(amount) AS total')).toEqual([{ total: '0' }]);
});

test('deletion vectors from the Roaring library delete the rows that deltalake deletes', async () => {
  const bitmaps = `from pyroaring import BitMap64
dense = BitMap64([3, 7, *range(65536, 75000, 2)])
runs = BitMap64([1, *range(65536, 70000), 140000, 199999])
runs.run_optimize()
print(json.dumps([dense.serialize().hex(), runs.serialize().hex()]))`;
  const [dense, runs] = python(bitmaps, pythonEnv('roaring', ['pyroaring']));
  const theirs = python(`${deltalake}
import struct, uuid, zlib
digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
z85 = lambda data: "".join(digits[word // 85**place % 85] for (word,) in struct.iter_unpack(">I", data + bytes(-len(data) % 4)) for place in range(4, -1, -1))
write_deltalake("vectors", pa.table({"id": range(200000)}), configuration={"delta.enableDeletionVectors": "true"})
[add] = [line["add"] for line in map(json.loads, open(f"vectors/_delta_log/{0:020}.json")) if "add" in line]
totals = []
for version, (bitmap, count) in enumerate([("${dense}", 4734), ("${runs}", 4467)], 1):
    data, name = struct.pack("<I", 1681511377) + bytes.fromhex(bitmap), uuid.uuid4()
    os.makedirs("vectors/ab", exist_ok=True)
    with open(f"vectors/ab/deletion_vector_{name}.bin", "wb") as file:
        file.write(struct.pack(">BI", 1, len(data)) + data + struct.pack(">I", zlib.crc32(data)))
    where = {"storageType": "u", "pathOrInlineDv": "ab" + z85(name.bytes), "offset": 1} if version == 1 else {"storageType": "i", "pathOrInlineDv": z85(data)}
    old, add = add, {**add, "deletionVector": {**where, "sizeInBytes": len(data), "cardinality": count}}
    with open(f"vectors/_delta_log/{version:020}.json", "w") as file:
        file.write(json.dumps({"add": add}) + "\\n" + json.dumps({"remove": old}) + "\\n")
    result = QueryBuilder().register("t", DeltaTable("vectors")).execute("select count(*) n, sum(id) s from t").read_all()
    totals.append({key: str(value) for key, value in pa.table(result).to_pylist()[0].items()})
print(json.dumps(totals))`);
  expect(theirs.map(({ n }: { n: string }) => n)).toEqual(['195266', '195533']);
  for (const version of [1, 2])
    expect(await read(tableAt('vectors'), version, 'count(*) AS n, sum(id) AS s')).toEqual([theirs[version - 1]]);
});

test('deltalake reads every version that Troth writes, and can write the next', async () => {
  const table = tableAt('ours');
  const city = (id: number) => ["'São Paulo'", "'a/b=c %+'", 'NULL::VARCHAR'][id % 3];
  for (let id = 0; id < 12; id++) {
    const columns = `${id}::${id < 5 ? 'INTEGER' : 'BIGINT'} AS id, ${city(id)} AS city, TIMESTAMPTZ '2026-01-31 09:00Z' AS hour`;
    const replaced = { city: ['São Paulo', 'a/b=c %+', null][id % 3] };
    await write(
      table,
      `SELECT ${columns}${id > 7 ? ", TIMESTAMP '2026-01-01' AS later" : ''}`,
      [replaced],
      ['city', 'hour'],
    );
  }
  await table.restore(4);
  const ours = [];
  for (let version = 0; version <= 12; version++)
    ours.push((await read(table, version)).map(({ id, city }) => [Number(id), city]));
  const readVersions = (first: number) =>
    python(`${deltalake}
print(json.dumps([sorted([r["id"], r["city"]] for r in DeltaTable("ours", version=v).to_pyarrow_table().to_pylist()) for v in range(${first}, 13)]))`);
  expect(readVersions(0)).toEqual(ours);

  const log = join(folder, 'ours/_delta_log');
  for (const name of readdirSync(log)) if (/^0{19}\d\.json/.test(name)) rmSync(join(log, name));
  await table.cleanUp({ retainMs: 0, retainVersions: 3 });
  expect(readVersions(10)).toEqual(ours.slice(10));
  python(`${deltalake}\nDeltaTable("ours").delete("id = 3")`);
  expect(await ids(table)).toEqual([2, 4]);
});

test('deltalake sees the types and values that were written', async () => {
  const columns = {
    big: ['9223372036854775807', 'int64', '9223372036854775807'],
    total: ['(10::HUGEINT ** 20)::HUGEINT + 1', 'decimal128(38, 0)', '100000000000000000001'],
    amount: ['12.30::DECIMAL(6,2)', 'decimal128(6, 2)', '12.30'],
    key: ["'00000000-0000-0000-0000-000000000001'::UUID", 'string', '00000000-0000-0000-0000-000000000001'],
    day: ["DATE '2026-01-31'", 'date32[day]', '2026-01-31'],
    zoned: ["TIMESTAMPTZ '2026-01-31 10:00:00.000001+01'", 'timestamp[us, tz=UTC]', '2026-01-31 09:00:00.000001+00:00'],
    naive: ["TIMESTAMP '2026-01-31 10:00:00'", 'timestamp[us]', '2026-01-31 10:00:00'],
    small: ['200::UTINYINT', 'int16', '200'],
    list: ["[{'a': 1}]", 'list<element: struct<a: int32>>', "[{'a': 1}]"],
    map: ["MAP {'k': true}", 'map<string, bool>', "[('k', True)]"],
  };
  await write(tableAt('types'), `SELECT ${Object.entries(columns).map(([name, [value]]) => `${value} AS "${name}"`)}`);
  const seen = python(`${deltalake}
table = DeltaTable("types").to_pyarrow_table()
print(json.dumps([[str(column.type), str(column[0].as_py())] for column in table.columns]))`);
  expect(seen).toEqual(Object.values(columns).map((column) => column.slice(1)));
});
