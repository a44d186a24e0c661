// Turns one table's changes into the rows of a CSV file, each with whether it deletes its key and when it was committed.

import { appendFileSync, writeFileSync } from 'node:fs';
import type { Connection } from '../../sql/connection.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteText } from '../../support/sql-text.ts';
import { type SourceTable, selectFrom } from '../extract/source-table.ts';
import { type Message, type Tuple, unchanged } from './pgoutput.ts';

const keysInOneQuery = 500;
const bufferedCharacters = 2 ** 20;

const csvCell = (value: Tuple[number] | undefined): string =>
  typeof value === 'string' ? `"${value.replaceAll('"', '""')}"` : '';

export class ChangeFile {
  rowCount = 0;
  /** Whether a truncate came, so that the rows are all that the table has. */
  isComplete = false;
  readonly #path: string;
  readonly #table: SourceTable;
  readonly #keyPositions: number[];
  /** Where each of the table's columns is in the log's rows. */
  #positions: number[] = [];
  /** By key, the commit times of rows whose last change left a value out. */
  readonly #partial = new Map<string, string>();
  #buffer = '';

  constructor(path: string, table: SourceTable, key: string[]) {
    this.#path = path;
    this.#table = table;
    this.#keyPositions = key.map((name) => table.columns.indexOf(table.column(name)));
    writeFileSync(path, '');
  }

  describe(columns: string[]): void {
    this.#positions = this.#table.columns.map(({ name }) => columns.indexOf(name));
  }

  add({ old, isOldWhole, row }: Extract<Message, { kind: 'change' }>, committedAt: string): void {
    const pick = (tuple: Tuple): Tuple =>
      this.#positions.map((position) => (position < 0 ? unchanged : (tuple[position] ?? null)));
    const before = old && pick(old);
    const isKnownBefore = (index: number): boolean => isOldWhole === true || this.#keyPositions.includes(index);
    const after =
      row &&
      pick(row).map((value, index) =>
        value === unchanged && before && isKnownBefore(index) ? (before[index] ?? null) : value,
      );
    if (before && (!after || this.#keyOf(before) !== this.#keyOf(after))) {
      this.#partial.delete(this.#keyOf(before));
      this.#write(this.#onlyKey(before), true, committedAt);
    }
    if (!after) return;
    if (after.includes(unchanged)) this.#partial.set(this.#keyOf(after), committedAt);
    else {
      if (this.#partial.size > 0) this.#partial.delete(this.#keyOf(after));
      this.#write(after, false, committedAt);
    }
  }

  truncate(): void {
    writeFileSync(this.#path, '');
    this.#partial.clear();
    [this.#buffer, this.rowCount, this.isComplete] = ['', 0, true];
  }

  /** Reads the rows that the log gave only in part from the table. `snapshot` must see every change that was added. */
  async finish(snapshot: Connection): Promise<void> {
    const { columns, quote } = this.#table;
    const keyColumns = this.#keyPositions.map((position) => quote(columns[position]?.name ?? '')).join(', ');
    const partial = [...this.#partial];
    for (let start = 0; start < partial.length; start += keysInOneQuery) {
      const wanted = new Map(partial.slice(start, start + keysInOneQuery));
      const keys = [...wanted.keys()].map((key) => `(${JSON.parse(key).map(quoteText).join(', ')})`);
      const { rows } = await snapshot.query(`${selectFrom(this.#table)} WHERE (${keyColumns}) IN (${keys.join(', ')})`);
      // The client spells booleans out, and the log does not.
      const asLogged = (row: Tuple): Tuple =>
        row.map((value, index) =>
          columns[index]?.type === 'boolean' && typeof value === 'string' ? value.charAt(0) : value,
        );
      const found = new Map(rows.map(asLogged).map((row) => [this.#keyOf(row), row]));
      for (const [key, committedAt] of wanted) {
        const values: Tuple = JSON.parse(key);
        const row = found.get(key);
        this.#write(
          row ?? columns.map((_, index) => values[this.#keyPositions.indexOf(index)] ?? null),
          !row,
          committedAt,
        );
      }
    }
    this.#flush();
  }

  #keyOf(row: Tuple): string {
    const key = this.#keyPositions.map((position) => row[position]);
    if (key.every((value) => typeof value === 'string')) return JSON.stringify(key);
    throw new TrothError('key-null', `A change to ${this.#table.name} has no value for its primary key`);
  }

  #onlyKey(row: Tuple): Tuple {
    return row.map((value, index) => (this.#keyPositions.includes(index) ? value : null));
  }

  #write(row: Tuple, isDelete: boolean, committedAt: string): void {
    this.#buffer += `${row.map(csvCell).join()},${isDelete},${committedAt}\n`;
    this.rowCount++;
    if (this.#buffer.length > bufferedCharacters) this.#flush();
  }

  #flush(): void {
    appendFileSync(this.#path, this.#buffer);
    this.#buffer = '';
  }
}
