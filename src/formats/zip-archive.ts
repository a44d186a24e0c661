// Reads the entries of a zip archive.

import { promisify } from 'node:util';
import { crc32 } from 'node:zlib';
import { type Entry, open, type ZipFile } from 'yauzl';
import type { DataFile } from '../storage/data-file.ts';
import { TrothError } from '../support/errors.ts';

const mostEntries = 100_000;
// Real tables shrink up to about 100 times. Only files built to fill a disk pass both of these.
const greatestExpansion = 250;
const expansionFreeBytes = 256 * 2 ** 20;

export interface ZipEntry {
  name: string;
  /** Throws at the end if the bytes differ from what the archive recorded. */
  read(): AsyncIterable<Buffer>;
}

function listEntries(zip: ZipFile): Promise<Entry[]> {
  return new Promise((resolve, reject) => {
    const entries: Entry[] = [];
    zip.on('error', reject).on('end', () => resolve(entries));
    zip.on('entry', (entry) => {
      entries.push(entry);
      zip.readEntry();
    });
    zip.readEntry();
  });
}

async function* readEntry(zip: ZipFile, entry: Entry): AsyncIterable<Buffer> {
  if (entry.isEncrypted()) throw new Error(`${entry.fileName} is protected by a password`);
  const stream = await promisify<Entry, NodeJS.ReadableStream>(zip.openReadStream.bind(zip))(entry);
  let checksum = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    checksum = crc32(chunk, checksum);
    yield chunk;
  }
  if (checksum !== entry.crc32) throw new Error(`${entry.fileName} is damaged`);
}

function refuse({ name }: DataFile, what: string): never {
  throw new TrothError('limit-exceeded', `${name} ${what}`, { hint: 'If it is sound, unpack it and check its files.' });
}

const inPlainWords = (cause: Error): Error =>
  /^End of central directory/.test(cause.message)
    ? new Error('it is empty, cut off or of another format', { cause })
    : cause;

/** Lends `work` an archive's entries. Their names are only labels: nothing is written under them. */
export async function withZipEntries<Result>(
  file: DataFile,
  work: (entries: ZipEntry[]) => Promise<Result>,
): Promise<Result> {
  const zip = await new Promise<ZipFile>((resolve, reject) =>
    open(file.path, { lazyEntries: true, autoClose: false }, (error, opened) =>
      error ? reject(inPlainWords(error)) : resolve(opened),
    ),
  );
  try {
    if (zip.entryCount > mostEntries) refuse(file, `holds more than ${mostEntries} entries`);
    const entries = await listEntries(zip);
    // The reader stops an entry that runs past its recorded size, so these figures bind.
    const expanded = entries.reduce((bytes, entry) => bytes + entry.uncompressedSize, 0);
    if (expanded > Math.max(file.size * greatestExpansion, expansionFreeBytes)) {
      refuse(file, `would expand to more than ${greatestExpansion} times its size`);
    }
    return await work(entries.map((entry) => ({ name: entry.fileName, read: () => readEntry(zip, entry) })));
  } finally {
    zip.close();
  }
}
