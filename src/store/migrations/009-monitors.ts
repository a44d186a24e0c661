// Contracts that the server tests on a schedule.

import type { ColumnDefinitionBuilder } from 'kysely';
import { type Migration, serialId, tenantTable } from './migration.ts';

const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();

export const monitors: Migration = async (db, kind) => {
  await tenantTable(db, 'monitors')
    .$call(serialId(kind))
    .addColumn('name', 'text', required)
    .addColumn('contract_name', 'text', required)
    .addColumn('server', 'text', required)
    .addColumn('connection', 'text')
    .addColumn('schedule', 'text', required)
    .addColumn('timezone', 'text', required)
    .addColumn('timeout_seconds', 'integer', required)
    .addColumn('changed_at', 'bigint', required)
    .addColumn('changed_by', 'text', required)
    .addColumn('last_run_id', 'bigint')
    .addUniqueConstraint('monitors_key', ['tenant_id', 'name'])
    .execute();
};
