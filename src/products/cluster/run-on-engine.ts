// Runs a product's logic on DuckDB or on a cluster.

import type { DuckDb } from '../../duckdb/duckdb.ts';
import { type LogicRequest, runLogic } from '../logic/run-logic.ts';
import { type Cluster, chooseCluster } from './cluster.ts';

export interface LogicResult {
  /** Gives the result's rows in `database`. */
  query: string;
  /** Where the logic ran, unless that was here. */
  cluster?: Cluster | undefined;
}

/** Runs the logic on the product's engine. */
export async function runOnEngine(database: DuckDb, request: LogicRequest): Promise<LogicResult> {
  const cluster = chooseCluster(request.product, request.inputs, request.host.settings);
  const query = cluster && (await (await import('./transform.ts')).transformOnCluster(cluster, database, request));
  return query ? { query, cluster } : { query: await runLogic(database, request) };
}
