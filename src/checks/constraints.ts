// A column's constraints, as checks.

import { isIsoFormatName, parseDatePattern } from '../contract/date-pattern.ts';
import { declaredType, rangeOfFormat } from '../contract/declared-type.ts';
import type { Column, Constraints, Table } from '../contract/model.ts';
import { describeError } from '../support/errors.ts';
import type { Condition } from './measure.ts';
import { listOf, type Verdict } from './planned-check.ts';
import { patternOfFormat, stringFormatNames } from './string-formats.ts';

/** One promise about a column's values, as a check. To add a constraint, add an entry to `constraintChecks`. */
export interface ConstraintCheck {
  key: keyof Constraints;
  type: string;
  /** Follows the column's name: "amount is at least 0". */
  promise: string;
  /** Finishes "3 rows hold a value in amount that …". */
  offence: string;
  test: Condition | Verdict;
  /** For the report's diagnostics. */
  constraint?: Record<string, unknown>;
}

type Wording = [type: string, diagnostic: string, promise: string, offence: string];

const bounds = {
  minimum: ['<', 'field_minimum', 'minimum', 'is at least', 'is below'],
  maximum: ['>', 'field_maximum', 'maximum', 'is at most', 'is above'],
  exclusiveMinimum: ['<=', 'field_minimum', 'exclusive_minimum', 'is above', 'is not above'],
  exclusiveMaximum: ['>=', 'field_maximum', 'exclusive_maximum', 'is below', 'is not below'],
} as const satisfies Record<string, [Condition['is'], ...Wording]>;

const sizes = {
  minLength: ['shorter', 'field_min_length', 'min_length', 'at least', 'characters'],
  maxLength: ['longer', 'field_max_length', 'max_length', 'at most', 'characters'],
  minItems: ['fewerItems', 'field_min_items', 'min_items', 'at least', 'items'],
  maxItems: ['moreItems', 'field_max_items', 'max_items', 'at most', 'items'],
  minProperties: ['fewerProperties', 'field_min_properties', 'min_properties', 'at least', 'properties'],
  maxProperties: ['moreProperties', 'field_max_properties', 'max_properties', 'at most', 'properties'],
} as const satisfies Record<string, [Condition['is'], ...Wording]>;

function keysOf<Key extends string>(record: Record<Key, unknown>): Key[] {
  return Object.keys(record) as Key[];
}

/** Unset for a date format, which says how to read the value and so belongs to the type check. */
function formatTest(column: Column, format: string): Condition | Verdict | undefined {
  const { logical } = declaredType(column);
  if (logical === 'date' || logical === 'timestamp' || logical === 'time') return undefined;
  const range = rangeOfFormat(format);
  if (range)
    return {
      is: 'any',
      of: [
        { is: '<', bound: range.minimum },
        { is: '>', bound: range.maximum },
      ],
    };
  const pattern = patternOfFormat(format);
  if (pattern) return { is: 'notMatching', pattern };
  if (/^(password|binary)$/i.test(format)) return { result: 'skipped', reason: `Any text has the format ${format}` };
  if (/yy|HH/.test(format) && !isIsoFormatName(format) && /^[yMdHhmsSaXZT'\W]+$/.test(format)) {
    try {
      return { is: 'notMatching', pattern: `^${parseDatePattern(format).shape}$` };
    } catch (error) {
      return { result: 'error', reason: describeError(error) };
    }
  }
  const known = logical === 'string' ? stringFormatNames.join(', ') : 'i8 to i128, u8 to u128, f32, f64';
  return { result: 'warning', reason: `The format "${format}" is not known, so it was not checked. Known: ${known}` };
}

export function constraintChecks(column: Column, matching: Table['matching']): ConstraintCheck[] {
  const checks: ConstraintCheck[] = [];
  const add = (
    key: keyof Constraints,
    test: Condition | Verdict,
    [type, diagnostic, promise, offence]: Wording,
  ): void => {
    checks.push({ key, type, promise, offence, test, constraint: { [diagnostic]: column[key] } });
  };
  const { allowedValues, pattern, format, multipleOf, uniqueItems, timezone } = column;

  for (const key of keysOf(sizes)) {
    const [is, type, diagnostic, limit, noun] = sizes[key];
    const than = column[key];
    const offence = `has ${limit === 'at most' ? 'more' : 'fewer'} than ${than} ${noun}`;
    if (than !== undefined) add(key, { is, than }, [type, diagnostic, `has ${limit} ${than} ${noun}`, offence]);
  }
  for (const key of keysOf(bounds)) {
    const [is, type, diagnostic, promise, offence] = bounds[key];
    const bound = column[key];
    if (bound !== undefined) add(key, { is, bound }, [type, diagnostic, `${promise} ${bound}`, `${offence} ${bound}`]);
  }
  if (allowedValues) {
    const test: Condition = { is: 'notIn', values: allowedValues, uncast: matching === 'dataframe' };
    add('allowedValues', test, ['field_enum', 'valid_values', `is one of ${listOf(allowedValues)}`, 'is not allowed']);
  }
  if (pattern !== undefined) {
    add('pattern', { is: 'notMatching', pattern }, ['field_regex', 'pattern', `matches ${pattern}`, 'does not match']);
  }
  const test = format === undefined ? undefined : formatTest(column, format);
  if (test) add('format', test, ['field_format', 'format', `has the format ${format}`, `is not a valid ${format}`]);
  if (multipleOf !== undefined) {
    const multiple = `a multiple of ${multipleOf}`;
    add('multipleOf', { is: 'notMultiple', of: multipleOf }, [
      'field_multiple_of',
      'multiple_of',
      `is ${multiple}`,
      `is not ${multiple}`,
    ]);
  }
  if (uniqueItems) {
    add('uniqueItems', { is: 'repeatingItems' }, [
      'field_unique_items',
      'unique_items',
      'repeats no item',
      'repeats an item',
    ]);
  }
  if (timezone !== undefined) {
    const [promise, offence] = timezone ? ['has a time zone', 'has none'] : ['has no time zone', 'has one'];
    add('timezone', { is: timezone ? 'withoutOffset' : 'withOffset' }, [
      'field_timezone',
      'timezone',
      promise,
      offence,
    ]);
  }
  return checks;
}
