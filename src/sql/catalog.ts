// What a database says about its tables and keys.

import type { StoredColumn } from '../checks/shape.ts';

export interface CatalogColumn extends StoredColumn {
  /** False where the catalog says NOT NULL, whether or not the database enforces it. */
  nullable: boolean;
  comment?: string | undefined;
  /** Wraps the column's name where it cannot be used as stored, as when its collation ignores case. */
  read?: ((sql: string) => string) | undefined;
}

export interface CatalogTable {
  /** As stored, ending with the table's name. */
  path: string[];
  columns: CatalogColumn[];
  /** A policy may keep rows from this account. */
  hasHiddenRows?: boolean | undefined;
  comment?: string | undefined;
}

export interface CatalogKey {
  kind: 'primary' | 'unique' | 'foreign';
  columns: string[];
  /** What a foreign key points at. */
  target?: { table: string; columns: string[] } | undefined;
}

/** What a database says about the tables of one schema. Nothing here reads a row. */
export interface Catalog {
  tableNames(): Promise<string[]>;
  /** The tables that have this name in any letter case. */
  lookUp(name: string): Promise<CatalogTable[]>;
  /** Unset where the database keeps no keys. */
  keys?(table: CatalogTable): Promise<CatalogKey[]>;
  /** SQL in which each of the table's CHECK constraints stands as `CHECK (…)`. */
  checks?(table: CatalogTable): Promise<string[]>;
}
