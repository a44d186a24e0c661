// Plans the metrics that count null, missing, invalid or repeated values.

import { columnPath } from '../contract/columns.ts';
import type { Table } from '../contract/model.ts';
import type { Counted, RuleOf } from '../contract/rules.ts';
import type { Condition } from './measure.ts';
import { listOf } from './planned-check.ts';
import { counted, inWords, type Outline } from './rule-outline.ts';

/** Such as "has no nulls" or "has at most 5 % nulls". */
export function having({ threshold, unit }: Counted, what: string): string {
  if (threshold.value === 0 && ['=', '<='].includes(threshold.operator)) return `has no ${what}`;
  return `has ${inWords(threshold)}${unit === 'percent' ? ' %' : ''} ${what}`;
}

function violations(rule: Counted, condition: Condition, offence: string): Outline['plan'] {
  return (field) => ({ measure: { kind: 'violations', field, condition }, expectation: counted(rule, offence) });
}

/** The metrics that count null, missing, invalid or repeated values. */
export function countOutline(
  rule: RuleOf<'nullValues' | 'missingValues' | 'invalidValues' | 'duplicateValues'>,
  label: string,
  table: Table,
): Outline {
  switch (rule.kind) {
    case 'nullValues':
      return {
        type: 'field_null_values',
        name: `${label} ${having(rule, 'nulls')}`,
        plan: violations(rule, { is: 'missing' }, `have no value in ${label}`),
      };
    case 'missingValues':
      return {
        type: 'field_missing_values',
        name: `${label} ${having(rule, 'missing values')}`,
        constraint: { missing_values: rule.values },
        plan: violations(
          rule,
          { is: 'any', of: [{ is: 'missing' }, { is: 'in', values: rule.values }] },
          `have no value in ${label}`,
        ),
      };
    case 'invalidValues': {
      const { validValues: values, pattern } = rule;
      const tests: Condition[] = [];
      if (values) tests.push({ is: 'notIn', values });
      if (pattern !== undefined) tests.push({ is: 'notMatching', pattern });
      const valid = [values && `one of ${listOf(values)}`, pattern && `a match for ${pattern}`]
        .filter(Boolean)
        .join(' and ');
      return {
        type: 'field_invalid_values',
        name: `${label} ${having(rule, 'invalid values')}`,
        constraint: { constraint: { valid_values: values, pattern } },
        plan: violations(rule, { is: 'any', of: tests }, `hold a value in ${label} that is not ${valid}`),
      };
    }
    case 'duplicateValues': {
      const { columns, counting } = rule;
      const subject = columns?.join(', ') ?? label;
      const offence =
        counting === 'surplusRows' ? `repeat an earlier value of ${subject}` : `of ${subject} occur more than once`;
      return {
        type: `${rule.column ? 'field' : 'model'}_duplicate_values`,
        name: `${subject} ${having(rule, 'duplicates')}`,
        ...(columns && { paths: columns.map((column) => columnPath(table, column)), constraint: { columns } }),
        plan: (_, fields) => ({
          measure: { kind: 'duplicates', fields, counting },
          expectation: counted(rule, offence),
        }),
      };
    }
  }
}
