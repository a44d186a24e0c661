// Lays staged rows out as bronze tables, named and typed as dlt does it.

import { randomBytes } from 'node:crypto';
import { historyColumns } from '../../ingest/load/history.ts';
import type { Layout, Load, PlannedTable } from '../../ingest/load/load.ts';
import type { Assignment } from '../../ingest/load/stored-table.ts';
import { flatName } from '../../ingest/naming.ts';
import type { ResourceState } from '../../ingest/resource-state.ts';
import { dispositionOf } from '../../ingest/source-config.ts';
import { coalesce, timestampType } from '../../ingest/stage/convert.ts';
import { type Field, hasValue, liveRows, type StagedTable } from '../../ingest/stage/staged.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteText } from '../../support/sql-text.ts';
import { assignNames } from './assign-names.ts';
import { type PlannedColumn, planColumns } from './plan-columns.ts';

export interface LoadPlan extends Layout {
  /** `table.column` to values dropped, and `table` to rows dropped. */
  discarded: Record<string, number>;
  names: Pick<ResourceState, 'tables' | 'columns' | 'lostColumns'>;
}

export const bookkeepingColumns: string[] = [
  '_axiomatic_extracted_at_utc',
  '_dlt_load_id',
  '_dlt_id',
  '_dlt_root_id',
  '_dlt_parent_id',
  '_dlt_list_idx',
  ...historyColumns,
];

const isFilled = (column: PlannedColumn): string => `${coalesce(column.values)} IS NOT NULL`;

/** The ids and load columns of the top-level table, or of the child table of this name. */
function bookkeepingOf({ resource, table, target, extractedAt }: Load, idPrefix: string, child?: string): Assignment[] {
  const id = (name: string, row: string): Assignment => ({
    name,
    type: 'VARCHAR',
    value: `${quoteText(idPrefix)} || to_hex(${row})`,
  });
  if (child === undefined) {
    return [
      { name: '_axiomatic_extracted_at_utc', type: timestampType, value: `TIMESTAMPTZ '${extractedAt.toISOString()}'` },
      { name: '_dlt_load_id', type: 'VARCHAR', value: quoteText(target.loadId) },
      id('_dlt_id', '_row'),
    ];
  }
  const hasRootId = dispositionOf(resource) === 'merge' || table.catalog.get(child)?.has('_dlt_root_id');
  return [
    ...(hasRootId ? [id('_dlt_root_id', '_root')] : []),
    id('_dlt_parent_id', '_parent'),
    { name: '_dlt_list_idx', type: 'BIGINT', value: '_index' },
    id('_dlt_id', '_row'),
  ];
}

/** A record may leave a field out, but a database table or a CSV file has all of its columns. */
function lostColumnsOf({ staged, table, before, warnings }: Load, root: PlannedTable): string[] | undefined {
  if (staged.origin === 'records' || staged.received === 0) return before.lostColumns;
  const present = new Set([...bookkeepingColumns, ...root.names.values()]);
  const lost = [...table.columns.keys()].filter((name) => !present.has(name) && !name.includes('__v_'));
  const news = lost.filter((name) => !before.lostColumns?.includes(name));
  if (news.length > 0)
    warnings.push(`${root.name}: the source no longer has ${news.join(', ')}, so new rows are null there`);
  return lost.length > 0 ? lost : undefined;
}

/** Names and types the staged tables, and applies the resource's schema evolution mode. */
export async function planLoad(load: Load, keyTypes: Map<Field, string>): Promise<LoadPlan> {
  const { sql, staged, resource, before: state, warnings } = load;
  const [{ table }, { catalog }] = [load.target, load.table];
  const idPrefix = randomBytes(7).toString('base64url').slice(0, 9);
  const hasSchema = [...(catalog.get(table)?.keys() ?? [])].some((name) => !bookkeepingColumns.includes(name));
  const mode = hasSchema ? (resource.load_hints?.schema_evolution_mode ?? 'auto') : 'auto';
  const tableNames = await assignNames(staged.children, state.tables, [], async () => true);
  const columnRecords = { ...state.columns };
  const discarded: LoadPlan['discarded'] = {};
  const drift: string[] = [];

  const planTable = async (source: StagedTable, name: string): Promise<PlannedTable | undefined> => {
    const relation = liveRows(staged, source);
    if (mode !== 'auto' && !catalog.has(name)) {
      const [rows] = await sql.count(relation);
      if (rows) discarded[name] = rows;
      if (rows) drift.push(`the new table ${name}`);
      return undefined;
    }
    const clash = async (a: Field, b: Field): Promise<boolean> =>
      (await sql.count(relation, [`${hasValue(a)} AND ${hasValue(b)}`]))[0] !== 0;
    const { names, record } = await assignNames(source.fields, columnRecords[name], bookkeepingColumns, clash);
    columnRecords[name] = record;
    const all = await planColumns(sql, relation, names, catalog.get(name) ?? new Map(), keyTypes);
    const watched = all.filter((column) => (mode === 'auto' ? column.variantOf : column.isNew || column.variantOf));
    const counts = await sql.count(relation, watched.map(isFilled));
    for (const [index, column] of watched.entries()) {
      const count = counts[index];
      if (!count) continue;
      if (mode === 'auto' || !column.isNew) {
        warnings.push(`${name}.${column.variantOf} cannot hold ${count} of its values, which are in ${column.name}`);
        continue;
      }
      const key = `${name}.${column.variantOf ?? column.name}`;
      discarded[key] = (discarded[key] ?? 0) + count;
      drift.push(column.variantOf ? `another type in ${key}` : `the new column ${key}`);
    }
    const columns = all.filter((column) => mode === 'auto' || !column.isNew);
    for (const [field, given] of names) {
      if (given === flatName(field.path) || !columns.some((column) => column.isNew && column.name === given)) continue;
      warnings.push(`"${field.path.join('.')}" is in ${name}.${given}, since ${flatName(field.path)} is taken`);
    }
    const assignments = columns.map((column) => ({
      name: column.name,
      type: column.type,
      value: coalesce(column.values),
    }));
    const bookkeeping = bookkeepingOf(load, idPrefix, source === staged.root ? undefined : name);
    return { name, relation, columns: [...assignments, ...bookkeeping], names };
  };

  const root = (await planTable(staged.root, table)) as PlannedTable;
  const children: PlannedTable[] = [];
  for (const [child, ending] of tableNames.names) {
    const planned = await planTable(child, `${table}__${ending}`);
    if (planned) children.push(planned);
  }
  if (mode === 'strict' && drift.length > 0) {
    throw new TrothError('schema-drift', `The schema is strict, and the source now has ${drift.join(', ')}`, {
      hint: 'Run once with schema_evolution_mode: auto to accept the change.',
    });
  }
  const names = { tables: tableNames.record, columns: columnRecords, lostColumns: lostColumnsOf(load, root) };
  return { root, children, discarded, names };
}
