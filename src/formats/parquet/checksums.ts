/** Verifies the optional checksums of a Parquet file's pages, which the engine ignores. */

import { closeSync, openSync, readSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import type { DataFile } from '../../storage/data-file.ts';
import { TrothError } from '../../support/errors.ts';
import type { ColumnChunk, Footer } from './footer.ts';
import { type Struct, ThriftReader } from './thrift.ts';

const dictionaryPage = 2;

function bytesAt(descriptor: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(descriptor, bytes, 0, length, position));
}

/** Unset for bytes that are no header, which the engine refuses if it reads them. */
function headerAt(descriptor: number, position: number, most: number, length = 256): Struct | undefined {
  try {
    return new ThriftReader(bytesAt(descriptor, position, Math.min(length, most))).struct();
  } catch {
    return length < Math.min(most, 2 ** 24) ? headerAt(descriptor, position, most, length * 16) : undefined;
  }
}

function checkChunk(descriptor: number, { start, size }: ColumnChunk): 'sound' | 'damaged' | 'unsummed' {
  for (let at = start; at < start + size; ) {
    const header = headerAt(descriptor, at, start + size - at);
    const [, type, , length, checksum] = (header ?? []) as (number | undefined)[];
    // A column that was not downloaded is a run of zeros.
    if (!header || length === undefined) return 'sound';
    at += header.end;
    if (checksum === undefined && type !== dictionaryPage) return 'unsummed';
    if (length < 0 || at + length > start + size) return checksum === undefined ? 'sound' : 'damaged';
    if (checksum !== undefined && crc32(bytesAt(descriptor, at, length)) !== checksum >>> 0) return 'damaged';
    at += length;
  }
  return 'sound';
}

export async function verifyChecksums(
  file: DataFile,
  { columns, rowGroups }: Footer,
  signal?: AbortSignal,
): Promise<void> {
  const descriptor = openSync(file.path, 'r');
  let [firstRow, hasSome] = [1, false];
  try {
    for (const { rowCount, chunks } of rowGroups) {
      for (const [index, chunk] of chunks.entries()) {
        const found = checkChunk(descriptor, chunk);
        // A writer sums every page or none.
        if (found === 'unsummed' && !hasSome) return;
        hasSome = true;
        if (found !== 'damaged') continue;
        const { name } = columns.findLast((column) => column.chunk <= index) ?? {};
        const message = `The file is damaged: a page of ${name} fails its checksum, in rows ${firstRow} to ${firstRow + rowCount - 1}`;
        throw new TrothError('data-unreadable', message, { place: { file: file.name } });
      }
      firstRow += rowCount;
      await setImmediate(undefined, { signal });
    }
  } finally {
    closeSync(descriptor);
  }
}
