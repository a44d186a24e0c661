// A Parquet file's footer, read without the engine. Its statistics are left unread.
import { closeSync, openSync, readSync } from 'node:fs';
import type { DataFile } from '../../storage/data-file.ts';
import { type Field, type Struct, ThriftReader } from './thrift.ts';

const physicalTypes = ['BOOLEAN', 'INT32', 'INT64', 'INT96', 'FLOAT', 'DOUBLE', 'BYTE_ARRAY', 'FIXED'] as const;
const codecs = ['UNCOMPRESSED', 'SNAPPY', 'GZIP', 'LZO', 'BROTLI', 'LZ4', 'ZSTD', 'LZ4_RAW'];

/** A top-level column. */
export interface FooterColumn {
  name: string;
  /** Unset for a group or a list. */
  physical: (typeof physicalTypes)[number] | undefined;
  /** The bytes of each value, or 0 where they vary. */
  width: number;
  isOptional: boolean;
  /** The index of its first chunk in each row group. */
  chunk: number;
  /** For a timestamp. */
  ticksPerSecond: number | undefined;
  /** What DuckDB reads it as. Unset where only DuckDB can tell. */
  sqlType: string | undefined;
  /** Its entry in the schema, as written. */
  element: Buffer;
  /** Whether these are among its nested fields. */
  holdsInt96?: boolean;
  holdsWideDecimal?: boolean;
}

export interface ColumnChunk {
  start: number;
  size: number;
  codec: string;
  encodings: number[];
}

export interface Footer {
  columns: FooterColumn[];
  rowGroups: { rowCount: number; chunks: ColumnChunk[] }[];
  createdBy: string | undefined;
}

const tailBytes = 8192;

/** Throws a RangeError for a file with no plain footer. */
export function footerBytes({ path, size }: Pick<DataFile, 'path' | 'size'>): Buffer {
  const descriptor = openSync(path, 'r');
  const last = (count: number): Buffer => {
    const bytes = Buffer.allocUnsafe(Math.min(count, size));
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, size - bytes.length));
  };
  try {
    const tail = last(tailBytes);
    if (tail.toString('latin1', tail.length - 4) !== 'PAR1') throw new RangeError('The file has no plain footer');
    const length = tail.readUInt32LE(tail.length - 8) + 8;
    if (length + 4 > size) throw new RangeError('The footer is cut off');
    return length <= tail.length ? tail.subarray(-length) : last(length);
  } finally {
    closeSync(descriptor);
  }
}

/** By the physical type, and the older kind of annotation if there is one. */
const sqlTypes: Record<string, string> = {
  BOOLEAN: 'BOOLEAN',
  INT32: 'INTEGER',
  INT64: 'BIGINT',
  FLOAT: 'FLOAT',
  DOUBLE: 'DOUBLE',
  'BYTE_ARRAY 0': 'VARCHAR',
  'INT32 6': 'DATE',
  'INT32 11': 'UTINYINT',
  'INT32 12': 'USMALLINT',
  'INT32 13': 'UINTEGER',
  'INT64 14': 'UBIGINT',
  'INT32 15': 'TINYINT',
  'INT32 16': 'SMALLINT',
  'INT32 17': 'INTEGER',
  'INT64 18': 'BIGINT',
};
const annotations = { decimal: 5, milliseconds: 9, microseconds: 10 };
/** Text, decimal, date and integer, which the older annotation says as well. */
const plainLogicalTypes = [1, 5, 6, 10];
const timestampLogicalType = 8;

function typeOf(element: Struct, physical: FooterColumn['physical']): Pick<FooterColumn, 'sqlType' | 'ticksPerSecond'> {
  const [annotation, scale = 0, precision = 0] = element.slice(6, 9) as (number | undefined)[];
  const logical = element[10] as Struct | undefined;
  const timestamp = logical?.[timestampLogicalType] as Struct | undefined;
  const unit = timestamp
    ? (timestamp[2] as Struct).length - 1
    : [annotations.milliseconds, annotations.microseconds].indexOf(annotation ?? -1) + 1;
  if (physical === 'INT64' && unit > 0) {
    const [zoned, unzoned] =
      unit === 3 ? ['TIMESTAMPTZ_NS', 'TIMESTAMP_NS'] : ['TIMESTAMP WITH TIME ZONE', 'TIMESTAMP'];
    return { ticksPerSecond: 1000 ** unit, sqlType: timestamp && (timestamp[1] ? zoned : unzoned) };
  }
  const isPlain = !logical || (annotation !== undefined && plainLogicalTypes.includes(logical.length - 1));
  const isDecimal = annotation === annotations.decimal && precision >= Math.max(scale, 1) && precision <= 38;
  const sqlType = isDecimal ? `DECIMAL(${precision},${scale})` : sqlTypes[`${physical} ${annotation ?? ''}`.trim()];
  return { ticksPerSecond: undefined, sqlType: physical && isPlain ? sqlType : undefined };
}

function columnsOf([, ...elements]: Struct[], bytes: Buffer): FooterColumn[] {
  const columns: FooterColumn[] = [];
  let [toSkip, chunk] = [0, 0];
  for (const element of elements) {
    const children = Number(element[5] ?? 0);
    if (toSkip === 0) {
      const physical = children > 0 || element[3] === 2 ? undefined : physicalTypes[element[1] as number];
      columns.push({
        name: bytes.toString('utf8', ...(element[4] as [number, number])),
        physical,
        width: [1, 4, 8, 12, 4, 8, 0][element[1] as number] ?? Number(element[2] ?? 0),
        isOptional: element[3] === 1,
        chunk,
        element: bytes.subarray(element.start, element.end),
        ...typeOf(element, physical),
      });
    } else {
      const parent = columns.at(-1) as FooterColumn;
      parent.holdsInt96 ||= physicalTypes[element[1] as number] === 'INT96';
      parent.holdsWideDecimal ||= Number(element[8]) > 38;
      toSkip--;
    }
    toSkip += children;
    if (children === 0) chunk++;
  }
  return columns;
}

function chunkOf(chunk: Field): ColumnChunk {
  const about = (chunk as Struct)[3] as Struct;
  // Some writers give 0 for a page that is not there.
  const starts = [about[9], about[11]].filter(Boolean) as number[];
  return {
    start: Math.min(...starts),
    size: about[7] as number,
    codec: String(codecs[about[4] as number]),
    encodings: about[2] as number[],
  };
}

/** Unset for a footer that the engine must judge. */
export function readFooter(file: Pick<DataFile, 'path' | 'size'>, allowsMiscount = false): Footer | undefined {
  try {
    const bytes = footerBytes(file);
    const footer = new ThriftReader(bytes).struct();
    const rowGroups = (footer[4] as Struct[]).map((group) => ({
      rowCount: group[3] as number,
      chunks: (group[1] as Struct[]).map(chunkOf),
    }));
    const isMiscounted = rowGroups.reduce((rows, { rowCount }) => rows + rowCount, 0) !== footer[3];
    if (footer[8] || (isMiscounted && !allowsMiscount)) return undefined;
    const createdBy = footer[6] && bytes.toString('utf8', ...(footer[6] as [number, number]));
    return { columns: columnsOf(footer[2] as Struct[], bytes), rowGroups, createdBy: createdBy || undefined };
  } catch {
    return undefined;
  }
}
