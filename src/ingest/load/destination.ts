// Where rows are loaded. Every decision is made on the stage, so a destination only reads, inserts, updates and deletes.

import { quoteName } from '../../support/sql-text.ts';

/** Types are DuckDB's, whatever the destination calls them. */
export interface Column {
  name: string;
  type: string;
}

export interface TableRef {
  schema: string;
  table: string;
}

/** Table name to column name to type, all names in lower case. */
export type Catalog = Map<string, Map<string, string>>;

/** Rows of the stage, as a query with one value for each of a table's `columns`. */
export interface StagedValues {
  columns: Column[];
  query: string;
}

/** Every top-level row and child row has one. */
export const rowId = '_dlt_id';

/** A table's child tables at any depth, parents first. */
export function childTablesOf(catalog: Catalog, table: string): string[] {
  return [...catalog]
    .filter(([name, columns]) => name.startsWith(`${table}__`) && columns.has('_dlt_parent_id'))
    .map(([name]) => name)
    .sort((a, b) => a.split('__').length - b.split('__').length);
}

/** `k0, k1, …`, as a relation's columns are called on their way between the stage and a destination. */
export const positionalNames = (columns: unknown[]): string => columns.map((_, index) => `k${index}`).join(', ');

export abstract class Destination {
  #named = 0;

  /** Runs a statement in the destination's own SQL, and resolves to the number of rows changed. */
  abstract run(statement: string, values?: (string | null)[]): Promise<number>;
  abstract rows<Row>(query: string, values?: string[]): Promise<Row[]>;
  abstract readCatalog(schema: string): Promise<Catalog>;
  /** Creates the table, or adds the columns that it lacks. */
  abstract ensureColumns(table: TableRef, columns: Column[]): Promise<void>;
  /** Resolves to the number of rows that the destination says it took. */
  abstract insert(table: TableRef, rows: StagedValues): Promise<number>;
  /** A table in the destination's own SQL. */
  abstract nameOf(table: TableRef): string;
  /** Gives the destination's SQL a relation of staged rows, with positional names. */
  protected abstract send(rows: StagedValues): Promise<string>;
  /** Gives the stage a relation of a query's rows, with positional names. */
  protected abstract fetch(query: string, columns: Column[]): Promise<string>;

  quote(name: string): string {
    return quoteName(name);
  }

  /** A type in the destination's own SQL. */
  typeName(type: string): string {
    return type.toLowerCase();
  }

  /** Keeps a query's rows until the load ends, and resolves to their name. */
  protected async temporary(query: string): Promise<string> {
    const name = `troth_rows_${this.#named++}`;
    await this.run(`CREATE TEMP TABLE ${name} AS ${query}`);
    return name;
  }

  /** A relation for the stage of some columns of the rows that equal a row of `matching`, or else of all rows. */
  async read(table: TableRef, columns: Column[], matching?: StagedValues, limit?: number): Promise<string> {
    const list = columns.map(({ name }) => `stored.${this.quote(name)}`).join(', ');
    const query = `SELECT ${list} FROM ${this.nameOf(table)} AS stored${await this.#where(matching)}${limit ? ` LIMIT ${limit}` : ''}`;
    const names = columns.map(({ name }, index) => `k${index} AS ${quoteName(name)}`);
    return `(SELECT ${names.join(', ')} FROM ${await this.fetch(query, columns)})`;
  }

  /** Deletes the rows that equal a row of `matching`, or else all, and their rows in `children`, which go parents first. */
  async delete(table: TableRef, matching?: StagedValues, children: string[] = []): Promise<number> {
    const rows = `FROM ${this.nameOf(table)} AS stored${await this.#where(matching)}`;
    const doomed = matching && children.length > 0 && (await this.temporary(`SELECT ${rowId} ${rows}`));
    const depthOf = (name: string): number => name.split('__').length;
    for (const child of children) {
      const ofDoomed = doomed ? ` WHERE _dlt_parent_id IN (SELECT ${rowId} FROM ${doomed})` : '';
      const orphans = `FROM ${this.nameOf({ ...table, table: child })}${ofDoomed}`;
      if (doomed && children.some((other) => depthOf(other) > depthOf(child))) {
        await this.run(`INSERT INTO ${doomed} SELECT ${rowId} ${orphans}`);
      }
      await this.run(`DELETE ${orphans}`);
    }
    return this.run(`DELETE ${rows}`);
  }

  /** Sets the second of the two `columns` in the rows that the first one finds. */
  async update(table: TableRef, rows: StagedValues): Promise<number> {
    const [id, column] = rows.columns.map(({ name }) => this.quote(name));
    return this.run(
      `UPDATE ${this.nameOf(table)} AS stored SET ${column} = sent.k1 FROM ${await this.send(rows)} AS sent WHERE stored.${id} = sent.k0`,
    );
  }

  async #where(matching: StagedValues | undefined): Promise<string> {
    if (!matching) return '';
    const equal = matching.columns.map(({ name }, index) => `stored.${this.quote(name)} = sent.k${index}`);
    return ` WHERE EXISTS (SELECT 1 FROM ${await this.send(matching)} AS sent WHERE ${equal.join(' AND ')})`;
  }
}
