// A query's rows, as text or as a file in one of the formats that Troth answers in.
import type { DuckDb } from '../duckdb/duckdb.ts';
import { TrothError } from '../support/errors.ts';
import { quoteName, quoteText } from '../support/sql-text.ts';
import { isoTime, type SeenColumn } from './logic/cast.ts';
import { describeQuery } from './logic/sandbox.ts';
import { dataRows } from './query/postgres/data-rows.ts';

/** `postgres` is a DataRow message of PostgreSQL's protocol for each row. */
export type ResultFormat = 'json' | 'csv' | 'parquet' | 'postgres';

/** A query that has been checked and bound. It runs when it is read. */
export interface QueryResult {
  columns: SeenColumn[];
  /** Values as text. */
  rows(limit: number): Promise<(string | null)[][]>;
  /** A file that lasts as long as the result. JSON is an array of objects, with numbers written in full. More rows than `limit` are an error. */
  write(format: ResultFormat, limit?: number): Promise<string>;
}

const copyOptions = {
  // DuckDB's own JSON writer would pass decimals through a double.
  json: "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER E'\\x01', PREFIX '[', NEW_LINE E',\\n', SUFFIX E']\\n'",
  csv: 'FORMAT csv, HEADER',
  parquet: 'FORMAT parquet',
  postgres: 'FORMAT blob',
};

const withIsoTime = (value: string, type: string): string => (/^TIMESTAMP[\w ]*$/.test(type) ? isoTime(value) : value);

/** SQL for a value's JSON text. */
export function jsonText(value: string, type: string): string {
  if (type.endsWith('[]')) {
    const items = `list_transform(${value}, lambda item: ${jsonText('item', type.slice(0, -2))})`;
    return `CASE WHEN ${value} IS NULL THEN 'null' ELSE '[' || coalesce(array_to_string(${items}, ','), '') || ']' END`;
  }
  let text = `to_json(${withIsoTime(value, type)})::VARCHAR`;
  if (/^(DECIMAL\(\d+,\d+\)|U?HUGEINT)$/.test(type)) text = `regexp_replace(${value}::VARCHAR, '^(-?)\\.', '\\10.')`;
  // JSON has no NaN or infinity.
  if (/^(DOUBLE|FLOAT)$/.test(type)) text = `CASE WHEN isfinite(${value}) THEN ${text} END`;
  return `coalesce(${text}, 'null')`;
}

export async function resultOf(database: DuckDb, view: string): Promise<QueryResult> {
  const columns = await describeQuery(database, `FROM ${view}`);
  const each = (render: (value: string, type: string) => string): string =>
    columns.map(({ name, type }) => `${render(quoteName(name), type)} AS ${quoteName(name)}`).join(', ');
  const members = columns.map(
    ({ name, type }) => `${quoteText(`${JSON.stringify(name)}:`)}, ${jsonText(quoteName(name), type)}`,
  );
  const lists = {
    json: `concat('{', ${members.join(", ',', ")}, '}')`,
    csv: each(withIsoTime),
    parquet: each((value, type) => (type === 'HUGEINT' ? `CAST(${value} AS DECIMAL(38,0))` : value)),
  };
  const select = (list: string, limit?: number): string =>
    `SELECT ${list} FROM ${view}${limit === undefined ? '' : ` LIMIT ${limit}`}`;
  return {
    columns,
    rows: (limit) =>
      database.withConnection(async (connection) => {
        const result = await connection.runAndReadAll(
          select(
            each((value, type) => `${withIsoTime(value, type)}::VARCHAR`),
            limit,
          ),
        );
        return result.getRowsJson() as (string | null)[][];
      }),
    async write(format, limit) {
      const path = database.scratch.newPath(`.${format}`);
      const most = limit && limit + 1;
      const rows = format === 'postgres' ? dataRows(select('*', most), columns) : select(lists[format], most);
      const [written] = await database.rows(`COPY (${rows}) TO ${quoteText(path)} (${copyOptions[format]})`);
      if (limit && Number(written?.Count) > limit) {
        throw new TrothError('result-too-large', `The answer has more than ${limit} rows`, { hint: 'Ask for fewer.' });
      }
      return path;
    },
  };
}
