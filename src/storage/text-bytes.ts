import { closeSync, createWriteStream, openSync, readSync, statSync } from 'node:fs';
import { TrothError } from '../support/errors.ts';
import type { Scratch } from '../support/scratch.ts';
import { unpackedBytes } from './compression.ts';
import type { DataFile } from './data-file.ts';

export function notInEncoding(file: string, encoding = 'UTF-8', line?: number): TrothError {
  return new TrothError('data-encoding', `The text is not valid ${encoding}`, {
    place: { file, ...(line && { line }) },
    hint: 'Set the server\'s "encoding" key to the one that the file uses, such as windows-1252 or utf-16le.',
  });
}

function decoderFor(file: DataFile, encoding = 'UTF-8'): (bytes?: Uint8Array) => string {
  let decoder: TextDecoder;
  try {
    decoder = new TextDecoder(encoding, { fatal: true });
  } catch {
    throw new TrothError('server-invalid', `The encoding "${encoding}" is not known`);
  }
  return (bytes) => {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined });
    } catch {
      throw notInEncoding(file.name, encoding);
    }
  };
}

/** The file's text in pieces, unpacked and without a byte-order mark. */
export async function* readTextPieces(file: DataFile, encoding?: string): AsyncGenerator<string> {
  const decode = decoderFor(file, encoding);
  for await (const bytes of unpackedBytes(file)) yield decode(bytes);
  yield decode();
}

/** A copy in plain UTF-8. */
export async function decodedCopy(file: DataFile, encoding: string | undefined, scratch: Scratch): Promise<DataFile> {
  const { pipeline } = await import('node:stream/promises');
  const { compression: _, ...rest } = file;
  const copy = { ...rest, path: scratch.newPath('.txt') };
  await pipeline(readTextPieces(file, encoding), createWriteStream(copy.path));
  return { ...copy, size: statSync(copy.path).size };
}

export interface Head {
  text: string;
  /** Whether `text` is the whole file. */
  isWhole: boolean;
  hadByteOrderMark: boolean;
}

async function firstBytes(file: DataFile, count: number): Promise<Buffer> {
  if (file.compression === undefined) {
    const descriptor = openSync(file.path, 'r');
    try {
      const buffer = Buffer.allocUnsafe(count);
      return buffer.subarray(0, readSync(descriptor, buffer));
    } finally {
      closeSync(descriptor);
    }
  }
  const pieces: Uint8Array[] = [];
  let length = 0;
  for await (const bytes of unpackedBytes(file)) {
    pieces.push(bytes);
    length += bytes.length;
    if (length >= count) break;
  }
  return Buffer.concat(pieces).subarray(0, count);
}

/** The start of a UTF-8 file. */
export async function readHead(file: DataFile, byteCount: number): Promise<Head> {
  const bytes = await firstBytes(file, byteCount);
  // UTF-16 with no byte-order mark is valid UTF-8, but every other byte is zero.
  if (bytes.subarray(0, 4).includes(0)) throw notInEncoding(file.name);
  return {
    text: decoderFor(file)(bytes),
    isWhole: bytes.length < byteCount,
    hadByteOrderMark: bytes[0] === 0xef && bytes[1] === 0xbb,
  };
}
