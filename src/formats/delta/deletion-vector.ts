// Reads Delta's deletion vectors.

import type { ObjectStore } from '../../storage/object-store.ts';
import { deletedPositions } from '../lake/deletion-bitmap.ts';
import type { DeletionVector } from './actions.ts';
import { damagedLog, keyOf } from './log.ts';

const z85Digits = '0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#';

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
  const rows = bytes.length === vector.sizeInBytes ? deletedPositions(bytes) : undefined;
  if (rows?.length !== vector.cardinality) throw damagedLog(store, 'a deletion vector does not match its description');
  return rows;
}
