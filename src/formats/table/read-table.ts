/** The one table reader, under `test`, `infer`, pipelines and products. */

import type { FileSet } from '../../storage/data-file.ts';
import { type ReadingOptions, readingOptions } from '../reading-options.ts';
import { type Assembly, assemble } from './assemble.ts';
import type { FormatOutline, Part, PartRequest } from './part.ts';

export interface TableRequest extends Omit<PartRequest, 'options'> {
  /** The server's keys, such as `delimiter` and `encoding`. */
  keys: Record<string, unknown>;
}

export interface TableRows {
  parts: Part[];
  assembly: Assembly;
}

/** What the start of each file shows. Its SQL may fail on the rest, or miss rows there, until it is verified. */
export interface TableOutline extends TableRows {
  /**
   * Reads the files through, or `only` some, and gives the same columns with rows that SQL may read. Throws for
   * damage and broken quoting.
   */
  verify(only?: Parameters<FormatOutline['verify']>[0]): Promise<TableRows>;
}

export function optionsFor({ converted }: FileSet, keys: Record<string, unknown>): ReadingOptions {
  const { nullValues, skipRows } = keys;
  return readingOptions(converted ? { nullValues, skipRows, delimiter: ',', quote: '"' } : keys);
}

async function outlineFormat(fileSet: FileSet, { keys, ...rest }: TableRequest): Promise<FormatOutline> {
  const { files, format, converted, loggedColumns } = fileSet;
  const request = { ...rest, converted, loggedColumns, options: optionsFor(fileSet, keys) };
  if (format === 'parquet') return (await import('../parquet/parts.ts')).outlineParquet(files, request);
  if (format === 'csv') return (await import('../csv/parts.ts')).outlineCsv(files, request);
  const allowsEmpty = converted || request.isBatch || files.length > 1;
  return (await import('../json/parts.ts')).outlineJson(files, request, allowsEmpty);
}

/** Reads only as much of each file as shows its columns and formats. */
export async function outlineTable(files: FileSet, request: TableRequest): Promise<TableOutline> {
  const rowsOf = async (parts: Part[]): Promise<TableRows> => ({
    parts,
    assembly: await assemble(parts, request.table, request.database, files.partitionTypes),
  });
  const format = await outlineFormat(files, request);
  const outline = await rowsOf(format.parts);
  const verifyAnew: TableOutline['verify'] = async (only) => {
    const parts = await format.verify(only);
    return parts === format.parts ? outline : rowsOf(parts);
  };
  let whole: Promise<TableRows> | undefined;
  const verify: TableOutline['verify'] = (only) => {
    if (!only) whole ??= verifyAnew();
    return whole ?? verifyAnew(only);
  };
  return { ...outline, verify };
}

/** The files' parts, verified. No query over them needs a second try. */
export async function readParts(files: FileSet, request: TableRequest): Promise<Part[]> {
  return (await outlineFormat(files, request)).verify();
}

/** The same, lined up as one table. */
export async function readTable(files: FileSet, request: TableRequest): Promise<TableRows> {
  const parts = await readParts(files, request);
  return { parts, assembly: await assemble(parts, request.table, request.database, files.partitionTypes) };
}
