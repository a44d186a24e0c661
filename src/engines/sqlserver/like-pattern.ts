// The patterns that LIKE can say, for a SQL Server that has no regular expressions.

import { type AST, RegExpParser } from '@eslint-community/regexpp';
import { ecmaPattern, setOf } from '../../sql/patterns/portable-pattern.ts';
import { quoteText } from '../../support/sql-text.ts';

/** What goes between brackets. Only printable ASCII is taken, less the signs that mean something there. */
function membersOf(node: AST.Node): string | undefined {
  const isSet = node.type === 'Character' || node.type === 'CharacterClass' || node.type === 'CharacterSet';
  if (!isSet || /\\p/i.test(node.raw)) return undefined;
  const ranges = setOf(node).map((range) => range.map((value) => String.fromCodePoint(value)));
  if (ranges.length === 0 || !ranges.flat().every((sign) => /^[ -,.-\\_-~]$/.test(sign))) return undefined;
  return ranges.map(([from, to]) => (from === to ? from : `${from}-${to}`)).join('');
}

function stepOf(node: AST.Element): string | undefined {
  if (node.type === 'Quantifier')
    return node.min === node.max && node.max <= 200 ? stepOf(node.element)?.repeat(node.min) : undefined;
  if (node.type === 'Character' && /^[a-z\d\]^-]$/i.test(String.fromCodePoint(node.value)))
    return String.fromCodePoint(node.value);
  const members = membersOf(node);
  return members && `[${members}]`;
}

/** `text` must compare by its code units. Unset for a pattern that LIKE cannot say. */
export function likeTest(text: string, pattern: string): string | undefined {
  const compiled = ecmaPattern(pattern);
  const tree = compiled && new RegExpParser().parsePattern(pattern, 0, pattern.length, { unicode: compiled.unicode });
  if (tree?.alternatives.length !== 1) return undefined;
  const elements = [...(tree.alternatives[0]?.elements ?? [])];
  const start = elements[0]?.raw === '^' && elements.shift() ? '' : '%';
  const end = elements.at(-1)?.raw === '$' && elements.pop() ? '' : '%';
  const like = (steps: string): string => `LIKE N${quoteText(steps)}`;

  const [only, ...others] = elements;
  const isRun =
    !start &&
    !end &&
    others.length === 0 &&
    only?.type === 'Quantifier' &&
    only.min <= 200 &&
    only.max === Number.POSITIVE_INFINITY;
  const members = isRun ? membersOf(only.element) : undefined;
  if (isRun && members)
    return `(${text} ${like(`${'_'.repeat(only.min)}%`)} AND ${text} NOT ${like(`%[^${members}]%`)})`;
  const steps = elements.map(stepOf);
  return steps.includes(undefined) ? undefined : `(${text} ${like(start + steps.join('') + end)})`;
}
