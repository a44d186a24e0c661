import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { open } from 'node:fs/promises';

interface Frame {
  start: number;
  end: number;
  /** The low half of the content's XXH64, if the writer added it. */
  checksum: number | undefined;
}

const frameMagic = 0xfd2fb528;
const skippableMagic = 0x184d2a5;
const pieceBytes = 2 ** 16;

/** Steps from header to header (RFC 8878) and unpacks nothing. Throws unless the file is made of whole frames. */
export function zstdFrames(path: string): Frame[] {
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
    const frames: Frame[] = [];
    while (at < size) {
      const [start, magic] = [at, take(4)];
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
      const checksum = flags & 4 ? take(4) : undefined;
      frames.push({ start, end: at, checksum });
    }
    return frames;
  } finally {
    closeSync(descriptor);
  }
}

let hashes: ReturnType<typeof import('xxhash-wasm').default> | undefined;

/** Node 20's zlib has no zstd, and the decoder passes over checksums. */
export async function* zstdBytes(path: string): AsyncGenerator<Uint8Array> {
  const { Decompress } = await import('fzstd');
  hashes ??= import('xxhash-wasm').then((module) => module.default());
  const { create64 } = await hashes;
  const file = await open(path);
  try {
    for (const { start, end, checksum } of zstdFrames(path)) {
      const hash = create64();
      const ready: Uint8Array[] = [];
      const decoder = new Decompress((bytes) => {
        hash.update(bytes);
        ready.push(bytes);
      });
      for (let at = start; at < end; at += pieceBytes) {
        const piece = new Uint8Array(Math.min(pieceBytes, end - at));
        await file.read(piece, 0, piece.length, at);
        decoder.push(piece, at + pieceBytes >= end);
        yield* ready.splice(0);
      }
      if (checksum !== undefined && BigInt.asUintN(32, hash.digest()) !== BigInt(checksum))
        throw new Error('incorrect data check');
    }
  } finally {
    await file.close();
  }
}
