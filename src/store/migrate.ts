// Applies the store's migrations.

import { TrothError } from '../support/errors.ts';
import type { Backend } from './backend.ts';
import { migrations } from './migrations/index.ts';
import type { Migration } from './migrations/migration.ts';

/** Brings the schema up to date, wholly or not at all, however many processes start at once. */
export async function migrate(backend: Backend, steps: Migration[] = migrations): Promise<void> {
  await backend.system.transaction().execute(async (db) => {
    await backend.beforeMigrating?.(db);
    await db.schema
      .createTable('schema_migrations')
      .ifNotExists()
      .addColumn('version', 'integer', (column) => column.primaryKey())
      .addColumn('applied_at', 'bigint', (column) => column.notNull())
      .execute();
    const applied = (await db.selectFrom('schema_migrations').select('version').execute()).length;
    if (applied > steps.length) {
      const versions = `schema version ${applied}, and this release knows ${steps.length}`;
      throw new TrothError('store-too-new', `${backend.location} has ${versions}`, { hint: 'Upgrade Troth.' });
    }
    for (const [index, step] of [...steps.entries()].slice(applied)) {
      await step(db, backend.kind);
      await db
        .insertInto('schema_migrations')
        .values({ version: index + 1, applied_at: Date.now() })
        .execute();
    }
    await backend.afterMigrating?.(db);
  });
}
