import snappy from '@chainsafe/snappy-wasm';
import { Decompress } from 'fzstd';

/** The most that one block of Avro records or Kafka messages may hold. */
export const largestBlock = 512 * 2 ** 20;

export function blockTooLarge(): Error {
  return new Error(`a block is larger than ${largestBlock / 2 ** 20} MiB`);
}

/** Node 20's zlib has no zstd. */
export function unzstd(compressed: Uint8Array): Buffer {
  const chunks: Buffer[] = [];
  let size = 0;
  new Decompress((chunk) => {
    size += chunk.length;
    if (size > largestBlock) throw blockTooLarge();
    chunks.push(Buffer.from(chunk));
  }).push(compressed, true);
  return Buffer.concat(chunks);
}

export function unsnappy(compressed: Buffer): Buffer {
  if (snappy.decompress_len(compressed) > largestBlock) throw blockTooLarge();
  const { buffer, byteOffset, byteLength } = snappy.decompress(compressed);
  return Buffer.from(buffer, byteOffset, byteLength);
}
