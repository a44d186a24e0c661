/** CSV files as parts. Each file is read by what it alone holds, and files that agree share a part. */

import { isSensitive, storedName } from '../../contract/model.ts';
import { isNumeric } from '../../contract/physical-type.ts';
import { isNested, jsonInText } from '../../sql/duckdb/json-values.ts';
import { readType } from '../../sql/duckdb/text-values.ts';
import type { DataFile } from '../../storage/data-file.ts';
import { openText } from '../../storage/text-bytes.ts';
import { groupBy } from '../../support/collections.ts';
import { foldName } from '../../support/names.ts';
import { quoteText } from '../../support/sql-text.ts';
import { NeedsAllFilesError } from '../table/failures.ts';
import {
  type FormatOutline,
  matchColumns,
  nameFiles,
  type Part,
  type PartCell,
  type PartRequest,
  pathList,
} from '../table/part.ts';
import { type CsvInspection, inspectCsv } from './inspect.ts';
import { type CsvLayout, readCsvLayout } from './layout.ts';
import {
  type CsvFile,
  type DateOrder,
  type FileValueFormats,
  findDateOrder,
  findValueFormats,
  resolveValueFormats,
} from './value-formats.ts';

interface Examined extends CsvFile {
  encoding: string;
  formats: FileValueFormats;
  order: DateOrder | 'same' | undefined;
}

type Group = [Examined, ...Examined[]];
type RowSizes = Pick<CsvInspection, 'hasLineBreaks' | 'longestRow'>;

const mostNotes = 20;
const usualBufferBytes = 2 ** 23;

/** `dialect` has the options that say how the files are written, and `columns` each field's name and type. */
function scanOf(
  files: DataFile[],
  dialect: string,
  columns: string[],
  sizes: RowSizes[],
  request: PartRequest,
): string {
  const longest = sizes.reduce((most, { longestRow }) => Math.max(most, longestRow), 0) + 1024;
  // DuckDB zeroes a whole buffer for each file, however small.
  const largest = files.reduce((most, { size, compression }) => Math.max(most, compression ? 2 ** 30 : size), 0);
  const buffer = Math.max(Math.min(largest + 2048, usualBufferBytes), 2 * longest);
  // Reading in parallel means guessing where a row starts, which line breaks in quoted text can defeat.
  const isParallel = !sizes.some(({ hasLineBreaks }) => hasLineBreaks);
  return `read_csv(${pathList(files)}, auto_detect = false, header = false, ${dialect}, parallel = ${isParallel},
    max_line_size = ${Math.max(longest, Math.min(buffer >> 1, 2 ** 21))}, buffer_size = ${buffer},
    strict_mode = true, hive_partitioning = false, compression = '${files[0]?.compression ?? 'uncompressed'}',
    nullstr = [${['', ...request.options.nullValues].map(quoteText).join(', ')}], columns = {${columns.join(', ')}})`;
}

const textColumns = ({ header }: CsvLayout): string[] => header.map((_, index) => `c${index}: 'VARCHAR'`);

function scanInPlace(group: Group, sizes: RowSizes[], request: PartRequest): string {
  const [{ layout }] = group;
  const quote = quoteText(layout.hasQuotes ? '"' : '');
  const dialect = `delim = ${quoteText(layout.delimiter)}, quote = ${quote}, escape = ${quote}, skip = ${layout.recordsToSkip}`;
  const files = group.map(({ file }) => file);
  return scanOf(files, dialect, textColumns(layout), sizes, request);
}

async function examine(files: DataFile[], request: PartRequest): Promise<Examined[]> {
  const { table, options, database, signal } = request;
  const hints = {
    ...options,
    expectedNames: new Set(table.columns.map((column) => foldName(storedName(column)))),
    expectsNumbers: table.columns.length === 1 && isNumeric(readType(table.columns[0])),
  };
  const examined: Examined[] = [];
  for (const stored of files) {
    signal?.throwIfAborted();
    const { file, head, encoding } = await openText(stored, options.encoding, database.scratch);
    const layout = await readCsvLayout(file, head, hints);
    const csv = { file, layout, columns: matchColumns(layout.header, table) };
    const formats = await findValueFormats(csv, request);
    const order = await findDateOrder(csv, formats, request);
    // With thousands of files, keeping their first rows would cost more than reading them.
    examined.push({ file, layout: { ...layout, sample: [] }, columns: csv.columns, encoding, formats, order });
  }
  return examined;
}

function describeLayout({ layout: { delimiter, isSpaced, headerLine }, encoding }: Examined): string[] {
  const separator = delimiter === '\t' ? 'tabs' : `"${delimiter}"`;
  return [encoding, `separated by ${separator}${isSpaced ? ' and a space' : ''}`, `header on line ${headerLine}`];
}

function partOf(group: Group, commonOrder: DateOrder | undefined, request: PartRequest): Part {
  const [first] = group;
  const { layout, columns, formats: found, order } = first;
  const files = group.map(({ file }) => file);
  const dateOrder = order === 'same' ? 'd?M?yyyy' : (order ?? commonOrder);
  const { formats, notes } = resolveValueFormats({ ...first, name: nameFiles(files) }, found, dateOrder, request);
  if (request.notes.length < mostNotes)
    request.notes.push(`${nameFiles(files)}: ${[...describeLayout(first), ...notes].join(', ')}`);
  const cells = layout.header.map((written, index): PartCell => {
    const [name, sql] = [written || `column ${index + 1}`, `c${index}`];
    if (isNested(columns[index])) return { name, sql: jsonInText(sql), holds: 'json' };
    return { name, sql, holds: 'text', format: formats[index] };
  });
  const { delimiter, hasQuotes, isSpaced, recordsToSkip, headerLine } = layout;
  const { nullValues } = request.options;
  const bytes = { format: 'csv', delimiter, hasQuotes, linesToSkip: recordsToSkip, nullValues } as const;
  return {
    files,
    scan: scanInPlace(group, [], request),
    layoutKey: [delimiter, isSpaced, recordsToSkip, found, dateOrder],
    cells,
    headerLine,
    bytes: group.some(({ layout: own }) => own.isIrregular) ? undefined : bytes,
  };
}

interface Inspected {
  part: Part;
  group: Group;
  inspections: CsvInspection[];
}

/** Parts must number their rows alike, so one irregular file sends them all through the lenient reader. */
async function rewritten(inspected: Inspected[], request: PartRequest): Promise<Part[]> {
  const { rewriteCsv } = await import('./rewrite.ts');
  // A ragged row may have a sensitive value in any of its cells.
  const hidesRagged = request.table.columns.some(isSensitive);
  let hasRaggedRows = false;
  const parts: Part[] = [];
  for (const { part, group, inspections } of inspected) {
    const copies = [];
    for (const [index, { file, layout }] of group.entries()) {
      const { hasQuotes, hasLineBreaks } = inspections[index] as CsvInspection;
      if (hasQuotes !== layout.hasQuotes && request.notes.length < mostNotes)
        request.notes.push(`${file.name} does not quote its cells, so its quotes are read as text`);
      copies.push({ ...(await rewriteCsv(file, { ...layout, hasQuotes }, request, hidesRagged)), hasLineBreaks });
    }
    hasRaggedRows ||= copies.some((copy) => copy.hasRaggedRows);
    const files = copies.map(({ copy }) => copy);
    const columns = ["line: 'BIGINT'", "is_ragged: 'BOOLEAN'", "ragged: 'VARCHAR'", ...textColumns(group[0].layout)];
    const dialect = `delim = ',', quote = '"', escape = '"', new_line = '\\n'`;
    const scan = scanOf(files, dialect, columns, copies, request);
    parts.push({ ...part, files, scan, bytes: undefined, numbering: { sql: 'line', counts: 'line' } });
  }
  return hasRaggedRows
    ? parts.map((part) => ({ ...part, raggedText: "CASE WHEN is_ragged THEN coalesce(ragged, '') END" }))
    : parts;
}

export async function outlineCsv(files: DataFile[], request: PartRequest): Promise<FormatOutline> {
  const examined = await examine(files, request);
  const unordered = request.isBatch && examined.find(({ order }) => order === undefined);
  if (unordered) {
    throw new NeedsAllFilesError(
      `${unordered.file.name} does not show whether the day or the month is first, and the server has no "dateFormat"`,
    );
  }
  // A day's file may hold only 01/02/2026, while its neighbours show the order.
  const shown = new Set(examined.flatMap(({ order }): DateOrder[] => (order && order !== 'same' ? [order] : [])));
  const [commonOrder] = shown.size === 1 ? shown : [];
  const groups = groupBy(examined, ({ file, layout, formats, order }) => {
    const { delimiter, isSpaced, recordsToSkip, headerLine, header } = layout;
    return JSON.stringify([delimiter, isSpaced, recordsToSkip, headerLine, header, file.compression, formats, order]);
  });
  const outlined = groups.map((group) => ({ group, part: partOf(group, commonOrder, request) }));

  const inspect = async (isDue: (file: DataFile) => boolean): Promise<Inspected[]> => {
    const inspected: Inspected[] = [];
    for (const { group, part } of outlined) {
      const inspections: CsvInspection[] = [];
      for (const { file, layout } of group)
        if (isDue(file)) inspections.push(await inspectCsv(file, layout, request.signal));
      inspected.push({ group, part, inspections });
    }
    return inspected;
  };
  const verify: FormatOutline['verify'] = async (only) => {
    const inspected = await inspect((file) => !only || only.has(file));
    if (inspected.every(({ inspections }) => inspections.every(({ isRegular }) => isRegular)))
      return inspected.map(({ part, group, inspections }) => ({
        ...part,
        scan: scanInPlace(group, inspections, request),
      }));
    return rewritten(only ? await inspect(() => true) : inspected, request);
  };
  return { parts: outlined.map(({ part }) => part), verify };
}
