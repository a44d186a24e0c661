// Finds the file and line of a row.

import { readFileSync } from 'node:fs';
import type { SampleLocation } from '../../checks/run.ts';
import type { Driver, Positions } from '../../sql/dialect.ts';
import type { DataFile } from '../../storage/data-file.ts';
import type { Assembly } from './assemble.ts';
import type { Part } from './part.ts';

export const rowsPerFile = 2 ** 33;
const largestFileWithLines = 8 * 2 ** 20;

interface PlacedFile {
  file: DataFile;
  headerLine: number | undefined;
}

export const placedFiles = (parts: Part[]): PlacedFile[] =>
  parts.flatMap((part) => part.files.map((file) => ({ file, headerLine: part.headerLine })));

const isSmall = ({ file }: PlacedFile): boolean => !file.compression && file.size <= largestFileWithLines;

/** Gives the line that a row is on, for a sheet, or a small file with exactly one line for each row. */
export function lineFinder(entry: PlacedFile, rowCount: number): ((row: number) => number | undefined) | undefined {
  const { file, headerLine } = entry;
  const { sheetRows } = file;
  if (sheetRows?.belowHeader(headerLine ?? 1, 0, rowCount) !== undefined)
    return (row) => sheetRows.belowHeader(headerLine ?? 1, row, rowCount);
  if (!headerLine || !isSmall(entry)) return undefined;
  const lines = readFileSync(file.path, 'latin1').trimEnd().split('\n').length;
  return lines === headerLine + rowCount ? (row) => headerLine + row : undefined;
}

/**
 * Numbers the rows of an assembly as `troth_position`. DuckDB's text readers do not say which row they are at, so
 * there the rows are counted as they pass, unless `counted` is a copy whose `troth_position` already counts them.
 */
export function positionsOf(parts: Part[], rows: string, driver: Driver, counted?: string): Positions {
  const files = placedFiles(parts);
  const counts = parts[0]?.numbering?.counts;
  if (counts) {
    return {
      from: `(SELECT *, (troth_file::BIGINT * ${rowsPerFile}) | troth_number AS troth_position FROM ${rows})`,
      column: 'troth_position',
      locate: async (positions) =>
        positions.map((position) => {
          const file = files[Math.floor(position / rowsPerFile)]?.file;
          const number = position % rowsPerFile;
          return { ...(file && { file: file.name }), [counts]: file?.sheetRows?.atLine(number) ?? number };
        }),
    };
  }

  const finders = new Map<number, ReturnType<typeof lineFinder>>();
  let rowCounts: Promise<number[]> | undefined;
  const countRows = async (): Promise<number[]> => {
    if (files.length === 1 && !files.some((entry) => isSmall(entry) || entry.file.sheetRows))
      return [Number.POSITIVE_INFINITY];
    const found = await driver.query(`SELECT troth_file, count(*) FROM ${counted ?? rows} GROUP BY ALL`);
    const byFile = new Map(found.rows.map(([file, count]) => [Number(file), Number(count)]));
    return files.map((_, index) => byFile.get(index) ?? 0);
  };
  const locate = (position: number, sizes: number[]): SampleLocation => {
    let row = position + 1;
    for (const [index, entry] of files.entries()) {
      const size = sizes[index] ?? 0;
      if (row > size) {
        row -= size;
        continue;
      }
      if (!finders.has(index)) finders.set(index, lineFinder(entry, size));
      const line = finders.get(index)?.(row);
      return { file: entry.file.name, row, ...(line && { line }) };
    }
    return {};
  };
  return {
    from: counted ?? `(SELECT *, row_number() OVER () - 1 AS troth_position FROM ${rows})`,
    column: 'troth_position',
    async locate(positions) {
      rowCounts ??= countRows();
      const sizes = await rowCounts;
      return positions.map((position) => locate(position, sizes));
    },
  };
}

/** A stored copy of some of the assembly's columns, with `troth_position` counting its rows from 0. */
export function numbered(table: string, { columns }: Assembly): string {
  const hidesRowId = columns.some(({ sqlNames: [own] }) => own.toLowerCase() === '"rowid"');
  return `(SELECT *, ${hidesRowId ? 'row_number() OVER () - 1' : 'rowid'} AS troth_position FROM ${table})`;
}

/** What follows a column that is to be one of these numbers. */
export function among(numbers: number[]): string {
  // Split from a constant, the list would be made while planning, at ten times the cost.
  return `IN (SELECT unnest(string_split(troth_list, ','))::BIGINT FROM (VALUES ('${numbers.join()}')) AS lists(troth_list))`;
}
