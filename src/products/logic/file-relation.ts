// Reads a product's input files as one table.

import type { DuckDb } from '../../duckdb/duckdb.ts';
import { nameFiles } from '../../formats/table/part.ts';
import { readTable } from '../../formats/table/read-table.ts';
import type { FileSet } from '../../storage/data-file.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { typeOf } from '../manifest/column-type.ts';
import { contractColumn, contractTable } from '../manifest/to-contract.ts';
import type { DeclaredColumn } from './cast.ts';
import type { Relation } from './sandbox.ts';

export interface FileReading {
  /** CSV text is read as these types. Any other CSV column stays text. */
  columns?: DeclaredColumn[] | undefined;
  delimiter?: string | undefined;
  quote?: string | undefined;
  encoding?: string | undefined;
  skip_rows?: number | undefined;
  /** Whether a message may quote a value. */
  showsValues?: boolean | undefined;
}

const badRowMark = 'Bad row: ';

/** What is wrong with an input's rows, if that is why a query over `fileRelation` stopped. */
export function badRowIn(error: unknown): string | undefined {
  return error instanceof Error
    ? error.message.split(`Invalid Input Error: ${badRowMark}`)[1]?.split('\n')[0]
    : undefined;
}

/** CSV or Parquet files as one table, read as the checker reads them. A value that is not its type stops the query. */
export async function fileRelation(database: DuckDb, fileSet: FileSet, reading: FileReading = {}): Promise<Relation> {
  const { columns: declared = [], delimiter, quote, encoding, skip_rows: skipRows, showsValues = false } = reading;
  const table = contractTable('input', {
    columns: declared.map((column) => contractColumn(column.name, typeOf(column))),
  });
  const keys = { delimiter, quote, encoding, skipRows };
  const request = { database, table, keys, needsEveryColumn: true, notes: [], signal: database.signal };
  const { parts, assembly } = await readTable(fileSet, request);
  const { rows, columns } = assembly;
  const files = parts.flatMap((part) => part.files);
  const stop = (fault: string, text: string): string =>
    `error(${quoteText(`${badRowMark}${nameFiles(fileSet.files)} has ${fault}`)}${showsValues ? ` || ': ' || to_json(left(${text}, 60))` : ''})`;

  const list = columns.map(({ stored, value, whole, sqlNames: [own, raw] }) => {
    const type = declared.find(({ name }) => name === stored.name)?.type;
    if (!value.written || !raw) return `${whole} AS ${own}`;
    const fault = `a value in ${quoteName(stored.name)} that is not ${type}`;
    return `CASE WHEN ${value.written.mistyped} THEN ${stop(fault, raw)} ELSE ${own} END AS ${own}`;
  });
  const ragged = stop('a row with more or fewer cells than its header', 'troth_ragged');
  const guard = parts.some((part) => part.raggedText)
    ? ` WHERE CASE WHEN troth_ragged IS NULL THEN true ELSE ${ragged} END`
    : '';
  // As a subquery with an offset, the guard sees every row before a filter of the logic does.
  const query = `SELECT ${list.join(', ')} FROM ${rows}${guard && `${guard} OFFSET 0`}`;
  return { query, files: files.map(({ path }) => path) };
}
