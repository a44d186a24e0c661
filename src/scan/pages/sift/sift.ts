import { isUtf8 } from 'node:buffer';
import { type ColumnChunk, numbersIn, rowsIn } from '../../../formats/parquet/column-chunk.ts';
import { type PageTexts, readTexts } from '../../../formats/parquet/text-pages.ts';
import { nullLength } from '../../../formats/texts.ts';
import { sampleSize } from '../../../sql/samples.ts';
import type { Passing } from '../../passing.ts';
import { TextKeys } from '../../text-keys.ts';
import { textSieve } from './text-sieve.ts';

/** One pass over a text column's pages, which picks out the rows that SQL has to judge. It gives no verdict itself. */

export interface SiftRequest {
  chunks: ColumnChunk[];
  passing: Passing[];
  /** Set when its duplicates are counted. */
  keys: { nullIsKey: boolean } | undefined;
}

export interface DoubtedRow {
  position: number;
  text: string | null;
  /** How many rows it stands for. */
  weight: number;
}

export interface Sifted {
  doubted: DoubtedRow[];
  /** The positions of the keys that may repeat. Unset when they are too many. */
  suspects: number[] | undefined;
}

const mostDoubted = { rows: 500_000, bytes: 64 * 2 ** 20 };

class DoubtedRows {
  readonly texts: DoubtedRow[] = [];
  /** Past the first few, a null only adds to the weight of the last. */
  readonly nulls: DoubtedRow[] = [];
  #bytes = 0;
  #rowsSeen = 0;

  add({ view, starts, lengths, firstRow }: PageTexts, rows: number[]): void {
    this.#rowsSeen += lengths.length;
    // Handing a row to SQL costs ten times what the pages save on one.
    const most = Math.min(1000 + this.#rowsSeen / 50, mostDoubted.rows);
    for (const row of rows) {
      const length = lengths[row] as number;
      if (length !== nullLength) {
        const value = Buffer.from(view.buffer, view.byteOffset + (starts[row] as number), length);
        if (!isUtf8(value)) throw new Error('a value is not UTF-8');
        this.texts.push({ position: firstRow + row, text: value.toString(), weight: 1 });
        this.#bytes += length;
        if (this.texts.length > most || this.#bytes > mostDoubted.bytes) throw new Error('too many rows are in doubt');
      } else if (this.nulls.length < sampleSize) this.nulls.push({ position: firstRow + row, text: null, weight: 1 });
      else (this.nulls[sampleSize - 1] as DoubtedRow).weight++;
    }
  }
}

/** Throws where the pages are no help. */
export function sift(request: SiftRequest): Sifted {
  const [sieve, doubted] = [textSieve(request.passing), new DoubtedRows()];
  const keys = request.keys && new TextKeys(rowsIn(request.chunks), request.keys.nullIsKey);
  for (const texts of readTexts(request.chunks)) {
    doubted.add(texts, sieve(texts));
    keys?.add(texts);
  }
  const rows = keys?.suspects();
  return { doubted: [...doubted.texts, ...doubted.nulls], suspects: rows && numbersIn(request.chunks, rows) };
}
