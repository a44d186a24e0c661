// What the store needs from SQLite or PostgreSQL.

import type { Kysely } from 'kysely';
import type { StoreKind } from './migrations/migration.ts';
import type { Tables } from './tables.ts';

export type Db = Kysely<Tables>;

/** What differs between SQLite and PostgreSQL. */
export interface Backend {
  kind: StoreKind;
  /** A path, or a URL with no password. */
  location: string;
  system: Db;
  /** Connections on which the database itself, where it can, shows only this tenant's rows. */
  guarded(tenant: string): Db;
  beforeMigrating?(db: Db): Promise<void>;
  afterMigrating?(db: Db): Promise<void>;
  close(): Promise<void>;
}

/** PostgreSQL refuses a NUL in text, SQLite cuts text at one, and libsql aborts the process on a boolean. */
export function storable(value: unknown): unknown {
  if (typeof value === 'string') return value.replaceAll('\0', '\uFFFD');
  return typeof value === 'boolean' ? Number(value) : (value ?? null);
}

/** Statements past this many are prepared anew each time, so that generated SQL cannot fill the memory. */
export const mostPreparedStatements = 500;
