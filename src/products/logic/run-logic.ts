// Runs a product's SQL or code.

import { readFileSync } from 'node:fs';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import { assertReadOnlyQuery } from '../../sql/duckdb/query-guard.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { isNumeric, typeOf } from '../manifest/column-type.ts';
import { columnNamed, columnsOf, logicPlace, type Product } from '../manifest/product.ts';
import type { Period } from '../partitions.ts';
import { emptyTable, isNested, isoTime } from './cast.ts';
import { type CodeHost, codeContext, type Job, runChild } from './child-process.ts';
import { confineTo, describeQuery, parquetRelation, type Relations, sqlError, writeParquet } from './sandbox.ts';
import { renderSql, type Upstreams } from './template.ts';

export interface LogicRequest {
  product: Product;
  period: Period;
  upstreams: Upstreams;
  inputs: Relations;
  host: CodeHost;
}

/** No input can have this name. */
const resultView = '"the result"';

/** Confines `database` to the inputs, and gives a query for the logic's result. SQL logic runs when that is read. */
export async function runLogic(database: DuckDb, request: LogicRequest): Promise<string> {
  const { product, period, upstreams, inputs } = request;
  await confineTo(database, inputs);
  if (product.runtime === 'python') return runPython(database, request);
  if (product.runtime === 'typescript') return runTypeScript(database, request);
  const sql = renderSql(product, period, upstreams);
  try {
    await assertReadOnlyQuery(database, sql, inputs.keys());
    await database.run(`CREATE VIEW ${resultView} AS ${sql}`);
  } catch (error) {
    throw sqlError('logic-invalid', error, logicPlace(product));
  }
  return `FROM ${resultView}`;
}

function newJob(database: DuckDb, { product, period, host }: LogicRequest): Job {
  const context = codeContext(product, period, host);
  return {
    function: 'transform',
    entrypoint: product.entrypoint,
    inputs: {},
    output: database.scratch.newPath(),
    context,
  };
}

/** A table with the columns of these types as text, and the names of those columns. */
async function withText(database: DuckDb, table: string, types: RegExp): Promise<{ query: string; columns: string[] }> {
  const seen = await describeQuery(database, `FROM ${quoteName(table)}`);
  const list = seen.map(({ name, type }) => `${asText(quoteName(name), type, types)} AS ${quoteName(name)}`);
  const columns = seen.filter(({ type }) => type.endsWith('INT')).map(({ name }) => name);
  return { query: `SELECT ${list.join(', ')} FROM ${quoteName(table)}`, columns };
}

function asText(value: string, type: string, types: RegExp): string {
  if (!types.test(type)) return value;
  return type.startsWith('TIMESTAMP') ? isoTime(value) : `CAST(${value} AS VARCHAR)`;
}

async function runPython(database: DuckDb, request: LogicRequest): Promise<string> {
  const job = { ...newJob(database, request), columns: columnsOf(request.product).map(({ name }) => name) };
  for (const name of request.inputs.keys()) {
    const { query } = await withText(database, name, /^(UUID|JSON)$/);
    job.inputs[name] = (await writeParquet(database, query)).path;
  }
  await runChild(request.product, job, request.host, database.scratch);
  return parquetRelation(job.output).query;
}

async function runTypeScript(database: DuckDb, request: LogicRequest): Promise<string> {
  const { product, inputs, host } = request;
  const job = { ...newJob(database, request), integers: {} as Record<string, string[]> };
  for (const name of inputs.keys()) {
    const { query, columns } = await withText(database, name, /^(\w+INT|DECIMAL\(\d+,\d+\)|TIMESTAMP[\w ]*)$/);
    const path = database.scratch.newPath('.ndjson');
    await database.run(`COPY (${query}) TO ${quoteText(path)} (FORMAT json)`);
    job.inputs[name] = path;
    job.integers[name] = columns;
  }
  await runChild(product, job, host, database.scratch);
  const given: [string, boolean][] = JSON.parse(readFileSync(`${job.output}.columns`, 'utf8'));
  if (given.length === 0) return emptyTable(columnsOf(product));
  const types = given.map(([name, hasFractions]) => `${quoteText(name)}: '${readAs(product, name, hasFractions)}'`);
  return `FROM read_json(${quoteText(job.output)}, format = 'newline_delimited', columns = {${types.join(', ')}})`;
}

/** Values are read as text, so that the one strict cast judges them. Computed fractions stay numbers, which round. */
function readAs(product: Product, name: string, hasFractions: boolean): string {
  const column = columnNamed(product, name);
  if (column && isNested(column)) return 'JSON';
  return column && isNumeric(typeOf(column)) && hasFractions ? 'DOUBLE' : 'VARCHAR';
}
