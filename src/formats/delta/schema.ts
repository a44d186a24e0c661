// Delta's types, and their DuckDB counterparts.

import { TrothError } from '../../support/errors.ts';
import { type LakeField, type LakeType, sqlTypeOf } from '../lake/fields.ts';

export interface DeltaField {
  name: string;
  type: DeltaType;
  nullable: boolean;
  metadata: Record<string, unknown>;
}

/** A primitive's name, such as `long` or `decimal(10,2)`, or a nested type. */
export type DeltaType =
  | string
  | { type: 'struct'; fields: DeltaField[] }
  | { type: 'array'; elementType: DeltaType; containsNull: boolean }
  | { type: 'map'; keyType: DeltaType; valueType: DeltaType; valueContainsNull: boolean };

const duckDbPrimitives = new Map([
  ['string', 'VARCHAR'],
  ['long', 'BIGINT'],
  ['integer', 'INTEGER'],
  ['short', 'SMALLINT'],
  ['byte', 'TINYINT'],
  ['float', 'FLOAT'],
  ['double', 'DOUBLE'],
  ['boolean', 'BOOLEAN'],
  ['binary', 'BLOB'],
  ['date', 'DATE'],
  ['timestamp', 'TIMESTAMP WITH TIME ZONE'],
  ['timestamp_ntz', 'TIMESTAMP'],
  ['void', 'VARCHAR'],
]);

const primitiveType = (name: string): string | undefined =>
  /^decimal\(\d+, ?\d+\)$/.test(name) ? name.toUpperCase() : duckDbPrimitives.get(name);

export const isReadable = ({ type }: DeltaField): boolean =>
  typesWithin(type).every((each) => typeof each !== 'string' || primitiveType(each));

/** How a table's data files name its columns. */
export type MappingMode = 'none' | 'name' | 'id';

function lakeType(type: DeltaType, mode: MappingMode): LakeType {
  if (typeof type === 'string') {
    const known = primitiveType(type);
    if (known) return known;
    throw new TrothError('delta-feature-unsupported', `The Delta column type "${type}" cannot be read`);
  }
  if (type.type === 'array') return { kind: 'list', element: lakeType(type.elementType, mode) };
  if (type.type === 'map')
    return { kind: 'map', key: lakeType(type.keyType, mode), value: lakeType(type.valueType, mode) };
  return { kind: 'struct', fields: lakeFields(type.fields, mode) };
}

export function lakeFields(fields: DeltaField[], mode: MappingMode = 'none'): LakeField[] {
  return fields.map((field) => {
    const stored = (mode === 'none' ? field.name : physicalName(field)).toLowerCase();
    return {
      name: field.name,
      type: lakeType(field.type, mode),
      isStoredAs: ({ id, name }) =>
        mode === 'id' ? id === Number(field.metadata?.['delta.columnMapping.id']) : name.toLowerCase() === stored,
    };
  });
}

export const duckDbType = (type: DeltaType): string => sqlTypeOf(lakeType(type, 'none'));

/** The type itself and every type inside it. */
export function typesWithin(type: DeltaType): DeltaType[] {
  if (typeof type === 'string') return [type];
  if (type.type === 'struct') return [type, ...type.fields.flatMap((field) => typesWithin(field.type))];
  return [type, ...(type.type === 'array' ? [type.elementType] : [type.keyType, type.valueType]).flatMap(typesWithin)];
}

/** These columns and the fields of their structs, at any depth. */
export function fieldsWithin(fields: DeltaField[]): DeltaField[] {
  return typesWithin({ type: 'struct', fields }).flatMap((type) =>
    typeof type !== 'string' && type.type === 'struct' ? type.fields : [],
  );
}

/** The name in the data files and the log, which differs under column mapping. */
export function physicalName({ name, metadata }: DeltaField): string {
  return String(metadata?.['delta.columnMapping.physicalName'] ?? name);
}
