import { closeSync, openSync, readSync } from 'node:fs';
import type { DataReader, PageHeader } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import type { ColumnChunk } from './column-chunk.ts';
import { decompress } from './page-codecs.ts';

export interface PageBytes {
  chunk: ColumnChunk;
  header: PageHeader;
  /** The levels of a version 2 page, which are stored apart. */
  levels: Buffer;
  body: Buffer;
}

const longestHeader = 2 ** 14;
/** WebAssembly never gives memory back. */
const largestPage = 32 * 2 ** 20;

export function readerOf({ buffer, byteOffset, byteLength }: Buffer): DataReader {
  return { view: new DataView(buffer, byteOffset, byteLength), offset: 0 };
}

/** Lends the same memory again and again, since every 64 MB of fresh buffers costs a full garbage collection. */
export function reusedBytes(): (size: number) => Buffer {
  let memory = Buffer.allocUnsafeSlow(0);
  return (size) => {
    if (!(size >= 0 && size <= largestPage)) throw new Error('a page is too large');
    if (size > memory.length) memory = Buffer.allocUnsafeSlow(Math.ceil(size * 1.25));
    return memory.subarray(0, size);
  };
}

/** Each page is good until the next is asked for. */
export function* readPageBytes(chunks: ColumnChunk[]): Generator<PageBytes> {
  const [packed, unpacked] = [reusedBytes(), reusedBytes()];
  for (const chunk of chunks) {
    const descriptor = openSync(chunk.path, 'r');
    const readAt = (position: number, size: number): Buffer => {
      const bytes = packed(size);
      if (readSync(descriptor, bytes, 0, size, position) < size) throw new Error('a page is cut off');
      return bytes;
    };
    try {
      for (let position = chunk.start, end = position + chunk.size; position < end; ) {
        const reader = readerOf(readAt(position, Math.min(longestHeader, end - position)));
        const header = parquetHeader(reader);
        const stored = readAt(position + reader.offset, header.compressed_page_size);
        position += reader.offset + stored.length;
        const { definition_levels_byte_length: levelsSize = 0, is_compressed = true } =
          header.data_page_header_v2 ?? {};
        const body = unpacked(header.uncompressed_page_size - levelsSize);
        decompress(is_compressed && body.length > 0 ? chunk.codec : 'UNCOMPRESSED', stored.subarray(levelsSize), body);
        yield { chunk, header, levels: stored.subarray(0, levelsSize), body };
      }
    } finally {
      closeSync(descriptor);
    }
  }
}
