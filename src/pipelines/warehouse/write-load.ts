import { randomBytes } from 'node:crypto';
import { dispositionOf, primaryKeyOf, type Resource } from '../../ingest/source-config.ts';
import type { SqlSession } from '../../ingest/sql-session.ts';
import { coalesce, fieldAs, timestampType } from '../../ingest/stage/convert.ts';
import { orderingOf } from '../../ingest/stage/cursor.ts';
import { hasValue, requireField, type Staged } from '../../ingest/stage/staged.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import type { LoadPlan, PlannedTable } from './plan-load.ts';
import type { StateKey } from './state-tables.ts';
import { type Catalog, childTablesOf, tableName } from './warehouse.ts';

export interface LoadTarget extends StateKey {
  catalog: Catalog;
  loadId: string;
  extractedAt: Date;
  /** The cursor was ignored, so an append must give up the rows that have come again. */
  isReload: boolean;
}

interface Assignment {
  name: string;
  type: string;
  value: string;
}

/** A condition on the warehouse's rows, aliased `old`, that holds for those with a staged key. */
async function hasStagedKey(sql: SqlSession, staged: Staged, { root }: LoadPlan, resource: Resource): Promise<string> {
  const matches: string[] = [];
  for (const name of primaryKeyOf(resource)) {
    const field = requireField(staged.root, name, 'key');
    const column = root.columns.find((planned) => planned.name === root.names.get(field));
    if (!column) throw new TrothError('key-invalid', `The primary key "${name}" is not a column of ${root.name}`);
    const value = coalesce(column.values);
    const isEmpty = staged.origin === 'text' ? `coalesce(${fieldAs(field, 'VARCHAR')}, '') = ''` : 'false';
    const [unusable, empty, absent] = await sql.count(root.relation, [
      `${value} IS NULL`,
      isEmpty,
      `NOT ${hasValue(field)}`,
    ]);
    if (empty || (unusable && unusable === absent)) {
      throw new TrothError('key-null', `The primary key "${name}" has no value in ${empty || absent} of the records`);
    }
    if (unusable) {
      throw new TrothError(
        'key-invalid',
        `The primary key "${name}" is missing or not a ${column.type} in ${unusable} of the records`,
      );
    }
    matches.push(`old.${quoteName(column.name)}`, value);
  }
  const staging = matches.filter((_, index) => index % 2 === 1).map((value, index) => `${value} AS k${index}`);
  const equal = matches.filter((_, index) => index % 2 === 0).map((column, index) => `${column} = arrived.k${index}`);
  return `EXISTS (SELECT 1 FROM (SELECT ${staging.join(', ')} FROM ${root.relation}) AS arrived WHERE ${equal.join(' AND ')})`;
}

/** Holds for the rows from the lowest staged cursor on. Older ones, which the source no longer has, stay. */
async function isInStagedRange(
  sql: SqlSession,
  staged: Staged,
  { root }: LoadPlan,
  cursorField: string,
): Promise<string> {
  const field = requireField(staged.root, cursorField, 'cursor');
  const ordered = await orderingOf(sql, root.relation, field);
  const main = root.names.get(field);
  const holders = root.columns.filter((column) => (column.variantOf ?? column.name) === main);
  const stored = coalesce(holders.map((column) => `CAST(old.${quoteName(column.name)} AS VARCHAR)`));
  return `${ordered(stored)} >= (SELECT min(${ordered(fieldAs(field, 'VARCHAR'))}) FROM ${root.relation})`;
}

/** Children are found by their parents' ids, which they have under every write disposition. */
async function deleteWithChildren(
  sql: SqlSession,
  table: string,
  condition: string,
  { schema, catalog }: LoadTarget,
): Promise<void> {
  const children = childTablesOf(catalog, table);
  if (children.length > 0) {
    const doomed = await sql.materialise(`SELECT _dlt_id FROM ${tableName(schema, table)} AS old WHERE ${condition}`);
    const depthOf = (name: string): number => name.split('__').length;
    for (const child of children) {
      const orphans = `FROM ${tableName(schema, child)} WHERE _dlt_parent_id IN (FROM ${doomed})`;
      if (children.some((other) => depthOf(other) > depthOf(child)))
        await sql.run(`INSERT INTO ${doomed} SELECT _dlt_id ${orphans}`);
      await sql.run(`DELETE ${orphans}`);
    }
    await sql.run(`DROP TABLE ${doomed}`);
  }
  await sql.run(`DELETE FROM ${tableName(schema, table)} AS old WHERE ${condition}`);
}

// Searching for a way to compress row ids took half of a load's time in DuckDB.
const compressionOf = (column: string): string =>
  /^_dlt_(root_|parent_)?id$/.test(column) ? ' USING COMPRESSION uncompressed' : '';

async function ensureColumns(
  sql: SqlSession,
  table: string,
  assignments: Assignment[],
  { schema, catalog }: LoadTarget,
): Promise<void> {
  const existing = catalog.get(table);
  const lacking = assignments
    .filter(({ name }) => !existing?.has(name))
    .map(({ name, type }) => `${quoteName(name)} ${type}${compressionOf(name)}`);
  if (!existing) await sql.run(`CREATE TABLE ${tableName(schema, table)} (${lacking.join(', ')})`);
  else for (const column of lacking) await sql.run(`ALTER TABLE ${tableName(schema, table)} ADD COLUMN ${column}`);
}

/** Writes a planned load within the caller's transaction. Resolves to the rows written, by table. */
export async function writeLoad(
  sql: SqlSession,
  staged: Staged,
  plan: LoadPlan,
  resource: Resource,
  target: LoadTarget,
): Promise<Record<string, number>> {
  const { schema, catalog } = target;
  const disposition = dispositionOf(resource);
  const idPrefix = quoteText(randomBytes(7).toString('base64url').slice(0, 9));
  const id = (name: string, row: string): Assignment => ({
    name,
    type: 'VARCHAR',
    value: `${idPrefix} || to_hex(${row})`,
  });
  const assignmentsOf = (table: PlannedTable): Assignment[] => [
    ...table.columns.map(({ name, type, values }) => ({ name, type, value: coalesce(values) })),
    ...(table === plan.root
      ? [
          {
            name: '_axiomatic_extracted_at_utc',
            type: timestampType,
            value: `TIMESTAMPTZ '${target.extractedAt.toISOString()}'`,
          },
          { name: '_dlt_load_id', type: 'VARCHAR', value: quoteText(target.loadId) },
        ]
      : [
          ...(disposition === 'merge' || catalog.get(table.name)?.has('_dlt_root_id')
            ? [id('_dlt_root_id', '_root')]
            : []),
          id('_dlt_parent_id', '_parent'),
          { name: '_dlt_list_idx', type: 'BIGINT', value: '_index' },
        ]),
    id('_dlt_id', '_row'),
  ];

  let superseded: string | undefined;
  if (staged.rows > 0 && disposition === 'merge') superseded = await hasStagedKey(sql, staged, plan, resource);
  else if (staged.rows > 0 && target.isReload && resource.incremental) {
    const ownLoads = `SELECT load_id FROM ${tableName(schema, '_dlt_loads')} WHERE schema_name = ${quoteText(target.source)}`;
    superseded = `${await isInStagedRange(sql, staged, plan, resource.incremental.cursor_field)} AND old._dlt_load_id IN (${ownLoads})`;
  }
  const tables = [plan.root, ...plan.children];
  await sql.makeRoomFor(
    tables.reduce((sum, { name, columns }) => sum + Math.max(columns.length, catalog.get(name)?.size ?? 0), 0),
  );
  for (const table of tables) await ensureColumns(sql, table.name, assignmentsOf(table), target);
  if (disposition === 'replace') {
    for (const table of [plan.root.name, ...childTablesOf(catalog, plan.root.name)]) {
      await sql.run(`DELETE FROM ${tableName(schema, table)}`);
    }
  } else if (superseded && catalog.has(plan.root.name))
    await deleteWithChildren(sql, plan.root.name, superseded, target);

  const written: Record<string, number> = {};
  for (const table of tables) {
    const values = assignmentsOf(table).map(({ name, value }) => ({ name: quoteName(name), value }));
    written[table.name] = await sql.run(
      `INSERT INTO ${tableName(schema, table.name)} (${values.map(({ name }) => name).join(', ')})
       SELECT ${values.map(({ value }) => value).join(', ')} FROM ${table.relation}`,
    );
  }
  return written;
}
