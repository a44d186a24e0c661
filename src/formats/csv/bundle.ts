import { isUtf8 } from 'node:buffer';
import { appendFileSync, readFileSync, rmSync } from 'node:fs';
import type { DataFile } from '../../storage/data-file.ts';
import { anyCell, hasPlainDelimiter } from './grammar.ts';
import type { CsvLayout } from './layout.ts';

const fewestFiles = 64;
const largestUsualBytes = 16_384;
const largestFileBytes = 2 ** 19;

/**
 * The engine spends longer on opening a small file than on its rows. This copies many such files into one, without
 * their headers, and starts each row with the index of its file. It gives up, returning false, unless every row is
 * one whole line of the right width, so that whatever is odd is still found in the file that has it.
 */
export function bundleCsv(files: DataFile[], layout: CsvLayout, target: string): boolean {
  const { delimiter, header, recordsToSkip } = layout;
  const isPlain = hasPlainDelimiter(layout) && recordsToSkip === 1 && header.length > 1;
  const areSmall =
    files.every(({ size, compression }) => !compression && size <= largestFileBytes) &&
    files.reduce((sum, { size }) => sum + size, 0) <= files.length * largestUsualBytes;
  if (files.length < fewestFiles || !isPlain || !areSmall) return false;

  const field = anyCell(delimiter);
  const wholeRow = new RegExp(`^${field}(?:[${delimiter}]${field}){${header.length - 1}}$`);
  let batch = '';
  for (const [index, { path }] of files.entries()) {
    const bytes = readFileSync(path);
    const [first = '', ...rows] = bytes.toString('latin1').split(/\r?\n/);
    const lines = rows.filter(Boolean);
    if (!isUtf8(bytes) || first.includes('\r') || lines.some((line) => line.includes('\r') || !wholeRow.test(line))) {
      rmSync(target, { force: true });
      return false;
    }
    for (const line of lines) batch += `${index}${delimiter}${line}\n`;
    if (batch.length < 2 ** 20) continue;
    appendFileSync(target, batch, 'latin1');
    batch = '';
  }
  appendFileSync(target, batch, 'latin1');
  return true;
}
