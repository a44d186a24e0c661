// Writes candidate rows as a Parquet file with the columns' own types, so that DuckDB reads them as it reads the source.
import type { FooterColumn } from '../../../formats/parquet/footer.ts';
import { thrift } from '../../../formats/parquet/thrift.ts';
import { ByteWriter } from '../candidates.ts';
import { placeKeys } from '../task.ts';
import { encodings, type Values } from './pages.ts';

type Stored = Pick<FooterColumn, 'physical' | 'width' | 'isOptional' | 'element'>;

const { i32, i64, list, struct, text } = thrift;
const physicalTypes = ['BOOLEAN', 'INT32', 'INT64', 'INT96', 'FLOAT', 'DOUBLE', 'BYTE_ARRAY', 'FIXED'];
export const magic: Buffer = Buffer.from('PAR1');

/** Before the source's columns: each row's file, and its position. */
export const placeColumns: Stored[] = placeKeys.map((name) => ({
  physical: 'DOUBLE',
  width: 8,
  isOptional: false,
  element: Buffer.from(struct({ 1: i32(physicalTypes.indexOf('DOUBLE')), 3: i32(0), 4: text(name) })[1]),
}));

/** One column's page. */
export class PageWriter {
  readonly #column: Stored;
  readonly #levels = new ByteWriter();
  readonly #values = new ByteWriter();
  #rowCount = 0;
  #valueCount = 0;

  constructor(column: Stored) {
    this.#column = column;
  }

  get size(): number {
    return this.#values.length + this.#levels.length;
  }

  addNumber(value: number): void {
    const at = this.#values.reserve(8);
    this.#values.bytes.writeDoubleLE(value, at);
    this.#rowCount++;
  }

  add({ bytes, view }: Values, start: number): void {
    const [{ physical, width, isOptional }, values] = [this.#column, this.#values];
    this.#rowCount++;
    // Each level is a run of one.
    if (isOptional) {
      const at = this.#levels.reserve(2);
      this.#levels.bytes.writeUInt16BE(start < 0 ? 0x200 : 0x201, at);
    }
    if (start < 0) return;
    if (physical !== 'BOOLEAN')
      values.copy(bytes, width ? start : start - 4, start + (width || view.getInt32(start - 4, true)));
    else {
      if (this.#valueCount % 8 === 0) values.ascii('\0');
      (values.bytes[values.length - 1] as number) |= (bytes[start] as number) << (this.#valueCount++ % 8);
    }
  }

  /** With its header. The writer is then empty. */
  take(): Uint8Array {
    const rowCount = this.#rowCount;
    if (rowCount === 0) return new Uint8Array(0);
    const levels = this.#column.isOptional
      ? [new Uint8Array(Uint32Array.of(this.#levels.length).buffer), this.#levels.take()]
      : [];
    const body = Buffer.concat([...levels, this.#values.take()]);
    const about = struct({ 1: i32(rowCount), 2: i32(encodings.plain), 3: i32(encodings.runs), 4: i32(encodings.runs) });
    [this.#rowCount, this.#valueCount] = [0, 0];
    return new Uint8Array(
      Buffer.concat([Buffer.from(struct({ 1: i32(0), 2: i32(body.length), 3: i32(body.length), 5: about })[1]), body]),
    );
  }
}

export interface WrittenGroup {
  rowCount: number;
  /** Of each column's pages, which follow one another from the file's start. */
  sizes: number[];
}

/** What ends a file of these row groups. */
export function footerOf(columns: Stored[], groups: WrittenGroup[]): Buffer {
  let offset = magic.length;
  const rowGroups = groups.map(({ rowCount, sizes }) => {
    const chunks = sizes.map((size, index) => {
      const type = i32(physicalTypes.indexOf(columns[index]?.physical as string));
      const about = {
        1: type,
        2: list([i32(encodings.plain)]),
        3: list([text(`c${index}`)]),
        4: i32(0),
        5: i64(rowCount),
        6: i64(size),
        7: i64(size),
        9: i64(offset),
      };
      offset += size;
      return struct({ 2: i64(0), 3: struct(about) });
    });
    return struct({ 1: list(chunks), 2: i64(sizes.reduce((sum, size) => sum + size)), 3: i64(rowCount) });
  });
  const schema = [
    struct({ 4: text('excerpt'), 5: i32(columns.length) }),
    ...columns.map(({ element }) => thrift.copy(element)),
  ];
  const [, footer] = struct({
    1: i32(1),
    2: list(schema),
    3: i64(groups.reduce((sum, { rowCount }) => sum + rowCount, 0)),
    4: list(rowGroups),
  });
  return Buffer.concat([Buffer.from(footer), new Uint8Array(Uint32Array.of(footer.length).buffer), magic]);
}
