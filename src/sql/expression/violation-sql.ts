import type { Expression } from '../../contract/expression/syntax.ts';
import { isNumeric } from '../../contract/physical-type.ts';
import { literalFor } from '../literals.ts';
import { call } from './calls.ts';
import {
  asBoolean,
  asNumber,
  boolean,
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
  const each = (parts: Expression[]): Promise<Operand[]> => Promise.all(parts.map((part) => compile(part, scope)));
  switch (expression.node) {
    case 'column':
      return scope.column(expression.name);
    case 'number': {
      const make = /^-?\d+$/.test(expression.text) ? integer : typeNamed('decimal');
      const sql = literalFor(expression.text, make('').type, dialect);
      if (sql === undefined) throw invalid(`${expression.text} is not a number`);
      return { ...make(`(${sql})`), literal: expression.text };
    }
    case 'text':
      return { ...text(dialect.quoteText(expression.value)), literal: expression.value };
    case 'boolean':
      return boolean(expression.value ? 'TRUE' : 'FALSE');
    case 'none':
      return nothing('NULL');
    case 'not':
      return boolean(`(NOT ${asBoolean(await compile(expression.operand, scope))})`);
    case 'negate': {
      const { operand } = expression;
      if (operand.node === 'number')
        return compile({ node: 'number', text: `-${operand.text}`.replace('--', '') }, scope);
      const value = await compile(operand, scope);
      return { sql: `(- ${asNumber(value)})`, type: isNumeric(value.type) ? value.type : integer('').type };
    }
    case 'in': {
      const operand = await compile(expression.operand, scope);
      const tests = (await each(expression.values)).map((value) => compare('==', operand, value, dialect).sql);
      return boolean(`(${['FALSE', ...tests].join(' OR ')})`);
    }
    case 'call': {
      const [receiver] = expression.args;
      const subject = receiver?.node === 'column' ? receiver.name : '(…)';
      const aggregate: ExpressionScope['aggregate'] = (sql, label) => scope.aggregate(sql, `${subject}.${label}`);
      return call(expression.name, await each(expression.args), { ...scope, aggregate });
    }
    default: {
      const [left, right] = [await compile(expression.left, scope), await compile(expression.right, scope)];
      if (expression.node === 'compare') return compare(expression.operator, left, right, dialect);
      if (expression.node === 'arithmetic') return arithmetic(expression.operator, left, right, dialect);
      return boolean(`(${asBoolean(left)} ${expression.operator.toUpperCase()} ${asBoolean(right)})`);
    }
  }
}

/** True for the rows that break the rule. */
export async function violationSql(expression: Expression, scope: ExpressionScope): Promise<string> {
  return `NOT ${asBoolean(await compile(expression, scope))}`;
}
