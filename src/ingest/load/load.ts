// What the steps of one resource's load share, and what a pipeline or a product supplies to them.

import type { StagedCursor } from '../cursor/cursor.ts';
import type { Extraction } from '../extract/extraction.ts';
import type { ResourceState } from '../resource-state.ts';
import type { Resource } from '../source-config.ts';
import type { SqlSession } from '../sql-session.ts';
import type { Field, Staged } from '../stage/staged.ts';
import type { Destination, TableRef } from './destination.ts';
import type { Assignment, StoredTable } from './stored-table.ts';

export interface PlannedTable {
  name: string;
  /** The staged rows that go into it. */
  relation: string;
  /** Ids and other bookkeeping included. */
  columns: Assignment[];
  /** The column that each field goes to. */
  names: Map<Field, string>;
}

export interface Layout {
  root: PlannedTable;
  children: PlannedTable[];
}

/** Where one resource's rows go. */
export interface LoadTarget extends TableRef {
  destination: Destination;
  /** The table that lists the rows loaded, for those that cannot be recognised by a key. */
  ledger: TableRef;
  /** What users call the table of rejected records. */
  quarantineName: string;
  /** Seconds since 1970 at which the rows were extracted. */
  loadId: string;
  /** Names and types the tables. A new column for one of `keyTypes` takes that type. */
  layOut(load: Load, keyTypes: Map<Field, string>): Promise<Layout>;
  /** Changes staged rows before anything is decided about them. */
  conform?: ((staged: Staged) => Promise<void>) | undefined;
  /** Checks the rows that would be written. It may drop some, and throws to stop the load. */
  gate?: ((load: Load) => Promise<void>) | undefined;
  /** Where other sources load the same table: a relation of this source's values of `_dlt_load_id`. */
  ownLoads?: (() => Promise<string>) | undefined;
}

export interface Load {
  sql: SqlSession;
  resource: Resource;
  extraction: Exclude<Extraction, { kind: 'unchanged' }>;
  staged: Staged;
  target: LoadTarget;
  table: StoredTable;
  /** What the last load left. */
  before: ResourceState;
  /** Unset with no cursor, or no rows. */
  cursor: StagedCursor | undefined;
  extractedAt: Date;
  /** The cursor was set aside, so rows come again and take the place of those in the table. */
  isReload: boolean;
  /** The rows are a kept payload, and the table holds a later load. */
  isOutdated: boolean;
  warnings: string[];
}
