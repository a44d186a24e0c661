// Deployed pipelines.

import { type Migration, tenantTable } from './migration.ts';

export const pipelines: Migration = async (db) => {
  let table = tenantTable(db, 'pipelines');
  for (const name of ['name', 'summary', 'bundle', 'warehouse', 'deployed_by']) {
    table = table.addColumn(name, 'text', (column) => column.notNull());
  }
  await table
    .addColumn('origin', 'text')
    .addColumn('slot_lags', 'text')
    .addColumn('published_at', 'bigint')
    .addColumn('is_followed', 'integer', (column) => column.notNull().defaultTo(1))
    .addColumn('deployed_at', 'bigint', (column) => column.notNull())
    .addPrimaryKeyConstraint('pipelines_key', ['tenant_id', 'name'])
    .execute();
};
