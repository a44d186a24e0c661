// The way from a format that the engine cannot read to Parquet: through JSON, cast to the format's own types.

import { statSync } from 'node:fs';
import type { DuckDb } from '../duckdb/duckdb.ts';
import type { DataFile } from '../storage/data-file.ts';
import { DiskBudget } from '../storage/disk-budget.ts';
import { ScratchWriter, type Workspace } from '../storage/scratch-writer.ts';
import { quoteLiteralPath, quoteName, quoteText } from '../support/sql-text.ts';

export interface SpooledColumn {
  name: string;
  /** DuckDB's name for it. */
  type: string;
  /** Set for a decimal too wide for the engine, whose `type` is text. */
  wide?: { precision: number; scale: number } | undefined;
}

const defaultRecordBytes = 2 ** 24;

/** Bytes travel as escaped text, which only a cast reads back. */
const inJson = (type: string): string => type.replace(/"[^"]*"|BLOB/g, (word) => (word === 'BLOB' ? 'VARCHAR' : word));

/** Collects records of one schema, and gives them back as a Parquet file in the schema's types. */
export class JsonSpool {
  readonly #columns: SpooledColumn[];
  readonly #lines: ScratchWriter;
  readonly #workspace: Workspace;
  readonly #source: string;
  #longest = 0;

  constructor(columns: SpooledColumn[], workspace: Workspace, source: string) {
    this.#columns = columns;
    this.#lines = new ScratchWriter(workspace, source, '.ndjson');
    this.#workspace = workspace;
    this.#source = source;
  }

  addLine(line: string): void {
    this.#longest = Math.max(this.#longest, line.length);
    this.#lines.writeLine(line);
  }

  async toParquet(database: DuckDb): Promise<Pick<DataFile, 'path' | 'size' | 'decimalTexts'>> {
    const path = this.#workspace.scratch.newPath('.parquet');
    const columns = this.#columns.map(({ name, type }) => `${quoteText(name)}: ${quoteText(inJson(type))}`);
    const typed = this.#columns.map(({ name, type }) => `${quoteName(name)}::${type} AS ${quoteName(name)}`);
    const mostBytes = Math.max(defaultRecordBytes, this.#longest * 3);
    await database.run(
      `COPY (SELECT ${typed} FROM read_ndjson(${quoteLiteralPath(this.#lines.finish().path)}, columns = {${columns}},
         maximum_object_size = ${mostBytes}, hive_partitioning = false)) TO ${quoteText(path)}`,
    );
    this.#lines.discard();
    const { size } = statSync(path);
    DiskBudget.of(this.#workspace).take(size, this.#source);
    const wide = this.#columns.flatMap(({ name, wide }) => (wide ? [[name, wide] as const] : []));
    return { path, size, ...(wide.length > 0 && { decimalTexts: Object.fromEntries(wide) }) };
  }
}
