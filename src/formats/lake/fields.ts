// The columns of a Delta or Iceberg table, and the SQL that finds them in a file written under an earlier schema.

import { quoteName, quoteText } from '../../support/sql-text.ts';
import type { StoredField } from '../parquet/stored-schema.ts';

/** A DuckDB type's name, or a nested type. */
export type LakeType =
  | string
  | { kind: 'struct'; fields: LakeField[] }
  | { kind: 'list'; element: LakeType }
  | { kind: 'map'; key: LakeType; value: LakeType };

export interface LakeField {
  name: string;
  type: LakeType;
  isStoredAs(stored: StoredField): boolean;
  /** SQL for its value in a file that lacks it. Unset means null. */
  fallback?: string | undefined;
}

export function sqlTypeOf(type: LakeType): string {
  if (typeof type === 'string') return type;
  if (type.kind === 'list') return `${sqlTypeOf(type.element)}[]`;
  if (type.kind === 'map') return `MAP(${sqlTypeOf(type.key)}, ${sqlTypeOf(type.value)})`;
  return `STRUCT(${type.fields.map((field) => `${quoteName(field.name)} ${sqlTypeOf(field.type)}`).join(', ')})`;
}

/** A query with these columns and no rows. */
export function emptyQuery(fields: LakeField[]): string {
  return `SELECT ${fields.map(({ name, type }) => `NULL::${sqlTypeOf(type)} AS ${quoteName(name)}`).join(', ')} LIMIT 0`;
}

/** Whether a stored value has just the type's fields, at any depth, under the same names and in the same order. */
export function hasShape(stored: StoredField | undefined, type: LakeType): boolean {
  if (typeof type === 'string') return stored?.kind === 'value';
  if (stored?.kind !== type.kind) return false;
  const { children } = stored;
  if (type.kind === 'list') return hasShape(children[0], type.element);
  if (type.kind === 'map') return hasShape(children[0], type.key) && hasShape(children[1], type.value);
  return (
    children.length === type.fields.length &&
    type.fields.every((field, index) => {
      const child = children[index] as StoredField;
      return child.name === field.name && field.isStoredAs(child) && hasShape(child, field.type);
    })
  );
}

function valueSql(sql: string, stored: StoredField | undefined, type: LakeType, depth: number): string {
  if (typeof type === 'string' || stored?.kind !== type.kind || hasShape(stored, type))
    return `CAST(${sql} AS ${sqlTypeOf(type)})`;
  const item = `item${depth}`;
  const [first, second] = stored.children;
  if (type.kind === 'list')
    return `list_transform(${sql}, lambda ${item}: ${valueSql(item, first, type.element, depth + 1)})`;
  if (type.kind === 'map') {
    const key = valueSql(`${item}['key']`, first, type.key, depth + 1);
    const value = valueSql(`${item}['value']`, second, type.value, depth + 1);
    return `map_from_entries(list_transform(map_entries(${sql}), lambda ${item}: {'key': ${key}, 'value': ${value}}))`;
  }
  const member = (index: number): string => `struct_extract_at(${sql}, ${index + 1})`;
  const members = type.fields.map(
    (field) => `${quoteText(field.name)}: ${fieldSql(field, stored.children, member, depth + 1)}`,
  );
  return `CASE WHEN ${sql} IS NOT NULL THEN {${members.join(', ')}} END`;
}

/** A field's value as the table has it now. `sqlAt` gives the stored field in that place among `stored`. */
export function fieldSql(field: LakeField, stored: StoredField[], sqlAt: (index: number) => string, depth = 0): string {
  const index = stored.findIndex((each) => field.isStoredAs(each));
  if (index < 0) return `CAST(${field.fallback ?? 'NULL'} AS ${sqlTypeOf(field.type)})`;
  return valueSql(sqlAt(index), stored[index], field.type, depth);
}
