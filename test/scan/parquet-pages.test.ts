import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { quoteText } from '../../src/support/sql-text.ts';
import { checkOf, checkPath, column, problems, query, reasons } from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';
import { checkBothWays } from './same-as-sql.ts';

const properties = [
  column('id', 'string', { required: true, unique: true, logicalTypeOptions: { minLength: 3, maxLength: 7 } }),
  column('mail', 'string', { logicalTypeOptions: { maxLength: 12, pattern: '^[a-z]+\\d*@x\\.org$' } }),
  column('units', 'integer', { logicalTypeOptions: { minimum: 0 } }),
];

/** 10,000 good rows, but for `odd`, which has a column's SQL values by row. */
function rowsWith(odd = {}, good = {}) {
  const cells = Object.entries({ id: "'id' || n", mail: "'a' || n || '@x.org'", units: '1', ...good }).map(
    ([name, sql]) => {
      const cases = Object.entries(odd[name] ?? {}).map(([row, value]) => `WHEN ${row} THEN ${value}`);
      return `CASE n WHEN 0 THEN NULL ${cases.join(' ')} ELSE ${sql} END AS "${name}"`;
    },
  );
  return `SELECT ${cells.join(', ')} FROM range(1, 10001) AS numbers(n)`;
}

async function written(sql, options = '', path = join(folderWith(), 't.parquet')) {
  await query(`COPY (${sql}) TO ${quoteText(path)} (FORMAT parquet, ROW_GROUP_SIZE 4096${options})`);
  return path;
}

/** `left` is what DuckDB had to do for every row. */
async function bothWays(path, columns = properties) {
  const { wholeReads, ...rest } = await checkBothWays(path, columns, {
    keys: { format: 'parquet' },
    scan: { splitBytes: 20_000 },
  });
  const left = Object.entries({ pattern: /regexp_matches/, key: /HAVING count/ }).filter(([, work]) =>
    wholeReads.some((sql) => work.test(sql)),
  );
  return { ...rest, left: left.map(([name]) => name) };
}

const faults = {
  id: { 1: 'NULL', 2049: "'id7'", 4097: "'éé'", 5000: "'ééééé'", 9000: "'too long'", 10000: "'id7'" },
  mail: { 3: 'NULL', 2048: "''", 4096: "'é@x.org'", 8193: "'abcdefg@x.org'", 9999: "'a@x.org' || chr(0)" },
  units: { 6000: '-1' },
};
const found = {
  id__field_required: 1,
  id__field_unique: 1,
  id__field_min_length: 1,
  id__field_max_length: 1,
  mail__field_max_length: 1,
  mail__field_regex: 3,
  units__field_minimum: 1,
};

test.each([
  ['Snappy', '', []],
  ['zstd', ', COMPRESSION zstd', []],
  ['no compression', ', COMPRESSION uncompressed', []],
  ['a dictionary', ', DICTIONARY_SIZE_LIMIT 100000', []],
  ['gzip', ', COMPRESSION gzip', []],
  ['delta encodings', ', PARQUET_VERSION v2', ['pattern', 'key']],
])('pages with %s give exact counts', async (_, options, left) => {
  const result = await bothWays(await written(rowsWith(faults), options));
  expect(result).toMatchObject({ problems: found, left });
  expect(checkOf(result.run, 'units__field_minimum').failedSamples).toEqual([{ id: 'id6000', units: -1 }]);
  expect(checkOf(result.run, 'mail__field_max_length').failedSamples).toEqual([
    { id: 'id8193', mail: 'abcdefg@x.org' },
  ]);
});

test('good pages pass without a statement', async () => {
  const { problems: none, statements } = await bothWays(await written(rowsWith()));
  expect(none).toEqual({});
  expect(statements).toEqual([]);
});

test('a key repeats across files of other schemas, and each sample names its file', async () => {
  const folder = folderWith();
  await written(rowsWith(), '', join(folder, 'a.parquet'));
  await written(`FROM (${rowsWith()}) LIMIT 0`, '', join(folder, 'b.parquet'));
  await written(rowsWith({ mail: { 9: "'@'" } }, { id: "'k' || n", extra: '1' }), '', join(folder, 'c.parquet'));
  await written(
    rowsWith({ id: { 77: "'k5'" }, units: { 9: '-1' } }, { id: "'m' || n" }),
    '',
    join(folder, 'd.parquet'),
  );
  const result = await bothWays(folder);
  expect(result).toMatchObject({
    problems: { id__field_unique: 1, mail__field_regex: 1, units__field_minimum: 1 },
    left: [],
  });
  expect(checkOf(result.run, 'mail__field_regex').sampleLocations).toEqual([
    { file: expect.stringMatching(/c\.parquet$/), row: 9 },
  ]);
});

test('a file that lacks the column has nulls in it', async () => {
  const folder = folderWith();
  await written(rowsWith(), '', join(folder, 'a.parquet'));
  await written("SELECT 'a@x.org' AS mail", '', join(folder, 'b.parquet'));
  expect(await bothWays(folder)).toMatchObject({ problems: { id__field_required: 1 }, left: [] });
});

test.each([
  ['most values fail', { mail: "'@' || n" }, { mail__field_regex: 10000 }, []],
  ['most values are not ASCII', { id: "'é' || n || 'é'" }, {}, []],
  ['every key repeats', { id: "'id' || (n % 1000)" }, { id__field_unique: 1000 }, []],
  ['most values are null', { id: "CASE WHEN n % 10 = 0 THEN 'id' || n END" }, { id__field_required: 9000 }, []],
])('counts are exact when %s', async (_, good, expected, left) => {
  expect(await bothWays(await written(rowsWith({}, good)))).toMatchObject({ problems: expected, left });
});

test.each(['', ', DICTIONARY_SIZE_LIMIT 100000'])(
  'a fault in every other row is counted beside rare ones%s',
  async (options) => {
    const good = {
      mail: "CASE WHEN n % 2 = 0 THEN 'no' ELSE 'a@x.org' END",
      units: 'CASE n % 3 WHEN 0 THEN -1 WHEN 1 THEN 1 END',
    };
    const path = await written(rowsWith({ id: { 6000: 'NULL', 9002: "'x'" }, mail: { 7001: "'@'" } }, good), options);
    const columns = properties.with(2, { ...properties[2], required: true });
    const { problems: counts } = await checkBothWays(path, columns);
    expect(counts).toMatchObject({ mail__field_regex: 5001, units__field_minimum: 3333, units__field_required: 3333 });
  },
);

test('one key in most rows is counted', async () => {
  const path = await written(
    "SELECT CASE WHEN n % 4 > 0 THEN 'same' ELSE 'id' || n END AS id FROM range(300000) AS t(n)",
  );
  const run = await checkPath(path, [column('id', 'string', { unique: true })]);
  expect(checkOf(run, 'id__field_unique').failedSamples).toEqual([{ id: 'same', duplicate_count: 225000 }]);
});

test.each(['^(?=a)\\w+@x\\.org$', '^[a-z0-9]{1,1000}@x\\.org$'])('the pattern %s is left to SQL', async (pattern) => {
  const columns = properties.with(1, column('mail', 'string', { logicalTypeOptions: { pattern } }));
  const { problems: counts } = await bothWays(await written(rowsWith({ mail: { 7: "'-@x.org'" } })), columns);
  expect(counts).toEqual({ mail__field_regex: 1 });
});

test("Akad's duplicates count repeated nulls", async () => {
  const path = await written(rowsWith({ id: { 1: 'NULL', 5000: 'NULL', 6000: 'NULL', 7000: "'id2'" } }));
  const document = {
    apiVersion: 'datacontract/v1',
    kind: 'DataContract',
    metadata: { name: 't', version: '1.0.0', owner: { team: 'data', email: 'data@example.com' } },
    dataset: { format: 'parquet', location: path },
    quality: [{ column: 'id', max_duplicate_percentage: 0 }],
  };
  const contract = contractFromDocument(document, { location: 'c.yaml', fetched: false });
  const count = async (prefilter) =>
    Object.values(problems(await runContract(contract, { settings: new Settings(), scan: { prefilter } })));
  expect(await count(true)).toEqual([3]);
  expect(await count(false)).toEqual([3]);
});

test('nulls and infinite times are counted, and so is NaN', async () => {
  const quality = [{ metric: 'nullValues', unit: 'percent', mustBeLessThan: 20 }];
  const columns = [
    column('at', 'timestamp', { quality }),
    column('ratio', 'number', { quality }),
    column('day', 'date'),
  ];
  const good = {
    at: "CASE WHEN n % 4 > 0 THEN TIMESTAMP '2026-01-01' END",
    ratio: "CASE n % 4 WHEN 0 THEN 'nan' WHEN 1 THEN NULL ELSE 1::DOUBLE END",
    day: "DATE '2026-01-01'",
  };
  const result = await bothWays(await written(rowsWith({ day: { 5000: "'-infinity'" } }, good)), columns);
  expect(result.problems).toEqual({ at__field_null_values: 2500, ratio__field_null_values: 5000, day__field_type: 1 });
});

test.each([
  ['bytes that are no UTF-8', 'id5000', 'id\xff\xff00', /UTF-?8/i],
  ['bytes that are no UTF-8 under a pattern', 'a5000@', 'a50\xff\xff@', /UTF-?8/i],
  ['a length past the end of its page', '\x06\0\0\0id5000', '\x06\0\0\x7fid5000', /t\.parquet/],
])('a page with %s is an error', async (_, good, bad, cause) => {
  const path = await written(rowsWith(), ', COMPRESSION uncompressed');
  writeFileSync(path, readFileSync(path, 'latin1').replace(good, bad), 'latin1');
  const run = await checkPath(path, properties);
  expect(run.result).toBe('error');
  expect(reasons(run)).toMatch(cause);
});

test.each([
  ['string', "'Renee Secret'", 'Ren\xe9e', /not valid UTF8/],
  ['object', `'{"Renee": "Secret"}'::JSON`, 'Ren"e', /Malformed JSON/],
])('the error for a damaged %s does not quote a sensitive value', async (type, sql, bad, cause) => {
  const path = await written(`SELECT ${sql} AS name`, ', COMPRESSION uncompressed');
  writeFileSync(path, readFileSync(path, 'latin1').replace('Renee', bad), 'latin1');
  const run = await checkPath(path, [column('name', type, { classification: 'pii', unique: true })]);
  expect(reasons(run)).toMatch(cause);
  expect(JSON.stringify(run)).not.toContain('Secret');
});
