import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { CsvError, parse } from 'csv-parse';
import type { DataFile } from '../../storage/data-file.ts';
import { readTextPieces } from '../../storage/text-bytes.ts';
import { TrothError } from '../../support/errors.ts';
import { type CsvLayout, csvLimits, isBlank, lineEnds, withoutTrailingBlanks } from './layout.ts';

const quoted = (cell: string): string => (/[",\r\n]|^ /.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
const lineBreaksIn = (text: string): number => text.match(/\r\n|\r|\n/g)?.length ?? 0;

/**
 * The lenient, slower reader, for files with mixed line ends, lines of spaces or ragged rows. It writes a strict
 * comma-separated file with no header, in which each row is the line that it started on, its text if it is ragged,
 * and as many fields as the header has. Returns how many rows are ragged.
 */
export async function rewriteCsv(
  file: DataFile,
  layout: CsvLayout,
  target: string,
  signal?: AbortSignal,
  rowEnds: string[] = lineEnds,
): Promise<number> {
  const width = layout.header.length;
  let ragged = 0;
  let nextLine = 1;

  async function* strictRows(records: AsyncIterable<{ record: string[]; raw: string }>): AsyncGenerator<string> {
    let toSkip = layout.recordsToSkip;
    let batch = '';
    // With one column, an empty line between values is how a missing value is written.
    let gap = '';
    for await (const { record, raw } of records) {
      const line = nextLine;
      nextLine += 1 + record.reduce((sum, cell) => sum + lineBreaksIn(cell), 0);
      if (toSkip-- > 0) continue;
      if (isBlank(record) && !(width === 1 && raw.includes('"'))) {
        if (width === 1) gap += `${line},,\n`;
        continue;
      }
      const isRagged = withoutTrailingBlanks(record, width).length !== width;
      if (isRagged) ragged++;
      const cells = Array.from({ length: width }, (_, index) => quoted(record[index] ?? ''));
      batch += `${gap}${line},${isRagged ? quoted(raw.replace(/^[\r\n]+|[\r\n]+$/g, '')) : ''},${cells.join(',')}\n`;
      gap = '';
      if (batch.length < 65_536) continue;
      yield batch;
      batch = '';
    }
    yield batch;
  }

  const parser = parse({
    delimiter: layout.isSpaced ? [`${layout.delimiter} `, layout.delimiter] : layout.delimiter,
    record_delimiter: rowEnds,
    relax_quotes: true,
    relax_column_count: true,
    max_record_size: csvLimits.rowBytes,
    raw: true,
  });
  try {
    await pipeline(readTextPieces(file), parser, strictRows, createWriteStream(target), { signal });
    return ragged;
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const causes: Record<string, string> = {
      CSV_QUOTE_NOT_CLOSED: 'A quote is never closed, so the file may be cut off',
      CSV_MAX_RECORD_SIZE: 'A row is longer than the limit of 16 MB, or a quote is never closed',
    };
    const line = Number(error.lines) - lineBreaksIn(String(error.raw ?? '').trim());
    throw new TrothError('data-unreadable', causes[error.code] ?? 'The text is not CSV', {
      place: { file: file.name, line },
    });
  }
}
