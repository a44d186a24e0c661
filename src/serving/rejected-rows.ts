// The rows for which a product's gate refused a run, found by checking its kept output again.

import { existsSync } from 'node:fs';
import type { Contract, Table } from '../contract/model.ts';
import { DuckDb } from '../duckdb/duckdb.ts';
import { Catalog } from '../products/catalog/catalog.ts';
import type { ProductContext } from '../products/context.ts';
import { parquetRelation } from '../products/logic/sandbox.ts';
import { tableName } from '../products/manifest/inputs-schema.ts';
import type { Product } from '../products/manifest/product.ts';
import { contractOf } from '../products/manifest/to-contract.ts';
import { openTable } from '../products/product-table.ts';
import { resultOf } from '../products/query-result.ts';
import { parquetFiles } from '../products/run/check-output.ts';
import { rejectedFiles } from '../products/run/rejected-rows.ts';
import { runContract } from '../run/run-contract.ts';
import type { FileSet } from '../storage/data-file.ts';
import { TrothError } from '../support/errors.ts';
import { Scratch } from '../support/scratch.ts';
import { admit, auditRead, clearanceOf, type Visitor } from './access.ts';

export interface RejectedOrder {
  reference: string;
  /** The newest rejected run unless set. */
  runId: string | undefined;
  visitor: Visitor;
  memoryLimit: number;
}

export interface RejectedRows {
  run_id: string;
  partition: string | null;
  started_at: string;
  /** All that the run built. None of them was published. */
  row_count: number;
  /** Those that break a rule. At 0 the fault is in the whole, and `rows` are simply the first. */
  offending_count: number;
  columns: string[];
  /** The first hundred, as text. */
  rows: (string | null)[][];
}

const mostRows = 100;

async function findRejectedRun(context: ProductContext, { name, major }: Product, runId: string | undefined) {
  for (const path of rejectedFiles(context, name).toReversed()) {
    const run = await context.db
      .selectFrom('product_runs')
      .select(['id', 'partition_key', 'started_at'])
      .where('product', '=', name)
      .where('version', 'like', `${major}.%`)
      .where('id', 'like', `${path.slice(path.lastIndexOf('-') + 1, -'.parquet'.length)}%`)
      .executeTakeFirst();
    if (run && (runId ?? run.id) === run.id) return { ...run, path };
  }
  throw new TrothError('rejected-rows-not-found', `No rejected rows of ${runId ? 'this run' : name} are kept here`, {
    hint: 'They are kept for the last 20 runs that built rows and failed a check, on the server that did the run.',
  });
}

/** The visitor is cleared for every column, so none is withheld. Other products come from the lake. */
function openContract(product: Product): Contract {
  const contract = contractOf(product);
  const tables = contract.tables.map((table) => ({
    ...table,
    columns: table.columns.map(({ classification: _level, format: _format, ...column }) => column),
    rules: table.rules.flatMap((rule) => {
      if (rule.kind === 'unchecked') return [];
      if (rule.kind !== 'foreignKey') return rule;
      return { ...rule, target: { table: rule.target.table, columns: rule.target.columns } };
    }),
  }));
  return { ...contract, tables };
}

export async function readRejectedRows(context: ProductContext, order: RejectedOrder): Promise<RejectedRows> {
  const { db, settings, signal } = context;
  const { reference, visitor, memoryLimit } = order;
  const [catalog, clearance] = [await Catalog.open(db), await clearanceOf(db, visitor)];
  const [served] = catalog.matching(reference);
  if (!served) throw catalog.unknown(reference);
  const { product } = served;
  if (catalog.majors(product.name).some((major) => admit(major, clearance).length > 0))
    throw new TrothError('forbidden', `Rejected rows of ${product.name} need clearance for all of its columns`);
  const run = await findRejectedRun(context, product, order.runId);
  await auditRead(db, served, [], visitor.subject);

  const scratch = new Scratch();
  async function read({ name }: Table): Promise<FileSet> {
    if (name === tableName(product.name)) return parquetFiles(product.name, run.path);
    const referenced = catalog.inputOf(product, name.replaceAll('_', '-'));
    const table = referenced && (await openTable(context, referenced));
    const snapshot = await table?.latest();
    if (table && snapshot) return table.files(snapshot, scratch);
    throw new TrothError('input-unavailable', `${name} has not published yet`);
  }
  const database = await DuckDb.open({ memoryLimit, signal });
  try {
    const failedRows = scratch.newPath('.parquet');
    await runContract(openContract(product), { reader: { read }, failedRows, memoryLimit, settings, signal });
    const countOf = async (path: string): Promise<number> =>
      Number((await database.rows(`SELECT count(*) AS count FROM (${parquetRelation(path).query})`))[0]?.count);
    const offending = existsSync(failedRows) ? await countOf(failedRows) : 0;
    const list = `troth_reasons AS "Broken rules", * EXCLUDE (troth_file, troth_row, troth_rules, troth_reasons)`;
    const shown = offending > 0 ? `SELECT ${list} FROM (${parquetRelation(failedRows).query})` : undefined;
    await database.run(`CREATE VIEW shown AS ${shown ?? parquetRelation(run.path).query}`);
    const result = await resultOf(database, 'shown');
    return {
      run_id: run.id,
      partition: run.partition_key,
      started_at: new Date(run.started_at).toISOString(),
      row_count: await countOf(run.path),
      offending_count: offending,
      columns: result.columns.map(({ name }) => name),
      rows: await result.rows(mostRows),
    };
  } finally {
    database.close();
    scratch.remove();
  }
}
