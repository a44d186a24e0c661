import { closeSync, openSync, readSync } from 'node:fs';
import { devNull } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import { largePieceBytes, unpackedBytes } from '../../storage/compression.ts';
import type { DataFile, FileRequest } from '../../storage/data-file.ts';
import { decodedCopy, readTextPieces } from '../../storage/text-bytes.ts';
import { mapLimited } from '../../support/map-limited.ts';
import { type ReadingOptions, readingOptions } from '../reading-options.ts';
import { lineEnds, readCsvLayout } from './layout.ts';

/**
 * When DuckDB gives a whole CSV file to one thread, it silently drops everything from a quote that is never closed.
 * It does so under `parallel = false`, and when there are more than twice as many files as threads.
 */

const [quote, space] = [0x22, 0x20];
const pieceBytes = 2 ** 20;
const bytesBetweenPauses = 8 * pieceBytes;
let piece: Buffer | undefined;
let bytesSincePause = 0;

/**
 * A lone quote is a run of an odd number; in an even run, each escapes another. One that follows text leaves the file
 * outside quotes. Each that follows a boundary, or a boundary and a space, then opens or closes a cell in turn.
 */
class LoneQuotes {
  /** How many follow a boundary, since the last that follows text. */
  turns = 0;
  readonly #boundaries: Buffer;
  /** Two bytes to look back on, and a lone quote whose run may go on. */
  #carried = Buffer.from('\n\n');

  constructor(delimiters: string) {
    this.#boundaries = Buffer.from(`${delimiters}\r\n`);
  }

  add(more: Buffer): void {
    const bytes = Buffer.concat([this.#carried, more]);
    let end = bytes.length;
    while (bytes[end - 1] === quote) end--;
    this.#carried = bytes.subarray(end - 2, end + ((bytes.length - end) % 2));
    let turns = 0;
    for (let last = bytes.lastIndexOf(quote, end - 1); last >= 2; ) {
      let before = last;
      while (bytes[before] === quote) before--;
      if ((last - before) % 2 === 1) {
        if (!this.#boundaries.includes(bytes[bytes[before] === space ? before - 1 : before] as number)) {
          this.turns = turns;
          return;
        }
        turns++;
      }
      last = bytes.lastIndexOf(quote, before);
    }
    this.turns += turns;
  }
}

/** A stream costs more than a small file's bytes. */
async function readPlain(path: string, take: (bytes: Buffer) => void): Promise<void> {
  piece ??= Buffer.allocUnsafe(pieceBytes);
  const descriptor = openSync(path, 'r');
  try {
    for (let size = readSync(descriptor, piece); size > 0; size = readSync(descriptor, piece)) {
      take(piece.subarray(0, size));
      bytesSincePause += size;
      if (bytesSincePause < bytesBetweenPauses) continue;
      bytesSincePause = 0;
      await setImmediate();
    }
  } finally {
    closeSync(descriptor);
  }
}

/** False when it surely does not, which is exact for a known delimiter of one byte. Throws if a packed file is damaged. */
export async function mayEndInQuote(
  file: DataFile,
  { delimiter = ',;|\t', encoding }: Pick<ReadingOptions, 'delimiter' | 'encoding'>,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  const quotes = new LoneQuotes(delimiter);
  const take = (bytes: Buffer): void => {
    signal?.throwIfAborted();
    quotes.add(bytes);
  };
  if (encoding) for await (const text of readTextPieces(file, encoding)) take(Buffer.from(text));
  else if (!file.compression) await readPlain(file.path, take);
  else {
    for await (const bytes of unpackedBytes(file, largePieceBytes(file)))
      take(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  }
  quotes.add(Buffer.from('\n'));
  return Buffer.byteLength(delimiter) === 1 ? quotes.turns % 2 === 1 : quotes.turns > 0;
}

/** Throws for a file that ends inside a quote, and for one that `verifyPacked` would refuse. */
export async function verifyCsv(
  files: DataFile[],
  { options: keys, expectedColumns, scratch }: FileRequest,
  signal: AbortSignal | undefined,
): Promise<void> {
  const options = readingOptions(keys);
  await mapLimited(files, 2, async (stored) => {
    if (!(await mayEndInQuote(stored, options, signal))) return;
    const file = options.encoding ? await decodedCopy(stored, options.encoding, scratch) : stored;
    const layout = await readCsvLayout(file, { ...options, expectedColumns });
    if (!(await mayEndInQuote(file, { delimiter: layout.delimiter }, signal))) return;
    const { rewriteCsv } = await import('./rewrite.ts');
    // DuckDB lets a space stand before an opening quote.
    const rowEnds = [...lineEnds.map((end) => `${end} `), ...lineEnds];
    await rewriteCsv(file, { ...layout, isSpaced: true }, devNull, signal, rowEnds);
  });
}
