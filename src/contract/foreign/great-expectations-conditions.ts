// Writes an expectation's `row_condition` as SQL.

import { TrothError } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';
import { quoteText } from '../../support/sql-text.ts';
import { parseExpression } from '../expression/parse.ts';
import type { Expression } from '../expression/syntax.ts';
import type { LogicalType } from '../model.ts';
import { listOf, typeLike } from './great-expectations-arguments.ts';
import { type CheckWriter, literal, type Mapping, Untranslatable } from './translation.ts';

const noEquivalent = (): Error =>
  new Untranslatable('only a row_condition that compares columns with constants has an equivalent');

/** Engines disagree on how a name is quoted, and some would take the wrong quotes for text. */
export function sqlName(check: CheckWriter, name: unknown, type?: LogicalType): string {
  const column = check.column(name, type);
  if (!/^[\p{L}_][\p{L}\d_]*$/u.test(column)) throw new Untranslatable(`"${column}" would need quotes in SQL`);
  return column;
}

export function sqlValue(value: unknown): string {
  if (typeof value === 'number' || typeof value === 'boolean') return String(value).toUpperCase();
  // A backslash escapes on some engines only.
  if (typeof value === 'string' && !value.includes('\\')) return quoteText(value);
  throw new Untranslatable(`${JSON.stringify(value)} cannot be written in SQL`);
}

export function allOf(...conditions: unknown[]): string | undefined {
  return conditions.filter(Boolean).join(' AND ') || undefined;
}

/** A condition in any of its forms, in the syntax of pandas: text, `col("name")` text, or a tree from 1.x. */
function asPandas(condition: unknown, check: CheckWriter): string {
  if (typeof condition === 'string')
    return condition.trim().replace(/^col\("([^"`]+)"\)(\.notnull\(\)$)?/i, (_, name, notNull) => {
      return `\`${name}\`${notNull ? '.notnull()' : ''}`;
    });
  const { type, column, operator, parameter, ...more } = isRecord(condition) ? condition : ({} as Mapping);
  if (type === 'pass_through') return String(more.pass_through_filter);
  if (type === 'and' || type === 'or')
    return listOf(more.conditions, 'row_condition')
      .map((part) => `(${asPandas(part, check)})`)
      .join(` ${type} `);
  if (!isRecord(column) || (type !== 'nullity' && type !== 'comparison')) throw noEquivalent();
  const operand = check.operand(column.name);
  if (type === 'nullity') return `${operand}.${more.is_null ? 'isnull' : 'notnull'}()`;
  return `${operand} ${String(operator).toLowerCase().replace('_', ' ')} ${literal(parameter)}`;
}

function constantOf(node: Expression): unknown {
  if (node.node === 'text' || node.node === 'boolean') return node.value;
  if (node.node === 'negate' && node.operand.node === 'number') return -Number(constantOf(node.operand));
  // A double would lose the last digits of a long id.
  if (node.node === 'number' && Math.abs(Number(node.text)) <= Number.MAX_SAFE_INTEGER) return Number(node.text);
  throw noEquivalent();
}

/** In pandas a null fails every comparison and so meets its opposite. In SQL it meets neither. */
function asSql(condition: Expression, check: CheckWriter, nullsAsInPandas: boolean): string {
  const nameOf = (node: Expression | undefined, type?: LogicalType): string => {
    if (node?.node !== 'column') throw noEquivalent();
    return sqlName(check, node.name, type);
  };
  const compared = (subject: Expression, operator: string, sides: Expression[], holds: boolean): string => {
    const values = listOf(sides.map(constantOf), 'row_condition');
    const column = nameOf(subject, typeLike(values));
    const list = values.map(sqlValue).join(', ');
    const test = `${column} ${operator} ${operator === 'IN' ? `(${list})` : list}`;
    if (holds) return test;
    return nullsAsInPandas ? `(NOT (${test}) OR ${column} IS NULL)` : `NOT (${test})`;
  };
  const write = (node: Expression, holds: boolean): string => {
    if (node.node === 'not') return write(node.operand, !holds);
    if (node.node === 'logic')
      return `(${write(node.left, holds)} ${(node.operator === 'and') === holds ? 'AND' : 'OR'} ${write(node.right, holds)})`;
    if (node.node === 'in') return compared(node.operand, 'IN', node.values, holds);
    if (node.node === 'compare')
      return compared(node.left, node.operator.replace(/[=!]=/, '='), [node.right], holds === (node.operator !== '!='));
    if (node.node === 'call' && (node.name === 'isnull' || node.name === 'notnull'))
      return `${nameOf(node.args[0])} IS ${(node.name === 'isnull') === holds ? '' : 'NOT '}NULL`;
    throw noEquivalent();
  };
  return write(condition, true);
}

/** The parsers that pandas never runs. */
const sqlParsers = new Set<unknown>(['spark', 'great_expectations__experimental__']);

export function rowCondition(check: CheckWriter): string | undefined {
  const [written, parser] = [check.take('row_condition'), check.take('condition_parser')];
  if (!written) return undefined;
  try {
    return asSql(parseExpression(asPandas(written, check)), check, !sqlParsers.has(parser));
  } catch (error) {
    throw error instanceof TrothError ? noEquivalent() : error;
  }
}
