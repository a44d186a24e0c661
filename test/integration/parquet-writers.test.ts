import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { pythonReaders } from '../../scripts/python-env.ts';
import { column } from '../run/harness.ts';
import { checkBothWays } from '../scan/same-as-sql.ts';
import { folderWith } from '../support/cli.ts';

const folder = folderWith();

const writeFiles = `
import datetime as dt, pyarrow as pa, pyarrow.parquet as pq

rows = range(30000)
ids = [f"id{n}" for n in rows]
ids[29999], ids[20000], ids[12] = "id3", "id19999", "x"
mails = [None if n % 3 == 0 or 9000 < n < 15000 else f"a{n}@x.org" for n in rows]
mails[1], mails[25000], mails[25001] = "", "é@x.org", "a" * 5000
days = [None if n % 4 == 0 else dt.datetime(2026, 1, 1) for n in rows]
schema = pa.schema([pa.field("id", pa.string(), nullable=False), ("mail", pa.large_string()), ("at", pa.timestamp("ns"))])
table = pa.table([ids, mails, days], schema=schema)
for name, options in {
    "default": {},
    "plain": dict(use_dictionary=False, data_page_size=2000, write_batch_size=100, write_page_checksum=True),
    "outgrown": dict(dictionary_pagesize_limit=20000, data_page_size=2000, row_group_size=7000),
    "v2": dict(compression="zstd", data_page_version="2.0", dictionary_pagesize_limit=20000, data_page_size=2000, write_page_index=True),
    "bare": dict(data_page_version="2.0", compression="none", write_statistics=False),
    "spark": dict(version="1.0", use_deprecated_int96_timestamps=True),
    "delta": dict(use_dictionary=False, column_encoding={"id": "DELTA_BYTE_ARRAY", "mail": "DELTA_LENGTH_BYTE_ARRAY"}),
}.items():
    pq.write_table(table, name + ".parquet", **options)
`;

beforeAll(() => {
  execFileSync(join(pythonReaders(), 'python'), ['-c', writeFiles], { cwd: folder });
});

const fewNulls = [{ metric: 'nullValues', unit: 'percent', mustBeLessThan: 20 }];
const properties = [
  column('id', 'string', { required: true, unique: true, logicalTypeOptions: { minLength: 3 } }),
  column('mail', 'string', { unique: true, quality: fewNulls, logicalTypeOptions: { pattern: '^a\\d+@x\\.org$' } }),
  column('at', 'timestamp', { quality: fewNulls }),
];

test.each(['default', 'plain', 'outgrown', 'v2', 'bare', 'spark', 'delta'])(
  "the pages of Arrow's %s file give exact counts",
  async (name) => {
    const { problems, wholeReads } = await checkBothWays(join(folder, `${name}.parquet`), properties);
    expect(wholeReads.some((sql) => sql.includes('regexp_matches'))).toBe(name === 'delta');
    expect(problems).toEqual({
      id__field_unique: 2,
      id__field_min_length: 1,
      mail__field_regex: 3,
      mail__field_null_values: 14000,
      at__field_null_values: 7500,
    });
  },
);
