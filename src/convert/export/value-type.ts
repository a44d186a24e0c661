// A column's type as schema languages see it.

import { isIsoFormatName } from '../../contract/date-pattern.ts';
import { declaredType } from '../../contract/declared-type.ts';
import type { Column, Constraints } from '../../contract/model.ts';
import type { Scalar } from '../../contract/scalars.ts';
import { exactNumber } from '../plain-data.ts';

/** The distinctions that type systems make, from all that a column says about its type. */
export interface ValueType {
  kind:
    | 'string'
    | 'uuid'
    | 'bytes'
    | 'integer'
    | 'float'
    | 'decimal'
    | 'boolean'
    | 'date'
    | 'time'
    | 'timestamp'
    | 'array'
    | 'object'
    | 'any';
  /** The signed width that holds every value. */
  bits?: number | undefined;
}

export const numberBounds = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'] as const;

export function valueType(column: Column): ValueType {
  const { logical, physical, precision, scale } = declaredType(column);
  const [, letter, width] = /^([iuf])(\d+)$/.exec(column.format ?? '') ?? [];
  const stated = width ? Number(width) : (physical?.bits ?? (physical?.name === 'integer' ? 32 : undefined));
  if (physical?.family === 'binary') return { kind: 'bytes' };
  switch (logical) {
    case 'string':
      return { kind: column.format === 'uuid' || physical?.name === 'uuid' ? 'uuid' : 'string' };
    case 'integer':
      if ((precision ?? 0) > 18) return { kind: 'integer', bits: 128 };
      return { kind: 'integer', bits: stated && (letter === 'u' || physical?.unsigned ? stated * 2 : stated) };
    case 'number':
      if (physical?.family === 'decimal' || scale !== undefined) return { kind: 'decimal' };
      return { kind: 'float', bits: letter === 'f' || physical?.family === 'float' ? stated : undefined };
    case 'map':
      return { kind: 'object' };
    default:
      return { kind: logical ?? (column.pattern !== undefined || column.maxLength !== undefined ? 'string' : 'any') };
  }
}

/** What the physical type promises, where the column does not say so itself. */
export function impliedConstraints(column: Column): Constraints {
  const { logical, physical, precision, scale } = declaredType(column);
  const length = logical === 'string' ? physical?.length : undefined;
  const isTimestamp = logical === 'timestamp' && physical?.family === 'timestamp';
  // A bare `timestamp` has a zone in some systems and none in others.
  const zoned = isTimestamp && !/^timestamp$/i.test(physical.written) ? physical.zoned : undefined;
  return {
    logicalType: logical,
    maxLength: length === undefined ? column.maxLength : Math.min(length, column.maxLength ?? length),
    timezone: column.timezone ?? zoned,
    ...(logical === 'number' && { precision, scale }),
  };
}

/** Whether the column's dates and times are spelt the ISO 8601 way, as schema languages assume. */
export function isIsoText({ format }: Column): boolean {
  return (
    format === undefined ||
    isIsoFormatName(format) ||
    /^(yyyy-MM-dd|HH:mm:ss|yyyy-MM-dd'?T'?HH:mm:ss(\.S+)?(X+|Z)?)$/.test(format)
  );
}

/** The allowed values as JSON values of the column's type, if they all are such. */
export function allowedJsonValues(column: Column): Scalar[] | undefined {
  const { kind } = valueType(column);
  const typed = (value: Scalar): Scalar | undefined => {
    if (kind === 'integer' || kind === 'float' || kind === 'decimal') return exactNumber(String(value));
    if (kind === 'boolean') return /^(true|false)$/i.test(String(value)) ? /^t/i.test(String(value)) : undefined;
    return kind === 'any' ? value : kind === 'array' || kind === 'object' ? undefined : String(value);
  };
  const values = [...new Set(column.allowedValues?.map(typed))];
  return values.length > 0 && values.every((value) => value !== undefined) ? values : undefined;
}
