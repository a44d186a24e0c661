// Whether a stored type is the declared one.

import { declaredType, logicalTypeOf } from '../contract/declared-type.ts';
import { type Column, type LogicalType, storedName, type Table } from '../contract/model.ts';
import { type DataType, isNumeric } from '../contract/physical-type.ts';
import { findByName } from '../support/names.ts';
import type { TypeEquivalence } from './shape.ts';

function familiesAgree(logical: LogicalType, stored: DataType, matching: Table['matching']): boolean {
  if (stored.family === 'null') return true;
  if (logical === 'integer' || logical === 'number') return isNumeric(stored);
  if (logical === 'object' || logical === 'map') return ['object', 'map', 'json'].includes(stored.family);
  if (logical === 'array' && stored.family === 'json') return true;
  if (logical === 'date' && matching === 'dataframe' && stored.family === 'timestamp') return true;
  return logicalTypeOf(stored) === logical;
}

/** What is wrong with a stored type, nested parts included, judged by type family. */
export function logicalMismatches(
  column: Column,
  stored: DataType,
  label: string,
  matching: Table['matching'],
): string[] {
  const { logical, physical } = declaredType(column);
  // Bytes have no logical type of their own, so contracts give them whichever is nearest.
  if (physical && !logicalTypeOf(physical) && physical.family === stored.family) return [];
  if (logical === undefined) {
    const isWrong = physical?.family === 'binary' && stored.family !== 'null';
    return isWrong ? [`${label} is stored as ${stored.written}, not ${physical.written}`] : [];
  }
  if (!familiesAgree(logical, stored, matching)) return [`${label} is stored as ${stored.written}, not ${logical}`];
  return nestedMismatches(column, stored, label, matching);
}

export function nestedMismatches(
  column: Column,
  stored: DataType,
  label: string,
  matching: Table['matching'],
): string[] {
  if (column.items && stored.family === 'array' && stored.element) {
    return logicalMismatches(column.items, stored.element, `${label}[]`, matching);
  }
  const { fields } = stored;
  const mapValues = stored.family === 'map' ? stored.element : undefined;
  if (!fields && !mapValues) return [];
  return (column.properties ?? []).flatMap((child) => {
    const childLabel = `${label}.${storedName(child)}`;
    const type = mapValues ?? findByName(fields ?? [], storedName(child))?.type;
    return type ? logicalMismatches(child, type, childLabel, matching) : [`${childLabel} is missing`];
  });
}

function sameName(declared: DataType, stored: DataType, equivalence: TypeEquivalence): boolean {
  const both = (test: (type: DataType) => boolean): boolean => test(declared) && test(stored);
  if (equivalence.oneTextType && both(({ name }) => name === 'text' || name === 'varchar')) return true;
  if (equivalence.charIsText && both(({ name }) => ['text', 'varchar', 'char'].includes(name))) return true;
  if (equivalence.oneNumberType && both(({ family }) => family === 'integer' || family === 'decimal')) {
    return declared.family === 'decimal' || !stored.scale;
  }
  if (equivalence.oneIntegerType && both(({ family }) => family === 'integer')) return true;
  if (both(({ family }) => family === 'float')) {
    return equivalence.oneNumberType || declared.bits === undefined || declared.bits === (stored.bits ?? 32);
  }
  // `string` is how contracts that are written for no database in particular say text.
  if (declared.written.toLowerCase() === 'string' && stored.name === 'varchar') return true;
  return declared.name === stored.name && Boolean(declared.unsigned) === Boolean(stored.unsigned);
}

/** A bare `timestamp` has a zone in some databases and none in others, so it fits both. */
const statesZone = ({ zoned, written }: DataType): boolean => zoned !== undefined && /zone|tz|offset/i.test(written);

/** Against a catalog. Length, precision and nested parts count only where the contract states them. */
export function samePhysicalType(declared: DataType, stored: DataType, equivalence: TypeEquivalence): boolean {
  if (!sameName(declared, stored, equivalence)) return false;
  if (statesZone(declared) && declared.zoned !== Boolean(stored.zoned)) return false;
  for (const parameter of ['length', 'precision', 'scale'] as const) {
    if (declared[parameter] !== undefined && declared[parameter] !== stored[parameter]) return false;
  }
  if (declared.element && stored.element) return samePhysicalType(declared.element, stored.element, equivalence);
  const { fields } = stored;
  if (!declared.fields || !fields) return true;
  return (
    declared.fields.length === fields.length &&
    declared.fields.every(({ name, type }) => {
      const other = findByName(fields, name);
      return other !== undefined && samePhysicalType(type, other.type, equivalence);
    })
  );
}
