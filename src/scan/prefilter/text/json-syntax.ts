// Steps over strict JSON. Each function gives the end of what starts at a place, or `~place` of what is wrong.
import { byteSet } from './block.ts';

export const [quote, comma, colon, openBrace, closeBrace, openBracket, closeBracket] = Buffer.from(
  '",:{}[]',
) as unknown as [number, number, number, number, number, number, number];
const backslash = 0x5c;
/** What ends the plain part of a string. */
export const stringStops: Uint8Array = byteSet('"\\').fill(1, 0, 32);
const escapes = byteSet('"\\/bfnrt');
const digits = byteSet('0123456789');
const hexDigits = Int8Array.from({ length: 256 }, (_, byte) =>
  '0123456789abcdef'.indexOf(String.fromCharCode(byte).toLowerCase()),
);
const words = ['true', 'false', 'null'].map((word) => Buffer.from(word));
const deepest = 200;

/** The code unit of `\u00e9`, or less than 0. */
function unitAt(bytes: Uint8Array, at: number): number {
  let unit = bytes[at] === backslash && bytes[at + 1] === 0x75 ? 0 : -1;
  for (let index = 2; index < 6; index++) unit = (unit << 4) | (hexDigits[bytes[at + index] as number] as number);
  return unit;
}

/** From inside a string to just past its closing quote. */
export function stringEnd(bytes: Uint8Array, start: number): number {
  for (let at = start; ; ) {
    while (stringStops[bytes[at] as number] === 0) at++;
    if (bytes[at] !== backslash) return bytes[at] === quote ? at + 1 : ~at;
    if (escapes[bytes[at + 1] as number] === 1) at += 2;
    else {
      const unit = unitAt(bytes, at);
      const isPair = unit >> 10 === 0x36 && unitAt(bytes, at + 6) >> 10 === 0x37;
      if (unit <= 0 || (unit >> 11 === 0x1b && !isPair)) return ~at;
      at += isPair ? 12 : 6;
    }
  }
}

export function skipSet(bytes: Uint8Array, start: number, set: Uint8Array): number {
  let at = start;
  while (set[bytes[at] as number] === 1) at++;
  return at;
}

function numberEnd(bytes: Uint8Array, start: number): number {
  const first = bytes[start] === 0x2d ? start + 1 : start;
  let at = bytes[first] === 0x30 ? first + 1 : skipSet(bytes, first, digits);
  if (at === first) return ~at;
  if (bytes[at] === 0x2e && digits[bytes[at + 1] as number] === 1) at = skipSet(bytes, at + 1, digits);
  if (((bytes[at] as number) | 32) === 0x65) {
    const power = bytes[at + 1] === 0x2b || bytes[at + 1] === 0x2d ? at + 2 : at + 1;
    at = skipSet(bytes, power, digits);
    if (at === power || at - power > 2) return ~at;
  }
  // DuckDB refuses a number that is too large for a double.
  return at - start > 200 ? ~start : at;
}

/** From a member's key to its value. */
export function valueStart(bytes: Uint8Array, keyEnd: number, spaces: Uint8Array): number {
  if (keyEnd < 0) return keyEnd;
  const at = skipSet(bytes, keyEnd, spaces);
  return bytes[at] === colon ? skipSet(bytes, at + 1, spaces) : ~at;
}

export function valueEnd(bytes: Uint8Array, start: number, spaces: Uint8Array, depth = 0): number {
  const first = bytes[start] as number;
  if (first === quote) return stringEnd(bytes, start + 1);
  if (first !== openBrace && first !== openBracket) {
    const word =
      first > 0x60 ? words.find((each) => each.every((byte, index) => bytes[start + index] === byte)) : undefined;
    return word ? start + word.length : numberEnd(bytes, start);
  }
  if (depth > deepest) return ~start;
  const close = first === openBrace ? closeBrace : closeBracket;
  let at = skipSet(bytes, start + 1, spaces);
  if (bytes[at] === close) return at + 1;
  for (;;) {
    if (first === openBrace) at = valueStart(bytes, bytes[at] === quote ? stringEnd(bytes, at + 1) : ~at, spaces);
    if (at >= 0) at = valueEnd(bytes, at, spaces, depth + 1);
    if (at < 0) return at;
    at = skipSet(bytes, at, spaces);
    if (bytes[at] !== comma) return bytes[at] === close ? at + 1 : ~at;
    at = skipSet(bytes, at + 1, spaces);
  }
}
