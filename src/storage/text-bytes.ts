/** A file's bytes as text. A byte-order mark names the encoding, and otherwise the server does, or it is UTF-8. */

import { closeSync, createWriteStream, openSync, readFileSync, readSync, statSync } from 'node:fs';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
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

const encodingOf = (start: Uint8Array, declared = 'UTF-8'): string => getBOMEncoding(start)?.toUpperCase() ?? declared;

/** The file's text in pieces, unpacked and without a byte-order mark. */
export async function* readTextPieces(file: DataFile, declared?: string): AsyncGenerator<string> {
  let decode: ReturnType<typeof decoderFor> | undefined;
  for await (const bytes of unpackedBytes(file)) {
    decode ??= decoderFor(file, encodingOf(bytes, declared));
    yield decode(bytes);
  }
  yield decode?.() ?? '';
}

/** A copy in plain UTF-8. */
export async function decodedCopy(file: DataFile, encoding: string | undefined, scratch: Scratch): Promise<DataFile> {
  const { pipeline } = await import('node:stream/promises');
  const { compression: _, ...rest } = file;
  const copy = { ...rest, path: scratch.newPath('.txt') };
  await pipeline(readTextPieces(file, encoding), createWriteStream(copy.path));
  return { ...copy, size: statSync(copy.path).size };
}

/** The bytes of a file so small that a stream would cost more than they do. */
export function readsAtOnce({ path, size, compression }: DataFile): Buffer | undefined {
  return compression || size > 2 ** 18 ? undefined : readFileSync(path);
}

export interface Head {
  bytes: Buffer;
  /** Whether `bytes` is the whole file. */
  isWhole: boolean;
}

export async function readHead(file: DataFile, count: number): Promise<Head> {
  if (file.compression === undefined) {
    const descriptor = openSync(file.path, 'r');
    try {
      const buffer = Buffer.allocUnsafe(Math.min(count, Math.max(file.size + 1, 256)));
      const length = readSync(descriptor, buffer);
      return { bytes: buffer.subarray(0, length), isWhole: length < buffer.length };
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
  return { bytes: Buffer.concat(pieces).subarray(0, count), isWhole: length < count };
}

export interface TextFile {
  /** In UTF-8: the file itself, which may start with a byte-order mark, or a copy. */
  file: DataFile;
  head: Head;
  /** Of the file as it is stored. */
  encoding: string;
}

export async function openText(stored: DataFile, declared: string | undefined, scratch: Scratch): Promise<TextFile> {
  const headBytes = 32_768;
  const head = await readHead(stored, headBytes);
  const encoding = encodingOf(head.bytes, declared);
  if (encoding === 'UTF-8') {
    // UTF-16 with no byte-order mark is valid UTF-8, but every other byte is zero.
    if (head.bytes.subarray(0, 4).includes(0)) throw notInEncoding(stored.name);
    return { file: stored, head, encoding };
  }
  const file = await decodedCopy(stored, encoding, scratch);
  return { file, head: await readHead(file, headBytes), encoding };
}
