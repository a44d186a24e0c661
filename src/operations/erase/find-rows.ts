// Finds the rows that a condition names in any copy of them, and writes Parquet files without them.

import { DuckDb } from '../../duckdb/duckdb.ts';
import type { ProductContext } from '../../products/context.ts';
import { type DeclaredColumn, emptyTable } from '../../products/logic/cast.ts';
import {
  confineToFiles,
  describeQuery,
  engineComplaint,
  isEngineError,
  parquetRelation,
  writeParquet,
} from '../../products/logic/sandbox.ts';
import { engineType, typeOf } from '../../products/manifest/column-type.ts';
import { assertReadOnlyQuery } from '../../sql/duckdb/query-guard.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteLiteralPath, quoteName, quoteText } from '../../support/sql-text.ts';

/** Which rows go: those that meet the condition, and those with one of the keys. */
export interface Selection {
  /** The types in which the condition sees these columns, whatever a copy stores them as. */
  columns: DeclaredColumn[];
  condition: string;
  keys?: ErasedKeys | undefined;
}

export interface ErasedKeys {
  columns: string[];
  /** Parquet files with those columns. */
  files: string[];
}

/** Rows with `_erase_file`, a file's place in its list, and `_erase_row`, a row's place in its file. */
export type NumberedRows = string;

const position = '_erase_file, _erase_row';
const typeNameOf = (column: DeclaredColumn): string => engineType(typeOf(column));

/** `constants` are the columns that a file leaves to its path. */
export function parquetRows(files: { path: string; constants?: Record<string, string | null> }[]): NumberedRows {
  const selects = files.map(({ path, constants = {} }, index) => {
    const added = Object.entries(constants).map(
      ([name, value]) => `, ${value === null ? 'NULL' : quoteText(value)} AS ${quoteName(name)}`,
    );
    return `(SELECT *, file_row_number AS _erase_row, ${index} AS _erase_file ${added.join('')}
      FROM read_parquet(${quoteLiteralPath(path)}, hive_partitioning = false))`;
  });
  return selects.join(' UNION ALL BY NAME ');
}

/** For rows that have their values as a JSON object in `record`. A nested field's column is `parent__field`. */
export function jsonRows(rows: NumberedRows, names: string[]): NumberedRows {
  const fields = names.map((name) => {
    const paths = [[name], name.split('__')].map((steps) =>
      quoteText(`$.${steps.map((step) => JSON.stringify(step)).join('.')}`),
    );
    return `coalesce(${paths.map((path) => `json_extract_string(record, ${path})`)}) AS ${quoteName(name)}`;
  });
  return `SELECT ${position}, ${fields} FROM (${rows})`;
}

export class RowFinder {
  readonly database: DuckDb;

  private constructor(database: DuckDb) {
    this.database = database;
  }

  /** The condition is a user's SQL, so the engine can reach only these files. */
  static async use<Result>(
    { signal }: ProductContext,
    files: string[],
    work: (finder: RowFinder) => Promise<Result>,
  ): Promise<Result> {
    const database = await DuckDb.open({ signal });
    try {
      await confineToFiles(database, files);
      return await work(new RowFinder(database));
    } finally {
      database.close();
    }
  }

  /** Why the condition cannot be asked of these rows, if it cannot. */
  async faultOn(rows: string, condition: string): Promise<string | undefined> {
    await this.database.run(`CREATE OR REPLACE VIEW candidates AS ${rows}`);
    const query = `SELECT 1 FROM candidates WHERE (\n${condition}\n)`;
    try {
      await assertReadOnlyQuery(this.database, query, ['candidates']);
      await describeQuery(this.database, query);
      return undefined;
    } catch (error) {
      return engineComplaint(error).message;
    }
  }

  /** The rows with the selection's columns in their types. One that they lack is null, as a query would show it. */
  async typed(rows: NumberedRows, columns: DeclaredColumn[]): Promise<NumberedRows> {
    const stored = new Set(
      (await describeQuery(this.database, `FROM (${rows})`)).map(({ name }) => name.toLowerCase()),
    );
    const isStored = ({ name }: DeclaredColumn): boolean => stored.has(name.toLowerCase());
    const casts = columns
      .filter(isStored)
      .map((column) => `TRY_CAST(${quoteName(column.name)} AS ${typeNameOf(column)}) AS ${quoteName(column.name)}`);
    const nulls = columns
      .filter((column) => !isStored(column))
      .map((column) => `, NULL::${typeNameOf(column)} AS ${quoteName(column.name)}`);
    return `SELECT *${casts.length > 0 ? ` REPLACE (${casts})` : ''} ${nulls.join('')} FROM (${rows})`;
  }

  /** Gives the number of matching rows by file. The other methods then speak of these rows. */
  async find(rows: NumberedRows, { columns, condition, keys }: Selection): Promise<Map<number, number>> {
    const { database } = this;
    await database.run(`CREATE OR REPLACE VIEW stored AS ${rows}`);
    await database.run(`CREATE OR REPLACE VIEW candidates AS ${await this.typed('FROM stored', columns)}`);
    const byCondition = `SELECT ${position} FROM candidates WHERE (\n${condition}\n)`;
    await assertReadOnlyQuery(database, byCondition, ['candidates']);
    const byKey = (keys?.files ?? []).map(
      (path) =>
        `SELECT ${position} FROM candidates SEMI JOIN (${parquetRelation(path).query}) USING (${keys?.columns.map(quoteName)})`,
    );
    await database
      .run(`CREATE OR REPLACE TABLE found AS ${[byCondition, ...byKey].join('\nUNION ')}`)
      .catch((error) => {
        throw isEngineError(error)
          ? new TrothError('condition-invalid', `The condition failed: ${engineComplaint(error).message}`)
          : error;
      });
    return this.#countFound();
  }

  /** Adds the rows that have one of a query's keys to those that were found. */
  async findAlso(keys: string, columns: string[]): Promise<Map<number, number>> {
    await this.database.run(`INSERT INTO found
      SELECT ${position} FROM candidates SEMI JOIN (${keys}) USING (${columns.map(quoteName)}) EXCEPT FROM found`);
    return this.#countFound();
  }

  async #countFound(): Promise<Map<number, number>> {
    const counts = await this.database.rows('SELECT _erase_file AS file, count(*) AS total FROM found GROUP BY 1');
    return new Map(counts.map(({ file, total }) => [Number(file), Number(total)]));
  }

  /** The found rows, in the selection's types. */
  get foundRows(): string {
    return `FROM candidates SEMI JOIN found USING (${position})`;
  }

  /** The texts and numbers that only the found rows hold, cut to the length that messages quote. */
  async ownValues(limit: number): Promise<string[]> {
    const columns = (await describeQuery(this.database, 'FROM stored')).filter(
      ({ name, type }) => !/^_(erase|dlt)_/.test(name) && /^(VARCHAR|JSON|UUID|\w*INT\w*|DOUBLE|DECIMAL.*)$/.test(type),
    );
    if (columns.length === 0) return [];
    const valuesOf = (join: string): string =>
      `SELECT left(unnest([${columns.map(({ name }) => `${quoteName(name)}::VARCHAR`)}]), 40) AS value FROM stored ${join} JOIN found USING (${position})`;
    const rows = await this.database.rows<{ value: string }>(
      `WITH own AS MATERIALIZED (SELECT DISTINCT value FROM (${valuesOf('SEMI')}) WHERE length(value) >= 4)
       FROM own EXCEPT FROM (${valuesOf('ANTI')}) SEMI JOIN own USING (value) LIMIT ${limit}`,
    );
    return rows.map(({ value }) => value);
  }

  /** A new file with the rows of one of the files that were not found. It lasts as long as the finder. */
  without(path: string, file: number): Promise<{ path: string; rowCount: number }> {
    return writeParquet(
      this.database,
      `SELECT * FROM read_parquet(${quoteLiteralPath(path)}, hive_partitioning = false)
       WHERE file_row_number NOT IN (SELECT _erase_row FROM found WHERE _erase_file = ${file})`,
    );
  }
}

/** Throws unless the condition is one over these columns. */
export async function assertCondition(
  context: ProductContext,
  { columns, condition }: Selection,
  subject: string,
  hint?: string,
): Promise<void> {
  const fault = await RowFinder.use(context, [], (finder) => finder.faultOn(emptyTable(columns), condition));
  if (fault) throw new TrothError('condition-invalid', `The condition does not fit ${subject}: ${fault}`, { hint });
}
