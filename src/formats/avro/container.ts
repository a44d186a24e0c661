// Reads an Avro container file, and converts one to Parquet.

import { type FileHandle, open } from 'node:fs/promises';
import { crc32, inflateRawSync } from 'node:zlib';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import type { DataFile } from '../../storage/data-file.ts';
import type { Workspace } from '../../storage/scratch-writer.ts';
import { loadZstd } from '../../storage/zstd.ts';
import { blockTooLarge, largestBlock, unsnappy, unzstd } from '../block-codecs.ts';
import { ByteReader, EndOfBytes } from './byte-reader.ts';
import { RecordSpool } from './record-spool.ts';
import { compileRecordSchema, type RecordDecoder } from './schema.ts';

const readAhead = 2 ** 20;
const markerLength = 16;

function checkedSnappy(block: Buffer): Buffer {
  const bytes = unsnappy(block.subarray(0, -4));
  if (crc32(bytes) !== block.readUInt32BE(block.length - 4)) throw new Error('a block fails its checksum');
  return bytes;
}

const codecs = new Map<string, (block: Buffer) => Buffer>([
  ['null', (block) => block],
  ['deflate', (block) => inflateRawSync(block, { maxOutputLength: largestBlock })],
  ['snappy', checkedSnappy],
  ['zstandard', unzstd],
]);

/** The unread part of a file, brought into memory as far as a parser needs. */
class FileWindow {
  readonly #handle: FileHandle | undefined;
  #bytes: Buffer;

  /** Without a handle, `bytes` are the whole file. */
  constructor(handle: FileHandle | undefined, bytes: Buffer = Buffer.alloc(0)) {
    this.#handle = handle;
    this.#bytes = bytes;
  }

  async hasMore(): Promise<boolean> {
    return this.#bytes.length > 0 || this.#grow();
  }

  async next<Result>(parse: (reader: ByteReader) => Result): Promise<Result> {
    for (;;) {
      const reader = new ByteReader(this.#bytes);
      try {
        const result = parse(reader);
        this.#bytes = this.#bytes.subarray(reader.position);
        return result;
      } catch (error) {
        if (!(error instanceof EndOfBytes && (await this.#grow()))) throw error;
      }
    }
  }

  async #grow(): Promise<boolean> {
    if (!this.#handle) return false;
    if (this.#bytes.length > largestBlock) throw blockTooLarge();
    const { buffer, bytesRead } = await this.#handle.read(Buffer.allocUnsafe(Math.max(readAhead, this.#bytes.length)));
    this.#bytes = Buffer.concat([this.#bytes, buffer.subarray(0, bytesRead)]);
    return bytesRead > 0;
  }
}

function readHeader(reader: ByteReader): { metadata: Map<string, Buffer>; marker: Buffer } {
  if (reader.fixed(4).toString('latin1') !== 'Obj\x01')
    throw new Error('it does not start like an Avro container file');
  const metadata = new Map<string, Buffer>();
  reader.items(() => metadata.set(reader.string(), reader.fixed(reader.int())));
  return { metadata, marker: reader.fixed(markerLength) };
}

function readBlock(reader: ByteReader): { count: number; bytes: Buffer; marker: Buffer } {
  return { count: reader.int(), bytes: reader.fixed(reader.int()), marker: reader.fixed(markerLength) };
}

interface Container {
  metadata: Map<string, Buffer>;
  decoder: RecordDecoder;
  /** Calls `take` at the start of each record, which it must read. */
  eachRecord(take: (reader: ByteReader) => void): Promise<void>;
}

async function openContainer(window: FileWindow): Promise<Container> {
  const { metadata, marker } = await window.next(readHeader);
  const codec = metadata.get('avro.codec')?.toString() ?? 'null';
  const decompress = codecs.get(codec);
  if (!decompress) throw new Error(`its codec ${codec} is none of ${[...codecs.keys()].join(', ')}`);
  if (decompress === unzstd) await loadZstd();
  return {
    metadata,
    decoder: compileRecordSchema(JSON.parse(String(metadata.get('avro.schema')))),
    async eachRecord(take) {
      while (await window.hasMore()) {
        const block = await window.next(readBlock);
        if (!block.marker.equals(marker)) throw new Error('a block does not end in its marker');
        const reader = new ByteReader(decompress(block.bytes));
        for (let left = block.count; left > 0; left--) take(reader);
        if (!reader.isAtEnd) throw new Error('a block holds more than its records');
      }
    },
  };
}

/** A small container's metadata, and each of its records as JSON text. */
export async function readAvroRecords(bytes: Buffer): Promise<{ metadata: Map<string, Buffer>; records: string[] }> {
  const { metadata, decoder, eachRecord } = await openContainer(new FileWindow(undefined, bytes));
  const records: string[] = [];
  await eachRecord((reader) => records.push(decoder.read(reader)));
  return { metadata, records };
}

export async function avroToParquet(file: DataFile, database: DuckDb, workspace: Workspace): Promise<DataFile> {
  const handle = await open(file.path);
  try {
    const { decoder, eachRecord } = await openContainer(new FileWindow(handle));
    const spool = new RecordSpool(decoder, workspace, file.name);
    await eachRecord((reader) => spool.add(reader));
    return { ...file, ...(await spool.toParquet(database)) };
  } finally {
    await handle.close();
  }
}
