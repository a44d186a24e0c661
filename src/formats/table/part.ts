/** What every format's reader gives: files that are laid out alike, and the SQL for their cells. */

import { type Column, storedName, type Table } from '../../contract/model.ts';
import type { DataType } from '../../contract/physical-type.ts';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import type { ValueFormat } from '../../sql/duckdb/text-values.ts';
import type { DataFile, FileSet } from '../../storage/data-file.ts';
import { foldName } from '../../support/names.ts';
import { quoteLiteralPath } from '../../support/sql-text.ts';
import type { ReadingOptions } from '../reading-options.ts';

/** Files that one call to a DuckDB reader can read, because they are laid out alike. */
export interface Part {
  /** Empty for rows that came from memory. */
  files: DataFile[];
  /** What follows FROM. With several files, `file_index` tells them apart. It has their `pathList`. */
  scan: string;
  /** Whatever was decided about how text is read, which may depend on the other files. */
  layoutKey?: unknown;
  cells: PartCell[];
  /** `FALSE` for a part that gives no rows, and is there only for its columns and their types. */
  keep?: string | undefined;
  /** Where the reader knows it: each row's number or line in its file, from 1. */
  numbering?: { sql: string; counts: 'row' | 'line' } | undefined;
  /** A ragged row's text, and null for any other. */
  raggedText?: string | undefined;
  /** The names that each file has, where it may lack some of `cells`. */
  namesByFile?: string[][] | undefined;
  /** The line of a text file that the header is on. */
  headerLine?: number | undefined;
  /** How the files are laid out, for the prefilter. Without it, SQL reads every row. */
  bytes?: PartBytes | undefined;
}

/** A format's reading of some files, from their starts. */
export interface FormatOutline {
  parts: Part[];
  /** Gives the same parts, or others with the same cells and a copy of each file in its place. */
  verify(only?: ReadonlySet<DataFile>): Promise<Part[]>;
}

export type PartBytes =
  /** Each cell is the field in its place, which `scan` calls `c0`, `c1` and so on. */
  | { format: 'csv'; delimiter: string; hasQuotes: boolean; linesToSkip: number; nullValues: string[] }
  /** Each cell is the key of its name. */
  | {
      format: 'json';
      records: 'lines' | 'array' | 'sequence';
      /** The same cells, and then one for each of `moreKeys`, from a plain file with a record on each line. */
      reread(copy: DataFile, moreKeys: string[]): Part;
    }
  /** Each cell is the top-level column in its place. `reader` is the call that reads such a file. */
  | { format: 'parquet'; reader(copy: DataFile): string };

export type PartCell = { name: string; sql: string } & (
  | {
      holds: 'typed';
      type: DataType;
      /** The value as text, where `sql` is only the nearest double or microsecond. */
      digits?: string;
    }
  | {
      holds: 'text';
      format?: ValueFormat | undefined;
    }
  | {
      holds: 'json';
      /** The file's own type for it is JSON, so users' SQL sees it as that, with its undeclared keys. */
      isStored?: boolean;
    }
);

export interface PartRequest extends Pick<FileSet, 'loggedColumns' | 'converted'> {
  database: DuckDb;
  table: Table;
  options: ReadingOptions;
  /** Undeclared columns matter too, even those that only a late row has. */
  needsEveryColumn: boolean;
  /** The files are only some of the table's. */
  isBatch?: boolean | undefined;
  /** Undeclared columns that the first batch has, which JSON records may use without their first lines showing it. */
  knownKeys?: string[] | undefined;
  /** How the files were read, for the report. */
  notes: string[];
  signal?: AbortSignal | undefined;
}

export function pathList(files: DataFile[]): string {
  return `[${files.map(({ path }) => quoteLiteralPath(path)).join(', ')}]`;
}

export function nameFiles(files: DataFile[]): string {
  const [first, ...others] = files.filter((file) => !file.isSchemaOnly);
  return others.length > 0 ? `${first?.name} and ${others.length} more` : (first?.name ?? "the table's schema");
}

/** For each of a file's column names, the declared column that it is. An exact format wins over another case. */
export function matchColumns(names: string[], table: Table, exactly = false): (Column | undefined)[] {
  const exact = new Map(table.columns.map((column) => [storedName(column), column]));
  const present = new Set(names);
  const unclaimed = table.columns.filter((column) => !present.has(storedName(column)));
  const folded = new Map(exactly ? [] : unclaimed.map((column) => [foldName(storedName(column)), column]));
  return names.map((name) => exact.get(name) ?? folded.get(foldName(name)));
}
