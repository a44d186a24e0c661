// A resource's table in its destination, in the terms of the staged rows.

import { quoteName } from '../../support/sql-text.ts';
import { flatName } from '../naming.ts';
import type { NameRecord } from '../resource-state.ts';
import type { SqlSession } from '../sql-session.ts';
import { coalesce, fieldAs } from '../stage/convert.ts';
import type { Field, Staged } from '../stage/staged.ts';
import {
  type Catalog,
  type Column,
  childTablesOf,
  type Destination,
  rowId,
  type StagedValues,
  type TableRef,
} from './destination.ts';

/** A column and the SQL that fills it from a staged row. */
export interface Assignment extends Column {
  value: string;
}

export function valuesOf(assignments: Assignment[], relation: string): StagedValues {
  return { columns: assignments, query: `SELECT ${assignments.map(({ value }) => value).join(', ')} FROM ${relation}` };
}

/** It describes the table as it was when this load began to write. */
export class StoredTable {
  readonly destination: Destination;
  readonly ref: TableRef;
  readonly catalog: Catalog;
  /** Empty when there is no table yet. */
  readonly columns: ReadonlyMap<string, string>;
  readonly #sql: SqlSession;
  readonly #names: Map<string, string>;

  constructor(sql: SqlSession, destination: Destination, ref: TableRef, catalog: Catalog, names: NameRecord = []) {
    this.#sql = sql;
    this.destination = destination;
    this.ref = ref;
    this.catalog = catalog;
    this.columns = catalog.get(ref.table) ?? new Map();
    this.#names = new Map(names.map(([path, name]) => [JSON.stringify(path), name]));
  }

  get exists(): boolean {
    return this.columns.size > 0;
  }

  async hasRows(): Promise<boolean> {
    return (
      this.exists && (await this.#sql.count(await this.destination.read(this.ref, [this.id], undefined, 1)))[0] !== 0
    );
  }

  column(name: string): Column | undefined {
    const type = this.columns.get(name);
    return type === undefined ? undefined : { name, type };
  }

  get id(): Column {
    return this.column(rowId) ?? { name: rowId, type: 'VARCHAR' };
  }

  /** The column that holds a field, with the field's values in its type. */
  assignmentOf(field: Field): Assignment | undefined {
    const { path } = field;
    const names = [this.#names.get(JSON.stringify(path)) ?? [], path.join('__').toLowerCase(), flatName(path)].flat();
    const column = names.map((name) => this.column(name)).find(Boolean);
    return column && { ...column, value: fieldAs(field, column.type) };
  }

  /** Undefined unless each field has a column. */
  assignmentsOf(fields: Field[]): Assignment[] | undefined {
    const assignments = fields.flatMap((field) => this.assignmentOf(field) ?? []);
    return assignments.length === fields.length && fields.length > 0 ? assignments : undefined;
  }

  /** The columns that hold a field, variants included, and SQL for its text in a stored row. */
  textOf(field: Field): { columns: Column[]; text: string } | undefined {
    const main = this.assignmentOf(field)?.name;
    const names = [...this.columns.keys()].filter((name) => name === main || name.startsWith(`${main}__v_`));
    const text = coalesce(names.map((name) => `CAST(stored.${quoteName(name)} AS VARCHAR)`));
    return main === undefined ? undefined : { columns: names.flatMap((name) => this.column(name) ?? []), text };
  }

  /** A relation of stored rows for the stage's SQL. */
  read(columns: Column[], matching?: StagedValues): Promise<string> {
    return this.destination.read(
      this.ref,
      [...new Map(columns.map((column) => [column.name, column])).values()],
      matching,
    );
  }

  /** Child rows go with their parents. */
  async delete(matching?: StagedValues): Promise<number> {
    if (!this.exists) return 0;
    return this.destination.delete(this.ref, matching, childTablesOf(this.catalog, this.ref.table));
  }

  /** Deletes the rows whose ids a query of the stage gives. */
  async deleteIds(query: string): Promise<number> {
    return this.delete({ columns: [this.id], query: `FROM ${await this.#sql.materialise(query)}` });
  }

  /**
   * A relation that pairs staged rows (`_row`) with stored rows (`id`) that have the same values in these fields. No
   * row is in two pairs.
   */
  async twinsOf(staged: Staged, fields: Field[] = staged.root.fields): Promise<string> {
    const assignments = fields.flatMap((field) => this.assignmentOf(field) ?? []);
    if (assignments.length === 0) return `(SELECT NULL::BIGINT AS _row, NULL::${this.id.type} AS id LIMIT 0)`;
    // An empty cell is empty text in a warehouse and null in a product.
    const contentOf = (values: string[]): string =>
      `md5(to_json([${values.map((value) => `nullif(CAST(${value} AS VARCHAR), '')`).join(', ')}])::VARCHAR)`;
    const numbered = (id: string, values: string[], relation: string): string =>
      `(SELECT *, row_number() OVER (PARTITION BY content) AS nth FROM (SELECT ${id}, ${contentOf(values)} AS content FROM ${relation}))`;
    const stored = await this.read([this.id, ...assignments]);
    return `(SELECT _row, id FROM ${numbered(
      '_row',
      assignments.map(({ value }) => value),
      staged.root.relation,
    )}
      JOIN ${numbered(
        `${rowId} AS id`,
        assignments.map(({ name }) => quoteName(name)),
        stored,
      )} USING (content, nth))`;
  }
}
