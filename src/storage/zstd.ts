// The one zstd decoder, for files, Avro blocks, Kafka batches and Parquet pages. Node 20's zlib has none.

import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { ZSTDDecoder } from 'zstddec/stream';

const frameMagic = 0xfd2fb528;
const skippableMagic = 0x184d2a5;
const pieceBytes = 2 ** 14;

const decoder = new ZSTDDecoder();

/** Due before the decoder is used. */
export async function loadZstd(): Promise<ZSTDDecoder> {
  // Where there is a `fetch`, the decoder reads its own code through it, which takes a tenth of a second to load.
  const fetching = Object.getOwnPropertyDescriptor(globalThis, 'fetch');
  Reflect.deleteProperty(globalThis, 'fetch');
  const loading = decoder.init();
  if (fetching) Object.defineProperty(globalThis, 'fetch', fetching);
  await loading;
  return decoder;
}

/** Steps from header to header (RFC 8878) and unpacks nothing. Throws unless the file is made of whole frames. */
export function assertWholeFrames(path: string): void {
  const descriptor = openSync(path, 'r');
  const { size } = fstatSync(descriptor);
  const field = Buffer.alloc(4);
  let at = 0;
  const skip = (bytes: number): void => {
    at += bytes;
    if (at > size) throw new Error('unexpected end of file');
  };
  const take = (bytes: number): number => {
    readSync(descriptor, field, 0, bytes, at);
    skip(bytes);
    return field.readUIntLE(0, bytes);
  };
  try {
    while (at < size) {
      const magic = take(4);
      if (magic >>> 4 === skippableMagic) {
        skip(take(4));
        continue;
      }
      if (magic !== frameMagic) throw new Error('other bytes follow the packed data');
      const flags = take(1);
      const isOneSegment = (flags >> 5) & 1;
      const [dictionaryBytes = 0, sizeBytes = 0] = [[0, 1, 2, 4][flags & 3], [isOneSegment, 2, 4, 8][flags >> 6]];
      skip(1 - isOneSegment + dictionaryBytes + sizeBytes);
      for (let isLast = false; !isLast; ) {
        const header = take(3);
        const repeatsOneByte = ((header >> 1) & 3) === 1;
        skip(repeatsOneByte ? 1 : header >> 3);
        isLast = (header & 1) === 1;
      }
      const hasChecksum = flags & 4;
      if (hasChecksum) skip(4);
    }
  } finally {
    closeSync(descriptor);
  }
}

/** Unpacks as far as the caller reads. `read` gives the packed bytes from an offset, and none at their end. */
export function* unpackZstd(read: (offset: number, most: number) => Uint8Array): Generator<Uint8Array> {
  let [isWanted, idleStepsLeft] = [true, 0];
  function* pieces(): Generator<Uint8Array> {
    for (let offset = 0; isWanted; offset += pieceBytes) {
      const piece = read(offset, pieceBytes);
      if (piece.length === 0) return;
      idleStepsLeft = piece.length;
      yield piece;
    }
  }
  const steps = decoder.decodeStreaming(pieces());
  const next = (): Uint8Array | undefined => {
    for (let step = steps.next(); !step.done; step = steps.next()) {
      if (step.value.length > 0) return step.value;
      // The library reports no error. A sound step takes a byte or gives one, and a failed one repeats for ever.
      if (idleStepsLeft-- === 0) throw new Error('the packed data is invalid or fails its checksum');
    }
    return undefined;
  };
  try {
    for (let bytes = next(); bytes; bytes = next()) yield bytes;
  } finally {
    // The library frees its memory only when it reaches the end of its input, which it then finds incomplete.
    isWanted = false;
    try {
      while (idleStepsLeft >= 0 && next());
    } catch {}
  }
}

export async function* zstdBytes(path: string): AsyncGenerator<Uint8Array> {
  assertWholeFrames(path);
  await loadZstd();
  const descriptor = openSync(path, 'r');
  const piece = Buffer.alloc(pieceBytes);
  try {
    for (const bytes of unpackZstd((offset, most) => piece.subarray(0, readSync(descriptor, piece, 0, most, offset)))) {
      yield bytes;
      await setImmediate();
    }
  } finally {
    closeSync(descriptor);
  }
}
