// Regular expressions for database dialects.

import { type PatternFlavor, portablePattern } from '../../sql/patterns/portable-pattern.ts';
import { TrothError } from '../../support/errors.ts';

const wordCharacter = '[0-9A-Za-z_]';
const [wordBefore, noWordBefore, wordAfter, noWordAfter] = ['<=', '<!', '=', '!'].map(
  (kind) => `(?${kind}${wordCharacter})`,
);

/** Java, ICU and PCRE. Their own `\b` goes by other letters than ECMA-262's, and their `$` allows a final line break. */
export const backtrackingFlavor: PatternFlavor = {
  codePoint: (value) => `\\x{${value.toString(16)}}`,
  end: '\\z',
  lookaround: true,
  wordBoundary: {
    at: `(?:${wordBefore}${noWordAfter}|${noWordBefore}${wordAfter})`,
    notAt: `(?:${wordBefore}${wordAfter}|${noWordBefore}${noWordAfter})`,
  },
  largestRepeat: 65_535,
};

/** POSIX extended expressions, which have no escapes for characters: each stands as itself. */
export const posixFlavor: PatternFlavor = {
  // No such database keeps a NUL in text, so a range may as well start after it.
  codePoint: (value) => String.fromCodePoint(value || 1),
  end: '$',
  group: '(',
  plainBrackets: true,
  largestRepeat: 255,
};

/** A pattern that an engine cannot say is left to `matchPatternsHere`. */
export function notPortable(pattern: string): never {
  throw new TrothError('pattern-not-portable', `This kind of server cannot match the pattern ${pattern}`);
}

/** The pattern in an engine's own terms. */
export const patternIn = (flavor: PatternFlavor, pattern: string): string =>
  portablePattern(pattern, flavor) ?? notPortable(pattern);

const leapYear = String.raw`(\d\d(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)`;
const year = String.raw`([1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])`;
const monthAndDay = String.raw`((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)`;
export const clockPattern: string = String.raw`([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,9})?)?`;

/** Only real dates match, so that a database with no safe cast can be kept from failing on the rest. */
export const isoTimePattern: string = String.raw`^(${year}-${monthAndDay}|${leapYear}-02-29)([T ]${clockPattern}(Z|[+-](0\d|1[0-4])(:?[0-5]\d)?)?)?$`;
