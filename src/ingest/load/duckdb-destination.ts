// A DuckDB database that is attached to the stage's own session as `warehouse`.

import { quoteName } from '../../support/sql-text.ts';
import type { SqlSession } from '../sql-session.ts';
import {
  type Catalog,
  type Column,
  Destination,
  positionalNames,
  type StagedValues,
  type TableRef,
} from './destination.ts';

// Searching for a way to compress row ids took half of a load's time.
const compressionOf = ({ name, type }: Column): string =>
  type === 'VARCHAR' && /^_dlt_(root_|parent_)?id$/.test(name) ? ' USING COMPRESSION uncompressed' : '';

export class DuckDbDestination extends Destination {
  readonly #sql: SqlSession;

  constructor(sql: SqlSession) {
    super();
    this.#sql = sql;
  }

  run(statement: string, values?: (string | null)[]): Promise<number> {
    return this.#sql.run(statement, values);
  }

  rows<Row>(query: string, values?: string[]): Promise<Row[]> {
    return this.#sql.rows(query, values);
  }

  nameOf({ schema, table }: TableRef): string {
    return `warehouse.${quoteName(schema)}.${quoteName(table)}`;
  }

  async readCatalog(schema: string): Promise<Catalog> {
    const columns = await this.rows<{ owner: string; name: string; type: string }>(
      `SELECT lower(table_name) AS owner, lower(column_name) AS name, data_type AS type FROM duckdb_columns()
       WHERE database_name = 'warehouse' AND lower(schema_name) = lower($1) ORDER BY table_name, column_index`,
      [schema],
    );
    const catalog: Catalog = new Map();
    for (const { owner, name, type } of columns) catalog.set(owner, (catalog.get(owner) ?? new Map()).set(name, type));
    return catalog;
  }

  async ensureColumns(table: TableRef, columns: Column[]): Promise<void> {
    const existing = (await this.readCatalog(table.schema)).get(table.table.toLowerCase());
    const lacking = columns
      .filter(({ name }) => !existing?.has(name.toLowerCase()))
      .map((column) => `${quoteName(column.name)} ${column.type}${compressionOf(column)}`);
    if (existing)
      for (const column of lacking) await this.run(`ALTER TABLE ${this.nameOf(table)} ADD COLUMN ${column}`);
    else {
      await this.run(`CREATE SCHEMA IF NOT EXISTS warehouse.${quoteName(table.schema)};
        CREATE TABLE ${this.nameOf(table)} (${lacking.join(', ')})`);
    }
  }

  insert(table: TableRef, { columns, query }: StagedValues): Promise<number> {
    return this.run(
      `INSERT INTO ${this.nameOf(table)} (${columns.map(({ name }) => quoteName(name)).join(', ')}) ${query}`,
    );
  }

  protected async send({ columns, query }: StagedValues): Promise<string> {
    return this.fetch(query, columns);
  }

  protected async fetch(query: string, columns: Column[]): Promise<string> {
    return `(FROM (${query}) AS passed (${positionalNames(columns)}))`;
  }
}
