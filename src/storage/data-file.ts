// The types of files to read, and of requests for them.

import type { Settings } from '../config/settings.ts';
import type { Scratch } from '../support/scratch.ts';
import type { DiskBudget } from './disk-budget.ts';
import type { SheetRows } from './sheet-rows.ts';

/** What the engine reads itself. Every other format is turned into one of these first. */
export type ScanFormat = 'parquet' | 'csv' | 'json';

/** Formats in which a log or metadata says which files and rows are the table's. */
export type TableFormat = 'delta' | 'iceberg';

export interface DataFile {
  /** What the user knows it as: a path, a URL, `orders.zip/march.csv`. Free of secrets. */
  name: string;
  /** An absolute local path. Text may still be compressed with gzip or zstd. */
  path: string;
  compression?: 'gzip' | 'zstd';
  size: number;
  modifiedAt?: Date | undefined;
  /** Values from `key=value` folders or a table's log. They fill only the columns that the file lacks. */
  partition: Record<string, string | null>;
  /** A file of no rows that Troth made to carry a table's columns. Users do not know of it. */
  isSchemaOnly?: boolean;
  /** Set for a workbook's sheet, whose rows users know by their numbers. */
  sheetRows?: SheetRows;
  /** What the table calls each of a Parquet file's columns, which is empty for one that it has dropped. */
  columnNames?: string[] | undefined;
  /** Columns of a converted file that hold, as text, decimals too wide for the engine. */
  decimalTexts?: Record<string, { precision: number; scale: number }> | undefined;
}

/** A column as a table's log has it. */
export interface LoggedColumn {
  name: string;
  /** Its type in the log's own words. */
  written: string;
  /** Unset for a type that cannot be read. */
  sqlType: string | undefined;
}

/** The rest of a table that is too large to fetch at once. Each batch is to be deleted before the next is fetched. */
export interface LaterBatches<Files> {
  batches: (() => Promise<Files>)[];
  budget: DiskBudget;
  /** Of all batches, the first included. */
  fileCount: number;
  modifiedAt: Date | undefined;
}

export interface Batched<Files> {
  /** Set only under `inBatches`. */
  later?: LaterBatches<Files> | undefined;
}

export interface FileSet extends Batched<FileSet> {
  /** The resolved location, free of secrets. */
  location: string;
  format: ScanFormat;
  /** Never empty. */
  files: DataFile[];
  /** DuckDB types of partition columns, where the source declares them. */
  partitionTypes?: Record<string, string>;
  /** The other columns, where a log and not the files says what they are. */
  loggedColumns?: LoggedColumn[] | undefined;
  /** True when Troth wrote the text itself, so the contract's separator, encoding and formats do not apply. */
  converted?: boolean;
  /** What a reader of the report should know, such as the sheet, table version or offsets read. */
  notes: string[];
}

export interface FileRequest {
  /** A path, folder, glob or URL, with `{model}` and `${VAR}` already replaced. */
  location: string;
  /** The data is on stdin. Only the user can say so, never a contract. */
  isStdin?: boolean | undefined;
  /** As the contract names it (`csv`, `xlsx`, `delta`, …). Unset means by file extension. */
  format?: string | undefined;
  /** Where a relative path is looked for, in order. */
  baseFolders: string[];
  /** The server's other keys, such as `endpointUrl` and `sheet`. */
  options: Record<string, unknown>;
  /** Declared column names, which help to pick a sheet. */
  expectedColumns: string[];
  /** Set when no other column will be read. Of remote Parquet files, only these are then fetched. */
  parquetColumns?: string[] | undefined;
  /** The caller can take a large remote table a batch at a time. */
  inBatches?: boolean | undefined;
  settings: Settings;
  /** The server's name, for credentials that are set per server. */
  serverName?: string | undefined;
  /** False when only a fetched contract names the host: credentials from the settings must not go to it. */
  trusted: boolean;
  /** Downloads and converted files go here. The caller removes it. */
  scratch: Scratch;
  signal?: AbortSignal | undefined;
}

/** What is at a location, before archives are unpacked and other formats converted. */
export interface FoundFiles extends Batched<FoundFiles> {
  location: string;
  files: DataFile[];
  notes: string[];
  /** What the source says that the files are, such as an HTTP content type. */
  format?: string | undefined;
  /** The folder holds such a table, so its files were not listed. */
  tableFormat?: TableFormat | undefined;
}

/** What it takes to reach a store. */
export type StoreAccess = Pick<FileRequest, 'options' | 'settings' | 'serverName' | 'trusted' | 'signal'>;
