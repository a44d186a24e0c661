// Reads Delta's deletion vectors.

import type { ObjectStore } from '../../storage/object-store.ts';
import type { DeletionVector } from './actions.ts';
import { damagedLog, keyOf } from './log.ts';

const z85Digits = '0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#';
const portableFormatMagic = 1681511377;
const cookieWithRuns = 12347;
const largestArrayContainer = 4096;

function decodeZ85(text: string): Buffer {
  const bytes = Buffer.alloc((text.length / 5) * 4);
  for (let group = 0; group < text.length / 5; group++) {
    const digits = [...text.slice(group * 5, group * 5 + 5)];
    bytes.writeUInt32BE(
      digits.reduce((value, digit) => value * 85 + z85Digits.indexOf(digit), 0),
      group * 4,
    );
  }
  return bytes;
}

/** The members of a 64-bit Roaring bitmap in its portable form. */
function* readBitmap(bytes: Buffer): Generator<number> {
  let at = 0;
  const skip = (length: number): number => {
    at += length;
    return at - length;
  };
  const read = (length: number): number => bytes.readUIntLE(skip(length), length);
  const hasBit = (start: number, bit: number): boolean =>
    ((bytes.readUInt8(start + (bit >> 3)) >> (bit & 7)) & 1) === 1;

  for (let buckets = read(4) + read(4) * 2 ** 32; buckets > 0; buckets--) {
    const bucketBase = read(4) * 2 ** 32;
    const cookie = read(4);
    const hasRuns = (cookie & 0xffff) === cookieWithRuns;
    const count = hasRuns ? (cookie >>> 16) + 1 : read(4);
    const runFlags = skip(hasRuns ? Math.ceil(count / 8) : 0);
    const containers = Array.from({ length: count }, () => ({
      base: bucketBase + read(2) * 2 ** 16,
      size: read(2) + 1,
    }));
    if (!hasRuns || count >= 4) skip(4 * count);
    for (const [index, { base, size }] of containers.entries()) {
      if (hasRuns && hasBit(runFlags, index)) {
        for (let runs = read(2); runs > 0; runs--) {
          const [first, more] = [read(2), read(2)];
          for (let step = 0; step <= more; step++) yield base + first + step;
        }
      } else if (size <= largestArrayContainer) {
        for (let left = size; left > 0; left--) yield base + read(2);
      } else {
        const bits = skip(2 ** 13);
        for (let bit = 0; bit < 2 ** 16; bit++) if (hasBit(bits, bit)) yield base + bit;
      }
    }
  }
}

function vectorKey(store: ObjectStore, { storageType, pathOrInlineDv: path }: DeletionVector): string {
  if (storageType === 'p') return keyOf(store, path);
  const id = decodeZ85(path.slice(-20))
    .toString('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  return keyOf(store, `${path.slice(0, -20).replace(/.$/, '$&/')}deletion_vector_${id}.bin`);
}

async function storedBytes(store: ObjectStore, vector: DeletionVector): Promise<Buffer> {
  if (vector.storageType === 'i') return decodeZ85(vector.pathOrInlineDv);
  const key = vectorKey(store, vector);
  const file = await store.get(key);
  if (!file) throw damagedLog(store, `the deletion vector ${key} is missing`);
  const sizeFieldLength = 4;
  return file.subarray((vector.offset ?? 1) + sizeFieldLength);
}

/** The positions, from 0, of a data file's deleted rows. */
export async function deletedRows(store: ObjectStore, vector: DeletionVector): Promise<number[]> {
  const bytes = (await storedBytes(store, vector)).subarray(0, vector.sizeInBytes);
  const isWhole = bytes.length === vector.sizeInBytes && bytes.readUInt32LE(0) === portableFormatMagic;
  const rows = isWhole ? [...readBitmap(bytes.subarray(4))] : undefined;
  if (rows?.length !== vector.cardinality) throw damagedLog(store, 'a deletion vector does not match its description');
  return rows;
}
