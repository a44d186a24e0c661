import { closeSync, openSync, readSync } from 'node:fs';
import type { DataFile } from '../../storage/data-file.ts';

/**
 * A Parquet footer is a Thrift struct in the compact protocol, whose second field is the schema. Comparing those
 * bytes tells that two files agree, far sooner than the engine can list each one's columns.
 */

const types = { byte: 3, i64: 6, double: 7, binary: 8, list: 9, struct: 12 } as const;
const schemaField = 2;
const tailBytes = 16_384;

/** The offset just past the schema. Throws on anything unexpected. */
function schemaEnd(footer: Buffer): number {
  let at = 0;
  const byte = (): number => footer.readUInt8(at++);
  const varint = (): number => {
    let value = 0;
    for (let weight = 1; ; weight *= 128) {
      const next = byte();
      value += (next & 127) * weight;
      if (next < 128) return value;
    }
  };
  const skipFields = (last?: number): void => {
    for (let header = byte(), field = 0; header !== 0; header = byte()) {
      field = header >> 4 === 0 ? varint() >> 1 : field + (header >> 4);
      // A boolean is held in its header.
      if ((header & 15) >= types.byte) skip(header & 15);
      if (field === last) return;
    }
  };
  const skip = (type: number): void => {
    if (type <= types.byte) byte();
    else if (type <= types.i64) varint();
    else if (type === types.double) at += 8;
    else if (type === types.binary) {
      const length = varint();
      at += length;
    } else if (type === types.struct) skipFields();
    else if (type === types.list) {
      const header = byte();
      for (let left = header >> 4 === 15 ? varint() : header >> 4; left > 0; left--) skip(header & 15);
    } else throw new RangeError(`A schema holds no Thrift type ${type}`);
  };
  skipFields(schemaField);
  return at;
}

function footerOf({ path, size }: DataFile): Buffer {
  const descriptor = openSync(path, 'r');
  const last = (count: number): Buffer => {
    const bytes = Buffer.allocUnsafe(Math.min(count, size));
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, size - bytes.length));
  };
  try {
    const tail = last(tailBytes);
    if (tail.toString('latin1', tail.length - 4) !== 'PAR1') throw new RangeError('The file has no plain footer');
    const length = tail.readUInt32LE(tail.length - 8) + 8;
    return length <= tail.length ? tail.subarray(-length) : last(length);
  } finally {
    closeSync(descriptor);
  }
}

/** Gives the same text only for files with the same schema. Unset for a footer that the engine must judge. */
export function schemaBytesReader(): (file: DataFile) => string | undefined {
  let latest: string | undefined;
  return (file) => {
    try {
      const footer = footerOf(file);
      if (latest !== footer.toString('latin1', 0, latest?.length ?? 0))
        latest = footer.toString('latin1', 0, schemaEnd(footer));
      return latest;
    } catch {
      return undefined;
    }
  };
}
