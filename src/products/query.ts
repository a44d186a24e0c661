import { DuckDb } from '../duckdb/duckdb.ts';
import { assertReadOnlyQuery } from '../sql/duckdb/query-guard.ts';
import { TrothError } from '../support/errors.ts';
import { Scratch } from '../support/scratch.ts';
import { didYouMean } from '../support/suggest.ts';
import type { ProductContext } from './context.ts';
import { type Deployment, Deployments, majorOf } from './deployments.ts';
import {
  confineTo,
  engineComplaint,
  isEngineError,
  parquetRelation,
  type Relation,
  tablesNamedIn,
} from './logic/sandbox.ts';
import { tableName } from './manifest/inputs-schema.ts';
import type { Product } from './manifest/product.ts';
import { openTable, readSnapshot } from './product-table.ts';
import { type QueryResult, resultOf } from './query-result.ts';
import { rejectedFiles } from './run/rejected-rows.ts';
import { isProductVersion, snapshotAsOf } from './table-versions.ts';

export interface QueryRequest {
  sql: string;
  /** A table version, a product version or a time. */
  asOf?: string | undefined;
  /** Reads the rows that each product's gate last turned away, in place of the published ones. */
  rejected?: boolean | undefined;
  memoryLimit?: number | undefined;
  /** Gives what the caller may see of a product's rows, as a query over `query`, or throws. */
  restrict?: ((product: Product, query: string) => string) | undefined;
}

const answer = '"the answer"';

/** One read-only query over the tenant's products. `orders` is the highest major with rows; `orders_v1` names one. */
export async function queryProducts<Result>(
  context: ProductContext,
  request: QueryRequest,
  use: (result: QueryResult) => Promise<Result>,
): Promise<Result> {
  const { sql, memoryLimit } = request;
  // The engine would read no further, and answer a shorter query.
  if (sql.includes('\0')) throw new TrothError('query-refused', 'The query was not run: it holds a NUL character');
  const scratch = new Scratch();
  const database = await DuckDb.open({ memoryLimit, signal: context.signal });
  try {
    const deployments = await Deployments.open(context.db);
    const tables = new Map<string, Relation>();
    const named = await tablesNamedIn(database, sql);
    for (const { name, isOwn } of named) {
      const candidates = deploymentsBehind(deployments, name);
      if (candidates.length > 0)
        tables.set(name, await openRelation(context, deployments, name, candidates, request, scratch));
      else if (!isOwn) throw unknownTable(deployments, name);
    }
    await assertReadOnlyQuery(database, sql, tables.keys());
    await confineTo(database, tables);
    await database.run(`CREATE VIEW ${answer} AS ${sql}`);
    return await use(await resultOf(database, answer));
  } catch (error) {
    if (error instanceof RangeError && error.message.includes('call stack')) {
      throw new TrothError('query-refused', 'The query was not run: it nests too deeply');
    }
    if (!(error instanceof Error) || !isEngineError(error) || context.signal?.aborted) throw error;
    throw new TrothError('query-failed', engineComplaint(error).message, { cause: error });
  } finally {
    database.close();
    scratch.remove();
  }
}

async function openRelation(
  context: ProductContext,
  deployments: Deployments,
  name: string,
  majors: Deployment[],
  { asOf, rejected, restrict = (_, query) => query }: QueryRequest,
  scratch: Scratch,
): Promise<Relation> {
  const candidates = majors.filter(
    ({ version }) => asOf === undefined || !isProductVersion(asOf) || majorOf(version) === majorOf(asOf),
  );
  let absence: unknown;
  for (const deployment of candidates) {
    const product = await deployments.load(deployment);
    const restricted = (relation: Relation): Relation => ({ ...relation, query: restrict(product, relation.query) });
    if (rejected) {
      const file = rejectedFiles(context, product.name).at(-1);
      if (file) return restricted(parquetRelation(file));
      throw new TrothError('product-unpublished', `The gate of ${product.name} has turned no rows away`);
    }
    const table = await openTable(context, product);
    let snapshot = await table.latest();
    try {
      if (snapshot && asOf !== undefined) snapshot = await snapshotAsOf(table, asOf);
    } catch (error) {
      // At that time a lower major may have been the only one.
      if (!(error instanceof TrothError && error.code === 'delta-version-missing') || /^\d+$/.test(asOf ?? ''))
        throw error;
      absence = error;
      continue;
    }
    if (snapshot) return restricted(await readSnapshot(product, table, snapshot, scratch));
  }
  const when = asOf === undefined ? 'yet' : `as of ${asOf}`;
  throw absence ?? new TrothError('product-unpublished', `${name} has published nothing ${when}`);
}

/** Highest major first. */
function deploymentsBehind(deployments: Deployments, table: string): Deployment[] {
  const name = table.replaceAll('_', '-');
  const [, stem = '', major] = /^(.+)-v(\d+)$/.exec(name) ?? [];
  const exact = deployments.current(name);
  return exact.length > 0
    ? exact
    : deployments.current(stem).filter(({ version }) => majorOf(version) === Number(major));
}

function unknownTable(deployments: Deployments, table: string): TrothError {
  const tables = deployments.names.map(tableName);
  const listed =
    tables.length > 0
      ? `The tables are ${tables.slice(0, 20).join(', ')}${tables.length > 20 ? ' and more' : ''}.`
      : undefined;
  return new TrothError('product-not-found', `No product is deployed as the table ${table}`, {
    hint: didYouMean(table, tables) ?? listed,
  });
}
