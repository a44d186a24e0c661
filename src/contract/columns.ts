import { foldName } from '../support/names.ts';
import { type Column, itemsStep, type Table } from './model.ts';
import type { ColumnPath } from './scalars.ts';

interface Named {
  name: string;
  physicalName?: string;
}

/** By declared name, else by physical name, else by either in another letter case. */
export function findNamed<Item extends Named>(items: readonly Item[], name: string): Item | undefined {
  const folded = foldName(name);
  return (
    items.find((item) => item.name === name) ??
    items.find((item) => item.physicalName === name) ??
    items.find((item) => foldName(item.name) === folded || foldName(item.physicalName ?? item.name) === folded)
  );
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
  for (const step of reference.split(/\.|(?=\[\])/)) {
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
