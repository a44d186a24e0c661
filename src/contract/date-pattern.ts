// Reads JDK date patterns, which ODCS uses for `format`.

import { TrothError } from '../support/errors.ts';

/** A way of writing dates or times. `strptime` alone is lax about digits, so the text must also match `shape`. */
export interface DatePattern {
  /** The JDK pattern, as a contract writes it. */
  written: string;
  /** More than one when parts are optional. */
  strptime: string[];
  /** A regular expression for the whole text, in syntax that JavaScript and RE2 share. */
  shape: string;
  hasOffset: boolean;
}

type Piece = [strptime: string, shape: string];
const oneOrTwo = (letters: string): string => (letters.length === 1 ? '\\d\\d?' : '\\d\\d');
const offset: Piece = ['%z', '(?:Z|[+-](?:[01]\\d|2[0-3])(?::?[0-5]\\d)?)'];

function pieceFor(letters: string): Piece | undefined {
  const count = letters.length;
  switch (letters[0]) {
    case 'y':
    case 'Y':
    case 'u':
      return count === 2 ? ['%y', '\\d\\d'] : ['%Y', '\\d{4}'];
    case 'M':
    case 'L':
      if (count < 3) return ['%m', oneOrTwo(letters)];
      return count === 3 ? ['%b', '[A-Za-z]{3}'] : ['%B', '[A-Za-z]{3,9}'];
    case 'd':
      return ['%d', oneOrTwo(letters)];
    case 'D':
      // `DD` is a common slip for the day of the month; the day of the year needs three digits.
      return count === 2 ? ['%d', '\\d\\d'] : ['%j', '\\d{1,3}'];
    case 'E':
      return count < 4 ? ['%a', '[A-Za-z]{3}'] : ['%A', '[A-Za-z]{6,9}'];
    case 'H':
      return ['%H', oneOrTwo(letters)];
    case 'h':
      return ['%I', oneOrTwo(letters)];
    case 'a':
      return ['%p', '[AaPp][Mm]'];
    case 'm':
      return ['%M', oneOrTwo(letters)];
    case 's':
      return ['%S', oneOrTwo(letters)];
    case 'S':
      return [count > 6 ? '%n' : '%f', `\\d{${count}}`];
    case 'X':
    case 'x':
    case 'Z':
      return offset;
    case 'T':
      return ['T', 'T'];
    default:
      return undefined;
  }
}

function literal(text: string): Piece {
  return [text.replaceAll('%', '%%'), text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')];
}

/** Names that stand for ISO 8601, which is read without a pattern. */
export function isIsoFormatName(format: string): boolean {
  return /^(iso[ _-]?8601|rfc[ _-]?3339|date|time|date-?time|timestamp)$/i.test(format);
}

const strftimeLetters: Record<string, string> = {
  Y: 'yyyy',
  y: 'yy',
  m: 'MM',
  b: 'MMM',
  B: 'MMMM',
  d: 'dd',
  j: 'DDD',
  a: 'EEE',
  A: 'EEEE',
  H: 'HH',
  I: 'hh',
  p: 'a',
  M: 'mm',
  S: 'ss',
  f: 'SSSSSS',
  z: 'XXX',
  F: 'yyyy-MM-dd',
  T: 'HH:mm:ss',
};
const patternToken = /'[^']*'|([A-Za-z])\1*|[\s\S]/g;

function unsupported(written: string, token: string): TrothError {
  return new TrothError('date-format', `The date format "${written}" uses "${token}", which is not supported`);
}

function tokensOf(written: string): string[] {
  if (!/%[A-Za-z]/.test(written) || written.includes("'")) return written.match(patternToken) ?? [];
  return (written.match(/%?[\s\S]/g) ?? []).flatMap((token) => {
    const [first, letter] = token;
    if (letter === undefined || letter === '%') return `'${first}'`;
    const letters = strftimeLetters[letter];
    if (letters === undefined) throw unsupported(written, token);
    return letters.match(patternToken) ?? [];
  });
}

/**
 * People write `yyyy-mm-dd` and `HH:MM:SS`. Read to the letter, those put minutes where the month is and so let
 * month 13 through. A letter that can only mean one thing where it stands is given that meaning.
 */
function withEvidentLetters(tokens: string[]): string[] {
  const has = (letters: RegExp): boolean => tokens.some((token) => letters.test(token));
  let field = '';
  return tokens.map((token, at) => {
    if (!/^[A-Za-z]/.test(token)) return token;
    const followsHour = /^[Hh]/.test(field) && /^'?[:.]'?$|^[Hh]/.test(tokens[at - 1] ?? '');
    const isMinute = /^MM?$/.test(token) && followsHour;
    const isSecond = token === 'SS' && field.startsWith('m');
    const isMonth = token.startsWith('m') && !/^[Hh]/.test(field) && has(/^[yYudD]/);
    const isFullDayHour = token.startsWith('h') && !has(/^a/);
    field = token;
    if (isMinute || isSecond) field = token.toLowerCase();
    if (isMonth || isFullDayHour) field = token.toUpperCase();
    return field;
  });
}

/** Reads a JDK `DateTimeFormatter` pattern such as `dd/MM/yyyy[ HH:mm]`, or a `strftime` one such as `%d/%m/%Y`. */
export function parseDatePattern(written: string): DatePattern {
  let strptime = [''];
  let shape = '';
  const beforeOptional: string[][] = [];
  for (const token of withEvidentLetters(tokensOf(written))) {
    const quoted = /^'([\s\S]*)'$/.exec(token)?.[1];
    if (token === '[') {
      beforeOptional.push(strptime);
      shape += '(?:';
    } else if (token === ']' && beforeOptional.length > 0) {
      strptime = [...strptime, ...(beforeOptional.pop() ?? [])];
      shape += ')?';
    } else {
      const piece = /^[A-Za-z]/.test(token) ? pieceFor(token) : literal(quoted === undefined ? token : quoted || "'");
      if (!piece) throw unsupported(written, token);
      strptime = strptime.map((format) => format + piece[0]);
      shape += piece[1];
    }
    if (strptime.length > 64)
      throw new TrothError('date-format', `The date format "${written}" has too many optional parts`);
  }
  if (beforeOptional.length > 0)
    throw new TrothError('date-format', `The date format "${written}" has an unclosed "["`);
  return { written, strptime, shape, hasOffset: shape.includes(offset[1]) };
}
