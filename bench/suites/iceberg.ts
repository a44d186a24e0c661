// `troth test` on an Iceberg table of orders that PyIceberg wrote, beside the validators that Polars can feed it to.

import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { pyIceberg } from '../../scripts/python-env.ts';
import { workFolder } from '../harness.ts';
import { ordersFile, ordersRules } from '../orders.ts';
import { raceFastest, trothOnFile } from '../peers/fastest.ts';
import { polarsPeers } from '../peers/polars.ts';

const writeTable = `
import sys
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog

catalog = SqlCatalog("bench", uri="sqlite:///:memory:", warehouse=f"file://{sys.argv[2]}")
catalog.create_namespace("shop")
rows = pq.read_table(sys.argv[1])
table = catalog.create_table("shop.orders", rows.schema)
table.append(rows)
print(table.metadata_location.removeprefix("file://"))
`;

export async function run(only: RegExp): Promise<void> {
  for (const [label, rows] of Object.entries({ '1M': 1e6, '10M': 1e7 })) {
    if (!only.test(label)) continue;
    const cwd = workFolder(`iceberg/${label}`);
    const args = ['-c', writeTable, await ordersFile(rows, 'parquet'), cwd];
    const path = execFileSync(join(pyIceberg(), 'python'), args, { encoding: 'utf8' }).trim();
    raceFastest(
      label,
      trothOnFile(ordersRules, path, 'iceberg', false),
      polarsPeers(cwd, path, 'iceberg', ordersRules),
    );
  }
}
