/** Parquet files as parts: one for each schema, so that no file is cast to another's. */

import { type DataType, parsePhysicalType } from '../../contract/physical-type.ts';
import { isNested, jsonInText } from '../../sql/duckdb/json-values.ts';
import type { DataFile, LoggedColumn } from '../../storage/data-file.ts';
import { groupBy } from '../../support/collections.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteText } from '../../support/sql-text.ts';
import {
  type FormatOutline,
  matchColumns,
  nameFiles,
  type Part,
  type PartCell,
  type PartRequest,
  pathList,
} from '../table/part.ts';
import { type Footer, readFooter } from './footer.ts';
import { schemaBytesReader } from './schema-bytes.ts';
import { type DecimalSize, decimalTextSql, wideDecimalOf, withDecimalsAsBytes } from './wide-decimals.ts';

/** Writers whose minimums, maximums and null counts are known to be right, from the versions that made them so. */
const trustedWriters = [
  /^parquet-cpp-arrow version ([4-9]|[1-9]\d+)\./,
  /^parquet-mr version 1\.(1\d|[2-9]\d)\./,
  /^DuckDB version v(1\.([2-9]|[1-9]\d)|[2-9])\./,
];

/** Read together, files with different schemas would all be cast to the first one's. */
async function bySchema(files: DataFile[], { database }: PartRequest): Promise<[DataFile, ...DataFile[]][]> {
  const schemaBytesOf = schemaBytesReader();
  const marksOf = ({ decimalTexts, columnNames }: DataFile): string =>
    decimalTexts || columnNames ? JSON.stringify([decimalTexts, columnNames]) : '';
  const identical = groupBy(files, (file) =>
    files.length > 1 ? (schemaBytesOf(file) ?? file.path) + marksOf(file) : '',
  );
  if (identical.length === 1) return identical;
  // Other bytes may still mean the same columns.
  const firsts = identical.map(([first]) => first);
  const rows = await database.rows<{ file: string; schema: string }>(
    `SELECT file_name AS file, sum(hash(column_id, name, type, repetition_type, num_children, converted_type, scale,
       precision, logical_type))::VARCHAR AS schema FROM parquet_schema(${pathList(firsts)}) GROUP BY ALL`,
  );
  const schemas = new Map(rows.map(({ file, schema }) => [file, schema]));
  const firstOf = new Map(identical.flatMap((group) => group.map((file) => [file, group[0].path] as const)));
  return groupBy(files, (file) => (schemas.get(firstOf.get(file) ?? '') ?? file.path) + marksOf(file));
}

/** A top-level column, and what the engine gives for it. */
interface Stored {
  name: string;
  type: DataType;
  /** It comes as a date and a time of day, so that it keeps both its range and its nanoseconds. */
  isSplitTime: boolean;
  /** A decimal too wide for the engine, and whether it comes as bytes or as text. */
  wide: (DecimalSize & { isText: boolean }) | undefined;
}

/** Files with one schema. */
interface Group {
  files: DataFile[];
  columns: Stored[];
  reader(files: DataFile[]): string;
}

async function describe(
  files: [DataFile, ...DataFile[]],
  { database, table, loggedColumns }: PartRequest,
): Promise<Group> {
  const [first] = files;
  const footer = readFooter(first, true);
  // The option would also reach times inside nested columns. A table's log says that they are microseconds.
  const splitsTimes =
    !loggedColumns &&
    !!footer?.columns.some(({ physical }) => physical === 'INT96') &&
    !footer.columns.some(({ holdsInt96 }) => holdsInt96);
  const reader = (some: DataFile[]): string =>
    `read_parquet(${pathList(some)}, hive_partitioning = false, can_have_nan = true${splitsTimes ? ", int96_as = 'struct'" : ''})`;
  const described = footer?.columns.every(({ sqlType }) => sqlType)
    ? undefined
    : await database.rows<{ column_name: string; column_type: string }>(`DESCRIBE FROM ${reader([first])}`);
  if (!footer)
    throw new TrothError('data-unreadable', 'The footer is damaged or encrypted', { place: { file: first.name } });
  const [inexact] = matchColumns(
    footer.columns.flatMap(({ name, holdsWideDecimal }) => (holdsWideDecimal ? name : [])),
    table,
  ).filter(Boolean);
  if (inexact) {
    const message = `${inexact.name} has a nested decimal of more than 38 digits, which cannot be read exactly`;
    throw new TrothError('not-supported', message, { place: { file: first.name } });
  }

  // DuckDB renames the second of `id` and `ID`, so the true names come from the footer.
  const columns = footer.columns.map((column, index): Stored => {
    const { name, physical, sqlType } = column;
    const [asBytes, asText] = [wideDecimalOf(column), first.decimalTexts?.[name]];
    const size = asBytes ?? asText;
    return {
      name: first.columnNames?.[index] ?? name,
      type: parsePhysicalType(described?.[index]?.column_type ?? (sqlType as string)),
      isSplitTime: splitsTimes && physical === 'INT96',
      wide: size && { ...size, isText: !asBytes },
    };
  });
  const asBytes = new Set(columns.flatMap(({ name, wide }) => (wide && !wide.isText ? name : [])));
  const readable = asBytes.size > 0 ? files.map((file) => withDecimalsAsBytes(file, asBytes, database.scratch)) : files;
  return { files: readable, columns, reader };
}

function cellOf({ name, type, isSplitTime, wide }: Stored, sql: string): PartCell {
  const typed = { name, holds: 'typed' } as const;
  if (wide) {
    const digits = wide.isText ? sql : decimalTextSql(sql, wide);
    const declared = parsePhysicalType(`DECIMAL(${wide.precision},${wide.scale})`);
    return { ...typed, sql: `CAST(${digits} AS DOUBLE)`, type: declared, digits };
  }
  if (isSplitTime) {
    const time = `struct_extract(${sql}, 'time')`;
    const instant = `(struct_extract(${sql}, 'date') + to_microseconds(epoch_ns(${time}) // 1000))`;
    const digits = `(struct_extract(${sql}, 'date') || ' ' || ${time})`;
    return { ...typed, sql: instant, type: parsePhysicalType('TIMESTAMP'), digits };
  }
  return { ...typed, sql, type };
}

/** A table's log, and not its files, says which columns it has and what their types are. */
function asLogged(cells: PartCell[], logged: LoggedColumn[], { table }: PartRequest): PartCell[] {
  const byName = new Map(cells.map((cell) => [cell.name, cell]));
  // Iceberg may have both `id` and `ID`, and neither stands in for the other.
  const loggedNames = new Set(logged.map(({ name }) => name));
  const unclaimed = new Map(
    cells.flatMap((cell) => (loggedNames.has(cell.name) ? [] : [[cell.name.toLowerCase(), cell]])),
  );
  const declared = matchColumns(
    logged.map(({ name }) => name),
    table,
  );
  const plain = (written: string): string => written.replace(/["\s]/g, '');
  return logged.map(({ name, sqlType, written }, index): PartCell => {
    if (sqlType === undefined) {
      const message = `The column ${name} has the type ${written}, which cannot be read`;
      if (declared[index]) throw new TrothError('not-supported', message);
      const type = { family: 'other', name: written, written } as const;
      return { name, sql: `CAST(error(${quoteText(message)}) AS VARCHAR)`, holds: 'typed', type };
    }
    const cell = byName.get(name) ?? unclaimed.get(name.toLowerCase());
    if (cell?.holds === 'typed' && plain(cell.type.written) === plain(sqlType)) return { ...cell, name };
    return {
      name,
      sql: `CAST(${cell?.sql ?? 'NULL'} AS ${sqlType})`,
      holds: 'typed',
      type: parsePhysicalType(sqlType),
    };
  });
}

function partOf({ files, columns, reader }: Group, request: PartRequest, trustsStatistics: boolean): Part {
  const declared = matchColumns(
    columns.map(({ name }) => name),
    request.table,
  );
  const stored = columns.map((column, index): PartCell => {
    // The engine knows nothing about what `try` gives, so it skips no row on the word of the footer.
    const sql = trustsStatistics ? `c${index}` : `try(c${index})`;
    // JSON can hold any kind of value, so its type does not show that each row has an object, or an array.
    if (column.type.family === 'json' && isNested(declared[index]))
      return { name: column.name, sql: jsonInText(`${sql}::VARCHAR`), holds: 'json', isStored: true };
    return cellOf(column, sql);
  });
  const cells = request.loggedColumns ? asLogged(stored, request.loggedColumns, request) : stored;
  const areInPlace = cells.every(({ name }, index) => name.toLowerCase() === columns[index]?.name.toLowerCase());
  return {
    files,
    scan: `${reader(files)} AS stored(${columns.map((_, index) => `c${index}`).join(', ')})`,
    cells,
    numbering: { sql: 'file_row_number + 1', counts: 'row' },
    bytes: areInPlace ? { format: 'parquet', reader: (copy) => reader([copy]) } : undefined,
  };
}

/** Verifies the files' pages, and says whether their statistics may be believed. */
async function verifyFiles(files: DataFile[], signal: AbortSignal | undefined): Promise<boolean> {
  const { verifyChecksums } = await import('./checksums.ts');
  const isTrusted = (footer: Footer | undefined): boolean =>
    trustedWriters.some((writer) => writer.test(footer?.createdBy ?? ''));
  let areTrusted = true;
  for (const file of files) {
    const footer = readFooter(file, true);
    if (footer) await verifyChecksums(file, footer, signal);
    areTrusted &&= isTrusted(footer);
  }
  return areTrusted;
}

export async function outlineParquet(files: DataFile[], request: PartRequest): Promise<FormatOutline> {
  const groups: Group[] = [];
  for (const alike of await bySchema(files, request)) groups.push(await describe(alike, request));
  const parts = groups.map((group) => partOf(group, request, true));
  const visible = parts.filter((part) => part.files.some((file) => !file.isSchemaOnly));
  if (visible.length > 1 && !request.loggedColumns) {
    const some = visible.slice(0, 5).map((part) => nameFiles(part.files));
    request.notes.push(`The files have ${visible.length} different schemas: ${some.join('; ')}`);
  }

  const verify: FormatOutline['verify'] = async (only) => {
    const trusted: boolean[] = [];
    for (const group of groups)
      trusted.push(
        await verifyFiles(
          group.files.filter((file) => !only || only.has(file)),
          request.signal,
        ),
      );
    return trusted.every(Boolean) ? parts : groups.map((group, index) => partOf(group, request, !!trusted[index]));
  };
  return { parts, verify };
}
