// Translates ECMA-262 patterns for other regex engines.

import { type AST, RegExpParser } from '@eslint-community/regexpp';
import { posixBrackets } from './posix-brackets.ts';
import type { Range } from './range.ts';

/** What a regex engine spells its own way. The defaults are RE2's. */
export interface PatternFlavor {
  codePoint(value: number): string;
  /** Matches only at the very end, not before a final line break. */
  end: string;
  /** Unset when the engine has no word boundary that goes by ASCII letters. */
  wordBoundary?: { at: string; notAt: string } | undefined;
  largestRepeat: number;
  /** Whether it can look ahead, and behind over a fixed length. */
  lookaround?: boolean;
  /** For an engine that lacks `(?:`. */
  group?: string;
  /** For an engine in which a backslash does not make every sign plain. */
  punctuation?(character: string): string;
  /** For an engine in which a backslash between brackets may stand for itself. */
  plainBrackets?: boolean;
  /**
   * With `plainBrackets`, for an engine that is given other characters than the value's own. Nothing when the set cannot
   * be said in them.
   */
  adaptSet?(set: Range[]): Range[] | undefined;
}

export const re2Flavor: PatternFlavor = {
  codePoint: (value) => `\\x{${value.toString(16)}}`,
  end: '$',
  wordBoundary: { at: '\\b', notAt: '\\B' },
  largestRepeat: 1000,
};

const lastCodePoint = 0x10ffff;
const rangesOf = (pairs: string): Range[] =>
  pairs.split(' ').map((pair) => {
    const [from = 0, to = from] = pair.split('-').map((hex) => Number.parseInt(hex, 16));
    return [from, to];
  });

// Engines disagree on what `\d`, `\w`, `\s` and `.` match, so each is spelt out as ECMA-262 defines it.
const setRanges = {
  digit: '30-39',
  word: '30-39 41-5a 5f 61-7a',
  space: '9-d 20 a0 1680 2000-200a 2028-2029 202f 205f 3000 feff',
};
const lineBreaks = 'a d 2028-2029';

const shortRepeats: Record<string, string> = { '0,': '*', '1,': '+', '0,1': '?' };

export class NotPortable extends Error {}

export const rangesHold = (ranges: Range[], value: number): boolean =>
  ranges.some(([from, to]) => from <= value && value <= to);

function complement(ranges: Range[]): Range[] {
  const gaps: Range[] = [];
  let next = 0;
  for (const [from, to] of ranges.toSorted(([a], [b]) => a - b)) {
    if (from > next) gaps.push([next, from - 1]);
    next = Math.max(next, to + 1);
  }
  return next > lastCodePoint ? gaps : [...gaps, [next, lastCodePoint]];
}

/** The characters that one step of a pattern matches. */
export function setOf(node: AST.Node): Range[] {
  if (node.type === 'Character') return [[node.value, node.value]];
  if (node.type === 'CharacterClassRange') return [[node.min.value, node.max.value]];
  const unless = (negate: boolean, set: Range[]): Range[] => (negate ? complement(set) : set);
  if (node.type === 'CharacterClass') return unless(node.negate, node.elements.flatMap(setOf));
  if (node.type !== 'CharacterSet' || node.kind === 'property') throw new NotPortable();
  return node.kind === 'any' ? complement(rangesOf(lineBreaks)) : unless(node.negate, rangesOf(setRanges[node.kind]));
}

function render(node: AST.Node, flavor: PatternFlavor): string {
  const all = (nodes: AST.Node[], separator = ''): string =>
    nodes.map((child) => render(child, flavor)).join(separator);
  const bare = (value: number): string => {
    if (value >= 0xd800 && value <= 0xdfff) throw new NotPortable();
    return value < 0x20 || value > 0x7e ? flavor.codePoint(value) : String.fromCodePoint(value);
  };
  const character = (value: number): string =>
    bare(value).replace(/^[\\^$.*+?()[\]{}|&~#-]$/, (sign) => flavor.punctuation?.(sign) ?? `\\${sign}`);
  const rangesText = (ranges: Range[]): string =>
    ranges.map(([from, to]) => (from === to ? character(from) : `${character(from)}-${character(to)}`)).join('');

  if (flavor.plainBrackets && node.type.startsWith('Character')) {
    const set = flavor.adaptSet ? flavor.adaptSet(setOf(node)) : setOf(node);
    if (!set?.length) throw new NotPortable();
    if (node.type === 'Character' && set.length === 1) return rangesText(set);
    const others = complement(set);
    const excluded = rangesHold(set, lastCodePoint) ? others.filter(([, to]) => to > 0) : [];
    return excluded.length > 0 ? posixBrackets(excluded, true, bare) : posixBrackets(complement(others), false, bare);
  }
  switch (node.type) {
    case 'Pattern':
      return all(node.alternatives, '|');
    case 'Alternative':
      return all(node.elements);
    case 'Group':
    case 'CapturingGroup':
      if (node.type === 'Group' && node.modifiers) throw new NotPortable();
      return `${flavor.group ?? '(?:'}${all(node.alternatives, '|')})`;
    case 'Character':
      return character(node.value);
    case 'CharacterClassRange':
      return rangesText([[node.min.value, node.max.value]]);
    case 'CharacterClass':
      if (node.elements.length === 0) return `[${node.negate ? '' : '^'}${rangesText([[0, lastCodePoint]])}]`;
      return `[${node.negate ? '^' : ''}${all(node.elements)}]`;
    case 'CharacterSet': {
      if (node.kind === 'any') return `[^${rangesText(rangesOf(lineBreaks))}]`;
      if (node.kind === 'property') throw new NotPortable();
      const ranges = rangesOf(setRanges[node.kind]);
      if (node.parent.type === 'CharacterClass') return rangesText(node.negate ? complement(ranges) : ranges);
      return `[${node.negate ? '^' : ''}${rangesText(ranges)}]`;
    }
    case 'Quantifier': {
      const { min, max } = node;
      if ((Number.isFinite(max) ? max : min) > flavor.largestRepeat) throw new NotPortable();
      const counts = min === max ? `${min}` : `${min},${Number.isFinite(max) ? max : ''}`;
      return render(node.element, flavor) + (shortRepeats[counts] ?? `{${counts}}`);
    }
    case 'Assertion':
      if (node.kind === 'start') return '^';
      if (node.kind === 'end') return flavor.end;
      if (node.kind === 'word' && flavor.wordBoundary) return flavor.wordBoundary[node.negate ? 'notAt' : 'at'];
      if (!('alternatives' in node) || !flavor.lookaround) throw new NotPortable();
      if (node.kind === 'lookbehind' && /[|*+?{]/.test(node.raw.slice(4))) throw new NotPortable();
      return `(?${node.kind === 'lookbehind' ? '<' : ''}${node.negate ? '!' : '='}${all(node.alternatives, '|')})`;
    default:
      throw new NotPortable();
  }
}

/** The pattern as JavaScript reads it, or nothing when it is in an engine's own dialect, as `(?i)x` is. */
export function ecmaPattern(pattern: string): RegExp | undefined {
  // Outside Unicode mode these would quietly mean something else than their authors do.
  const hasForeignSyntax = /\[:\w+:\]|\\[AzZpP]|\\x\{/.test(pattern.replaceAll('\\\\', ''));
  for (const flags of hasForeignSyntax ? ['u'] : ['u', '']) {
    try {
      return new RegExp(pattern, flags);
    } catch {}
  }
  return undefined;
}

/** Nothing when the pattern is not ECMA-262, or `translate` throws `NotPortable`. */
export function translatePattern(pattern: string, translate: (tree: AST.Pattern) => string): string | undefined {
  const compiled = ecmaPattern(pattern);
  try {
    return (
      compiled && translate(new RegExpParser().parsePattern(pattern, 0, pattern.length, { unicode: compiled.unicode }))
    );
  } catch (error) {
    if (error instanceof NotPortable) return undefined;
    throw error;
  }
}

/**
 * An ECMA-262 pattern with the same meaning in another engine, or nothing when that engine cannot say it, as with
 * look-ahead. A pattern that is not ECMA-262 at all is the engine's to read, and comes back unchanged.
 */
export function portablePattern(pattern: string, flavor: PatternFlavor = re2Flavor): string | undefined {
  return ecmaPattern(pattern) ? translatePattern(pattern, (tree) => render(tree, flavor)) : pattern;
}
