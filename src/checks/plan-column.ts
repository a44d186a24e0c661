// Plans the checks that a column's declaration asks for.

import { type Column, storedName, type Table } from '../contract/model.ts';
import type { Place } from '../support/errors.ts';
import { constraintChecks } from './constraints.ts';
import type { Measure } from './measure.ts';
import { planType } from './plan-type.ts';
import { type CheckHead, noRowMay, type PlannedCheck, type Verdict } from './planned-check.ts';
import { childField, type Field, type Fields, type Shape, unknownType } from './shape.ts';

export function absent(label: string): Verdict {
  return { result: 'skipped', reason: `${label} is missing, which another check reports` };
}

function schemaHead(type: string, name: string, label: string, dimension: string, place: Place | undefined): CheckHead {
  return { type, category: 'schema', name, field: label, dimension, ...(place && { place }) };
}

function presenceOf(field: Field | undefined, label: string, shape: Shape): Verdict {
  if (!field)
    return {
      result: 'failed',
      observed: 'missing',
      reason: `The data has no column ${label}${nearMiss(label, shape)}`,
    };
  const { lackedBy } = field.stored;
  if (lackedBy === undefined) return { result: 'passed', observed: 'present' };
  const reason = `The newest file, ${lackedBy}, has no column ${label}, so its rows read as null`;
  return { result: 'warning', observed: 'missing in the newest file', reason };
}

/** The checks that a column's own declaration asks for, and those of everything nested in it. */
export function planColumn(column: Column, table: Table, shape: Shape, fields: Fields): PlannedCheck[] {
  const label = storedName(column);
  const field = fields.find([column.name]);
  const head = schemaHead('field_is_present', `${label} is present`, label, 'conformity', column.place);
  const presence: PlannedCheck = {
    head: { ...head, expected: 'present', diagnostics: { field: label, present: field !== undefined } },
    verdict: presenceOf(field, label, shape),
  };
  const keyRole = !table.primaryKey.includes(column.name) ? 'none' : table.primaryKey.length === 1 ? 'whole' : 'part';
  return [presence, ...planField(column, label, field, keyRole)];

  function planField(declared: Column, name: string, found: Field | undefined, role: typeof keyRole): PlannedCheck[] {
    // An absent field still gets its checks, as skipped, so that every promise is in the report.
    const subject = found ?? {
      stored: { name, type: unknownType },
      column: declared,
      steps: [],
      label: name,
      type: undefined,
    };
    const own = [...planType(subject, table, shape), ...planValues(subject, role, table)];
    const children = [
      ...(declared.properties ?? []).map((child) => [child, `${name}.${storedName(child)}`, false] as const),
      ...(declared.items ? [[declared.items, `${name}[]`, true] as const] : []),
    ];
    return [
      ...(found ? own : own.map((check) => ({ head: check.head, verdict: absent(name) }))),
      ...children.flatMap(([child, childName, isItem]) =>
        planField(child, childName, found && childField(found, child, isItem), 'none'),
      ),
    ];
  }
}

function nearMiss(label: string, shape: Shape): string {
  const letters = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
  const near = shape.columns.find(({ name }) => letters(name) === letters(label));
  return near ? `; it has "${near.name}"` : '';
}

function planValues(field: Field, keyRole: 'none' | 'part' | 'whole', table: Table): PlannedCheck[] {
  const { column, label } = field;
  const placeOf = (key: keyof NonNullable<Column['places']>): Place | undefined => column.places?.[key] ?? column.place;
  const checks: PlannedCheck[] = [];

  if (column.required || keyRole !== 'none') {
    const type = column.required ? 'field_required' : 'field_primary_key_required';
    const place = placeOf(column.required ? 'required' : 'primaryKey');
    checks.push({
      head: schemaHead(type, `${label} is never missing`, label, 'completeness', place),
      measure: { kind: 'violations', field, condition: { is: 'missing' } },
      expectation: noRowMay(`have no value in ${label}`),
    });
  }
  if (column.unique || keyRole === 'whole') {
    const type = column.unique ? 'field_unique' : 'field_primary_key_unique';
    const place = placeOf(column.unique ? 'unique' : 'primaryKey');
    checks.push({
      head: schemaHead(type, `${label} is unique`, label, 'uniqueness', place),
      measure: { kind: 'duplicates', fields: [field], counting: 'repeatedValues' },
      expectation: noRowMay(`of ${label} occur more than once`),
    });
  }
  for (const { key, type, promise, offence, test, constraint } of constraintChecks(column, table.matching)) {
    const head = {
      ...schemaHead(type, `${label} ${promise}`, label, 'conformity', placeOf(key)),
      diagnostics: { constraint },
    };
    if ('result' in test) {
      checks.push({ head, verdict: test });
    } else {
      const measure: Measure = { kind: 'violations', field, condition: test };
      checks.push({ head, measure, expectation: noRowMay(`hold a value in ${label} that ${offence}`) });
    }
  }
  return checks;
}
