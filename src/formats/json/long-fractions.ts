/**
 * DuckDB's JSON reader rounds each fraction to a double, but keeps the text of a number too large for one. So a
 * fraction with more digits is given a vast exponent in a copy of the file, and that is taken off once it is read.
 */

import { appendFileSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { unpackedBytes } from '../../storage/compression.ts';
import type { DataFile } from '../../storage/data-file.ts';
import { readsAtOnce } from '../../storage/text-bytes.ts';
import { formatDecimal, numberOrText, parseDecimal } from '../../support/decimal.ts';
import type { Scratch } from '../../support/scratch.ts';

export const vastExponent = 'E+0009999';

/** A member's value of 16 digits or more. A match inside a string does no harm, since the mark is taken off there too. */
const longNumber = /(:\s*-?)(\d[\d.]{16,})(?=\s*[,}])/g;
const longWithExponent = /("\s*:\s*)(-?\d[\d.]{16,}[eE][+-]?\d\d?)(?=\s*[,}])/g;

const isRounded = (number: string): boolean =>
  /[.eE]/.test(number) && String(Number(number)) !== number && typeof numberOrText(number) === 'string';

function marked(text: string): string {
  if (!/\d[\d.]{16}/.test(text)) return text;
  return text
    .replace(longNumber, (whole, _, number) => (isRounded(number) ? whole + vastExponent : whole))
    .replace(longWithExponent, (whole, before, number, at, all) => {
      // Written out in full, a number inside a string would not come back as it was.
      const exact = all[at - 1] !== '\\' && isRounded(number) ? parseDecimal(number) : undefined;
      return exact ? before + formatDecimal(exact) + vastExponent : whole;
    });
}

/** The file's bytes as Latin-1 text, in pieces that split no member. */
async function* piecesOf(file: DataFile): AsyncGenerator<string> {
  const whole = readsAtOnce(file);
  let rest = '';
  for await (const bytes of whole ? [whole] : unpackedBytes(file, 2 ** 20)) {
    const piece = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1');
    const end = Math.max(piece.lastIndexOf(','), piece.lastIndexOf('}')) + 1;
    if (end > 0) yield rest + piece.slice(0, end);
    rest = end > 0 ? piece.slice(end) : rest + piece;
  }
  yield rest;
}

export async function hasLongFractions(file: DataFile, signal: AbortSignal | undefined): Promise<boolean> {
  for await (const piece of piecesOf(file)) {
    signal?.throwIfAborted();
    if (marked(piece) !== piece) return true;
  }
  return false;
}

/** A copy that is not packed. */
export async function markedCopy(file: DataFile, scratch: Scratch): Promise<DataFile> {
  const { compression: _, ...plain } = file;
  const path = scratch.newPath('.json');
  for await (const piece of piecesOf(file)) appendFileSync(path, marked(piece), 'latin1');
  return { ...plain, path, size: statSync(path).size };
}

/** For a small file of Troth's own. False if it needed no mark. */
export function markInPlace({ path }: DataFile): boolean {
  const text = readFileSync(path, 'latin1');
  const changed = marked(text);
  if (changed !== text) writeFileSync(path, changed, 'latin1');
  return changed.includes(vastExponent);
}
