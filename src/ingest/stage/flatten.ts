// Flattens records into rows and child rows.

import { hash } from 'node:crypto';
import { TrothError } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';
import type { Scratch } from '../../support/scratch.ts';
import { ExactNumber, markedNumber, numberMark, stringifyExactJson } from '../extract/exact-json.ts';
import type { SourceRecord } from '../source-config.ts';
import {
  addPart,
  addWrittenNumber,
  booleanKind,
  doubleKind,
  fieldOf,
  flattenLimits,
  integerKind,
  type Key,
  nullPathsOf,
  Table,
  textKind,
  tooMany,
} from './record-shape.ts';
import type { Cells } from './spool.ts';
import type { Extras, StagedTable } from './staged.ts';

/** The same for equal records, whatever the order of their keys. */
function contentHash(record: SourceRecord): string {
  const sorted = (_: string, value: unknown): unknown => {
    if (typeof value === 'bigint') return String(value);
    return isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  };
  return hash('md5', JSON.stringify(record, sorted).replaceAll(numberMark, '#'), 'base64url');
}

/** Turns nested records into flat tables: objects into columns, lists into child tables. */
export class Flattener {
  readonly #scratch: Scratch;
  readonly #extras: Extras;
  readonly #root: Table;
  readonly #tables: Table[];
  #rows = 0;
  #rootRow = 0;

  constructor(scratch: Scratch, extras: Extras) {
    const bookkeeping = [
      { column: '_row', type: 'BIGINT' },
      { column: '_hash', type: 'VARCHAR' },
      { column: '_json', type: 'VARCHAR' },
    ];
    this.#scratch = scratch;
    this.#extras = extras;
    this.#root = new Table([], bookkeeping, scratch);
    this.#tables = [this.#root];
  }

  add(record: SourceRecord): void {
    this.#rootRow = ++this.#rows;
    const cells: Cells = [this.#rootRow, undefined, undefined];
    this.#addObject(this.#root, this.#root.top, record, cells, 0);
    if (this.#extras.hash) cells[1] = contentHash(record);
    if (this.#extras.json) cells[2] = stringifyExactJson(record);
    this.#root.spool.add(cells);
  }

  /** The top-level table first. Each `relation` is a query in parentheses. */
  finish(): StagedTable[] {
    return this.#tables.map(({ path, keys, spool, columns, top }) => {
      const fields = keys.map(fieldOf);
      return { path, fields, nullPaths: nullPathsOf(top), relation: `(${spool.finish(columns)})` };
    });
  }

  #addObject(table: Table, holder: Key, object: SourceRecord, cells: Cells, depth: number): void {
    for (const name in object) {
      const value = object[name];
      const key = holder.child(name);
      if (value === null) key.wasNull = true;
      else this.#addValue(table, key, value, cells, depth);
    }
  }

  #addValue(table: Table, key: Key, value: unknown, cells: Cells, depth: number): void {
    if (typeof value === 'string') {
      const number = markedNumber(value);
      if (number === undefined) cells[key.positions[textKind] || addPart(table, key, textKind, value)] = value;
      else addWrittenNumber(table, key, number, cells);
    } else if (typeof value === 'number') {
      const kind = Number.isSafeInteger(value) ? integerKind : doubleKind;
      cells[key.positions[kind] || addPart(table, key, kind)] = value;
    } else if (typeof value === 'boolean') {
      cells[key.positions[booleanKind] || addPart(table, key, booleanKind)] = Number(value);
    } else if (depth >= flattenLimits.depth) {
      throw new TrothError('records-too-deep', `A record is nested more than ${flattenLimits.depth} levels deep`);
    } else if (Array.isArray(value)) {
      if (value.length > 0) this.#addList(key.list ?? this.#addTable(table, key), value, cells[0], depth + 1);
    } else if (typeof value === 'bigint' || value instanceof ExactNumber) {
      addWrittenNumber(table, key, String(value), cells);
    } else if (value instanceof Date) {
      this.#addValue(table, key, value.toJSON(), cells, depth);
    } else if (isRecord(value)) {
      this.#addObject(table, key, value, cells, depth + 1);
    }
  }

  #addList(table: Table, items: unknown[], parentRow: Cells[number], depth: number): void {
    for (let index = 0; index < items.length; index++) {
      const item = items[index];
      const cells: Cells = [++this.#rows, parentRow, this.#rootRow, index];
      if (isRecord(item) && !(item instanceof Date || item instanceof ExactNumber)) {
        this.#addObject(table, table.top, item, cells, depth);
      } else this.#addValue(table, table.top.child(Array.isArray(item) ? 'list' : 'value'), item, cells, depth);
      table.spool.add(cells);
    }
  }

  #addTable(parent: Table, key: Key): Table {
    const path = [...parent.path, ...key.path];
    if (this.#tables.length > flattenLimits.tables) throw tooMany(`${flattenLimits.tables} child tables`, path);
    const bookkeeping = ['_row', '_parent', '_root', '_index'].map((column) => ({ column, type: 'BIGINT' }));
    key.list = new Table(path, bookkeeping, this.#scratch);
    this.#tables.push(key.list);
    return key.list;
  }
}
