// Compiles an expression's functions and aggregates to SQL.

import type { CallName } from '../../contract/expression/syntax.ts';
import { isTemporal } from '../../contract/physical-type.ts';
import { comparable } from '../condition-sql.ts';
import type { Dialect } from '../dialect.ts';
import { tieKey } from '../duckdb/digits.ts';
import { literalFor } from '../literals.ts';
import { functionName } from '../standard-dialect.ts';
import {
  asNumber,
  asText,
  boolean,
  double,
  type ExpressionScope,
  integer,
  invalid,
  nothing,
  type Operand,
  orFalse,
  text,
  typeNamed,
} from './operand.ts';
import { compare } from './operators.ts';

/** What Python strips. SQL's own `trim` takes off only blanks. */
const whitespace =
  ' \t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000';

async function aggregate(name: CallName, operand: Operand, scope: ExpressionScope): Promise<Operand> {
  const { dialect } = scope;
  const isExtreme = name === 'min' || name === 'max';
  const isCount = name === 'count' || name === 'nunique';
  const input = isExtreme || isCount ? comparable(operand, dialect) : operand;
  const exactSum = name === 'sum' && operand.type.family !== 'float';
  const numbers = (): string => (exactSum ? asNumber(input) : dialect.toDouble(asNumber(input)));
  const counted = input.digits
    ? `CASE WHEN ${input.sql} IS NOT NULL THEN (${input.sql}, ${tieKey(input)}) END`
    : input.sql;
  const result = isExtreme
    ? { sql: `${name}(${input.sql})`, type: input.type }
    : isCount
      ? integer(`count(${name === 'nunique' ? 'DISTINCT ' : ''}${counted})`)
      : typeNamed(exactSum ? 'decimal' : 'double')(
          name === 'sum'
            ? `coalesce(sum(${numbers()}), 0)`
            : name === 'mean'
              ? `avg(${numbers()})`
              : dialect.sampleDeviation(numbers()),
        );
  const found = await scope.aggregate(dialect.toText(result), `${name}()`);
  if (found !== null && result.type.family === 'text') return text(`(${dialect.quoteText(found)})`);
  const literal = found === null ? undefined : literalFor(found, result.type, dialect);
  if (literal === undefined) return nothing('NULL');
  return {
    sql: result.type.name === 'double' ? dialect.toDouble(literal) : `(${literal})`,
    type: result.type,
    isBit: isExtreme ? operand.isBit : undefined,
  };
}

function patternFor(name: CallName, argument: Operand | undefined): string {
  if (argument?.literal === undefined) throw invalid(`${name} needs a quoted text`);
  const escaped = argument.literal.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const patterns: Partial<Record<CallName, string>> = {
    'str.startswith': `^${escaped}`,
    'str.endswith': `${escaped}$`,
    'str.match': `^(?:${argument.literal})`,
    'str.fullmatch': `^(?:${argument.literal})$`,
  };
  return patterns[name] ?? argument.literal;
}

export async function call(
  name: CallName,
  [first = nothing('NULL'), second, third]: Operand[],
  scope: ExpressionScope,
): Promise<Operand> {
  const { dialect } = scope;
  const x = (): string => dialect.toDouble(asNumber(first));
  switch (name) {
    case 'isnull':
    case 'notnull':
      return boolean(`(${first.sql} IS ${name === 'notnull' ? 'NOT ' : ''}NULL)`);
    case 'between':
      return boolean(
        `(${compare('>=', first, second ?? first, dialect).sql} AND ${compare('<=', first, third ?? first, dialect).sql})`,
      );
    case 'fillna': {
      const filler = (second?.literal !== undefined && literalFor(second.literal, first.type, dialect)) || second?.sql;
      return { sql: `(coalesce(${first.sql}, ${filler}))`, type: first.type, isBit: first.isBit };
    }
    case 'abs':
      return {
        sql: `abs(${first.type.name === 'interval' ? first.sql : asNumber(first)})`,
        type: first.type,
        isBit: first.isBit,
      };
    case 'round': {
      // Halves go to the even neighbour.
      const factor = `1e${Math.trunc(Number(second?.literal ?? 0))}`;
      const scaled = `(${x()} * ${factor})`;
      // So large a double is whole already, and Spark's `floor` would overflow on it.
      const whole = `CASE WHEN abs(${scaled}) > 5e15 THEN ${scaled} WHEN ${scaled} - floor(${scaled}) = 0.5 THEN 2 * ${dialect.round(`${scaled} / 2`, 0)} ELSE ${dialect.round(scaled, 0)} END`;
      return double(`(${whole} / ${factor})`);
    }
    case 'sqrt':
      return double(`CASE WHEN ${x()} >= 0 THEN sqrt(${x()}) END`);
    case 'log':
    case 'log10':
      return double(
        `CASE WHEN ${x()} > 0 THEN ${name === 'log' ? `${functionName('ln', dialect)}(${x()})` : dialect.log10(x())} WHEN ${x()} = 0 THEN -${dialect.floats?.infinity ?? '1e308'} END`,
      );
    case 'exp':
    case 'floor':
    case 'ceil':
    case 'sin':
    case 'cos':
    case 'tan':
      return double(`${functionName(name, dialect)}(${x()})`);
    case 'str.len':
      return integer(dialect.length(asText(first, dialect)));
    case 'str.lower':
    case 'str.upper':
      return text(`${functionName(name.slice(4), dialect)}(${asText(first, dialect)})`);
    case 'str.strip':
      return text(dialect.trim(asText(first, dialect), dialect.quoteText(whitespace)));
    case 'str.startswith':
    case 'str.endswith':
    case 'str.contains':
    case 'str.match':
    case 'str.fullmatch':
      return orFalse(dialect.matches(asText(first, dialect), patternFor(name, second)), dialect);
    case 'dt.year':
    case 'dt.month':
    case 'dt.day':
    case 'dt.hour':
    case 'dt.minute':
      if (!isTemporal(first.type)) throw invalid(`${name} needs a date or timestamp, not ${first.type.written}`);
      return integer(dialect.datePart(name.slice(3) as Parameters<Dialect['datePart']>[0], first));
    case 'dt.days':
    case 'dt.total_seconds':
      if (first.type.name !== 'interval') throw invalid(`${name} needs the difference of two times`);
      return double(name === 'dt.days' ? `floor(${dialect.toDouble(first.sql)} / 86400)` : first.sql);
    default:
      return aggregate(name, first, scope);
  }
}
