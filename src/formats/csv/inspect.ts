/** One pass over a whole CSV file, which settles how it is to be read before any row is used. */

import type { DataFile } from '../../storage/data-file.ts';
import { TrothError } from '../../support/errors.ts';
import { looksFolded } from './folded-rows.ts';
import { type CsvLayout, isRegularRecord } from './layout.ts';
import { type QuoteFault, type RecordReader, visitRecords } from './records.ts';

export interface CsvInspection {
  /** False for a tab-separated file whose quotes turn out to be text. */
  hasQuotes: boolean;
  /** The engine's own reader gives just the rows that the tokeniser does. */
  isRegular: boolean;
  hasLineBreaks: boolean;
  longestRow: number;
}

const causes: Record<QuoteFault['kind'] | 'folded', string> = {
  unclosed: 'A quote is never closed, so the file may be cut off',
  closedMidCell: 'A quote is never closed: the next one is in the middle of a cell on a later line',
  folded: 'A quote opens a cell that holds whole rows, so it may be a stray one',
};

/** Whether every row has the header's width when quotes are taken for text. */
async function fitsWithoutQuotes(file: DataFile, layout: CsvLayout, signal?: AbortSignal): Promise<boolean> {
  const width = layout.header.length;
  let fits = true;
  const check = (record: RecordReader): boolean => {
    const isRow = record.line > layout.headerLine && !record.isBlankFrom(0);
    fits = !isRow || (record.cellCount >= width && record.isBlankFrom(width));
    return fits;
  };
  await visitRecords(file, { ...layout, hasQuotes: false }, check, signal);
  return fits;
}

/** Throws for whatever would lose rows: broken quoting, bytes that are not text, and a damaged packed file. */
export async function inspectCsv(file: DataFile, layout: CsvLayout, signal?: AbortSignal): Promise<CsvInspection> {
  const { delimiter, header, recordsToSkip, hasQuotes, isQuotingDeclared } = layout;
  const table = { delimiter, width: header.length };
  const found = { hasQuotes, isRegular: !layout.isSpaced, hasLineBreaks: false, longestRow: 0 };
  let [records, lineEnd, hasStrayQuote, usesQuoting] = [0, '', false, false];
  let folded: { kind: 'folded'; line: number } | undefined;

  const visit = (record: RecordReader): boolean => {
    const isData = ++records > recordsToSkip;
    lineEnd ||= record.lineEnd;
    found.isRegular &&= isRegularRecord(record, table.width, isData) && (record.lineEnd || lineEnd) === lineEnd;
    found.longestRow = Math.max(found.longestRow, record.end - record.start);
    hasStrayQuote ||= record.hasStrayQuote;
    usesQuoting ||= record.hasEscapes || (records === recordsToSkip && record.isQuoted[0] === true);
    if (record.breaks === 0) return true;
    found.hasLineBreaks = true;
    if (isData && !isQuotingDeclared && looksFolded(record.bytes, record.start, record.end, table))
      folded = { kind: 'folded', line: record.line };
    return !folded;
  };
  const fault = (await visitRecords(file, layout, visit, signal)) ?? folded;

  // The registered form of tab-separated text has no quoting, and many writers keep to it.
  const mayLackQuoting = delimiter === '\t' && !isQuotingDeclared && !usesQuoting;
  if ((fault || hasStrayQuote) && mayLackQuoting && (await fitsWithoutQuotes(file, layout, signal)))
    return { ...(await inspectCsv(file, { ...layout, hasQuotes: false }, signal)), isRegular: false };
  if (!fault) return found;
  const asWritten = fault.kind === 'folded' ? ` If the cell is right, set "quote" to '"'.` : '';
  throw new TrothError('data-unreadable', causes[fault.kind], {
    place: { file: file.name, line: fault.line },
    hint: `If the file does not quote its cells, set the server's "quote" key to none.${asWritten}`,
  });
}
