// Parquet's mix of runs and packed bits, in which it writes nulls and dictionary indexes.
import { ThriftReader } from '../../../formats/parquet/thrift.ts';

/** Pages that are damaged, or unusual, are for DuckDB to read or to refuse. */
export function expect(isSo: unknown, what: string): void {
  if (!isSo) throw new RangeError(`A page has ${what}`);
}

/** `bytes` start their buffer, which goes on for a few bytes after them. */
export interface Runs {
  bytes: Buffer;
  start: number;
  end: number;
  /** The bits of one value. */
  width: number;
}

/** Shows where the values `from` one `to` another lie: packed, or as one that is repeated. */
function visitRuns(
  { bytes, start, end, width }: Runs,
  count: number,
  visit: (isPacked: boolean, at: number, from: number, to: number) => void,
): void {
  const reader = new ThriftReader(bytes, start);
  for (let from = 0; from < count; ) {
    const header = reader.varint();
    const at = reader.at;
    const isPacked = header % 2 === 1;
    const length = Math.min(isPacked ? (header - 1) * 4 : header / 2, count - from) | 0;
    reader.at += isPacked ? Math.ceil((length * width) / 8) : (width + 7) >> 3;
    expect(reader.at <= end && length > 0, 'runs that are cut off');
    visit(isPacked, at, from, from + length);
    from += length;
  }
}

/** Every value must be below `limit`. */
export function unpack(
  view: DataView,
  at: number,
  width: number,
  limit: number,
  into: Int32Array,
  from: number,
  to: number,
): void {
  const mask = (1 << width) - 1;
  let signs = -1;
  for (let index = from, bit = 0; index < to; index = (index + 1) | 0, bit = (bit + width) | 0) {
    const value = (view.getInt32((at + (bit >> 3)) | 0, true) >> (bit & 7)) & mask;
    signs &= value - limit;
    into[index] = value;
  }
  expect(signs < 0, 'a value that is not in its dictionary');
}

export function readIndexes(runs: Runs, limit: number, into: Int32Array): void {
  const view = new DataView(runs.bytes.buffer);
  visitRuns(runs, into.length, (isPacked, at, from, to) => {
    unpack(view, at, runs.width, limit, into, from, isPacked ? to : from + 1);
    if (!isPacked) into.fill(into[from] as number, from, to);
  });
}

/** The rows whose level is 0, in the start of `into`, which is as long as the page. */
export function readNullRows(levels: Runs, into: Int32Array): Int32Array {
  const { bytes } = levels;
  let found = 0;
  visitRuns(levels, into.length, (isPacked, at, from, to) => {
    let count = found;
    if (!isPacked && bytes[at] === 1) return;
    expect(isPacked || bytes[at] === 0, 'other levels');
    for (let row = from; row < to; row++) {
      into[count] = row;
      count += isPacked ? (~(bytes[at + ((row - from) >> 3)] as number) >> ((row - from) & 7)) & 1 : 1;
    }
    found = count;
  });
  return into.subarray(0, found);
}

/** Moves the values, which lie at the start, to their rows, and puts -1 in the others. */
export function spread(values: Int32Array, nullRows: Int32Array): void {
  let nulls = nullRows.length;
  // Among many nulls, a branch would often be guessed wrong.
  for (let row = values.length - 1; nulls > 0 && nullRows.length > values.length >> 5; row--) {
    const isNull = +(nullRows[nulls - 1] === row);
    nulls -= isNull;
    values[row] = (values[row - nulls] as number) | (0 - isNull);
  }
  for (let end = values.length; nulls > 0; nulls--) {
    const row = nullRows[nulls - 1] as number;
    values.copyWithin(row + 1, row + 1 - nulls, end - nulls);
    values[row] = -1;
    end = row;
  }
}
