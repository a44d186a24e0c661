import type { Range } from './range.ts';

/**
 * POSIX takes a backslash between brackets as itself, and other engines as an escape. So no sign is escaped here: each
 * stands where it has no special meaning, and the backslash is doubled, which both readings take for one.
 */

const signs = ['[', '\\', '^', '-', ']'];

/** `ranges` are in order and do not overlap. */
export function posixBrackets(ranges: Range[], negate: boolean, character: (value: number) => string): string {
  const isSign = (value: number): boolean => signs.includes(String.fromCodePoint(value));
  const held = new Set<string>();
  const plain = ranges.map(([from, to]) => {
    while (from <= to && isSign(from)) held.add(String.fromCodePoint(from++));
    while (from <= to && isSign(to)) held.add(String.fromCodePoint(to--));
    if (from > to) return '';
    return from === to ? character(from) : `${character(from)}-${character(to)}`;
  });
  const placed = (sign: string): string => (held.has(sign) ? sign.replace('\\', '\\\\') : '');
  const body = [placed(']'), ...plain, ...['[', '\\', '^', '-'].map(placed)].join('');
  if (negate) return `[^${body}]`;
  return { '^': '\\^', '^-': '[-^]' }[body] ?? `[${body}]`;
}
