// Aligned columns for the terminal.

import { printable } from '../../report/wording.ts';

/** Columns padded to their widest cell. Those in `rightAligned` are numbers. */
export function textTable(header: string[], rows: string[][], rightAligned: boolean[] = []): string {
  const lines = [header, ...rows].map((cells) => cells.map(printable));
  const widths = header.map((_, column) =>
    lines.reduce((widest, cells) => Math.max(widest, cells[column]?.length ?? 0), 0),
  );
  const pad = (cell: string, column: number): string =>
    cell[rightAligned[column] ? 'padStart' : 'padEnd'](widths[column] ?? 0);
  return lines.map((cells) => `${cells.map(pad).join('  ').trimEnd()}\n`).join('');
}
