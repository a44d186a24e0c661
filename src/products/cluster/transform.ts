// Runs a product's SQL on a cluster.

import type { DuckDb } from '../../duckdb/duckdb.ts';
import { withoutValues } from '../../engines/common/failures.ts';
import { tokenize } from '../../sql/guard/tokens.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteLiteralPath, quoteName } from '../../support/sql-text.ts';
import type { SeenColumn } from '../logic/cast.ts';
import type { LogicRequest } from '../logic/run-logic.ts';
import { renderSql } from '../logic/template.ts';
import { logicPlace, type Product } from '../manifest/product.ts';
import { holdsSensitiveData } from '../manifest/to-contract.ts';
import { carriedType, duckDbTypes } from './carried-types.ts';
import { ownCheckSql } from './check-sql.ts';
import { type Cluster, clusterNames } from './cluster.ts';
import { requote } from './confine.ts';
import { clusterEngines } from './engines.ts';
import { unportablePart } from './portable.ts';
import { Workspace } from './workspace.ts';

/** Runs SQL logic on the cluster, and gives DuckDB's query for the result. Nothing when `auto` leaves it to DuckDB. */
export async function transformOnCluster(
  cluster: Cluster,
  database: DuckDb,
  request: LogicRequest,
): Promise<string | undefined> {
  const { product, period, upstreams, host } = request;
  const written = renderSql(product, period, upstreams);
  const name = clusterNames[cluster.kind];
  const stayHere = (why: string): undefined => void host.log(`${product.name} stays on DuckDB: ${why}`);
  try {
    const texts = cluster.isAuto ? [written, ...ownCheckSql(product).map(({ sql }) => sql)] : [];
    const part = texts.map((sql) => unportablePart(sql, cluster.kind)).find(Boolean);
    if (part) return stayHere(`its SQL has ${part}, which may mean something else on ${name}`);
    host.log(`${product.name} runs on ${name}`);
    return await transform(cluster, database, request, written);
  } catch (thrown) {
    if (!(thrown instanceof TrothError) || !['query-failed', 'query-refused'].includes(thrown.code)) throw thrown;
    const error = logicError(product, thrown, written);
    if (cluster.isAuto) return stayHere(error.message);
    throw error;
  }
}

function logicError(product: Product, error: TrothError, sql: string): TrothError {
  const { message, hint } = holdsSensitiveData(product) ? (withoutValues(error, sql) as TrothError) : error;
  const code = error.code === 'query-refused' ? 'logic-invalid' : 'logic-failed';
  // The cluster counts lines in the statement around the logic.
  const plain = message.replace(/line \d+:\d+: |;? ?line \d+ pos \d+;?/, '');
  return new TrothError(code, plain, { place: { file: logicPlace(product).file }, hint });
}

function transform(cluster: Cluster, database: DuckDb, request: LogicRequest, written: string): Promise<string> {
  const { product, inputs, host } = request;
  const engine = clusterEngines[cluster.kind];
  const sql = requote(written, engine);
  return Workspace.use(cluster, product, host, async (workspace) => {
    workspace.assertConfined(sql, [...inputs.keys()]);
    const mentioned = new Set(tokenize(sql, engine.rules).map(({ value }) => value.toLowerCase()));
    for (const [name, { query }] of inputs) {
      if (mentioned.has(name.toLowerCase())) await workspace.addTable(database, name, query);
    }
    const columns = await engine.describe(workspace.session, sql);
    return resultQuery(columns, await workspace.fetch(database, sql, columns));
  });
}

/** The files' columns under their names, in the types that they had on the cluster, for the one strict cast to judge. */
function resultQuery(columns: SeenColumn[], paths: string[]): string {
  const list = columns.map(({ name, type }, index) => {
    const value = paths.length > 0 ? `c${index}` : 'NULL';
    return `CAST(${value} AS ${carriedType(type, duckDbTypes)}) AS ${quoteName(name)}`;
  });
  const files = `FROM read_parquet([${paths.map(quoteLiteralPath).join(', ')}], hive_partitioning = false)`;
  return `SELECT ${list.join(', ')} ${paths.length > 0 ? files : 'WHERE false'}`;
}
