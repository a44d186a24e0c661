// Turns the conditions that rules count into tests that good values pass.
import { alternativesOf, type Condition } from '../../checks/measure.ts';
import type { Field } from '../../checks/shape.ts';
import { declaredType } from '../../contract/declared-type.ts';
import { type Column, storedName } from '../../contract/model.ts';
import type { DataType } from '../../contract/physical-type.ts';
import type { Scalar } from '../../contract/scalars.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { duckDbDialect } from '../../sql/duckdb/dialect.ts';
import { jsonReadType } from '../../sql/duckdb/json-values.ts';
import { declaredDatePattern } from '../../sql/duckdb/text-values.ts';
import { literalFor } from '../../sql/literals.ts';
import { isSingleFloat } from '../../sql/standard-dialect.ts';
import { parseDecimal } from '../../support/decimal.ts';
import { parseInstant } from '../../support/instants.ts';
import { type Automaton, listAutomaton, patternAutomaton } from './automaton.ts';
import type { NumberSet, ValueKind, ValueTest } from './prefilter-plan.ts';

/** A value that the prefilter can read, and what it may conclude from reading it. */
export interface Readable {
  test: ValueTest;
  type: DataType;
  /** False where it is read as written, and SQL would then move it to another time zone. */
  hasValue: boolean;
  /** Its text is not the plain form of its value, as with decimal commas. */
  isFormatted: boolean;
}

const infinity = Number.POSITIVE_INFINITY;
/** So many digits survive in a double. */
const exactDigits = 15;

export function newTest(
  kind: ValueKind,
  { precision, scale = 0, unsigned = false }: Partial<DataType> = {},
): ValueTest {
  return {
    kind,
    scale: kind === 'decimal' ? scale : 0,
    capacity: kind === 'decimal' ? 10 ** ((precision ?? 18) - scale) : kind === 'integer' ? 9.2e18 : infinity,
    isUnsigned: unsigned,
    nulls: 'pass',
    low: -infinity,
    high: infinity,
    lists: [],
    barred: new Set(),
    multiples: [],
    patterns: [],
    barredPatterns: [],
    properties: new Map(),
  };
}

const writtenKinds = new Set([
  'integer',
  'decimal',
  'float',
  'boolean',
  'date',
  'timestamp',
  'time',
  'text',
  'object',
  'array',
]);

/** A value in a text file, which is read as `type`. */
export function writtenReadable(type: DataType, column: Column | undefined): Readable | undefined {
  if (!writtenKinds.has(type.family)) return undefined;
  return {
    test: newTest(type.family as ValueKind, type),
    type,
    hasValue: !column?.defaultTimezone,
    isFormatted: false,
  };
}

export function microsecondsOf(text: string): number | undefined {
  const instant = parseInstant(text);
  return instant && instant.fraction.length <= 7
    ? instant.milliseconds * 1000 + Number(instant.fraction.slice(1).padEnd(6, '0'))
    : undefined;
}

/** Gives a literal's own text, so that it means here what it means in SQL. */
const bare: Dialect = { ...duckDbDialect, numberLiteral: (text) => text, timeLiteral: (text) => text };

/** The nearest double, and whether a value that is read as the same double is equal. Null when no value could be. */
function numberOf(
  written: Scalar,
  { type, test: { kind } }: Readable,
  zone?: string,
): { value: number; isExact: boolean } | null | undefined {
  const text = literalFor(written, type, bare, zone);
  if (text === undefined) return null;
  if (kind === 'boolean') return { value: Number(text === 'TRUE'), isExact: true };
  if (kind === 'date' || kind === 'timestamp' || kind === 'time') {
    const value = microsecondsOf(kind === 'time' ? `1970-01-01 ${text}` : text);
    return value === undefined ? undefined : { value, isExact: Number.isSafeInteger(value) };
  }
  const [value, decimal] = [Number(text), parseDecimal(text)];
  if (!decimal || !Number.isFinite(value)) return undefined;
  const isShort = String(decimal.digits).replace(/^-|0+$/g, '').length <= exactDigits;
  if (kind !== 'float')
    return decimal.scale > exactDigits ? undefined : { value, isExact: isShort && Math.abs(value) < 1e15 };
  if (!isSingleFloat(type) || Math.abs(value) >= 3.4e38) return { value, isExact: isShort };
  // Rounded twice, a number halfway between two floats could go the other way.
  const [below, above] = [1 - 1e-15, 1 + 1e-15].map((factor) => Math.fround(value * factor));
  return below === above ? { value: Math.fround(value), isExact: true } : undefined;
}

/** The doubles that meet `condition`. Unset where it is of another kind, or doubles cannot tell. */
export function numberSetOf(condition: Condition, readable: Readable): NumberSet | undefined {
  const set: NumberSet = { numbers: [], low: -infinity, high: infinity };
  const { kind } = readable.test;
  if (!readable.hasValue || ['text', 'object', 'array', 'any'].includes(kind)) return undefined;
  for (const each of alternativesOf(condition)) {
    const isBound = (each.is === '<' || each.is === '>') && kind !== 'boolean';
    const written = each.is === 'in' ? each.values : isBound ? [each.bound] : undefined;
    for (const number of written?.map((value) => numberOf(value, readable)) ?? [undefined]) {
      if (!number?.isExact) return undefined;
      if (each.is === '<') set.low = Math.max(set.low, number.value);
      else if (each.is === '>') set.high = Math.min(set.high, number.value);
      else set.numbers.push(number.value);
    }
  }
  return set;
}

type Change = (test: ValueTest) => unknown;

const atLeast =
  (low: number): Change =>
  (test) =>
    Object.assign(test, { low: Math.max(test.low, low) });
const atMost =
  (high: number): Change =>
  (test) =>
    Object.assign(test, { high: Math.min(test.high, high) });
const matching = (automaton: Automaton | undefined): Change | undefined =>
  automaton && ((test) => test.patterns.push(automaton));

function boundChange(
  { is, bound }: Extract<Condition, { bound: string }>,
  readable: Readable,
  zone?: string,
): Change | undefined {
  const number = numberOf(bound, readable, zone);
  if (!number) return undefined;
  const size = Math.abs(number.value);
  const step = number.isExact ? (is.endsWith('=') ? size * Number.EPSILON + Number.MIN_VALUE : 0) : size * 1e-14;
  return is.startsWith('<') ? atLeast(number.value + step) : atMost(number.value - step);
}

function listChange(
  condition: Extract<Condition, { values: Scalar[] }>,
  readable: Readable,
  zone?: string,
): Change | undefined {
  const { is, values } = condition;
  if (readable.test.kind === 'text') {
    const list = listAutomaton(values.map(String));
    return is === 'notIn' ? matching(list) : list && ((test) => test.barredPatterns.push(list));
  }
  const isUncast = (value: Scalar): boolean => is === 'notIn' && !!condition.uncast && typeof value === 'string';
  const numbers = values
    .flatMap((value) => (isUncast(value) ? [] : [numberOf(value, readable, zone)]))
    .filter((each) => each !== null);
  const exact = numbers.flatMap((number) => (number?.isExact ? number.value : []));
  if (is === 'notIn') return (test) => test.lists.push(new Set(exact));
  if (exact.length < numbers.length || readable.isFormatted) return undefined;
  return (test) => Object.assign(test, { barred: new Set([...test.barred, ...exact]) });
}

/** What makes `condition` surely false. Unset for any that is not known here, which SQL then counts. */
function changeFor(condition: Condition, readable: Readable, zone?: string): Change | undefined {
  const { kind } = readable.test;
  const isNumber = kind === 'integer' || kind === 'decimal' || kind === 'float';
  const isOrdered = readable.hasValue && (isNumber || kind === 'date' || kind === 'timestamp' || kind === 'time');
  switch (condition.is) {
    // Neither is ever read, and the caller sees to nulls.
    case 'missing':
    case 'mistyped':
      return () => {};
    case 'infinite':
      return kind === 'any' ? undefined : () => {};
    case '<':
    case '<=':
    case '>':
    case '>=':
      return isOrdered ? boundChange(condition, readable, zone) : undefined;
    case 'shorter':
    case 'fewerItems':
      return kind === (condition.is === 'shorter' ? 'text' : 'array') ? atLeast(condition.than) : undefined;
    case 'longer':
    case 'moreItems':
      return kind === (condition.is === 'longer' ? 'text' : 'array') ? atMost(condition.than) : undefined;
    case 'in':
    case 'notIn':
      return isOrdered || kind === 'text' || kind === 'boolean' ? listChange(condition, readable, zone) : undefined;
    case 'notMatching':
      return kind === 'text' ? matching(patternAutomaton(condition.pattern)) : undefined;
    case 'notMultiple': {
      const step = parseDecimal(condition.of);
      if (!isNumber || isSingleFloat(readable.type) || !step || step.digits > 1e9 || step.scale > 9) return undefined;
      return (test) => test.multiples.push({ digits: Number(step.digits), scale: step.scale });
    }
    default:
      return undefined;
  }
}

/** The value inside JSON that `steps` lead to. Its test is in its parent's from then on. */
function descend(parent: Readable | undefined, [step, ...rest]: Field['steps']): Readable | undefined {
  if (!parent || !step) return parent;
  const { column, isItem } = step;
  const child = writtenReadable(jsonReadType(column), column);
  const isDated = ['date', 'timestamp', 'time'].includes(child?.test.kind ?? '') && declaredDatePattern(column);
  if (!child || isDated || parent.test.kind !== (isItem ? 'array' : 'object')) return undefined;
  const known = isItem ? parent.test.items : parent.test.properties.get(storedName(column));
  const test = known ?? (declaredType(column).logical ? child.test : newTest('any'));
  if (isItem) parent.test.items = test;
  else parent.test.properties.set(storedName(column), test);
  return descend({ ...child, test }, rest);
}

/** Narrows the column's test so that no value that passes meets `condition`. False when it cannot. */
export function excludeCondition(column: Readable, field: Field, condition: Condition, countsNulls: boolean): boolean {
  const readable = descend(column, field.steps);
  const alternatives = alternativesOf(condition);
  const changes = alternatives.map((each) => readable && changeFor(each, readable, field.column.defaultTimezone));
  if (!readable || !changes.every((change) => change !== undefined)) return false;
  const { test } = readable;
  for (const change of changes) change(test);
  if (alternatives.some(({ is }) => is === 'missing') && test.nulls !== 'doubt')
    test.nulls = countsNulls && readable === column ? 'count' : 'doubt';
  return true;
}
