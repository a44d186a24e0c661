// Conditions on one value, as SQL.

import type { Condition } from '../checks/measure.ts';
import type { Field } from '../checks/shape.ts';
import { type DataType, isNumeric, parsePhysicalType } from '../contract/physical-type.ts';
import type { Scalar } from '../contract/scalars.ts';
import { formatDecimal, parseDecimal } from '../support/decimal.ts';
import { TrothError } from '../support/errors.ts';
import type { Dialect, Value } from './dialect.ts';
import { compareExactly, isAmongExactly, notMultipleExactly } from './duckdb/digits.ts';
import { nestedDialect } from './field-sql.ts';
import { literalFor } from './literals.ts';
import { anyOf, isSingleFloat } from './standard-dialect.ts';

const never = '1 = 0';
const textType: DataType = parsePhysicalType('varchar');
const comparableFamilies = new Set(['integer', 'float', 'decimal', 'boolean', 'date', 'timestamp', 'time']);

function wrongKind(field: Field, value: Value, consequence: string): TrothError {
  return new TrothError('value-kind', `${field.label} is stored as ${value.type.written}, so ${consequence}`);
}

/** The text that lengths and patterns are about: as written where the source is text. Null when mistyped. */
function textOf(value: Value, dialect: Dialect): string {
  if (!value.written || value.type.family === 'text') return dialect.toText(value);
  return `CASE WHEN ${value.sql} IS NOT NULL THEN ${value.written.text} END`;
}

/** Numbers, booleans and times as themselves; anything else as its exact text. */
export function comparable(value: Value, dialect: Dialect): Value {
  if (comparableFamilies.has(value.type.family)) return value;
  return {
    sql: dialect.exact({ sql: dialect.toText(value), type: textType }),
    type: dialect.markedText?.type ?? textType,
  };
}

function beyond(operator: string, bound: string, field: Field, value: Value, dialect: Dialect): string {
  // ISO dates that are kept as text still sort as dates, but digits do not sort as numbers.
  const isOrdered = comparableFamilies.has(value.type.family) || (value.type.family === 'text' && !parseDecimal(bound));
  const subject = comparable(value, dialect);
  const literal = isOrdered ? literalFor(bound, subject.type, dialect, field.column.defaultTimezone) : undefined;
  if (literal === undefined) throw wrongKind(field, value, `it cannot be compared with ${bound}`);
  if (value.digits)
    return compareExactly(value, operator, { sql: literal, type: value.type, digits: dialect.quoteText(bound) });
  const { withNaN } = value;
  if (!withNaN || !dialect.floats) return `${subject.sql} ${operator} ${literal}`;
  return `(${withNaN} ${operator} ${literal} AND NOT ${dialect.floats.isNaN(withNaN)})`;
}

/** Unset when no value of the subject's type could be one of them. */
function membership(
  values: Scalar[],
  isWanted: boolean,
  field: Field,
  subject: Value,
  dialect: Dialect,
): string | undefined {
  const members = values.flatMap((value): Value[] => {
    const sql = literalFor(value, subject.type, dialect, field.column.defaultTimezone);
    return sql === undefined ? [] : [{ sql, type: subject.type, digits: dialect.quoteText(String(value)) }];
  });
  if (members.length === 0) return undefined;
  if (subject.digits) return `${isWanted ? '' : 'NOT '}${isAmongExactly(subject, members)}`;
  return `${subject.sql} ${isWanted ? 'IN' : 'NOT IN'} (${members.map(({ sql }) => sql).join(', ')})`;
}

const greatestDivisor = (a: bigint, b: bigint): bigint => (b === 0n ? a : greatestDivisor(b, a % b));

function notMultiple(written: string, field: Field, value: Value, dialect: Dialect): string {
  const step = parseDecimal(written);
  if (!step || step.digits <= 0n)
    throw new TrothError('rule-invalid', `multipleOf must be a positive number, not ${written}`);
  if (!isNumeric(value.type)) throw wrongKind(field, value, `it cannot be a multiple of ${written}`);
  const { sql, type } = value;
  if (type.family !== 'float') {
    // An integer is a multiple of 2.5 when it is one of 5, and that needs no fractions.
    const whole = { digits: step.digits / greatestDivisor(step.digits, 10n ** BigInt(step.scale)), scale: 0 };
    return `${dialect.modulo(sql, dialect.numberLiteral(formatDecimal(type.family === 'integer' ? whole : step), type))} <> 0`;
  }
  // A float is a multiple when it is the nearest float to one: 0.3 is a multiple of 0.1.
  const double = dialect.toDouble(sql);
  const steps = dialect.round(`${double} * 1e${step.scale} / ${step.digits}`, 0);
  const nearest = `${steps} * ${step.digits} / 1e${step.scale}`;
  const rounded = isSingleFloat(type) ? dialect.toSingle(nearest) : nearest;
  const test = `(CASE WHEN abs(${double}) < 1e${15 - step.scale} THEN ${rounded} END <> ${sql})`;
  return value.digits ? notMultipleExactly({ ...value, digits: value.digits }, step, test) : test;
}

function offsetTest(wanted: boolean, field: Field, value: Value, dialect: Dialect): string {
  if (value.written) {
    const hasOffset = dialect.matches(
      value.written.text,
      '(:|T\\d\\d|T\\d{4})\\d\\d(\\.\\d+)? ?([Zz]|UTC|[+-]\\d\\d(:?\\d\\d)?)$',
    );
    return `(${value.sql} IS NOT NULL AND ${wanted ? '' : 'NOT '}${hasOffset})`;
  }
  if (value.type.zoned === undefined) throw wrongKind(field, value, 'it is no time of day');
  return value.type.zoned === wanted ? `${value.sql} IS NOT NULL` : never;
}

function countOf(what: 'items' | 'properties', field: Field, value: Value, dialect: Dialect): string {
  const families = what === 'items' ? ['array', 'json'] : ['object', 'map', 'json'];
  if (!families.includes(value.type.family)) throw wrongKind(field, value, `it has no ${what}`);
  return what === 'items' ? nestedDialect(dialect).itemCount(value) : nestedDialect(dialect).propertyCount(value);
}

/** True where the value meets the condition; false or null elsewhere. */
export function conditionSql(condition: Condition, field: Field, value: Value, dialect: Dialect): string {
  const { sql, written, withNaN } = value;
  if (value.type.family === 'null' && condition.is !== 'missing' && condition.is !== 'any') return never;
  switch (condition.is) {
    case 'missing':
      if (written) return written.missing;
      if (dialect.storesNullArraysEmpty && value.type.family === 'array' && field.column.minItems !== 0)
        return `coalesce(${nestedDialect(dialect).itemCount(value)}, 0) = 0`;
      if (!withNaN || !dialect.floats) return `${sql} IS NULL`;
      return dialect.floats.isNullOrNaN?.(withNaN) ?? `(${withNaN} IS NULL OR ${dialect.floats.isNaN(withNaN)})`;
    case 'mistyped':
      return written?.mistyped ?? never;
    case 'infinite':
      return dialect.floats?.isInfinite(withNaN ?? sql) ?? never;
    case '<':
    case '<=':
    case '>':
    case '>=':
      return beyond(condition.is, condition.bound, field, value, dialect);
    case 'shorter':
      return `${dialect.length(textOf(value, dialect))} < ${condition.than}`;
    case 'longer': {
      const text = textOf(value, dialect);
      const isLonger = `${dialect.length(text)} > ${condition.than}`;
      return dialect.byteLength ? `(${dialect.byteLength(text)} > ${condition.than} AND ${isLonger})` : isLonger;
    }
    case 'fewerItems':
    case 'moreItems':
      return `${countOf('items', field, value, dialect)} ${condition.is === 'fewerItems' ? '<' : '>'} ${condition.than}`;
    case 'fewerProperties':
    case 'moreProperties':
      return `${countOf('properties', field, value, dialect)} ${condition.is === 'fewerProperties' ? '<' : '>'} ${condition.than}`;
    case 'repeatingItems':
      countOf('items', field, value, dialect);
      return nestedDialect(dialect).repeatsAnItem(value);
    case 'in': {
      const subject = comparable(value, dialect);
      const typed = membership(condition.values, true, field, subject, dialect);
      const texts =
        written && value.type.family !== 'text' ? condition.values.map((item) => dialect.quoteText(String(item))) : [];
      return anyOf([
        ...(typed ? [typed] : []),
        ...(texts.length > 0 ? [`${written?.text} IN (${texts.join(', ')})`] : []),
      ]);
    }
    case 'notIn': {
      const subject = comparable(value, dialect);
      const needsCast = (item: Scalar): boolean =>
        typeof item === 'string' && subject.type.family !== 'text' && !written;
      const allowed = condition.values.filter((item) => !(condition.uncast && needsCast(item)));
      return membership(allowed, false, field, subject, dialect) ?? `${sql} IS NOT NULL`;
    }
    case 'notMatching':
      return `NOT ${dialect.matches(textOf(value, dialect), condition.pattern)}`;
    case 'notMultiple':
      return notMultiple(condition.of, field, value, dialect);
    case 'withOffset':
    case 'withoutOffset':
      return offsetTest(condition.is === 'withOffset', field, value, dialect);
    case 'any':
      return anyOf(condition.of.map((part) => conditionSql(part, field, value, dialect)));
  }
}
