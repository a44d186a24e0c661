// Arrow IPC files and streams, Feather 2 among them, as Parquet.

import { readFile } from 'node:fs/promises';
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { decodeIPC } from '@uwdata/flechette/src/decode/decode-ipc.js';
import { createTable } from '@uwdata/flechette/src/decode/table-from-ipc.js';
import { CompressionType, setCompressionCodec } from '@uwdata/flechette/src/index.js';
import { decompressFrameSync } from 'lz4-napi';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import type { DataFile, FileRequest } from '../../storage/data-file.ts';
import { loadZstd } from '../../storage/zstd.ts';
import { TrothError } from '../../support/errors.ts';
import { blockTooLarge, largestBlock, unzstd } from '../block-codecs.ts';
import { JsonSpool } from '../json-spool.ts';
import { encoderOf } from './encoders.ts';

const largestFile = 2 ** 31 - 1;
const rowsBetweenPauses = 10_000;
const fileMark = Buffer.from('ARROW1');
const streamStart = Buffer.from('ffffffff', 'hex');
const streamEnd = Buffer.from('ffffffff00000000', 'hex');

function addCodec(type: 0 | 1, unpack: (bytes: Uint8Array) => Uint8Array): void {
  const decode = (bytes: Uint8Array, size: number): Uint8Array => {
    if (size > largestBlock) throw blockTooLarge();
    // The copy is aligned for any typed array.
    const unpacked = new Uint8Array(unpack(bytes));
    if (unpacked.length !== size) throw new Error('a compressed buffer is damaged');
    return unpacked;
  };
  setCompressionCodec(type, { decode, encode: (bytes) => bytes });
}

addCodec(CompressionType.LZ4_FRAME, (bytes) =>
  decompressFrameSync(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)),
);
addCodec(CompressionType.ZSTD, unzstd);

/** The reader takes the end of its bytes for the end of a stream, and so would pass one whose writer died. */
function assertWhole(bytes: Buffer): void {
  const startsWith = (mark: Buffer): boolean => bytes.subarray(0, mark.length).equals(mark);
  const end = startsWith(fileMark) ? fileMark : startsWith(streamStart) ? streamEnd : undefined;
  if (!end) throw new Error('it does not start as an IPC file or stream does');
  if (bytes.length <= end.length || !bytes.subarray(-end.length).equals(end)) throw new Error('it is cut off');
}

export async function arrowToParquet(file: DataFile, database: DuckDb, request: FileRequest): Promise<DataFile> {
  if (file.size > largestFile)
    throw new TrothError('limit-exceeded', `${file.name} is an Arrow file of more than 2 GiB`, {
      hint: 'Split it, or write it as Parquet.',
    });
  const [bytes] = await Promise.all([readFile(file.path), loadZstd()]);
  assertWhole(bytes);
  const messages = decodeIPC(new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length));
  // In a file every dictionary applies to every batch, and Polars writes them last.
  if (bytes.subarray(0, fileMark.length).equals(fileMark))
    messages.dictsBeforeRecord = (messages.records ?? []).map(() => messages.dictionaries?.length ?? 0);
  const table = createTable(messages, { useBigInt: true, useBigIntTimestamp: true, useDecimalInt: true });
  const columns = table.schema.fields.map((field, index) => ({
    name: field.name,
    key: `${index === 0 ? '' : ','}${JSON.stringify(field.name)}:`,
    values: table.getChildAt(index)[Symbol.iterator](),
    ...encoderOf(field),
  }));
  if (columns.length === 0) throw new Error('it has no columns');

  const spool = new JsonSpool(columns, request, file.name);
  for (let row = 1; row <= table.numRows; row++) {
    let line = '{';
    for (const { key, values, encode } of columns) line += key + encode(values.next().value);
    spool.addLine(`${line}}`);
    if (row % rowsBetweenPauses === 0) await yieldToEvents();
  }
  return { ...file, ...(await spool.toParquet(database)) };
}
