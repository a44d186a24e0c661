// Recognises, unpacks and verifies compressed files.

import { closeSync, createReadStream, openSync, readSync, statSync } from 'node:fs';
import { pipeline } from 'node:stream';
import { describeError, TrothError } from '../support/errors.ts';
import { mapLimited } from '../support/map-limited.ts';
import type { DataFile } from './data-file.ts';
import { ScratchWriter, type Workspace } from './scratch-writer.ts';

const signatures = { '1f8b08': 'gzip', '28b52ffd': 'zstd', '504b': 'zip', d0cf11e0: 'office' } as const;

/** What a file's first bytes show it to be. Downloads often have no telling name. */
export function signatureOf(path: string): (typeof signatures)[keyof typeof signatures] | undefined {
  const start = Buffer.alloc(4);
  const handle = openSync(path, 'r');
  try {
    readSync(handle, start);
  } finally {
    closeSync(handle);
  }
  return Object.entries(signatures).find(([bytes]) => start.toString('hex').startsWith(bytes))?.[1];
}

export function withActualCompression({ compression: _, ...file }: DataFile): DataFile {
  const signature = signatureOf(file.path);
  return signature === 'gzip' || signature === 'zstd' ? { ...file, compression: signature } : file;
}

async function* gzipBytes(path: string, pieceBytes: number): AsyncGenerator<Uint8Array> {
  const gunzip = (await import('node:zlib')).createGunzip({ chunkSize: pieceBytes });
  yield* pipeline(createReadStream(path, { highWaterMark: pieceBytes }), gunzip, () => {});
  // zlib ends quietly at a later member whose first bytes are damaged.
  if (gunzip.bytesWritten < statSync(path).size) throw new Error('other bytes follow the packed data');
}

function damaged({ name, compression }: DataFile, cause: unknown): TrothError {
  const fault = compression && !(cause as NodeJS.ErrnoException).syscall ? 'is damaged or cut off' : 'cannot be read';
  return new TrothError('data-unreadable', `${name} ${fault}: ${describeError(cause)}`, { cause });
}

/** Throws at the end if the bytes differ from what a packed file recorded. */
export async function* unpackedBytes(file: DataFile, pieceBytes = 2 ** 16): AsyncGenerator<Uint8Array> {
  const { path, compression } = file;
  try {
    if (compression === undefined) yield* createReadStream(path);
    else if (compression === 'gzip') yield* gzipBytes(path, pieceBytes);
    else yield* (await import('./zstd.ts')).zstdBytes(path);
  } catch (error) {
    throw damaged(file, error);
  }
}

/** For a pass beside the scan: zlib works on another thread, and large pieces keep this one free. */
export const largePieceBytes = ({ size }: DataFile): number => Math.min(Math.max(size * 4, 2 ** 14), 2 ** 20);

/** Finds what the engine's readers miss: a wrong checksum or length in gzip, and a zstd file that is cut off. */
export async function verifyPacked(files: DataFile[], signal: AbortSignal | undefined): Promise<void> {
  await mapLimited(files, 2, async (file) => {
    signal?.throwIfAborted();
    if (file.compression === 'gzip') {
      for await (const _ of unpackedBytes(file, largePieceBytes(file))) signal?.throwIfAborted();
      return;
    }
    await import('./zstd.ts')
      .then(({ assertWholeFrames }) => assertWholeFrames(file.path))
      .catch((error) => Promise.reject(damaged(file, error)));
  });
}

/** A plain copy, for formats that need to seek. `orders.parquet.gzip` is often plain already, and comes back as is. */
export async function decompressed(named: DataFile, workspace: Workspace): Promise<DataFile> {
  const { compression, ...file } = withActualCompression(named);
  if (!compression) return file;
  const writer = new ScratchWriter(workspace, file.name);
  return { ...file, ...(await writer.writeAll(unpackedBytes({ ...file, compression }))) };
}
