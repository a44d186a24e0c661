// The interface of a kind of cluster.

import type { ServerSettings } from '../../engines/common/server-settings.ts';
import type { Connection } from '../../sql/connection.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { QueryRules } from '../../sql/guard/query-guard.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import type { SeenColumn } from '../logic/cast.ts';

/** A connection whose unqualified names resolve in `schema`, once that has been made. */
export interface Session {
  connection: Connection;
  settings: ServerSettings;
  schema: string;
  ask(sql: string): Promise<string[][]>;
}

/** All that differs from one kind of cluster to the next. */
export interface ClusterEngine {
  dialect: Dialect;
  rules: QueryRules;
  connect(settings: ServerSettings, schema: string): Promise<Connection>;
  /** Makes the session's schema. `folder` is its own, as Troth writes it. */
  createSchema(session: Session, folder: string): Promise<void>;
  /** The names, besides schemas, that a qualified table name can start with. */
  catalogs(session: Session): Promise<string[]>;
  /** DuckDB's SQL for a column in the form that the cluster reads from Parquet. */
  fileColumn(column: SeenColumn, index: number): string;
  /** Makes a table of the Parquet files in `folder`, which were written with `fileColumn`. */
  addTable(session: Session, name: string, columns: SeenColumn[], folder: string): Promise<void>;
  /** A query's columns, with the cluster's types. It reads no rows. */
  describe(session: Session, query: string): Promise<SeenColumn[]>;
  /** Writes a query's rows as Parquet with the columns `c0`, `c1`…, and gives the folders that hold them. */
  writeResult(session: Session, query: string, columns: SeenColumn[], folder: string): Promise<string[]>;
  /** The session's tables, for the checker. */
  source(session: Session, context: SourceContext): Promise<Source>;
}
