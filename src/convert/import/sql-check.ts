// Recognises column constraints in a CHECK condition.

import type { Column, Constraints } from '../../contract/model.ts';
import type { Scalar } from '../../contract/scalars.ts';
import { exactNumber } from '../plain-data.ts';
import { splitAt, type Token } from './sql-tokens.ts';

type Finding = [Column, Constraints];
type FindColumn = (name: string) => Column | undefined;

const boundKeys: Record<string, keyof Constraints> = {
  '>=': 'minimum',
  '<=': 'maximum',
  '>': 'exclusiveMinimum',
  '<': 'exclusiveMaximum',
};
const lengthFunctions = /^(LENGTH|LEN|CHAR_LENGTH|CHARACTER_LENGTH)$/;
// The casts that PostgreSQL adds when it prints a condition. Any other cast may change the meaning.
const addedCastWords = /^(TEXT|BPCHAR|CHARACTER|VARYING|NUMERIC|DOUBLE|PRECISION)$/;

/** A CHECK condition as column constraints, or undefined when some part of it is more than that. */
export function checkAsConstraints(condition: Token[], findColumn: FindColumn): Finding[] | undefined {
  const findings = conjuncts(simplify(condition)).map((part) => recogniseAlternatives(part, findColumn));
  return findings.every((finding) => finding !== undefined) ? findings : undefined;
}

/** Drops added casts and brackets around one operand, and joins a sign to its number. */
function simplify(tokens: Token[]): Token[] {
  const kept: Token[] = [];
  let isInCast = false;
  for (const [index, token] of tokens.entries()) {
    const previous = kept.at(-1);
    const castsLiteral = previous?.kind === 'text' || previous?.kind === 'number';
    if (token.key === '::' && (castsLiteral || /^(TEXT)$/.test(tokens[index + 1]?.key ?? ''))) isInCast = true;
    else if (isInCast && (tokens[index - 1]?.key === '::' || addedCastWords.test(token.key) || isEmptyBrackets(token)))
      continue;
    else {
      isInCast = false;
      const children = simplify(token.children);
      const isCall = previous?.kind === 'word' && !/^(AND|OR|NOT|BETWEEN)$/.test(previous.key);
      if (token.value === '(' && children.length === 1 && !isCall) kept.push(...children);
      else if (token.kind === 'number' && previous?.key === '-' && (kept.length === 1 || kept.at(-2)?.key))
        kept.splice(-1, 1, { ...token, value: `-${token.value}` });
      else kept.push({ ...token, children });
    }
  }
  return kept;
}

const isEmptyBrackets = (token: Token): boolean => token.kind === 'group' && token.children.length === 0;

function conjuncts(tokens: Token[]): Token[][] {
  const [first] = tokens;
  if (tokens.length === 1 && first?.kind === 'group') return conjuncts(first.children);
  if (tokens.some((token) => token.key === 'OR')) return [tokens];
  const parts = splitAt(
    tokens.filter((token, index) => token.key !== 'AND' || tokens[index - 2]?.key !== 'BETWEEN'),
    'AND',
  );
  return parts.length > 1 ? parts.flatMap(conjuncts) : parts;
}

/** SQL Server stores `IN (…)` as comparisons that are joined by OR. */
function recogniseAlternatives(tokens: Token[], findColumn: FindColumn): Finding | undefined {
  const [first, ...others] = splitAt(tokens, 'OR').map((part) => {
    const [only, more] = conjuncts(part);
    return only && !more ? recognise(only, findColumn) : undefined;
  });
  if (!first || others.length === 0) return first;
  const lists = [first, ...others].map((each) => (each?.[0] === first[0] ? each[1].allowedValues : undefined));
  return lists.every((list) => list !== undefined) ? [first[0], { allowedValues: lists.flat() }] : undefined;
}

function recognise(tokens: Token[], findColumn: FindColumn): Finding | undefined {
  const [first, second] = tokens;
  const isLength = lengthFunctions.test(first?.key ?? '') && second?.children.length === 1;
  const subject = isLength ? second?.children[0] : first;
  const column = subject?.kind === 'word' || subject?.kind === 'name' ? findColumn(subject.value) : undefined;
  if (!column) return undefined;
  const constraints = isLength ? lengthLimits(tokens.slice(2)) : valueLimits(tokens.slice(1), column);
  return constraints && [column, constraints];
}

function lengthLimits([operator, ...operands]: Token[]): Constraints | undefined {
  if (!operands.every((token) => token.kind === 'number' && /^\d+$/.test(token.value))) return undefined;
  const [length = 0, upper] = operands.map((token) => Number(token.value));
  const limits: Record<string, Constraints> = {
    '>=': { minLength: length },
    '>': { minLength: length + 1 },
    '<=': { maxLength: length },
    '<': { maxLength: length - 1 },
    '=': { minLength: length, maxLength: length },
    BETWEEN: { minLength: length, maxLength: upper },
  };
  return operands.length === (operator?.key === 'BETWEEN' ? 2 : 1) ? limits[operator?.key ?? ''] : undefined;
}

function valueLimits(tokens: Token[], { logicalType }: Column): Constraints | undefined {
  const shape = tokens
    .map((token) => token.key || (token.kind === 'group' ? '()' : token.kind === 'name' ? 'name' : '?'))
    .join(' ');
  const [operator, operand, upper] = tokens;
  const isNumber = logicalType === 'integer' || logicalType === 'number';
  const isOrdered = isNumber || logicalType === 'date';
  if (shape === 'IS NOT NULL') return { required: true };
  if (shape === '~ ?' && logicalType === 'string' && !/\[:|\\[mMyYAZ]|^\(\?|^\*/.test(operand?.value ?? ''))
    return { pattern: operand?.value };
  if (shape === 'BETWEEN ? ?' && isOrdered) return { minimum: operand?.value, maximum: upper?.value };
  const bound = boundKeys[operator?.key ?? ''];
  if (bound && shape.endsWith(' ?') && tokens.length === 2 && isOrdered) return { [bound]: operand?.value };
  const list = shape === 'IN ()' ? operand : shape === '= ANY ()' ? arrayIn(upper) : undefined;
  const isListable = isNumber || logicalType === 'string';
  const values = shape === '= ?' && isListable ? tokens.slice(1) : list?.children.filter((token) => token.key !== ',');
  if (!values?.every((token) => token.kind === 'text' || token.kind === 'number')) return undefined;
  return { allowedValues: values.map(({ value }): Scalar => (isNumber ? (exactNumber(value) ?? value) : value)) };
}

function arrayIn(group: Token | undefined): Token | undefined {
  const [first, second, ...rest] = group?.children ?? [];
  if (first?.kind === 'group' && !second) return arrayIn(first);
  return first?.key === 'ARRAY' && rest.length === 0 ? second : undefined;
}
