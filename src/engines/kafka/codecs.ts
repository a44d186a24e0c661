// The compression codecs that the Kafka client lacks.

import type { compressionsAlgorithms } from '@platformatic/kafka';
import { unsnappy, unzstd } from '../../formats/block-codecs.ts';
import { loadZstd } from '../../storage/zstd.ts';

type Bytes = Buffer | { buffer: Buffer };

const javaSnappyMagic = Buffer.from('\x82SNAPPY\0', 'latin1');
const javaSnappyHeaderLength = 16;

const bufferOf = (data: Bytes): Buffer => (Buffer.isBuffer(data) ? data : data.buffer);

function unsnappyBatch(bytes: Buffer): Buffer {
  if (!bytes.subarray(0, javaSnappyMagic.length).equals(javaSnappyMagic)) return unsnappy(bytes);
  const blocks: Buffer[] = [];
  for (let at = javaSnappyHeaderLength; at < bytes.length; at += 4 + bytes.readUInt32BE(at)) {
    blocks.push(unsnappy(bytes.subarray(at + 4, at + 4 + bytes.readUInt32BE(at))));
  }
  return Buffer.concat(blocks);
}

/** The client cannot read Snappy as Java producers frame it, nor zstd on Node 20. */
export async function completeCodecs({ snappy, zstd }: typeof compressionsAlgorithms): Promise<void> {
  await loadZstd();
  Object.assign(snappy, { decompressSync: (data: Bytes) => unsnappyBatch(bufferOf(data)) });
  if (!zstd.available) Object.assign(zstd, { decompressSync: (data: Bytes) => unzstd(bufferOf(data)) });
}
