// Delta's types, and their DuckDB counterparts.

import { TrothError } from '../../support/errors.ts';
import { quoteName } from '../../support/sql-text.ts';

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

export function duckDbType(type: DeltaType): string {
  if (typeof type === 'string') {
    const known = primitiveType(type);
    if (known) return known;
    throw new TrothError('delta-feature-unsupported', `The Delta column type "${type}" cannot be read`);
  }
  if (type.type === 'array') return `${duckDbType(type.elementType)}[]`;
  if (type.type === 'map') return `MAP(${duckDbType(type.keyType)}, ${duckDbType(type.valueType)})`;
  return `STRUCT(${type.fields.map((field) => `${quoteName(field.name)} ${duckDbType(field.type)}`).join(', ')})`;
}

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

export function withPhysicalNames(type: DeltaType): DeltaType {
  if (typeof type === 'string') return type;
  if (type.type === 'array') return { ...type, elementType: withPhysicalNames(type.elementType) };
  if (type.type === 'map') {
    return { ...type, keyType: withPhysicalNames(type.keyType), valueType: withPhysicalNames(type.valueType) };
  }
  const fields = type.fields.map((field) => ({
    ...field,
    name: physicalName(field),
    type: withPhysicalNames(field.type),
  }));
  return { ...type, fields };
}

/** A query with these columns and no rows. */
export function emptyQuery(fields: DeltaField[]): string {
  return `SELECT ${fields.map(({ name, type }) => `NULL::${duckDbType(type)} AS ${quoteName(name)}`).join(', ')} LIMIT 0`;
}
