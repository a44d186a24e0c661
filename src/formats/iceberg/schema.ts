// Iceberg's types, their DuckDB counterparts, and how a data file's columns are matched to the table's.

import { quoteText } from '../../support/sql-text.ts';
import type { LakeField, LakeType } from '../lake/fields.ts';
import type { IcebergField, IcebergType, TableMetadata } from './metadata.ts';

/** The names that columns have in files that were added to the table as they were, without ids. */
export interface MappedName {
  'field-id'?: number;
  names: string[];
  fields?: MappedName[];
}

const duckDbPrimitives = new Map([
  ['boolean', 'BOOLEAN'],
  ['int', 'INTEGER'],
  ['long', 'BIGINT'],
  ['float', 'FLOAT'],
  ['double', 'DOUBLE'],
  ['date', 'DATE'],
  ['time', 'TIME'],
  ['timestamp', 'TIMESTAMP'],
  ['timestamptz', 'TIMESTAMP WITH TIME ZONE'],
  ['timestamp_ns', 'TIMESTAMP_NS'],
  ['timestamptz_ns', 'TIMESTAMPTZ_NS'],
  ['string', 'VARCHAR'],
  ['uuid', 'UUID'],
  ['binary', 'BLOB'],
  ['unknown', 'VARCHAR'],
]);

function primitiveType(name: string): string | undefined {
  if (/^decimal\(\d+, ?\d+\)$/.test(name)) return name.toUpperCase().replace(' ', '');
  return /^fixed\[\d+\]$/.test(name) ? 'BLOB' : duckDbPrimitives.get(name);
}

export function isReadable(type: IcebergType): boolean {
  if (typeof type === 'string') return primitiveType(type) !== undefined;
  if (type.type === 'struct') return type.fields.every((field) => isReadable(field.type));
  return (type.type === 'list' ? [type.element] : [type.key, type.value]).every(isReadable);
}

/** Each field's other names, by its id. */
export function mappedNames({ properties }: TableMetadata): Map<number | undefined, string[]> | undefined {
  const mapping = properties?.['schema.name-mapping.default'];
  const entries = (mapped: MappedName[]): [number | undefined, string[]][] =>
    mapped.flatMap((each) => [[each['field-id'], each.names], ...entries(each.fields ?? [])]);
  return mapping === undefined ? undefined : new Map(entries(JSON.parse(mapping)));
}

function defaultSql({ name, type, 'initial-default': value }: IcebergField): string | undefined {
  if (value === undefined || value === null) return undefined;
  if (typeof type !== 'string') throw new Error(`the nested column ${name} has a default, and only null is read there`);
  return primitiveType(type) === 'BLOB' ? `unhex(${quoteText(String(value))})` : quoteText(String(value));
}

/** What the files' own ids do not say. */
export interface Matching {
  names: ReturnType<typeof mappedNames>;
  /** SQL for the values that a file's partition gives, by the id of their column. */
  constants?: Map<number, string>;
}

function lakeType(type: IcebergType, matching: Matching): LakeType {
  if (typeof type === 'string') return primitiveType(type) as string;
  if (type.type === 'list') return { kind: 'list', element: lakeType(type.element, matching) };
  if (type.type === 'map')
    return { kind: 'map', key: lakeType(type.key, matching), value: lakeType(type.value, matching) };
  return { kind: 'struct', fields: type.fields.map((field) => lakeField(field, matching)) };
}

/** Only for a field that `isReadable`. */
export function lakeField(field: IcebergField, matching: Matching): LakeField {
  return {
    name: field.name,
    type: lakeType(field.type, matching),
    isStoredAs: ({ id, name }) =>
      id === undefined ? !!matching.names?.get(field.id)?.includes(name) : id === field.id,
    fallback: matching.constants?.get(field.id) ?? defaultSql(field),
  };
}

/** The fields from a column down to the one with this id, through structs. */
export function pathTo(id: number, fields: IcebergField[]): IcebergField[] | undefined {
  for (const field of fields) {
    if (field.id === id) return [field];
    const below = typeof field.type !== 'string' && field.type.type === 'struct' && pathTo(id, field.type.fields);
    if (below) return [field, ...below];
  }
  return undefined;
}
