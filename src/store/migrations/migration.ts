// What the migrations share.

import type { CreateTableBuilder, Kysely } from 'kysely';
import type { Tables } from '../tables.ts';

export type StoreKind = 'sqlite' | 'postgres';

/** Runs in one transaction. On PostgreSQL, every table with a `tenant_id` then gets row-level security. */
export type Migration = (db: Kysely<Tables>, kind: StoreKind) => Promise<void>;

export function tenantTable(db: Kysely<Tables>, name: string): CreateTableBuilder<string, string> {
  return db.schema.createTable(name).addColumn('tenant_id', 'text', (column) => column.notNull());
}

/** For `$call`: an `id` that counts up and is never used twice. */
export function serialId(kind: StoreKind) {
  return (table: CreateTableBuilder<string, string>): CreateTableBuilder<string, string> =>
    kind === 'sqlite'
      ? table.addColumn('id', 'integer', (column) => column.primaryKey().autoIncrement())
      : table.addColumn('id', 'bigint', (column) => column.primaryKey().generatedAlwaysAsIdentity());
}
