// Chooses a workbook's sheet, and converts it to CSV.

import { signatureOf } from '../../storage/compression.ts';
import type { DataFile, FileRequest } from '../../storage/data-file.ts';
import { ScratchWriter } from '../../storage/scratch-writer.ts';
import { SheetRows } from '../../storage/sheet-rows.ts';
import { textOption } from '../../storage/text-option.ts';
import { TrothError } from '../../support/errors.ts';
import { withZipEntries } from '../zip-archive.ts';
import { readRows } from './read-rows.ts';
import { openWorkbook, type Sheet, type Workbook } from './workbook.ts';

interface Preview {
  sheet: Sheet;
  /** Of the widest of the first rows. Zero for an empty sheet. */
  width: number;
  /** The most declared column names in any one of them. */
  matches: number;
}

const previewedRows = 100;
const looseName = (name = ''): string => name.normalize().trim().toLowerCase();
const namesOf = (sheets: Sheet[]): string => sheets.map(({ name }) => `"${name}"`).join(', ');

async function preview(workbook: Workbook, sheet: Sheet, columns: string[]): Promise<Preview> {
  const expected = new Set(columns.map(looseName));
  let [width, matches, rows] = [0, 0, 0];
  await readRows(workbook, sheet, {
    onRow(cells) {
      if (++rows > previewedRows) return;
      width = Math.max(width, cells.length);
      matches = Math.max(matches, new Set(cells.map(looseName).filter((name) => expected.has(name))).size);
    },
    isDone: () => rows >= previewedRows,
  });
  return { sheet, width, matches };
}

/** The declared sheet, or else the one visible sheet whose header fits the contract best. */
async function chooseSheet(workbook: Workbook, { name }: DataFile, request: FileRequest): Promise<Preview> {
  const { sheets } = workbook;
  const declared = textOption(request, 'sheet');
  if (declared !== undefined) {
    const sheet = sheets.find((each) => looseName(each.name) === looseName(declared)) ?? sheets[Number(declared) - 1];
    if (sheet) return preview(workbook, sheet, []);
    throw new TrothError('sheet-missing', `${name} has no sheet "${declared}"`, { hint: `It has ${namesOf(sheets)}.` });
  }
  const visible = sheets.filter(({ isHidden }) => !isHidden);
  const previews = await Promise.all(visible.map((sheet) => preview(workbook, sheet, request.expectedColumns)));
  const most = Math.max(...previews.map(({ matches }) => matches));
  const [best, ...rivals] = previews.filter(({ width, matches }) => width > 0 && matches === most);
  if (!best) throw new TrothError('data-missing', `${name} has no visible sheet with data`);
  if (rivals.length === 0) return best;
  const names = namesOf([best, ...rivals].map(({ sheet }) => sheet));
  throw new TrothError('sheet-ambiguous', `The sheets ${names} of ${name} fit the contract equally well`, {
    hint: 'Set sheet on the server to the one to check.',
  });
}

const csvField = (text = ''): string => (/[",\r\n]|^\s|\s$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

/** One record per sheet row, empty and title rows included, so that a record's number is its row's. */
async function writeSheet(
  workbook: Workbook,
  sheet: Sheet,
  width: number,
  file: DataFile,
  request: FileRequest,
): Promise<DataFile> {
  const writer = new ScratchWriter(request, file.name, '.csv');
  const sheetRows = new SheetRows();
  let [written, widest, extraLines] = [0, width, 0];
  await readRows(workbook, sheet, {
    onRow(cells, rowNumber) {
      if (!cells.some((cell) => cell?.trim())) return;
      widest = Math.max(widest, cells.length);
      for (written++; written < rowNumber; written++) writer.writeLine('');
      let line = csvField(cells[0]);
      for (let column = 1; column < width; column++) line += `,${csvField(cells[column])}`;
      writer.writeLine(line);
      sheetRows.add(rowNumber + extraLines, rowNumber);
      if (line.includes('\n')) extraLines += line.split('\n').length - 1;
    },
    onMissingResult(reference) {
      const message = `The formula in cell ${reference} of the sheet "${sheet.name}" in ${file.name} has no stored result`;
      throw new TrothError('data-unreadable', message, {
        hint: 'Open the workbook in a spreadsheet program and save it.',
      });
    },
  });
  if (widest === width) return { ...file, ...writer.finish(), sheetRows };
  writer.discard();
  return writeSheet(workbook, sheet, widest, file, request);
}

export async function workbookToCsv(file: DataFile, request: FileRequest, notes: string[]): Promise<DataFile> {
  if (signatureOf(file.path) === 'office') {
    throw new TrothError('data-unreadable', `${file.name} is an old .xls workbook, or is protected by a password`, {
      hint: 'Save it as .xlsx without a password.',
    });
  }
  return withZipEntries(file, async (entries) => {
    const workbook = await openWorkbook(entries);
    const { sheet, width } = await chooseSheet(workbook, file, request);
    notes.push(`Read the sheet "${sheet.name}" of ${file.name}`);
    return writeSheet(workbook, sheet, width, file, request);
  });
}
