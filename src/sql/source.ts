// The interfaces of a source and of its tables.

import type { Readings, Request } from '../checks/measure.ts';
import type { Field, Shape } from '../checks/shape.ts';
import type { Settings } from '../config/settings.ts';
import type { Server, Table } from '../contract/model.ts';
import type { ForeignKeyTarget } from '../contract/rules.ts';
import type { Catalog, CatalogKey } from './catalog.ts';
import type { Dialect, Driver, Relation } from './dialect.ts';
import type { Placeholders } from './rule-sql.ts';

/** What a run gives to the engine that it opens. */
export interface SourceContext {
  settings: Settings;
  /** The contract came from a URL or a registry, and so is not the user's own. */
  fetched: boolean;
  memoryLimit?: number | undefined;
  /** For each statement that holds a contract's own SQL. Unset means the engine's default. */
  ruleTimeoutSeconds?: number | undefined;
  signal?: AbortSignal | undefined;
  /** The share of the current table's rows that has been read. */
  onProgress?: ((fraction: number) => void) | undefined;
}

/** One connection to where a contract's tables are. A run opens every table that it needs, and then measures. */
export interface Source {
  open(table: Table): Promise<Dataset>;
  close(): Promise<void>;
  /** Set for a database. */
  catalog?: Catalog;
}

export type OpenSource = (server: Server, context: SourceContext) => Promise<Source>;

export interface MeasureOptions {
  /** A SQL condition on the rows. A SQL rule sees it as `{filtered}`. */
  filter?: string | undefined;
  /** The table that a foreign key points at, in the same source. */
  lookUp(target: ForeignKeyTarget): { dataset: Dataset; fields: Field[] };
}

export interface Dataset {
  /** Free of secrets. */
  location: string;
  /** How it was read. */
  notes: string[];
  shape: Shape;
  relation: Relation;
  /** For Troth's own statements about the table, such as a profile. */
  dialect: Dialect;
  driver: Driver;
  placeholders: Placeholders;
  /** Set where a catalog lists the table's keys. */
  keys?: (() => Promise<CatalogKey[]>) | undefined;
  /** A measure that cannot be taken gets an error as its reading, and takes no other with it. */
  measure(requests: Request[], options: MeasureOptions): Promise<Readings>;
  /** The statements that would take these measures. */
  explain(requests: Request[], options: MeasureOptions): Promise<string[]>;
  /** One read-only query from a user, in which `{object}` is the table. */
  query(sql: string): Promise<Record<string, unknown>[]>;
}
