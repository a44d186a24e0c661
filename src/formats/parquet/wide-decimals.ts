/** Decimals of more than 38 digits, which the engine would round to doubles. They are read as bytes instead. */

import { appendFileSync, chmodSync, constants, copyFileSync, statSync, truncateSync } from 'node:fs';
import type { DataFile } from '../../storage/data-file.ts';
import { asDiskFault } from '../../support/disk-fault.ts';
import type { Scratch } from '../../support/scratch.ts';
import { type FooterColumn, footerBytes } from './footer.ts';
import { type Struct, ThriftReader, thrift } from './thrift.ts';

export interface DecimalSize {
  precision: number;
  scale: number;
}

export function wideDecimalOf({ element }: FooterColumn): DecimalSize | undefined {
  const [scale = 0, precision = 0] = new ThriftReader(element).struct().slice(7, 9) as (number | undefined)[];
  return precision > 38 ? { precision, scale } : undefined;
}

/** A copy whose footer calls these top-level columns plain bytes. */
export function withDecimalsAsBytes(file: DataFile, names: ReadonlySet<string>, scratch: Scratch): DataFile {
  const footer = footerBytes(file);
  const pieces: Uint8Array[] = [];
  let copied = 0;
  for (const element of new ThriftReader(footer).struct(2)[2] as Struct[]) {
    const [, type = 0, width, repetition = 0, , , , , precision = 0] = element as (number | undefined)[];
    const name = footer.toString('utf8', ...(element[4] as [number, number]));
    if (precision <= 38 || !names.has(name)) continue;
    const size = width === undefined ? undefined : { 2: thrift.i32(width) };
    const [, bare] = thrift.struct({
      1: thrift.i32(type),
      ...(size as object),
      3: thrift.i32(repetition),
      4: thrift.text(name),
    });
    pieces.push(footer.subarray(copied, element.start), Buffer.from(bare));
    copied = element.end;
  }
  const patched = Buffer.concat([...pieces, footer.subarray(copied)]);
  patched.writeUInt32LE(patched.length - 8, patched.length - 8);
  const path = scratch.newPath('.parquet');
  try {
    copyFileSync(file.path, path, constants.COPYFILE_FICLONE);
    chmodSync(path, 0o600);
    truncateSync(path, file.size - footer.length);
    appendFileSync(path, patched);
  } catch (error) {
    throw asDiskFault(error);
  }
  return { ...file, path, size: statSync(path).size };
}

const limbDigits = 20;
const limbBase = 10n ** BigInt(limbDigits);

/** SQL for the decimal text of big-endian two's complement bytes. It is long multiplication, 32 bits at a time. */
export function decimalTextSql(bytes: string, { precision, scale }: DecimalSize): string {
  const wordCount = Math.ceil((precision * Math.log2(10) + 1) / 32);
  const limbCount = Math.ceil((wordCount * 32 * Math.log10(2) + 1) / limbDigits);
  // A list of one gives a value a name.
  const where = (name: string, value: string, body: string): string =>
    `list_transform([${value}], lambda ${name}: ${body})[1]`;
  const words = `list_transform(range(${wordCount}), lambda at_word: abs(is_negative * 4294967295 -
    ('0x' || right(repeat(['0', 'F'][is_negative + 1], ${wordCount * 8}) || hex(${bytes}), 8 * at_word + 8)[:8])::HUGEINT))`;
  const sumFor = (limb: number): string =>
    Array.from({ length: wordCount }, (_, word) => {
      const weight = (2n ** BigInt(32 * word) / limbBase ** BigInt(limb)) % limbBase;
      return `words[${word + 1}] * ${weight}`;
    }).join(' + ');

  const limbs = Array.from({ length: limbCount }, (_, limb) => limb);
  const padded = limbs.toReversed().map((limb) => `lpad((sum${limb} % ${limbBase})::VARCHAR, ${limbDigits}, '0')`);
  const digits = limbs.reduceRight(
    (body, limb) =>
      where(`sum${limb}`, `${sumFor(limb)} + ${limb > 0 ? `sum${limb - 1} // ${limbBase}` : 'is_negative'}`, body),
    padded.join(' || '),
  );
  const pointed = `regexp_replace(${where('words', words, digits)}, '^0*(\\d+)(\\d{${scale}})$', '\\1${scale > 0 ? '.\\2' : ''}')`;
  return where('is_negative', `(hex(${bytes}) >= '8')::INTEGER`, `repeat('-', is_negative) || ${pointed}`);
}
