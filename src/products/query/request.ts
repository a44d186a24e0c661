// What a query on products asks for.

import type { Product } from '../manifest/product.ts';
import type { Visibility } from './listing.ts';
import type { Parameters } from './parameters.ts';
import type { SqlSession } from './postgres/session.ts';

export interface QueryRequest {
  sql: string;
  parameters?: Parameters | undefined;
  /** A table version, a product version or a time. */
  asOf?: string | undefined;
  /** Reads the rows that each product's gate last turned away, in place of the published ones. */
  rejected?: boolean | undefined;
  memoryLimit?: number | undefined;
  /** Gives what the caller may see of a product's rows, as a query over `query`, or throws. */
  restrict?: ((product: Product, query: string) => string) | undefined;
  /** The same for the list of tables. Without it, all are listed. */
  visibility?: Visibility | undefined;
  /** Called once the query is accepted, before it reads a row. */
  onRead?: (() => Promise<void>) | undefined;
  /** Set for a caller who may not read the tables of pipelines. */
  hidesPipelines?: boolean | undefined;
  /** Set for a client that takes the server for PostgreSQL. */
  session?: SqlSession | undefined;
  /** Only the result's columns are wanted, so the query is not run. */
  describeOnly?: boolean | undefined;
}
