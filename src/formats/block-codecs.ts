// Decompresses blocks of Avro records and Kafka messages.

import snappy from '@chainsafe/snappy-wasm';
import { unpackZstd } from '../storage/zstd.ts';

/** The most that one block of Avro records or Kafka messages may hold. */
export const largestBlock = 512 * 2 ** 20;

export function blockTooLarge(): Error {
  return new Error(`a block is larger than ${largestBlock / 2 ** 20} MiB`);
}

/** Needs `loadZstd`. */
export function unzstd(compressed: Uint8Array): Buffer {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for (const chunk of unpackZstd((offset, most) => compressed.subarray(offset, offset + most))) {
    size += chunk.length;
    if (size > largestBlock) throw blockTooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export function unsnappy(compressed: Buffer): Buffer {
  if (snappy.decompress_len(compressed) > largestBlock) throw blockTooLarge();
  const { buffer, byteOffset, byteLength } = snappy.decompress(compressed);
  return Buffer.from(buffer, byteOffset, byteLength);
}
