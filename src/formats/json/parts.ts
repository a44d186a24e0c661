/** JSON files as parts. Each value is handed over as its JSON text, so that the contract alone gives it a type. */

import { storedName } from '../../contract/model.ts';
import { isNumeric } from '../../contract/physical-type.ts';
import { pointerTo, withoutJsonNull } from '../../sql/duckdb/json-tree.ts';
import { mayRound, readType } from '../../sql/duckdb/text-values.ts';
import { verifyPacked } from '../../storage/compression.ts';
import type { DataFile } from '../../storage/data-file.ts';
import { decodedCopy, openText } from '../../storage/text-bytes.ts';
import { groupBy } from '../../support/collections.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteText } from '../../support/sql-text.ts';
import { type FormatOutline, matchColumns, type Part, type PartRequest, pathList } from '../table/part.ts';
import { hasLongFractions, markedCopy, markInPlace, vastExponent } from './long-fractions.ts';

const largestRecordBytes = 64 * 2 ** 20;
const mostKeys = 10_000;
const inLines = "format = 'newline_delimited', compression = 'uncompressed', hive_partitioning = false";

interface JsonFile {
  file: DataFile;
  /** The reader's options. */
  layout: string;
  records: 'lines' | 'array' | 'sequence';
  /** Of the first record, where it is short. */
  firstKeys?: string[] | undefined;
}

function parsedLine(line: string): object | undefined {
  try {
    return JSON.parse(line) ?? undefined;
  } catch {
    return undefined;
  }
}

/** The object that the text, or the array in it, starts with. */
function firstRecord(text: string): object | undefined {
  const [opening] = /^\[?\s*(?=\{)/.exec(text) ?? [];
  if (opening === undefined) return undefined;
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(/"(?:[^"\\]|\\.)*"|[{}]/g)) {
    if (token === '{') depth++;
    else if (token === '}' && --depth === 0) return parsedLine(text.slice(opening.length, index + 1));
  }
  return undefined;
}

async function examine(stored: DataFile, request: PartRequest, allowsEmpty: boolean): Promise<JsonFile> {
  const { options, database } = request;
  const { file: opened, head } = await openText(stored, options.encoding, database.scratch);
  if (options.recordsPath && head.bytes.toString().trim() !== '') {
    const records = await (await import('./records-path.ts')).recordsAt(opened, options.recordsPath, database.scratch);
    return examine(
      records,
      { ...request, options: { ...options, recordsPath: undefined, encoding: undefined } },
      allowsEmpty,
    );
  }
  const { isWhole } = head;
  const text = head.bytes.toString();
  // The engine's reader refuses a byte-order mark.
  const file = text.startsWith('\ufeff') ? await decodedCopy(opened, undefined, database.scratch) : opened;
  const start = text.trimStart();
  if (start === '' && isWhole && !allowsEmpty)
    throw new TrothError('data-unreadable', 'The file is empty', { place: { file: file.name } });
  const first = start.startsWith('{') ? parsedLine(/^.*/.exec(start)?.[0] ?? '') : undefined;
  // The engine ends a line only at a line feed.
  const isInLines = first && !/^.*\r(?!\n)./.test(start);
  const records = start.startsWith('[') ? 'array' : isInLines ? 'lines' : 'sequence';
  const format = { array: 'array', lines: 'newline_delimited', sequence: 'unstructured' }[records];
  // The reader's buffer is twice this, so a record up to twice as large may still be read.
  const sizeLimit =
    file.compression || file.size > 2 ** 24
      ? `, maximum_object_size = ${format === 'newline_delimited' ? 2 ** 24 : largestRecordBytes}`
      : '';
  const layout = `format = '${format}', compression = '${file.compression ?? 'uncompressed'}', hive_partitioning = false${sizeLimit}`;
  const record = first ?? firstRecord(start);
  return { file, layout, records, firstKeys: record && Object.keys(record) };
}

/** The keys that each file uses, in the order that they appear. */
async function keysByFile(group: JsonFile[], request: PartRequest): Promise<string[][]> {
  const { table, database, needsEveryColumn } = request;
  const shows = (keys: string[] | undefined): keys is string[] =>
    table.columns.every((column) => keys?.includes(storedName(column)));
  const reader = `read_json_objects(${pathList(group.map(({ file }) => file))}, ${group[0]?.layout})`;
  const scan = async (limit: string): Promise<string[][]> => {
    const rows = await database.rows<{ file: string; key: string }>(
      `SELECT file, key FROM (SELECT file, unnest(keys) AS key, generate_subscripts(keys, 1) AS place
         FROM (SELECT DISTINCT file, keys FROM (SELECT file_index AS file, json_keys(json) AS keys FROM ${reader} ${limit})))
       GROUP BY ALL ORDER BY max(place), key`,
    );
    const keys = group.map((): string[] => []);
    for (const { file, key } of rows) keys[Number(file)]?.push(key);
    return keys;
  };
  if (needsEveryColumn) return scan('');
  // Once every declared key has been seen there is nothing more to learn from the rest.
  const firstKeys = group.map((entry) => entry.firstKeys ?? []);
  if (firstKeys.every(shows)) return firstKeys;
  const early = group.length === 1 ? await scan('LIMIT 2000') : undefined;
  return early?.every(shows) ? early : scan('');
}

export async function outlineJson(
  files: DataFile[],
  request: PartRequest,
  allowsEmpty: boolean,
): Promise<FormatOutline> {
  const examined: JsonFile[] = [];
  for (const file of files) examined.push(await examine(file, request, allowsEmpty));
  const parts: Part[] = [];
  const layouts = new Map<Part, string>();
  const needsDigits = request.table.columns.some((column) => {
    const type = readType(column);
    return isNumeric(type) && (type.family !== 'float' || mayRound(column));
  });
  for (const group of groupBy(examined, ({ layout }) => layout)) {
    const keys = await keysByFile(group, request);
    const entries = group.map(({ file }, index) => ({ file, keys: keys[index] ?? [] }));
    // Files part company only when they spell a declared key differently.
    const spellings = ({ keys: own }: { keys: string[] }): string =>
      matchColumns(own, request.table)
        .flatMap((column, index) => (column && storedName(column) !== own[index] ? own[index] : []))
        .sort()
        .join();
    for (const alike of groupBy(entries, spellings)) {
      const own = alike.map(({ file }) => file);
      const names = [...new Set([...alike.flatMap((entry) => entry.keys), ...(request.knownKeys ?? [])])];
      const reread = (copy: DataFile, moreKeys: string[]): Part =>
        partOf([copy], [...names, ...moreKeys], inLines, needsDigits && areColumnNames(names) && markInPlace(copy));
      const [{ layout, records }] = group;
      const namesByFile = alike.map((entry) => entry.keys);
      const part: Part = { ...partOf(own, names, layout), namesByFile, bytes: { format: 'json', records, reread } };
      parts.push(part);
      layouts.set(part, layout);
    }
  }
  // With no records there are no keys to miss: like a CSV file that has only its header.
  const declared = request.table.columns.map((column) => ({
    name: storedName(column),
    sql: 'NULL::VARCHAR',
    holds: 'json' as const,
  }));
  const [only] = parts;
  if (only && !request.isBatch && parts.every(({ cells }) => cells.length === 0)) {
    const [row] = await request.database.rows<{ rows: string }>(
      `SELECT ${parts.map(({ scan }) => `(SELECT count(*) FROM ${scan})`).join(' + ')} AS rows`,
    );
    if (row?.rows === '0') only.cells = declared;
  }
  const verify: FormatOutline['verify'] = async (due) => {
    const packed = examined.flatMap(({ file }) => (file.compression && (!due || due.has(file)) ? file : []));
    await verifyPacked(packed, request.signal);
    if (!needsDigits) return parts;
    const exact: Part[] = [];
    for (const [part, layout] of layouts) exact.push(await withLongFractions(part, layout, due, request));
    return exact.every((part, index) => part === parts[index]) ? parts : exact;
  };
  return { parts, verify };
}

/** The same part, read from marked copies if the engine would round one of its numbers. */
async function withLongFractions(
  part: Part,
  layout: string,
  due: ReadonlySet<DataFile> | undefined,
  { database, signal }: PartRequest,
): Promise<Part> {
  const long = new Set<DataFile>();
  for (const file of part.files) if ((!due || due.has(file)) && (await hasLongFractions(file, signal))) long.add(file);
  const keys = part.cells.map(({ name }) => name);
  if (long.size === 0 || !areColumnNames(keys)) return part;
  const files: DataFile[] = [];
  for (const file of part.files)
    files.push(long.has(file) || file.compression ? await markedCopy(file, database.scratch) : file);
  const unpacked = layout.replace(/compression = '\w+'/, "compression = 'uncompressed'");
  return { ...part, ...partOf(files, keys, unpacked, true), bytes: undefined };
}

/** `read_json` is faster than taking records apart, but its column names cannot be empty or differ only in case. */
const areColumnNames = (keys: string[]): boolean =>
  keys.length > 0 && new Set(keys.map((key) => key.toLowerCase()).filter(Boolean)).size === keys.length;

function partOf(files: DataFile[], keys: string[], layout: string, isMarked = false): Part {
  if (keys.length > mostKeys) {
    throw new TrothError('data-too-wide', `The records use ${keys.length} keys; the limit is ${mostKeys}`, {
      place: { file: files[0]?.name ?? '' },
    });
  }
  const cellsFor = (sql: (key: string, index: number) => string): Part['cells'] =>
    keys.map((name, index) => ({ name, sql: sql(name, index), holds: 'json' }));
  if (areColumnNames(keys)) {
    const columns = keys.map((key) => `${quoteText(key)}: 'JSON'`).join(', ');
    const scan = `read_json(${pathList(files)}, ${layout}, records = true, columns = {${columns}}) AS stored(${keys.map((_, index) => `c${index}`).join(', ')})`;
    const unmarked = (): string[] =>
      keys.map((_, index) => `replace(c${index}::VARCHAR, '${vastExponent}', '') AS c${index}`);
    const from = isMarked ? `(SELECT file_index, ${unmarked().join(', ')} FROM ${scan})` : scan;
    return { files, scan: from, cells: cellsFor((_, index) => `c${index}::VARCHAR`) };
  }
  return {
    files,
    scan: `read_json_objects(${pathList(files)}, ${layout})`,
    cells: cellsFor((key) => withoutJsonNull(`json_extract(json, ${pointerTo(key)})`)),
  };
}
