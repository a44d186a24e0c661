// Reads and writes JSON without losing a digit of any number.

import { randomBytes } from 'node:crypto';
import { isRecord } from '../../support/records.ts';

/** A number that a JavaScript number would change, such as `12345678901234567.89`. */
export class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toString(): string {
    return this.text;
  }

  valueOf(): number {
    return Number(this.text);
  }

  toJSON(): string {
    return this.text;
  }
}

/**
 * `JSON.parse` on Node 20 cannot show a number's spelling, so numbers whose spelling matters go through it as strings
 * that start with this mark: long ones, and whole ones with a fraction, since `10.0` makes a DOUBLE column.
 */
export const numberMark = `\uE000${randomBytes(4).toString('hex')}`;
const markStart = numberMark.charCodeAt(0);

export function markedNumber(value: unknown): string | undefined {
  const isMarked = typeof value === 'string' && value.charCodeAt(0) === markStart && value.startsWith(numberMark);
  return isMarked ? value.slice(numberMark.length) : undefined;
}

const jsonNumber = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
const [quote, backslash, minus, plus, point, zero, nine, lowerE, upperE] = [34, 92, 45, 43, 46, 48, 57, 101, 69];

/** Most documents have no number to mark, and these find that out faster than a walk. A counted repeat is slower. */
const signsOfOne = [/\.0+\s*([,}\]]|$)/, /\d[eE][+-]?\d+\s*([,}\]]|$)/, new RegExp('[\\d.]'.repeat(15))];

function markNumbers(text: string): string {
  if (!signsOfOne.some((sign) => sign.test(text))) return text;
  const pieces: string[] = [];
  let copied = 0;
  for (let at = 0; at < text.length; at++) {
    let code = text.charCodeAt(at);
    if (code === quote) {
      for (code = 0; code !== quote && at < text.length; ) {
        code = text.charCodeAt(++at);
        if (code === backslash) at++;
      }
    } else if (code === minus || (code >= zero && code <= nine)) {
      const start = at;
      let [hasPoint, hasFraction, hasExponent] = [false, false, false];
      for (; ; at++) {
        code = text.charCodeAt(at + 1);
        if (code === point) hasPoint = true;
        else if (code === lowerE || code === upperE) hasExponent = true;
        else if (code > zero && code <= nine) hasFraction = hasPoint;
        else if (code !== zero && code !== minus && code !== plus) break;
      }
      if (at - start < 15 && !hasExponent && hasPoint === hasFraction) continue;
      const number = text.slice(start, at + 1);
      if (!jsonNumber.test(number)) continue;
      pieces.push(text.slice(copied, start), `"${numberMark}${number}"`);
      copied = at + 1;
    }
  }
  return copied === 0 ? text : pieces.join('') + text.slice(copied);
}

/** Why text is not JSON. Unlike the parser's own message, it quotes none of the data. */
export class JsonError extends Error {
  /** From 1, where the parser says. */
  readonly line: number | undefined;

  constructor(text: string, { message }: SyntaxError) {
    const reason = /^(Unexpected token '.'|.*?(?= (in|after) JSON|$))/s.exec(message)?.[0] ?? '';
    const isCut = reason.startsWith('Unexpected end');
    const cause = text.trim() === '' ? 'it is empty' : isCut ? 'it is cut short' : reason.replace(/".*/s, '');
    super(`it is not valid JSON (${/^\s*</.test(text) ? 'it is HTML or XML' : cause})`);
    const position = /at position (\d+)/.exec(message)?.[1];
    this.line = position === undefined ? undefined : text.slice(0, Number(position)).split('\n').length;
  }
}

/** `JSON.parse` that loses no digit. lossless-json takes almost three times as long. */
export function parseExactJson(text: string): unknown {
  const marked = markNumbers(text);
  try {
    return JSON.parse(marked);
  } catch (error) {
    throw new JsonError(marked, error as SyntaxError);
  }
}

const markedString = new RegExp(`"${numberMark}([^"]*)"`, 'g');

export function stringifyExactJson(value: unknown): string {
  function mark(this: Record<string, unknown>, key: string, inner: unknown): unknown {
    return typeof inner === 'bigint' || this[key] instanceof ExactNumber ? numberMark + String(inner) : inner;
  }
  return JSON.stringify(value, mark).replace(markedString, '$1');
}

const significantDigits = (text: string): string => text.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');

/** Whether this is how some program prints a double, so that storing it as one loses nothing. */
export function isDouble(text: string): boolean {
  const digits = significantDigits(text);
  const value = Number(text);
  if (digits === '' || digits === significantDigits(String(value))) return true;
  return digits.length <= 17 && digits === significantDigits(value.toPrecision(digits.length));
}

/** A copy for users' code, in which long integers are `bigint` and long decimals are `ExactNumber`. */
export function withPlainNumbers(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withPlainNumbers);
  if (isRecord(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, withPlainNumbers(inner)]));
  }
  const text = markedNumber(value);
  if (text === undefined) return value;
  if (/^-?\d+$/.test(text)) return Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
  return isDouble(text) ? Number(text) : new ExactNumber(text);
}

/** Gives the numbers that a hook left alone their spelling back, so that `10.0` does not turn into an integer. */
export function restoreNumberTexts(changed: unknown, original: unknown): unknown {
  if (typeof changed === 'number') return changed === Number(markedNumber(original)) ? original : changed;
  if (typeof changed === 'object' && changed && typeof original === 'object' && original) {
    const [target, before] = [changed as Record<string, unknown>, original as Record<string, unknown>];
    for (const key of Object.keys(target)) {
      const restored = restoreNumberTexts(target[key], before[key]);
      if (restored !== target[key]) target[key] = restored;
    }
  }
  return changed;
}
