import { parse } from 'csv-parse/sync';
import type { DataFile } from '../../storage/data-file.ts';
import { type Head, readHead } from '../../storage/text-bytes.ts';
import { TrothError } from '../../support/errors.ts';
import { foldName } from '../../support/names.ts';
import type { ReadingOptions } from '../reading-options.ts';

export const csvLimits = { rowBytes: 16 * 2 ** 20, columns: 10_000, rowsAboveHeader: 100 } as const;

/** Where the table is in a CSV file, and how its fields are set apart. */
export interface CsvLayout {
  delimiter: string;
  /** A space follows every delimiter, and is not part of the value. */
  isSpaced: boolean;
  /** Trimmed, and without the empty ones that a trailing delimiter makes. */
  header: string[];
  /** Records before the first row of data, blank lines and the header included. */
  recordsToSkip: number;
  headerLine: number;
  /** The first rows of data. */
  sample: string[][];
  isWholeSample: boolean;
  /** The start of the file already shows something that only the lenient reader copes with. */
  isIrregular: boolean;
}

export interface CsvHints extends Pick<ReadingOptions, 'delimiter' | 'skipRows'> {
  /** Names that the header should hold. With none, it is found by its shape. */
  expectedColumns: string[];
  /** Whether commas in a file of one column are decimal commas. */
  expectsNumbers?: boolean | undefined;
}

export const lineEnds: string[] = ['\r\n', '\n', '\r'];
const delimiters = [',', ';', '\t', '|'];
const sampleRows = 30;

export const isBlank = (record: string[]): boolean => record.every((cell) => cell.trim() === '');

export function withoutTrailingBlanks(record: string[], keep = 0): string[] {
  return record.slice(0, Math.max(keep, record.findLastIndex((cell) => cell.trim() !== '') + 1));
}

function recordsIn(
  { text, isWhole }: Pick<Head, 'text' | 'isWhole'>,
  delimiter: string | string[],
  most: number,
): string[][] {
  const records: string[][] = parse(text, {
    delimiter,
    record_delimiter: lineEnds,
    relax_quotes: true,
    relax_column_count: true,
    // The head may end inside a quoted field.
    skip_records_with_error: true,
    to: most + 1,
  });
  return isWhole && records.length <= most ? records : records.slice(0, -1);
}

interface Candidate {
  delimiter: string;
  index: number;
  /** Compared in order. */
  merits: number[];
}

/** The record that holds the most expected names; failing that, the first that is as wide as those after it. */
function bestHeader(records: string[][], delimiter: string, hints: CsvHints): Candidate {
  const expected = new Set(hints.expectedColumns.map(foldName));
  const widths = records.map((record) => withoutTrailingBlanks(record).length);
  const names = records.map((record) => new Set(record.map(foldName).filter((name) => expected.has(name))).size);
  const filled = records.filter((record) => !isBlank(record));
  const lengths = filled.map((record) => record.length);
  const usual = lengths.toSorted((a, b) => a - b)[Math.floor(lengths.length / 2)] ?? 0;
  const usualWidth = widths.filter(Boolean).toSorted((a, b) => a - b)[Math.floor(filled.length / 2)] ?? 0;
  const most = Math.max(0, ...names);
  const index =
    hints.skipRows ??
    Math.max(
      0,
      most > 0
        ? names.indexOf(most)
        : widths.findIndex((width) => width > 0 && width >= Math.min(usualWidth, 2 + usualWidth / 2)),
    );
  const regular = usual > 1 ? lengths.filter((length) => length === usual).length / lengths.length : 0;
  return { delimiter, index, merits: [names[index] ?? 0, (widths[index] ?? 0) > 1 ? regular : 0, widths[index] ?? 0] };
}

function findHeader(head: Head, hints: CsvHints): Candidate {
  const choices =
    hints.delimiter === undefined
      ? delimiters.filter((choice) => choice === ',' || head.text.includes(choice))
      : [hints.delimiter];
  // Nearly always the first line is the header, and nothing more need be parsed to know it.
  for (const delimiter of choices) {
    const [first = []] = recordsIn({ text: /^.*/.exec(head.text)?.[0] ?? '', isWhole: true }, delimiter, 1);
    const found = new Set(first.map(foldName));
    const isComplete =
      hints.expectedColumns.length > 1 && hints.expectedColumns.every((name) => found.has(foldName(name)));
    if (isComplete && !hints.skipRows) return { delimiter, index: 0, merits: [hints.expectedColumns.length] };
  }
  const most = Math.max(csvLimits.rowsAboveHeader, hints.skipRows ?? 0) + 1;
  return choices
    .map((delimiter) => bestHeader(recordsIn(head, delimiter, most), delimiter, hints))
    .reduce((best, next) =>
      (next.merits.map((merit, at) => merit - (best.merits[at] ?? 0)).find(Boolean) ?? 0) > 0 ? next : best,
    );
}

function layoutOf(head: Head, hints: CsvHints): CsvLayout | undefined {
  const found = findHeader(head, hints);
  const { index } = found;
  const read = (delimiter: string | string[]): string[][] => recordsIn(head, delimiter, index + 1 + sampleRows);
  let { delimiter } = found;
  let records = read(delimiter);
  const written = withoutTrailingBlanks(records[index] ?? []);
  if (written.length === 0 || (records.length === index + 1 && !head.isWhole)) return undefined;
  if (written.length === 1 && hints.expectsNumbers && hints.delimiter === undefined && records[index]?.length === 1) {
    delimiter = ';';
    records = read(delimiter);
  }

  const spacedShare = (some: string[][]): number => {
    const cells = some.flatMap((record) => record.slice(1)).filter(Boolean);
    return cells.length === 0 ? 1 : cells.filter((cell) => cell.startsWith(' ')).length / cells.length;
  };
  // Some writers leave the space out before a quote.
  const isSpaced = written.length > 1 && spacedShare([written]) > 0.5 && spacedShare(records.slice(index + 1)) > 0.5;
  if (isSpaced) records = read([`${delimiter} `, delimiter]);
  const header = withoutTrailingBlanks(records[index] ?? written).map((name) => name.trim());
  const rows = records.slice(index + 1);
  const breaksAbove =
    records
      .slice(0, index)
      .flat()
      .join()
      .split(/\r\n|\r|\n/).length - 1;
  const hasOddBlank = rows.some((row) => isBlank(row) && (header.length === 1 || row.join('') !== ''));
  return {
    delimiter,
    isSpaced,
    header,
    recordsToSkip: index + 1,
    headerLine: index + 1 + breaksAbove,
    sample: rows.filter((row) => !isBlank(row)),
    isWholeSample: head.isWhole && rows.length < sampleRows,
    // A quote in a title could make two readers disagree on where the data starts.
    isIrregular:
      isSpaced ||
      hasOddBlank ||
      breaksAbove > 0 ||
      records
        .slice(0, index + 1)
        .flat()
        .some((cell) => /["\r\n]/.test(cell)),
  };
}

/** Finds the header and the delimiter of a UTF-8 file. */
export async function readCsvLayout(file: DataFile, hints: CsvHints): Promise<CsvLayout> {
  const place = { file: file.name };
  for (let byteCount = 16_384; ; byteCount *= 32) {
    const head = await readHead(file, byteCount);
    const layout = layoutOf(head, hints);
    if (layout && layout.header.length > csvLimits.columns) {
      throw new TrothError(
        'data-too-wide',
        `The file has ${layout.header.length} columns; the limit is ${csvLimits.columns}`,
        { place },
      );
    }
    if (layout) return layout;
    if (head.isWhole) {
      const cause =
        head.text.trim() === ''
          ? 'The file is empty: it has no header'
          : 'No header was found; a quote may never be closed';
      throw new TrothError('data-unreadable', cause, { place });
    }
    if (byteCount >= csvLimits.rowBytes)
      throw new TrothError('data-too-wide', 'The header or the first row is longer than the limit of 16 MB', {
        place,
        hint: 'A quote may never be closed.',
      });
  }
}
