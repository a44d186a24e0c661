import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { storedName } from '../../contract/model.ts';
import { isNumeric } from '../../contract/physical-type.ts';
import { isNested, jsonInText } from '../../sql/duckdb/json-values.ts';
import { readType } from '../../sql/duckdb/text-values.ts';
import { anyOf } from '../../sql/standard-dialect.ts';
import type { DataFile } from '../../storage/data-file.ts';
import { decodedCopy, readHead } from '../../storage/text-bytes.ts';
import { quoteText } from '../../support/sql-text.ts';
import { NeedsAllFilesError } from '../table/failures.ts';
import {
  groupBy,
  matchColumns,
  nameFiles,
  type Part,
  type PartCell,
  type PartRequest,
  pathList,
} from '../table/part.ts';
import { bundleCsv } from './bundle.ts';
import { type CsvLayout, csvLimits, readCsvLayout } from './layout.ts';
import {
  type CsvGroup,
  type DateOrder,
  findDateOrder,
  findValueFormats,
  resolveValueFormats,
} from './value-formats.ts';

/** Past this many files, one whose first line is a header seen before is taken to be written the same way. */
const filesExaminedAlone = 64;

interface Batch {
  files: DataFile[];
  layout: CsvLayout;
  isRewritten?: boolean;
  /** One copy of all the files, whose rows start with their file's index. */
  bundle?: DataFile | undefined;
  /** The file is a copy of some rows, each after its number. */
  isExcerpt?: boolean;
}

/** Reading in parallel means guessing where a row starts, which line breaks in quoted text can defeat. */
const hasLineBreaks = ({ layout }: Batch): boolean =>
  layout.sample.some((row) => row.some((cell) => /[\r\n]/.test(cell)));

function scanOf(batch: Batch, { options, lenient, isRetry }: PartRequest, types: (string | undefined)[] = []): string {
  const { layout, isRewritten, bundle, isExcerpt } = batch;
  const files = bundle ? [bundle] : batch.files;
  const serial = isExcerpt || ((lenient || isRetry) && hasLineBreaks(batch)) ? ', parallel = false' : '';
  const columns = [
    ...(isRewritten ? ["line: 'BIGINT'", "ragged: 'VARCHAR'"] : bundle ? ["file_index: 'BIGINT'"] : []),
    ...(isExcerpt ? ["line: 'BIGINT'"] : []),
    ...layout.header.map((_, index) => `c${index}: '${types[index] ?? 'VARCHAR'}'`),
  ];
  // DuckDB zeroes a whole buffer for each file, however small.
  const largest = files.reduce((most, { size, compression }) => Math.max(most, compression ? 2 ** 30 : size), 0);
  const small = largest < 2 ** 20 ? `, max_line_size = ${largest + 1024}, buffer_size = ${largest + 2048}` : '';
  const dialect = isRewritten
    ? `delim = ',', new_line = '\\n', max_line_size = ${2 * csvLimits.rowBytes}, buffer_size = ${2 * csvLimits.rowBytes}`
    : `delim = ${quoteText(layout.delimiter)}, ${isExcerpt ? "new_line = '\\n'" : `skip = ${bundle ? 0 : layout.recordsToSkip}${small}`}`;
  return `read_csv(${pathList(files)}, auto_detect = false, header = false, ${dialect}${serial}, quote = '"', escape = '"',
    strict_mode = true, hive_partitioning = false, compression = '${files[0]?.compression ?? 'uncompressed'}',
    nullstr = [${['', ...options.nullValues].map(quoteText).join(', ')}], columns = {${columns.join(', ')}})`;
}

async function findLayouts(files: DataFile[], { table, options, database }: PartRequest): Promise<Batch[]> {
  const expectsNumbers = table.columns.length === 1 && isNumeric(readType(table.columns[0]));
  const hints = { ...options, expectedColumns: table.columns.map(storedName), expectsNumbers };
  const batches: Batch[] = [];
  const byFirstLine = new Map<string, Batch>();
  for (const [index, stored] of files.entries()) {
    const file = options.encoding ? await decodedCopy(stored, options.encoding, database.scratch) : stored;
    const firstLine =
      files.length > filesExaminedAlone ? /^.*[\r\n]+/.exec((await readHead(file, 4096)).text)?.[0] : undefined;
    const key = `${file.compression} ${firstLine}`;
    const known = index >= filesExaminedAlone ? byFirstLine.get(key) : undefined;
    if (known) {
      known.files.push(file);
      known.layout = { ...known.layout, isWholeSample: false };
      continue;
    }
    const batch = { files: [file], layout: await readCsvLayout(file, hints) };
    batches.push(batch);
    if (firstLine !== undefined && batch.layout.headerLine === 1 && batch.layout.sample.length > 0)
      byFirstLine.set(key, batch);
  }
  return batches;
}

async function rewritten(
  { files, layout }: Batch,
  { database, signal }: PartRequest,
): Promise<Batch & { ragged: number }> {
  const { rewriteCsv } = await import('./rewrite.ts');
  const copies: DataFile[] = [];
  let ragged = 0;
  for (const file of files) {
    const { compression: _, ...plain } = file;
    const copy = { ...plain, path: database.scratch.newPath('.csv') };
    ragged += await rewriteCsv(file, layout, copy.path, signal);
    copies.push(copy);
  }
  return { files: copies, layout, isRewritten: true, ragged };
}

function bundled(batch: Batch, { database, mayBundle }: PartRequest): Batch {
  const [first, second] = batch.files;
  if (!first || !second || batch.isRewritten || !mayBundle) return batch;
  const path = database.scratch.newPath('.csv');
  if (!bundleCsv(batch.files, batch.layout, path)) return batch;
  return { ...batch, bundle: { ...first, path, size: statSync(path).size } };
}

function describeLayout({ delimiter, isSpaced, headerLine }: CsvLayout, encoding = 'UTF-8'): string[] {
  const separator = delimiter === '\t' ? 'tabs' : `"${delimiter}"`;
  return [encoding, `separated by ${separator}${isSpaced ? ' and a space' : ''}`, `header on line ${headerLine}`];
}

/** In a file of one column the strict reader takes every empty line for a row, even those that only end the file. */
function endsInEmptyLine({ path, size, compression }: DataFile): boolean {
  if (compression) return true;
  const descriptor = openSync(path, 'r');
  const tail = Buffer.alloc(Math.min(size, 8));
  readSync(descriptor, tail, 0, tail.length, size - tail.length);
  closeSync(descriptor);
  return /\n\s+$|\r\r$/.test(tail.toString());
}

function needsLenient({ layout, files }: Batch): boolean {
  return layout.isIrregular || (layout.header.length === 1 && files.some(endsInEmptyLine));
}

/** A second try helps only with line breaks, and is made on one thread, which would not notice an open quote. */
async function deservesRetry(batches: Batch[], { signal }: PartRequest): Promise<boolean> {
  if (!batches.some(hasLineBreaks)) return false;
  const { mayEndInQuote } = await import('./open-quote.ts');
  for (const { files, layout } of batches) {
    for (const file of files) if (await mayEndInQuote(file, layout, signal)) return false;
  }
  return true;
}

export async function csvParts(files: DataFile[], request: PartRequest): Promise<Part[]> {
  let batches: (Batch & { ragged?: number })[] = await findLayouts(files, request);
  const hasFailed = request.lenient || (request.isRetry && !(await deservesRetry(batches, request)));
  if (hasFailed || batches.some(needsLenient)) {
    const strict = batches;
    batches = [];
    for (const batch of strict) batches.push(await rewritten(batch, request));
  }

  const examined = [];
  for (const batch of batches) {
    const { layout } = batch;
    const group: CsvGroup = {
      name: nameFiles(batch.files),
      layout,
      columns: matchColumns(layout.header, request.table),
      scan: scanOf(batch, request),
    };
    const found = await findValueFormats(group, request);
    examined.push({ batch, group, found, order: await findDateOrder(group, found, request) });
  }
  const unordered = request.isBatch && examined.find(({ order }) => order === undefined);
  if (unordered) {
    throw new NeedsAllFilesError(
      `${unordered.group.name} does not show whether the day or the month is first, and the server has no "dateFormat"`,
    );
  }
  // A day's file may hold only 01/02/2026, while its neighbours show the order.
  const shown = new Set(examined.flatMap(({ order }): DateOrder[] => (order && order !== 'same' ? [order] : [])));
  const [commonOrder] = shown.size === 1 ? shown : [];
  const hasRaggedRows = batches.some(({ ragged }) => ragged);

  const alike = groupBy(examined, ({ batch: { layout, files: own }, found, order }) =>
    JSON.stringify([
      layout.delimiter,
      layout.isSpaced,
      layout.recordsToSkip,
      layout.header,
      own[0]?.compression,
      found,
      order,
    ]),
  );
  return alike.map((members, groupIndex): Part => {
    const [{ batch: first, group, found, order }] = members;
    const batch = bundled({ ...first, files: members.flatMap((member) => member.batch.files) }, request);
    const { formats, notes } = resolveValueFormats(
      group,
      found,
      order === 'same' ? 'd?M?yyyy' : (order ?? commonOrder),
      request,
    );
    if (groupIndex < 20)
      request.notes.push(
        `${nameFiles(batch.files)}: ${[...describeLayout(batch.layout, request.options.encoding), ...notes].join(', ')}`,
      );
    const cells = batch.layout.header.map((written, index): PartCell => {
      const [name, sql] = [written || `column ${index + 1}`, `c${index}`];
      if (isNested(group.columns[index])) return { name, sql: jsonInText(sql), holds: 'json' };
      return { name, sql, holds: 'text', format: formats[index] };
    });
    const { delimiter, isSpaced, recordsToSkip, headerLine } = batch.layout;
    const layoutKey = [delimiter, isSpaced, recordsToSkip, found, order ?? commonOrder];
    const part = { files: batch.files, scan: scanOf(batch, request), layoutKey, cells, headerLine };
    if (batch.isRewritten)
      return { ...part, numbering: { sql: 'line', counts: 'line' }, raggedText: hasRaggedRows ? 'ragged' : undefined };
    const keep = cells.length > 1 ? anyOf(cells.map(({ sql }) => `${sql} IS NOT NULL`)) : undefined;
    const { nullValues } = request.options;
    const bytes = { format: 'csv', delimiter, hasQuotes: true, linesToSkip: recordsToSkip, nullValues } as const;
    if (batch.bundle || batch.files[0]?.compression) return { ...part, keep, bytes };
    const scanAs = (types: (string | undefined)[]): string => scanOf(batch, request, types);
    const scanNumbered = (copy: DataFile): string => scanOf({ ...batch, files: [copy], isExcerpt: true }, request);
    const csv = { layout: batch.layout, nullValues: request.options.nullValues, scanAs, scanNumbered };
    return { ...part, keep, csv, bytes };
  });
}
