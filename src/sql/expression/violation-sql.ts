import type { Expression } from '../../contract/expression/syntax.ts';
import { isNumeric } from '../../contract/physical-type.ts';
import { literalFor } from '../literals.ts';
import { call } from './calls.ts';
import {
  asBoolean,
  asNumber,
  asValue,
  boolean,
  constant,
  type ExpressionScope,
  integer,
  invalid,
  nothing,
  type Operand,
  text,
  typeNamed,
} from './operand.ts';
import { arithmetic, compare } from './operators.ts';

/** Compiles Akad's expressions. Their null logic is two-valued: a comparison with a null is false, and `!=` true. */

async function compile(expression: Expression, scope: ExpressionScope): Promise<Operand> {
  const { dialect } = scope;
  const value = async (part: Expression): Promise<Operand> => asValue(await compile(part, scope), dialect);
  const each = (parts: Expression[]): Promise<Operand[]> => Promise.all(parts.map(value));
  switch (expression.node) {
    case 'column': {
      const column = scope.column(expression.name);
      return dialect.booleansAreBits && column.type.family === 'boolean' ? { ...column, isBit: true } : column;
    }
    case 'number': {
      const make = /^-?\d+$/.test(expression.text) ? integer : typeNamed('decimal');
      const sql = literalFor(expression.text, make('').type, dialect);
      if (sql === undefined) throw invalid(`${expression.text} is not a number`);
      return { ...make(`(${sql})`), literal: expression.text };
    }
    case 'text':
      return { ...text(dialect.quoteText(expression.value)), literal: expression.value };
    case 'boolean':
      return constant(expression.value, dialect);
    case 'none':
      return nothing('NULL');
    case 'not':
      return boolean(`(NOT ${asBoolean(await compile(expression.operand, scope), dialect)})`);
    case 'negate': {
      const { operand } = expression;
      if (operand.node === 'number')
        return compile({ node: 'number', text: `-${operand.text}`.replace('--', '') }, scope);
      const number = await value(operand);
      return { sql: `(- ${asNumber(number)})`, type: isNumeric(number.type) ? number.type : integer('').type };
    }
    case 'in': {
      const operand = await value(expression.operand);
      const tests = (await each(expression.values)).map((item) => compare('==', operand, item, dialect).sql);
      return boolean(`(${[constant(false, dialect).sql, ...tests].join(' OR ')})`);
    }
    case 'call': {
      const [receiver] = expression.args;
      const subject = receiver?.node === 'column' ? receiver.name : '(…)';
      const aggregate: ExpressionScope['aggregate'] = (sql, label) => scope.aggregate(sql, `${subject}.${label}`);
      return call(expression.name, await each(expression.args), { ...scope, aggregate });
    }
    default: {
      const [left, right] = [await compile(expression.left, scope), await compile(expression.right, scope)];
      const sides = [asValue(left, dialect), asValue(right, dialect)] as const;
      if (expression.node === 'compare') return compare(expression.operator, ...sides, dialect);
      if (expression.node === 'arithmetic') return arithmetic(expression.operator, ...sides, dialect);
      return boolean(`(${asBoolean(left, dialect)} ${expression.operator.toUpperCase()} ${asBoolean(right, dialect)})`);
    }
  }
}

/** True for the rows that break the rule. */
export async function violationSql(expression: Expression, scope: ExpressionScope): Promise<string> {
  return `NOT ${asBoolean(await compile(expression, scope), scope.dialect)}`;
}
