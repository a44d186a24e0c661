// Which of a table's columns the prefilter can read in every file, and how.
import { declaredType } from '../../contract/declared-type.ts';
import { type ColumnChunk, type Footer, readFooter } from '../../formats/parquet/footer.ts';
import type { AssembledColumn } from '../../formats/table/assemble.ts';
import type { Part, PartCell } from '../../formats/table/part.ts';
import { declaredDatePattern } from '../../sql/duckdb/text-values.ts';
import { Code } from '../prefilter/code.ts';
import { valueCode } from '../prefilter/parquet/columns.ts';
import { isReadableChunk } from '../prefilter/parquet/pages.ts';
import { patternAutomaton } from './automaton.ts';
import { type CellFormat, type Layout, plainFormat, type ValueKind } from './prefilter-plan.ts';
import { newTest, type Readable, writtenReadable } from './value-tests.ts';

/** A part whose bytes the prefilter can follow. */
export interface ReadablePart {
  part: Part;
  layout: Layout;
  indexes: Map<PartCell, number>;
  footer?: Footer;
}

export interface ReadableColumn extends Readable {
  /** Only folders' names give it. */
  isConstant: boolean;
  /** The same for any two files whose equal keys get equal hashes. Unset where it cannot be hashed. */
  keyForm: string | undefined;
  /** It is JSON of no declared type. */
  isUntyped?: boolean;
  formats: Map<PartCell, CellFormat>;
}

/** One byte that no number, date or word holds. */
const plainDelimiters = new Set(',;|\t^~#!*\x01\x1f');
const knownFormatKeys = new Set(['dates', 'booleans', 'plainNumber', 'decimalMark']);

/** A part that keeps no row is there only for its columns. */
export const hasRows = ({ keep }: Part): boolean => keep !== 'FALSE';

export function readablePart(part: Part): ReadablePart | undefined {
  const { bytes, cells, keep, files } = part;
  if (!bytes || keep !== undefined) return undefined;
  const indexes = new Map(cells.map((cell, index) => [cell, index]));
  if (bytes.format === 'json') return { part, indexes, layout: { format: 'json', records: bytes.records } };
  if (bytes.format === 'csv') {
    const isPlain =
      plainDelimiters.has(bytes.delimiter) &&
      !bytes.nullValues.some((marker) => /["\r\n\0]/.test(marker) || marker.includes(bytes.delimiter));
    return isPlain ? { part, indexes, layout: bytes } : undefined;
  }
  const footer = files[0] && readFooter(files[0]);
  return footer?.columns.length === cells.length
    ? { part, indexes, footer, layout: { format: 'parquet', columns: footer.columns } }
    : undefined;
}

function formatOf(cell: PartCell, { declared, value }: AssembledColumn): CellFormat | undefined {
  const format = (cell.holds === 'text' && cell.format) || {};
  const isUnknown = Object.entries(format).some(([key, setting]) => setting !== undefined && !knownFormatKeys.has(key));
  if (isUnknown || (format.plainNumber && !format.decimalMark)) return undefined;
  const { family } = value.type;
  const own = declared && ['date', 'timestamp', 'time'].includes(family) ? declaredDatePattern(declared) : undefined;
  const dates = (own ? [own] : format.dates)?.map(({ shape, strptime: [strptime, another] }) => {
    const automaton = another === undefined && family !== 'time' ? patternAutomaton(`^(?:${shape})$`) : undefined;
    return automaton && strptime !== undefined ? { shape: automaton, strptime } : undefined;
  });
  if (dates && !dates.every((each) => each !== undefined)) return undefined;
  return {
    dates,
    booleans: format.booleans ?? plainFormat.booleans,
    decimalMark: (format.plainNumber && format.decimalMark) || '.',
  };
}

interface StoredCell extends ReadablePart {
  cell: PartCell;
  index: number;
}

function textColumn(column: AssembledColumn, stored: StoredCell[]): ReadableColumn | undefined {
  const { declared, value } = column;
  const readable = writtenReadable(value.type, declared);
  const formats = new Map<PartCell, CellFormat>();
  for (const { cell, layout } of stored) {
    const format =
      cell.holds === { csv: 'text', json: 'json', parquet: 'none' }[layout.format] && formatOf(cell, column);
    if (!format) return undefined;
    formats.set(cell, format);
  }
  if (!readable) return undefined;
  const isFormatted = [...formats.values()].some(
    ({ dates, decimalMark, booleans }) => dates || decimalMark !== '.' || booleans[0] !== 'true',
  );
  const isHashable = readable.hasValue && readable.test.kind !== 'object' && readable.test.kind !== 'array';
  const isUntyped = stored[0]?.layout.format === 'json' && !(declared && declaredType(declared).logical);
  return { ...readable, isFormatted, isUntyped, formats, isConstant: false, keyForm: isHashable ? 'text' : undefined };
}

const parquetKinds = new Set(['integer', 'decimal', 'float', 'boolean', 'date', 'timestamp']);

function parquetColumn(
  { value: { type }, stored: { variants } }: AssembledColumn,
  stored: StoredCell[],
): ReadableColumn | undefined {
  const kind = parquetKinds.has(type.family) ? (type.family as ValueKind) : type.name === 'varchar' ? 'text' : 'any';
  const { bits = 32, unsigned } = type;
  const test = {
    ...newTest(kind, type),
    capacity: kind === 'integer' && bits < 32 ? 2 ** (unsigned ? bits : bits - 1) : Number.POSITIVE_INFINITY,
  };
  const forms = new Set<string>();
  for (const { cell, index, footer } of stored) {
    const own = footer?.columns[index];
    const isAsStored =
      cell.holds === 'typed' &&
      (own?.physical === 'INT96' ? cell.digits !== undefined : [`c${index}`, `try(c${index})`].includes(cell.sql));
    if (!own?.physical || !isAsStored || valueCode(new Code(), own, test) === undefined) return undefined;
    if (!footer?.rowGroups.every(({ chunks }) => isReadableChunk(chunks[own.chunk] as ColumnChunk))) return undefined;
    forms.add(`${own.physical} ${own.width} ${own.ticksPerSecond}`);
  }
  if (variants || type.family === 'null') return undefined;
  const isHashable = forms.size === 1 && (kind !== 'any' || type.name === 'uuid' || type.family === 'binary');
  return {
    test,
    type,
    hasValue: true,
    isFormatted: false,
    isConstant: false,
    formats: new Map(),
    keyForm: isHashable ? [...forms].join() : undefined,
  };
}

/** `parts` are by the assembly's own, and unset for those that have no rows. */
export function readableColumn(
  column: AssembledColumn,
  parts: (ReadablePart | undefined)[],
): ReadableColumn | undefined {
  const cells = parts.flatMap((part, at) => {
    const cell = column.cells[at];
    return part && cell ? { ...part, cell, index: part.indexes.get(cell) ?? -1 } : [];
  });
  const stored = cells.filter(({ index }) => index >= 0);
  if (stored.length === cells.length) return (column.value.written ? textColumn : parquetColumn)(column, stored);
  if (stored.length > 0) return undefined;
  const test = { ...newTest('any'), nulls: 'doubt' } as const;
  return {
    test,
    type: column.value.type,
    hasValue: false,
    isFormatted: true,
    isConstant: true,
    formats: new Map(),
    keyForm: undefined,
  };
}
