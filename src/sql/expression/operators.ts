// Compiles an expression's comparisons and arithmetic to SQL.

import type { Expression } from '../../contract/expression/syntax.ts';
import { isNumeric, isTemporal, parsePhysicalType } from '../../contract/physical-type.ts';
import { present } from '../../support/present.ts';
import { comparable } from '../condition-sql.ts';
import type { Dialect } from '../dialect.ts';
import { compareExactly, isInNanoseconds } from '../duckdb/digits.ts';
import { literalFor } from '../literals.ts';
import { typedValue } from '../standard-dialect.ts';
import {
  asNumber,
  asText,
  boolean,
  constant,
  invalid,
  type Operand,
  orFalse,
  span,
  text,
  typeNamed,
} from './operand.ts';

type Of<Node extends Expression['node']> = Extract<Expression, { node: Node }>;

function kindOf({ type }: Operand): string {
  if (isNumeric(type) || type.family === 'boolean') return 'number';
  return isTemporal(type) ? 'time' : type.family;
}

/** Unset unless a side has digits that its type rounds away. What arithmetic gave has no more digits to compare. */
function exactComparison(left: Operand, operator: string, right: Operand, dialect: Dialect): string | undefined {
  const sides = [left, right];
  if (!sides.some(({ digits, type }) => digits ?? isInNanoseconds(type))) return undefined;
  const isKnownExactly = ({ digits, literal, type }: Operand): boolean =>
    (digits ?? literal) !== undefined || isInNanoseconds(type) || type.family === 'integer';
  const hasNanoseconds = sides.some(({ type }) => isInNanoseconds(type));
  if (sides.some(({ type }) => type.family === 'boolean') || !(hasNanoseconds || sides.every(isKnownExactly)))
    return undefined;
  const written = (side: Operand): Operand =>
    side.literal === undefined || isInNanoseconds(side.type)
      ? side
      : { ...side, digits: dialect.quoteText(side.literal) };
  return compareExactly(written(left), operator, written(right));
}

export function compare(operator: Of<'compare'>['operator'], left: Operand, right: Operand, dialect: Dialect): Operand {
  const adapt = (own: Operand, other: Operand): Operand => {
    const isCastable = own.literal !== undefined && (own.type.family === 'text') !== (kindOf(other) === 'number');
    const sql =
      isCastable && other.literal === undefined ? literalFor(present(own.literal), other.type, dialect) : undefined;
    return sql === undefined ? own : { sql, type: other.type, literal: own.literal, isBit: other.isBit };
  };
  const [first, second] = [adapt(left, right), adapt(right, left)];
  if (kindOf(first) !== kindOf(second) || kindOf(first) === 'null') {
    const untyped = first.untypedColumn ?? second.untypedColumn;
    // Text never equals a number, so `!=` would hold for every row.
    if (untyped !== undefined && ![first, second].some((side) => kindOf(side) === 'null'))
      throw invalid(`${untyped} is read as text until the contract declares its type`);
    if (operator === '==' || operator === '!=') return constant(operator === '!=', dialect);
    if ([first, second].some((side) => kindOf(side) === 'null')) return constant(false, dialect);
    throw invalid(`it orders ${first.type.written} against ${second.type.written}`);
  }
  const exact = exactComparison(first, { '==': '=', '!=': '<>' }[operator as string] ?? operator, second, dialect);
  if (exact) return boolean(`coalesce(${exact}, ${operator === '!=' ? 'TRUE' : 'FALSE'})`);
  const [a, b] = [first, second].map((side) => {
    if (kindOf(side) === 'number' && first.type.family !== second.type.family) return asNumber(side);
    return side.type.name === 'interval' ? side.sql : comparable(side, dialect).sql;
  });
  if (operator === '!=')
    return boolean(
      dialect.booleansAreBits ? `(NOT ${orFalse(`${a} = ${b}`, dialect).sql})` : `coalesce(${a} <> ${b}, TRUE)`,
    );
  return orFalse(`${a} ${operator === '==' ? '=' : operator} ${b}`, dialect);
}

export function arithmetic(
  operator: Of<'arithmetic'>['operator'],
  left: Operand,
  right: Operand,
  dialect: Dialect,
): Operand {
  if (operator === '-' && isTemporal(left.type) && isTemporal(right.type)) {
    return span(`(${dialect.epochSeconds(left)} - ${dialect.epochSeconds(right)})`);
  }
  if (operator === '+' && left.type.family === 'text')
    return text(dialect.concat(asText(left, dialect), asText(right, dialect)));
  const sides = [left, right];
  const isExact = sides.every(({ type }) => type.family !== 'float') && ['+', '-', '*', '%'].includes(operator);
  // Widened first, so that two 32-bit columns cannot overflow where pandas would not.
  const widen = (side: Operand): string =>
    side.type.family === 'integer' && side.literal === undefined ? dialect.widen(side.sql) : asNumber(side);
  const [a = '', b = ''] = sides.map((side) => (isExact ? widen(side) : dialect.toDouble(asNumber(side))));
  const infinity = dialect.floats?.infinity ?? '1e308';
  const quotient = `CASE WHEN ${b} <> 0 THEN ${a} / ${b} WHEN ${b} = 0 AND ${a} > 0 THEN ${infinity} WHEN ${b} = 0 AND ${a} < 0 THEN -${infinity} END`;
  const sql = {
    '+': `(${a} + ${b})`,
    '-': `(${a} - ${b})`,
    '*': `(${a} * ${b})`,
    '/': quotient,
    '//': `floor(${quotient})`,
    // The result takes the divisor's sign.
    '%': `CASE WHEN ${b} <> 0 THEN ${isExact ? dialect.modulo(`${dialect.modulo(a, b)} + ${b}`, b) : `${a} - ${b} * floor(${a} / ${b})`} END`,
    '**': `CASE WHEN ${a} > 0 OR (${b} = floor(${b}) AND (${a} < 0 OR ${b} >= 0)) THEN power(${a}, ${b}) END`,
  }[operator];
  return isExact ? typeNamed('decimal')(sql) : typedValue(sql, parsePhysicalType('double'), dialect);
}
