// What a column's logical type, physical type and options say together.

import { parseDecimal } from '../support/decimal.ts';
import type { Column, LogicalType } from './model.ts';
import { type DataType, parsePhysicalType, type TypeFamily } from './physical-type.ts';

const logicalTypeOfFamily: Partial<Record<TypeFamily, LogicalType>> = {
  text: 'string',
  integer: 'integer',
  float: 'number',
  decimal: 'number',
  boolean: 'boolean',
  date: 'date',
  timestamp: 'timestamp',
  time: 'time',
  array: 'array',
  object: 'object',
  map: 'map',
};

export function logicalTypeOf(type: DataType): LogicalType | undefined {
  return logicalTypeOfFamily[type.family];
}

/** All that a column says about its type, from its logical type, physical type and options together. */
export interface DeclaredType {
  logical?: LogicalType | undefined;
  physical?: DataType | undefined;
  /** The range of a stated integer width. */
  range?: { minimum: bigint; maximum: bigint } | undefined;
  precision?: number | undefined;
  scale?: number | undefined;
}

export function integerRange(bits: number, unsigned = false): { minimum: bigint; maximum: bigint } {
  const span = 2n ** BigInt(bits);
  return unsigned ? { minimum: 0n, maximum: span - 1n } : { minimum: -span / 2n, maximum: span / 2n - 1n };
}

function impliedLogicalType(column: Column, physical: DataType | undefined): LogicalType | undefined {
  // ODCS 3.0 has only `date`, and tells times apart by their physical type or format.
  if (column.logicalType === 'date') {
    if (physical?.family === 'timestamp' || physical?.family === 'time') return physical.family;
    const letters = column.format?.replace(/'[^']*'/g, '') ?? '';
    if (/[Hh]/.test(letters)) return /[yYu]/.test(letters) ? 'timestamp' : 'time';
  }
  if (column.logicalType) return column.logicalType;
  if (physical) return logicalTypeOf(physical);
  if (column.properties?.length) return 'object';
  if (column.items) return 'array';
  const bound = column.minimum ?? column.maximum ?? column.exclusiveMinimum ?? column.exclusiveMaximum;
  return bound !== undefined && parseDecimal(bound) ? 'number' : undefined;
}

export function declaredType(column: Column): DeclaredType {
  const physical = column.physicalType === undefined ? undefined : parsePhysicalType(column.physicalType);
  const logical = impliedLogicalType(column, physical);
  if (logical !== 'integer' && logical !== 'number') return { logical, physical };
  const precision = column.precision ?? physical?.precision;
  const isWhole = precision !== undefined || (logical === 'number' && physical?.family === 'integer');
  return {
    logical,
    physical,
    range: physical?.family === 'integer' && physical.bits ? integerRange(physical.bits, physical.unsigned) : undefined,
    precision,
    scale: column.scale ?? physical?.scale ?? (isWhole ? 0 : undefined),
  };
}

/** The range of a number format such as `i32`, `u8` or `f32`. */
export function rangeOfFormat(format: string): { minimum: string; maximum: string } | undefined {
  const name = format.toLowerCase();
  const largestFloat = { f32: '3.4028234663852886e38', f64: '1.7976931348623157e308' }[name];
  if (largestFloat) return { minimum: `-${largestFloat}`, maximum: largestFloat };
  const [, unsigned, bits] = /^(?:(u|uint)|i|int)(8|16|32|64|128)$/.exec(name) ?? [];
  if (bits === undefined) return undefined;
  const { minimum, maximum } = integerRange(Number(bits), unsigned !== undefined);
  return { minimum: String(minimum), maximum: String(maximum) };
}
