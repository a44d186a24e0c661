// Plans the check of a column's type.

import { type DeclaredType, declaredType, integerRange } from '../contract/declared-type.ts';
import type { Column, Table } from '../contract/model.ts';
import { type DataType, isKnownType, isNumeric } from '../contract/physical-type.ts';
import { formatDecimal } from '../support/decimal.ts';
import type { Condition } from './measure.ts';
import { type CheckHead, noRowMay, type PlannedCheck, type Verdict } from './planned-check.ts';
import type { Field, Shape } from './shape.ts';
import { patternOfFormat } from './string-formats.ts';
import { logicalMismatches, nestedMismatches, samePhysicalType } from './type-match.ts';

/** What values must avoid to fit the declared type, given what the stored type already rules out. */
function misfits(declared: DeclaredType, stored: DataType | undefined, matching: Table['matching']): Condition[] {
  const { logical, physical, range, precision } = declared;
  const conditions: Condition[] = stored ? [] : [{ is: 'mistyped' }];
  if (logical === 'string' && physical?.length) conditions.push({ is: 'longer', than: physical.length });
  const uuid = patternOfFormat('uuid');
  if (uuid && logical === 'string' && physical?.name === 'uuid' && stored?.name !== 'uuid')
    conditions.push({ is: 'notMatching', pattern: uuid });
  if ((logical !== 'integer' && logical !== 'number') || (stored && !isNumeric(stored))) return conditions;

  if (stored?.family === 'float' && (matching === 'standard' || logical === 'integer'))
    conditions.push({ is: 'infinite' });
  const scale = logical === 'integer' ? 0 : declared.scale;
  const mayBeFiner =
    stored?.family === 'float' ||
    (!stored && logical === 'number' && (precision ?? 0) > 38) ||
    (stored?.family === 'decimal' && (stored.scale ?? 99) > (scale ?? 0));
  if (scale !== undefined && mayBeFiner)
    conditions.push({ is: 'notMultiple', of: formatDecimal({ digits: 1n, scale }) });

  const held = stored?.family === 'integer' ? integerRange(stored.bits ?? 32, stored.unsigned) : undefined;
  const isReadAs64Bits =
    !stored && logical === 'integer' && (precision ?? 0) <= 18 && range?.minimum === integerRange(64).minimum;
  if (range && !isReadAs64Bits && !(held && held.minimum >= range.minimum && held.maximum <= range.maximum)) {
    conditions.push({ is: '<', bound: String(range.minimum) }, { is: '>', bound: String(range.maximum) });
  }
  const wholeDigits = precision === undefined ? undefined : Math.max(precision - (scale ?? 0), 0);
  if (
    wholeDigits !== undefined &&
    (stored?.precision ?? Number.POSITIVE_INFINITY) - (stored?.scale ?? 0) > wholeDigits
  ) {
    conditions.push({ is: '<=', bound: `-1e${wholeDigits}` }, { is: '>=', bound: `1e${wholeDigits}` });
  }
  return conditions;
}

function describe(column: Column, { logical, physical, precision, scale }: DeclaredType): string {
  const digits = column.precision ?? column.scale;
  const detail = digits === undefined ? physical?.written : `precision ${precision ?? 'any'}, scale ${scale}`;
  if (logical === undefined) return detail ?? 'any';
  return detail === undefined || detail.toLowerCase() === logical ? logical : `${logical} (${detail})`;
}

function storedMismatches(field: Field, table: Table, shape: Shape, physical: DataType | undefined): string[] {
  const { column, label, type, stored } = field;
  // A nested field's stored type is judged with its top-level column.
  if (field.steps.length > 0) return [];
  if (shape.catalog && physical && type && (isKnownType(physical) || physical.name === type.name)) {
    return samePhysicalType(physical, type, shape.catalog)
      ? nestedMismatches(column, type, label, table.matching)
      : [`${label} is stored as ${type.written}, not ${physical.written}`];
  }
  if (!stored.variants) return type ? logicalMismatches(column, type, label, table.matching) : [];
  return stored.variants.flatMap((variant) =>
    logicalMismatches(column, variant.type, label, table.matching).map((mismatch) => `${mismatch}, in ${variant.file}`),
  );
}

/** The one check that covers a field's logical type, physical type, precision and scale. */
export function planType(field: Field, table: Table, shape: Shape): PlannedCheck[] {
  const { column, label, type } = field;
  const declared = declaredType(column);
  const { logical, physical } = declared;
  if (!logical && !physical) return [];

  const isNested = field.steps.length > 0;
  const byCatalog = shape.catalog !== undefined && physical !== undefined && !isNested;
  const expected = byCatalog ? physical.written : describe(column, declared);
  const place = column.places?.logicalType ?? column.places?.physicalType ?? column.place;
  const head: CheckHead = {
    type: isNested ? 'field_nested_type' : byCatalog ? 'field_physical_type' : 'field_type',
    category: 'schema',
    name: `${label} has the type ${expected}`,
    field: label,
    dimension: 'conformity',
    expected,
    diagnostics: { field: label, expected, ...(type && { actual: type.written }) },
    ...(place && { place }),
  };
  const observed = type ? { observed: type.written } : {};
  const decided = (verdict: Verdict): PlannedCheck[] => [{ head, verdict: { ...observed, ...verdict } }];

  const errors = storedMismatches(field, table, shape, physical);
  if (errors.length > 0) return decided({ result: 'failed', reason: errors.join('; '), diagnostics: { errors } });
  if (!logical && physical && !isKnownType(physical) && physical.name !== type?.name) {
    return decided({ result: 'warning', reason: `The type ${physical.written} is not known, so it was not checked` });
  }

  // pandas turns an integer column into floats only when it holds a null.
  if (table.matching === 'dataframe' && logical === 'number' && type?.family === 'integer' && !shape.catalog) {
    const offence = `are null, so ${label} is stored as ${type.written}, not ${expected}`;
    const measure = { kind: 'violations', field, condition: { is: 'missing' } } as const;
    return [
      { head, measure, expectation: { kind: 'count', threshold: { operator: '>', value: 0 }, unit: 'rows', offence } },
    ];
  }

  const ownDigits = column.precision !== undefined || column.scale !== undefined;
  const conditions = !logical || (byCatalog && !ownDigits) ? [] : misfits(declared, type, table.matching);
  const isTime = [logical, type?.family].every((kind) => kind === 'date' || kind === 'timestamp');
  if (isTime && shape.hasInfiniteTimes) conditions.push({ is: 'infinite' });
  if (conditions.length === 0) return isNested ? [] : decided({ result: 'passed' });
  const familyDecides = type !== undefined && (logical !== 'integer' || type.family === 'integer');
  return [
    {
      head,
      measure: { kind: 'violations', field, condition: { is: 'any', of: conditions } },
      expectation: noRowMay(`hold a value in ${label} that is not a valid ${expected}`),
      ...(familyDecides && { withoutRows: { result: 'passed', ...observed } }),
    },
  ];
}
