import { storedName, type Table } from '../../contract/model.ts';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import { formatDecimal } from '../../support/decimal.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { present } from '../../support/present.ts';
import type { ArrowTable } from '../data-input.ts';
import { instantText } from '../iso-time.ts';
import type { Part } from './part.ts';

/** Values in memory are handed over as JSON text, and so are read exactly as a JSON file's are. */

type Rows = readonly Record<string, unknown>[];

function toJson(value: unknown): string | null {
  if (value === null || value === undefined || Number.isNaN(value)) return null;
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value !== 'object')
    return typeof value === 'function' || typeof value === 'symbol' ? '"?"' : String(value);
  if (value instanceof ExactNumber) return value.text;
  if (value instanceof Date) return `"${value.toJSON() ?? 'Invalid Date'}"`;
  if (value instanceof Uint8Array) return `"${Buffer.from(value).toString('base64')}"`;
  const member = (inner: unknown): string => toJson(inner) ?? 'null';
  if (!(value instanceof Map)) {
    if (Symbol.iterator in value && !('toJSON' in value))
      return `[${Array.from(value as Iterable<unknown>, member).join(',')}]`;
    if ('toJSON' in value && typeof value.toJSON === 'function') return toJson(value.toJSON());
  }
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return `{${entries.flatMap(([key, inner]) => (inner === undefined ? [] : `${JSON.stringify(String(key))}:${member(inner)}`)).join(',')}}`;
}

class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

interface ArrowType {
  typeId: number;
  scale?: number;
  unit?: number;
  precision?: number;
  children?: readonly { name: string; type: ArrowType }[] | null;
  dictionary?: ArrowType;
}

const arrowTypeIds = { float: 3, decimal: 7, date: 8, time: 9, timestamp: 10, list: 12, struct: 13, fixedList: 16 };

/** Arrow gives times as bare numbers and decimals without their point. */
function fromArrow(value: unknown, type: ArrowType): unknown {
  if (value === null || value === undefined) return null;
  const [element] = type.children ?? [];
  switch (type.typeId) {
    case arrowTypeIds.float:
      return type.precision === 1 ? shortestSingle(value as number) : value;
    case arrowTypeIds.decimal:
      return new ExactNumber(formatDecimal({ digits: BigInt(String(value)), scale: type.scale ?? 0 }));
    case arrowTypeIds.date:
      return new Date(value as number).toISOString().slice(0, 10);
    case arrowTypeIds.time:
      return instantText(value as number | bigint, 3 * (type.unit ?? 0)).slice(11);
    case arrowTypeIds.timestamp: {
      if (typeof value === 'bigint') return `${instantText(value, 3 * (type.unit ?? 0))}Z`;
      const whole = Math.floor(Number(value));
      const microseconds = String(Math.min(Math.round((Number(value) - whole) * 1000), 999)).padStart(3, '0');
      return new Date(whole).toISOString().replace('Z', microseconds === '000' ? 'Z' : `${microseconds}Z`);
    }
    case arrowTypeIds.list:
    case arrowTypeIds.fixedList:
      return Array.from(value as Iterable<unknown>, (item) => (element ? fromArrow(item, element.type) : item));
    case arrowTypeIds.struct:
      return Object.fromEntries(
        (type.children ?? []).map((child) => [
          child.name,
          fromArrow((value as Record<string, unknown>)[child.name], child.type),
        ]),
      );
    default:
      return type.dictionary ? fromArrow(value, type.dictionary) : value;
  }
}

/** A 32-bit 0.1 widens to 0.10000000149, which would break a maximum of 0.1. */
function shortestSingle(value: number): number {
  for (let digits = 1; digits < 9; digits++) {
    const shorter = Number(value.toPrecision(digits));
    if (Math.fround(shorter) === value) return shorter;
  }
  return value;
}

interface Columns {
  names: string[];
  rowCount: number;
  /** Called once for each cell, in row order. */
  read(row: number, column: number): unknown;
}

function columnsOfRows(rows: Rows, table: Table): Columns {
  const keys = new Set(rows.length === 0 ? table.columns.map(storedName) : []);
  for (const [index, row] of rows.entries()) {
    if (typeof row !== 'object' || row === null || Array.isArray(row))
      throw new TrothError('data-unreadable', `Row ${index + 1} is not an object`);
    for (const key in row) keys.add(key);
  }
  const names = [...keys];
  return { names, rowCount: rows.length, read: (row, column) => rows[row]?.[present(names[column])] };
}

/** Arrow's own getter turns a timestamp into a double of milliseconds, which has no room for nanoseconds. */
function* valuesOf(vector: ReturnType<ArrowTable['getChildAt']>, { typeId }: ArrowType): Generator<unknown> {
  const values = (vector ?? [])[Symbol.iterator]();
  for (const chunk of (typeId === arrowTypeIds.timestamp && vector?.data) || []) {
    for (let row = 0; row < chunk.length; row++) {
      const { value } = values.next();
      yield value !== null && chunk.values instanceof BigInt64Array ? chunk.values[row] : value;
    }
  }
  yield* { [Symbol.iterator]: () => values };
}

function columnsOfArrow(arrow: ArrowTable): Columns {
  const { fields } = arrow.schema;
  const cursors = fields.map(({ type }, index) => valuesOf(arrow.getChildAt(index), type));
  return {
    names: fields.map(({ name }) => name),
    rowCount: arrow.numRows,
    read: (_, column) => fromArrow(cursors[column]?.next().value, fields[column]?.type ?? { typeId: 0 }),
  };
}

export async function memoryPart(
  data: Rows | ArrowTable,
  table: Table,
  database: DuckDb,
  tableName: string,
): Promise<Part> {
  const { names, rowCount, read } = 'numRows' in data ? columnsOfArrow(data) : columnsOfRows(data, table);
  const cells = names.map((name, index) => ({ name, sql: `c${index}`, holds: 'json' as const }));
  await database.withConnection(async (connection) => {
    await connection.run(
      `CREATE TABLE ${tableName} (${['row INTEGER', ...cells.map(({ sql }) => `${sql} VARCHAR`)].join(', ')})`,
    );
    const appender = await connection.createAppender(tableName);
    let row = 0;
    try {
      for (; row < rowCount; row++) {
        appender.appendInteger(row + 1);
        for (let column = 0; column < names.length; column++) {
          const json = toJson(read(row, column));
          if (json === null) appender.appendNull();
          else appender.appendVarchar(json);
        }
        appender.endRow();
      }
      appender.closeSync();
    } catch (error) {
      throw new TrothError('data-unreadable', `Row ${row + 1} cannot be read: ${describeError(error)}`, {
        cause: error,
      });
    }
  });
  return { files: [], scan: tableName, cells, numbering: { sql: '"row"', counts: 'row' } };
}
