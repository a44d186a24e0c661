// Data that is piped in. It is saved once, since every table and contract of a run reads the same bytes.

import { TrothError } from '../support/errors.ts';
import { Scratch } from '../support/scratch.ts';
import { unpackedBytes, withActualCompression } from './compression.ts';
import type { DataFile, FileRequest, FoundFiles } from './data-file.ts';
import type { FileFormat } from './file-formats.ts';
import { ScratchWriter } from './scratch-writer.ts';

const name = '<stdin>';

/** On the first bytes as Latin-1, with no NUL, so that text in UTF-16 matches too. */
const signatures: [RegExp, FileFormat][] = [
  [/^PAR1/, 'parquet'],
  [/^(ARROW1|\xff{4})/, 'arrow'],
  [/^Obj\cA/, 'avro'],
  [/^PK\cC\cD/, 'xlsx'],
  [/^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*(\{|\[\s*[{\]])/, 'json'],
];

async function formatOfContent(file: DataFile): Promise<FileFormat> {
  for await (const bytes of unpackedBytes(file)) {
    const start = Buffer.from(bytes.subarray(0, 4096)).toString('latin1').replaceAll('\0', '');
    return signatures.find(([signature]) => signature.test(start))?.[1] ?? 'csv';
  }
  throw new TrothError('data-missing', 'Nothing was piped to stdin');
}

async function save({ settings, signal }: FileRequest): Promise<FoundFiles> {
  if (process.stdin.isTTY) throw new TrothError('data-missing', 'Nothing was piped to stdin');
  signal?.addEventListener('abort', () => process.stdin.destroy(signal.reason), { once: true });
  const written = await new ScratchWriter({ scratch: new Scratch(), settings, signal }, name).writeAll(process.stdin);
  const file = withActualCompression({ name, ...written, partition: {} });
  return { location: name, files: [file], notes: [], format: await formatOfContent(file) };
}

let saved: Promise<FoundFiles> | undefined;

export async function stdinFiles(request: FileRequest): Promise<FoundFiles> {
  saved ??= save(request);
  const found = await saved;
  return { ...found, files: found.files.map((file) => ({ ...file })), notes: [] };
}
