/** Works out from the start of a CSV file where its table is, and how its fields are set apart. */

import type { DataFile } from '../../storage/data-file.ts';
import { type Head, notInEncoding, readHead } from '../../storage/text-bytes.ts';
import { TrothError } from '../../support/errors.ts';
import { foldName } from '../../support/names.ts';
import type { ReadingOptions } from '../reading-options.ts';
import { type FoundHeader, filledWidth, findHeader, isBlank, median } from './find-header.ts';
import { type CsvDialect, csvLimits, RecordReader } from './records.ts';

export interface CsvLayout extends CsvDialect {
  /** The server says whether cells are quoted, so that is not doubted. */
  isQuotingDeclared: boolean;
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

export interface CsvHints extends Pick<ReadingOptions, 'delimiter' | 'skipRows' | 'hasQuotes'> {
  /** Names that the header should hold, folded. With none, it is found by its shape. */
  expectedNames: ReadonlySet<string>;
  /** Whether commas in a file of one column are decimal commas. */
  expectsNumbers?: boolean | undefined;
}

const delimiters = [',', ';', '\t', '|'];
const sampleRows = 30;

/** Whether the engine reads this record as the tokeniser does. `isData` is false for the header and what is above. */
export function isRegularRecord(record: RecordReader, width: number, isData: boolean): boolean {
  const { cellCount, starts, ends } = record;
  if (record.isPadded || record.hasStrayQuote) return false;
  // The engine counts lines where it skips them, and not records.
  if (!isData) return record.breaks === 0 && !record.hasEscapes;
  if (record.start === record.end) return width > 1;
  const endsInDelimiter = cellCount === width + 1 && starts[width] === ends[width] && !record.isQuoted[width];
  return (cellCount === width || endsInDelimiter) && !record.isBlankFrom(0);
}

interface Start {
  records: string[][];
  lines: number[];
  /** The head ended before it gave all the records that were asked for, and the file goes on. */
  isCutShort: boolean;
  isWhole: boolean;
}

function recordsIn(head: Head, dialect: CsvDialect, most: number, visit?: (record: RecordReader) => void): Start {
  const reader = new RecordReader(dialect).feed(head.bytes, head.isWhole);
  const [records, lines]: [string[][], number[]] = [[], []];
  while (records.length < most && reader.next()) {
    visit?.(reader);
    records.push(reader.texts());
    lines.push(reader.line);
  }
  // `inspectCsv` judges broken quoting. Until then, the lines are worth more than nothing.
  if (reader.fault) return recordsIn(head, { ...dialect, hasQuotes: false }, most);
  const isWhole = head.isWhole && reader.offset >= head.bytes.length;
  return { records, lines, isCutShort: records.length < most && !head.isWhole, isWhole };
}

interface Candidate extends FoundHeader {
  delimiter: string;
  /** Compared in order. */
  merits: number[];
  isCutShort: boolean;
}

function bestCandidate(head: Head, hints: CsvHints): Candidate {
  const { expectedNames, skipRows, hasQuotes = true } = hints;
  const choices =
    hints.delimiter === undefined
      ? delimiters.filter((choice) => choice === ',' || head.bytes.includes(choice))
      : [hints.delimiter];
  const read = (delimiter: string, most: number): Start =>
    recordsIn(head, { delimiter, hasQuotes, isSpaced: false }, most);
  // Nearly always the first line is the header, and nothing more need be parsed to know it.
  for (const delimiter of expectedNames.size > 1 && !skipRows ? choices : []) {
    const found = new Set(read(delimiter, 1).records[0]?.map(foldName));
    if ([...expectedNames].every((name) => found.has(name)))
      return { delimiter, index: 0, names: expectedNames.size, merits: [], isCutShort: false };
  }
  const candidates = choices.map((delimiter): Candidate => {
    const { records, isCutShort } = read(delimiter, Math.max(csvLimits.rowsAboveHeader, skipRows ?? 0) + 2);
    const found = findHeader(records, expectedNames, skipRows);
    const lengths = records.filter((record) => !isBlank(record)).map(({ length }) => length);
    const [usual, width] = [median(lengths), filledWidth(records[found.index] ?? [])];
    const regular = usual > 1 && width > 1 ? lengths.filter((length) => length === usual).length / lengths.length : 0;
    const isSure = Number(found.doubtful === undefined && width > 1);
    return { ...found, delimiter, merits: [found.names, regular, isSure, width], isCutShort };
  });
  return candidates.reduce((best, next) =>
    (next.merits.map((merit, at) => merit - (best.merits[at] ?? 0)).find(Boolean) ?? 0) > 0 ? next : best,
  );
}

function spacedShare(records: string[][]): number {
  const cells = records.flatMap((record) => record.slice(1)).filter(Boolean);
  return cells.length === 0 ? 1 : cells.filter((cell) => cell.startsWith(' ')).length / cells.length;
}

/** Unset when more of the file is needed, which `isLast` rules out. */
function layoutOf(file: DataFile, head: Head, hints: CsvHints, isLast: boolean): CsvLayout | undefined {
  const { index, doubtful, isCutShort, delimiter } = bestCandidate(head, hints);
  if (isCutShort && !isLast) return undefined;
  const dialect = { delimiter, hasQuotes: hints.hasQuotes ?? true, isSpaced: false };
  const most = index + 1 + sampleRows;
  let [count, width, isIrregular, isPadded] = [0, 0, false, false];
  const watch = (record: RecordReader): void => {
    if (count === index) [width, isPadded] = [filledWidth(record.texts()), record.isPadded];
    isIrregular ||= !isRegularRecord(record, width, count++ > index);
  };
  let start = recordsIn(head, dialect, most, watch);
  if (start.isCutShort && !isLast) return undefined;
  const written = start.records[index] ?? [];
  if (isBlank(written)) throw noHeader(file, head);
  if (written.length === 1 && hints.expectsNumbers && hints.delimiter === undefined)
    return layoutOf(file, head, { ...hints, delimiter: ';' }, isLast);
  if (doubtful !== undefined) throw unsureOfHeader(file, start, doubtful, index);

  // Some writers leave the space out before a quote.
  dialect.isSpaced =
    written.length > 1 &&
    (isPadded || spacedShare([written]) > 0.5) &&
    spacedShare(start.records.slice(index + 1)) > 0.5;
  if (dialect.isSpaced) start = recordsIn(head, dialect, most);
  const names = start.records[index] ?? written;
  const sample = start.records.slice(index + 1).filter((row) => !isBlank(row));
  // A last column may lack a name and still hold values.
  const used = Math.min(names.length, Math.max(...[names, ...sample].map(filledWidth)));
  return {
    ...dialect,
    isQuotingDeclared: hints.hasQuotes !== undefined,
    header: names.slice(0, used).map((name) => name.trim()),
    recordsToSkip: index + 1,
    headerLine: start.lines[index] ?? 1,
    sample,
    isWholeSample: start.isWhole,
    isIrregular: isIrregular || dialect.isSpaced,
  };
}

function unsureOfHeader({ name }: DataFile, { lines }: Start, doubtful: number, index: number): TrothError {
  const message = `This line may be a title, or a part of the table, which would be lost if line ${lines[index]} is the header`;
  return new TrothError('data-ambiguous', message, {
    place: { file: name, line: lines[doubtful] },
    hint: `Set "skipRows" ("skip_rows" in a pipeline or product) to the number of rows above the header, such as ${doubtful} or ${index}.`,
  });
}

function noHeader({ name }: DataFile, { bytes, isWhole }: Head): TrothError {
  const place = { file: name };
  if (!isWhole && bytes.length >= csvLimits.rowBytes) {
    const hint = 'A quote may never be closed.';
    return new TrothError('data-too-wide', 'The header is longer than the limit of 16 MB', { place, hint });
  }
  const cause = bytes.toString().trim() === '' ? 'The file is empty: it has no header' : 'No header was found';
  return new TrothError('data-unreadable', cause, { place });
}

/** `file` is UTF-8, and `head` its start. The same records decide, however long they are. */
export async function readCsvLayout(file: DataFile, head: Head, hints: CsvHints): Promise<CsvLayout> {
  const layout = layoutOf(file, head, hints, head.isWhole || head.bytes.length >= csvLimits.rowBytes);
  if (!layout) return readCsvLayout(file, await readHead(file, head.bytes.length * 8), hints);
  const { header, headerLine } = layout;
  if (header.some((name) => name.includes('\ufffd'))) throw notInEncoding(file.name, 'UTF-8', headerLine);
  if (header.length <= csvLimits.columns) return layout;
  throw new TrothError('data-too-wide', `The file has ${header.length} columns; the limit is ${csvLimits.columns}`, {
    place: { file: file.name },
  });
}
