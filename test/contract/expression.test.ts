import { expect, test } from 'vitest';
import { parseExpression } from '../../src/contract/expression/parse.ts';
import { operandsOf } from '../../src/contract/expression/walk.ts';

const show = (node) => {
  if (node.node === 'column') return node.name;
  if (operandsOf(node).length === 0) return node.text ?? JSON.stringify(node.value ?? null);
  return `(${node.operator ?? node.name ?? node.node} ${operandsOf(node).map(show).join(' ')})`;
};

test.each([
  ['a or b and not c', '(or a (and b (not c)))'],
  ['x > 1 & x < 3 | y', '(or (and (> x 1) (< x 3)) y)'],
  ['~a.isna() & b', '(and (not (isnull a)) b)'],
  ['0 < x <= 2\n', '(and (< 0 x) (<= x 2))'],
  ['-x ** 2 + 1_000 // y % 2 > .5e3', '(> (+ (negate (** x 2)) (% (// 1000 y) 2)) .5e3)'],
  ['a - b - c == 2 ** -1', '(== (- (- a b) c) (** 2 (negate 1)))'],
  ["`dock name` not in ['N', -1,]", '(not (in dock name "N" (negate 1)))'],
  ["s != ['A'] or s.isin(('B', 'C'))", '(or (not (in s "A")) (in s "B" "C"))'],
  ['(end - start).dt.days <= abs(x).mean()', '(<= (dt.days (- end start)) (mean (abs x)))'],
  [String.raw`s.str.match('\d\'\t') or s == r'\t'`, String.raw`(or (str.match s "\\d'\t") (== s "\\t"))`],
  ["s.str.contains('a.b', regex=False, na=True)", String.raw`(or (isnull s) (str.contains s "a\\.b"))`],
  ["x.between(1, 2, inclusive='left')", '(and (>= x 1) (< x 2))'],
  ["s.str.startswith(('A', 'B'))", '(or (str.startswith s "A") (str.startswith s "B"))'],
  ['größe != None and flag == True', '(and (!= größe null) (== flag true))'],
])('%s', (text, tree) => {
  expect(show(parseExpression(text))).toBe(tree);
});

test.each([
  ['a > 1 AND b', 'Unexpected AND at character 7'],
  ['x is None', 'Unexpected is'],
  ['x = 1', 'Unexpected ='],
  ['a if c else b', 'Unexpected if'],
  ['len(x) > 1', 'Unknown function len'],
  ['x.constructor()', 'Unknown method'],
  ['x.between(1)', 'Wrong arguments'],
  ['x.notnull', 'needs parentheses'],
  ["x == 'a", 'never closed'],
  ['x > 1 and\ny', 'line break'],
  ['x >', 'ends too soon'],
  ['1 == 1', 'reads no column'],
  ['x + 1', 'gives a number'],
  [`${'('.repeat(200)}x${')'.repeat(200)}`, 'levels of nesting'],
  [`${'not '.repeat(5000)}x`, 'operations'],
  [`${'(1 < '.repeat(40)}x${' < 2)'.repeat(40)}`, 'parts'],
])('refuses %#', (text, message) => {
  expect(() => parseExpression(text)).toThrow(message);
});

test('takes a long list', () => {
  const values = Array.from({ length: 5000 }, (_, index) => -index - 1);
  expect(parseExpression(`x in [${values}]`).values).toHaveLength(5000);
});
