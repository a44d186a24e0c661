// One queue for products, monitors and pipelines, and a log of which deployment runs.

import { type ColumnDefinitionBuilder, sql } from 'kysely';
import compareVersions from 'semver/functions/compare.js';
import { type Migration, tenantTable } from './migration.ts';

const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();

const widenQueue: Migration = async (db) => {
  const queue = db.schema.alterTable('run_queue');
  await queue.addColumn('kind', 'text', (column) => column.notNull().defaultTo('product')).execute();
  await queue.addColumn('options', 'text', (column) => column.notNull().defaultTo('{}')).execute();
  await queue.addColumn('origin_at', 'bigint', (column) => column.notNull().defaultTo(0)).execute();
  for (const name of ['cause', 'log', 'inputs_digest', 'local_process', 'cancelled_by']) {
    await queue.addColumn(name, 'text').execute();
  }
  await sql`update run_queue set origin_at = created_at`.execute(db);

  // SQLite cannot change a primary key in place.
  await tenantTable(db, 'schedules_by_kind')
    .addColumn('kind', 'text', required)
    .addColumn('product', 'text', required)
    .addColumn('major', 'integer', required)
    .addColumn('cron', 'text', required)
    .addColumn('next_at', 'bigint', required)
    .addPrimaryKeyConstraint('schedules_by_kind_key', ['tenant_id', 'kind', 'product', 'major'])
    .execute();
  await sql`insert into schedules_by_kind (tenant_id, kind, product, major, cron, next_at)
    select tenant_id, 'product', product, major, cron, next_at from schedules`.execute(db);
  await db.schema.dropTable('schedules').execute();
  await db.schema.alterTable('schedules_by_kind').renameTo('schedules').execute();
};

const markLatestAttempts: Migration = async (db) => {
  const runs = db.schema.alterTable('product_runs');
  await runs.addColumn('entry_id', 'bigint').execute();
  await runs.addColumn('code', 'text').execute();
  await runs.addColumn('is_latest', 'integer').execute();
  const major = sql`substr(replace(version, '.', '      '), 1, 6)`;
  await sql`update product_runs set is_latest = 1 where id in (
    select id from (
      select id, row_number() over (
        partition by tenant_id, product, ${major}, partition_key order by started_at desc, attempt desc) as place
      from product_runs where status <> 'running') as ranked
    where place = 1)`.execute(db);
  await db.schema
    .createIndex('product_runs_latest')
    .on('product_runs')
    .columns(['tenant_id', 'product', 'partition_key'])
    .where(sql.ref('is_latest'), 'is not', null)
    .execute();
  await db.schema.createIndex('product_runs_by_entry').on('product_runs').column('entry_id').execute();
};

const logDeployments: Migration = async (db) => {
  await tenantTable(db, 'deployment_changes')
    .addColumn('revision', 'integer', required)
    .addColumn('name', 'text', required)
    .addColumn('major', 'integer', required)
    .addColumn('version', 'text')
    .addColumn('bound_revision', 'integer', required)
    .addColumn('changed_at', 'bigint', required)
    .addColumn('changed_by', 'text', required)
    .addPrimaryKeyConstraint('deployment_changes_key', ['tenant_id', 'revision', 'name', 'major'])
    .execute();
  const deployed = await db
    .selectFrom('deployments')
    .select(['tenant_id', 'name', 'version', 'deployed_at', 'deployed_by'])
    .execute();
  // Until now, the highest version of each major was the one that ran.
  const running = new Map(
    deployed
      .sort((a, b) => compareVersions(a.version, b.version))
      .map((row) => [`${row.tenant_id} ${row.name} ${Number.parseInt(row.version, 10)}`, row]),
  );
  for (const { tenant_id, name, version, deployed_at, deployed_by } of running.values()) {
    await sql`insert into deployment_changes
      (tenant_id, revision, name, major, version, bound_revision, changed_at, changed_by)
      values (${tenant_id}, 1, ${name}, ${Number.parseInt(version, 10)}, ${version}, 1, ${deployed_at}, ${deployed_by})`.execute(
      db,
    );
  }
};

export const oneQueue: Migration = async (db, kind) => {
  for (const step of [widenQueue, markLatestAttempts, logDeployments]) await step(db, kind);
};
