// Finding columns and tables by the names that a contract uses for them.

import { foldName } from '../support/names.ts';
import { type Column, itemsStep, storedName, type Table } from './model.ts';
import type { ColumnPath } from './scalars.ts';

interface Named {
  name: string;
  physicalName?: string;
  id?: string;
}

const stepSeparator = /\.|(?=\[\])/;

type NameIndex<Item> = Record<'name' | 'physicalName' | 'id' | 'folded', Map<string, Item>> & { size: number };

const indexes = new WeakMap<readonly Named[], NameIndex<Named>>();

/** The first item under each name. Readers append to a list between lookups, so its index catches up. */
function indexOf<Item extends Named>(items: readonly Item[]): NameIndex<Item> {
  let index = indexes.get(items) as NameIndex<Item> | undefined;
  if (!index || index.size > items.length) {
    index = { name: new Map(), physicalName: new Map(), id: new Map(), folded: new Map(), size: 0 };
    indexes.set(items, index);
  }
  for (const item of items.slice(index.size)) {
    const add = (names: Map<string, Item>, name: string | undefined): void => {
      if (name !== undefined && !names.has(name)) names.set(name, item);
    };
    for (const key of ['name', 'physicalName', 'id'] as const) add(index[key], item[key]);
    for (const name of foldedNamesOf(item)) add(index.folded, name);
  }
  index.size = items.length;
  return index;
}

const foldedNamesOf = (item: Named): Set<string> => new Set([foldName(item.name), foldName(storedName(item))]);

/** By declared name, else by physical name, else by either in another letter case. */
export function findNamed<Item extends Named>(items: readonly Item[], name: string): Item | undefined {
  const index = indexOf(items);
  return index.name.get(name) ?? index.physicalName.get(name) ?? index.folded.get(foldName(name));
}

/** By declared name alone. */
export function findDeclared<Item extends Named>(items: readonly Item[], name: string): Item | undefined {
  return indexOf(items).name.get(name);
}

/** By ODCS `id`, else by declared name. */
export function findById<Item extends Named>(items: readonly Item[], id: string): Item | undefined {
  return indexOf(items).id.get(id) ?? findDeclared(items, id);
}

const tablesByColumn = new WeakMap<Table[], Map<string, Table[]>>();

/** The tables in which `resolveColumn` could find the reference. Their columns must all have been read. */
export function tablesWithColumn(tables: Table[], reference: string): Table[] {
  const byColumn = tablesByColumn.get(tables) ?? new Map<string, Table[]>();
  if (!tablesByColumn.has(tables)) {
    tablesByColumn.set(tables, byColumn);
    for (const table of tables) {
      for (const name of indexOf(table.columns).folded.keys()) {
        if (!byColumn.has(name)) byColumn.set(name, []);
        byColumn.get(name)?.push(table);
      }
    }
  }
  const names = [reference, ...reference.split(stepSeparator, 1)];
  return [...new Set(names.flatMap((name) => byColumn.get(foldName(name)) ?? []))];
}

/** Every column, field and array element, parents first. */
export function allColumns(columns: Column[], parent: ColumnPath = []): { column: Column; path: ColumnPath }[] {
  const found: { column: Column; path: ColumnPath }[] = [];
  const visit = (column: Column, path: ColumnPath): void => {
    found.push({ column, path });
    for (const field of column.properties ?? []) visit(field, [...path, field.name]);
    if (column.items) visit(column.items, [...path, itemsStep]);
  };
  for (const column of columns) visit(column, [...parent, column.name]);
  return found;
}

/** `lines[].sku` as a path of declared names, or nothing when the table does not declare it. */
export function resolveColumn(table: Pick<Table, 'columns'>, reference: string): ColumnPath | undefined {
  const whole = findNamed(table.columns, reference);
  if (whole) return [whole.name];
  const path: ColumnPath = [];
  let parent: Pick<Column, 'properties' | 'items'> = { properties: table.columns };
  for (const step of reference.split(stepSeparator)) {
    if (parent.items && (step === itemsStep || !parent.properties)) {
      path.push(itemsStep);
      parent = parent.items;
      if (step === itemsStep) continue;
    }
    const child = findNamed(parent.properties ?? [], step);
    if (!child) return undefined;
    path.push(child.name);
    parent = child;
  }
  return path;
}

/** The declared path, or else the reference as the name of an undeclared column. */
export function columnPath(table: Pick<Table, 'columns'>, reference: string): ColumnPath {
  return resolveColumn(table, reference) ?? [reference];
}

/** Splits `orders.id` at the dot that ends a declared table's name, which may itself hold dots. */
export function splitReference(tables: Table[], reference: string): { table: Table; column: string } | undefined {
  for (let dot = reference.lastIndexOf('.'); dot > 0; dot = reference.lastIndexOf('.', dot - 1)) {
    const table = findNamed(tables, reference.slice(0, dot));
    if (table) return { table, column: reference.slice(dot + 1) };
  }
  return undefined;
}
