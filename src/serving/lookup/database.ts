// The interface of the database that holds lookup tables.

export type Execute = (statements: string) => Promise<void>;

/** Where one major's lookup tables are. Readers see a write whole or not at all, and do not wait for it. */
export interface LookupDatabase {
  /** The SQL names of one of its tables and of an index. */
  table(name: string): string;
  index(name: string): string;
  /** The type of text that sorts by its bytes. */
  textType: string;
  createTable(name: string, columns: string[], key: string[]): string;
  /** Values go in `$1`, `$2`… in order. Nothing when a table is not there. */
  read<Row>(sql: string, values: string[]): Promise<Row[] | undefined>;
  /** One transaction, with no other writer on any server. */
  write(work: (execute: Execute) => Promise<void>): Promise<void>;
  /** Removes all of its tables, if it has any. */
  drop(): Promise<void>;
  /** Leaves no trace of deleted rows in its files. */
  compact(): Promise<void>;
  close(): void;
}
