// Streams a sheet's cells as text. exceljs is slower and turns numbers into doubles; read-excel-file is slower and
// holds the whole sheet in memory.

import { numberText } from './cell-text.ts';
import { type Sheet, TextGatherer, visitPart, type Workbook } from './workbook.ts';

export interface RowReader {
  /** Gets each row that holds something. Rows count from 1, and `cells` has gaps where cells are empty. */
  onRow(cells: (string | undefined)[], rowNumber: number): void;
  /** A formula that no spreadsheet program has calculated yet. */
  onMissingResult?(reference: string): void;
  isDone?(): boolean;
}

// Excel's own limits.
const mostRows = 1_048_576;
const mostColumns = 16_384;

function columnIndex(reference: string): number {
  let column = 0;
  for (let at = 0; reference.charCodeAt(at) >= 65; at++) column = column * 26 + (reference.charCodeAt(at) & 31);
  return column - 1;
}

function cellText(
  stored: string,
  { t: type = 'n', s: style = '0' }: Record<string, string>,
  workbook: Workbook,
): string {
  if (type === 'n') return numberText(stored, workbook.meanings[Number(style)] ?? 'plain', workbook.countsFrom1904);
  if (type === 'b') return stored === '0' || stored === 'false' ? 'false' : 'true';
  if (type === 'd') return stored.replace(/T00:00:00(\.0+)?$/, '');
  const text = type === 's' ? workbook.sharedStrings[Number(stored)] : stored;
  if (text === undefined) throw new Error(`its shared text ${stored} is missing`);
  return text;
}

export function readRows(
  workbook: Workbook,
  sheet: Sheet,
  { onRow, onMissingResult, isDone }: RowReader,
): Promise<void> {
  const gatherer = new TextGatherer();
  let cells: (string | undefined)[] = [];
  let cell: Record<string, string> = {};
  let [rowNumber, column, hasFormula] = [0, -1, false];
  const open = (name: string, attributes: () => Record<string, string>): void => {
    gatherer.open(name);
    if (name === 'c') {
      cell = attributes();
      column = cell.r ? columnIndex(cell.r) : column + 1;
      hasFormula = false;
      if (column < 0 || column >= mostColumns) throw new Error(`the cell ${cell.r} lies outside a sheet`);
    } else if (name === 'row') {
      const next = Number(attributes().r ?? rowNumber + 1);
      if (!(next > rowNumber && next <= mostRows)) throw new Error(`row ${next} is out of order or past a sheet's end`);
      [rowNumber, column, cells] = [next, -1, []];
    } else if (name === 'f') {
      hasFormula = true;
    }
  };
  const close = (name: string): void => {
    gatherer.close(name);
    if (name === 'c') {
      const stored = gatherer.take();
      const text = stored && cellText(stored, cell, workbook);
      if (text) cells[column] = text;
      else if (hasFormula && cell.t !== 'str') onMissingResult?.(cell.r ?? `in row ${rowNumber}`);
    } else if (name === 'row' && cells.length > 0) {
      onRow(cells, rowNumber);
    }
  };
  return visitPart(sheet.entry, { open, close, text: (text) => gatherer.add(text) }, isDone);
}
