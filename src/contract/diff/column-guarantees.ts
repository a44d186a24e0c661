// What a column promises, in the differ's terms.

import { isTime } from '../compare-values.ts';
import { type Column, formatPath, storedName, type Table } from '../model.ts';
import type { ColumnPath } from '../scalars.ts';
import { exact, type Guarantee, type Terms, valueSet } from './guarantee.ts';

export const columnsSection = 'schema.columns.';
export const none: Terms = { kind: 'limit', side: 'max', value: 0 };

export function isRequired(column: Column, table: Table): boolean {
  return Boolean(column.required) || (table.primaryKey.includes(column.name) && table.columns.includes(column));
}

const sizeLimits = [
  ['minLength', 'min_length', 'min'],
  ['maxLength', 'max_length', 'max'],
  ['minItems', 'min_items', 'min'],
  ['maxItems', 'max_items', 'max'],
  ['minProperties', 'min_properties', 'min'],
  ['maxProperties', 'max_properties', 'max'],
  ['precision', 'precision', 'max'],
  ['scale', 'scale', 'max'],
] as const;

const bounds = [
  ['minimum', 'min', false],
  ['exclusiveMinimum', 'min', true],
  ['maximum', 'max', false],
  ['exclusiveMaximum', 'max', true],
] as const;

const nullability = { added: 'became non-nullable', removed: 'became nullable' };
const uniqueness = { added: 'became unique', removed: 'is no longer unique' };

/** What a column's own constraints promise. Its types are compared apart from these, by `typeChanges`. */
export function columnGuarantees(column: Column, columnPath: ColumnPath, table: Table): Guarantee[] {
  const name = formatPath(columnPath);
  const guarantees: Guarantee[] = [];
  const add = (
    key: keyof NonNullable<Column['places']>,
    step: string,
    terms: Terms,
    more?: Partial<Guarantee>,
  ): void => {
    const place = column.places?.[key] ?? column.place;
    guarantees.push({ path: `${columnsSection}${name}.${step}`, measure: `${step} ${name}`, terms, place, ...more });
  };
  const isSoleKey = columnPath.length === 1 && table.primaryKey.length === 1 && table.primaryKey[0] === column.name;
  if (isRequired(column, table)) add('required', 'nullable', none, { measure: `max nulls ${name}`, says: nullability });
  if (column.unique || isSoleKey)
    add('unique', 'unique', none, { measure: `max repeatedValues ${name}`, says: uniqueness });
  if (column.allowedValues) {
    add('allowedValues', 'allowed_values', {
      kind: 'values',
      values: valueSet(column.allowedValues, column.logicalType),
    });
  }
  for (const [key, side, isOpen] of bounds) {
    const value = column[key];
    if (value === undefined) continue;
    const limit: Terms = { kind: 'limit', side, value, isOpen };
    const terms = hasPlainOrder(column, value) ? limit : exact(`${key} ${value}`);
    add(key, `${side}imum`, terms, { measure: `${side} ${side} ${name}` });
  }
  for (const [key, step, side] of sizeLimits) {
    const value = column[key];
    if (value !== undefined && (value > 0 || side === 'max')) add(key, step, { kind: 'limit', side, value });
  }
  if (column.precision !== undefined) {
    add('precision', 'whole_digits', { kind: 'limit', side: 'max', value: column.precision - (column.scale ?? 0) });
  }
  if (column.pattern !== undefined) add('pattern', 'pattern', exact(column.pattern));
  if (column.multipleOf !== undefined) add('multipleOf', 'multiple_of', { kind: 'step', step: column.multipleOf });
  if (column.timezone !== undefined) add('timezone', 'timezone', exact(String(column.timezone)));
  if (column.uniqueItems) add('uniqueItems', 'unique_items', exact('true'));
  if (column.format !== undefined && !isTemporal(column)) {
    const [, family, bits] = (column.logicalType !== 'string' && /^([iuf])(\d+)$/.exec(column.format)) || [];
    const width: Terms = { kind: 'limit', side: 'max', value: Number(bits), unit: ` bits (${family})` };
    add('format', 'format', bits ? width : exact(column.format));
  }
  return guarantees;
}

function isTemporal({ logicalType }: Column): boolean {
  return logicalType === 'date' || logicalType === 'timestamp' || logicalType === 'time';
}

/** `31012026` in a date format of its own does not sort as a number, nor an offset among a zone's local times. */
function hasPlainOrder(column: Column, bound: string): boolean {
  if (!isTemporal(column)) return column.logicalType !== 'string';
  return isTime(bound) && (zoneOf(column) === 'UTC' || !/:\d\d(\.\d+)? ?[-+ZU]/i.test(bound));
}

export interface TypeChange {
  step: string;
  isBreaking: boolean;
  message: string;
}

const typeOf = ({ logicalType, physicalType = '' }: Column): string | undefined =>
  logicalType === 'number' && /^\s*(decimal|numeric)\b/i.test(physicalType) ? 'decimal' : logicalType;
const physicalTypeOf = (column: Column): string | undefined =>
  column.physicalType
    ?.toLowerCase()
    .replace(/\s*([(),<>])\s*/g, '$1')
    .replace(/^numeric\b/, 'decimal');
const zoneOf = ({ defaultTimezone = 'UTC' }: Column): string => defaultTimezone.replace(/^Etc\/(?=UTC$)/, '');

/** Changes to how values are stored and read. Stating a type for the first time is the only safe one. */
export function typeChanges(old: Column, next: Column): TypeChange[] {
  const change = (step: string, from: string | undefined, to: string | undefined): TypeChange[] => {
    if (from === to) return [];
    const noun = step.replaceAll('_', ' ');
    if (from === undefined) return [{ step, isBreaking: false, message: `${noun} is now stated as ${to}` }];
    const message =
      to === undefined ? `${noun} is no longer stated (was ${from})` : `${noun} changed from ${from} to ${to}`;
    return [{ step, isBreaking: true, message }];
  };
  const renamed = change('physical_name', storedName(old), storedName({ ...next, name: old.name }));
  const type = change('type', typeOf(old), typeOf(next));
  if (type[0]?.isBreaking) return [...renamed, ...type];
  const [was, is] = [physicalTypeOf(old), physicalTypeOf(next)];
  // DCS has one type for both jobs, so a physical type that only repeats the logical one may come and go.
  const isRestated = (was === undefined || is === undefined) && (was ?? is) === old.logicalType;
  const formatOf = (column: Column): string => (isTemporal(column) && column.format) || 'ISO 8601';
  return [
    ...renamed,
    ...type,
    ...(isRestated ? [] : change('physical_type', was, is)),
    ...(isTemporal(old) ? change('format', formatOf(old), formatOf(next)) : []),
    ...change('default_timezone', zoneOf(old), zoneOf(next)),
  ];
}
