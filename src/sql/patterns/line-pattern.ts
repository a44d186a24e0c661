// Turns a pattern for one value into a pattern for many values, one on each line.

import type { AST } from '@eslint-community/regexpp';
import { NotPortable, setOf, translatePattern } from './portable-pattern.ts';
import type { Range } from './range.ts';

const lineFeed = 0x0a;

function withoutLineFeed(ranges: Range[]): string {
  const parts = ranges.flatMap(([from, to]): Range[] => [
    [from, Math.min(to, lineFeed - 1)],
    [Math.max(from, lineFeed + 1), to],
  ]);
  const escaped = (value: number): string => `\\u{${value.toString(16)}}`;
  return `[${parts.flatMap(([from, to]) => (from > to ? [] : `${escaped(from)}-${escaped(to)}`)).join('')}]`;
}

function withinLine(node: AST.Element): string {
  if (node.type === 'Quantifier')
    return `${withinLine(node.element)}{${node.min},${Number.isFinite(node.max) ? node.max : ''}}`;
  if (node.type === 'Group' && node.modifiers) throw new NotPortable();
  if (node.type === 'Group' || node.type === 'CapturingGroup')
    return `(?:${node.alternatives.map(({ elements }) => elements.map(withinLine).join('')).join('|')})`;
  return withoutLineFeed(setOf(node));
}

function wholeLine({ elements }: AST.Alternative): string {
  const isAnchor = (node: AST.Element | undefined, kind: string): boolean =>
    node?.type === 'Assertion' && node.kind === kind;
  // An open end lets a match on one value stop early. Joined, all the text is read, which can cost ten times as much.
  if (!isAnchor(elements[0], 'start') || !isAnchor(elements.at(-1), 'end')) throw new NotPortable();
  return elements.slice(1, -1).map(withinLine).join('');
}

/**
 * An ECMA-262 pattern for a text in which each line ends with a line feed and matches `pattern`. Nothing where the
 * pattern is not anchored at both ends, or has a back-reference or an assertion other than its outer anchors.
 */
export const everyLinePattern = (pattern: string): string | undefined =>
  translatePattern(pattern, ({ alternatives }) => `^(?:(?:${alternatives.map(wholeLine).join('|')})\\n)*$`);
