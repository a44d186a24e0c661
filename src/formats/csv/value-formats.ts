/** Works out how a CSV file writes its numbers, dates and booleans, from the first values that show it. */

import type { Column } from '../../contract/model.ts';
import { isNumeric, isTemporal } from '../../contract/physical-type.ts';
import { readType, type ValueFormat } from '../../sql/duckdb/text-values.ts';
import type { DataFile } from '../../storage/data-file.ts';
import { TrothError } from '../../support/errors.ts';
import type { PartRequest } from '../table/part.ts';
import { type DateFormat, dateFormatOf, orderEvidence, patternsFor } from './date-format.ts';
import type { CsvLayout } from './layout.ts';
import { decimalHint, type NumberFormat, numberFormatOf, plainNumberSql } from './number-format.ts';
import { type RecordReader, visitRecords } from './records.ts';

export interface CsvFile {
  /** In UTF-8. */
  file: DataFile;
  layout: CsvLayout;
  /** For each column of the header. */
  columns: (Column | undefined)[];
}

/** As plain data, so that files that agree can be read together. */
export interface FileValueFormats {
  numbers: NumberFormat;
  columns: ({ dates: DateFormat } | { booleans: [string, string] } | undefined)[];
}

const booleanPairs: [string, string][] = [
  ['true', 'false'],
  ['t', 'f'],
  ['yes', 'no'],
  ['y', 'n'],
  ['1', '0'],
];
const dateHint =
  'Set the column\'s "format", or the server\'s "dateFormat" or "timestampFormat" key, such as dd/MM/yyyy.';

function headValues({ layout }: CsvFile, index: number, { options }: PartRequest): string[] {
  return layout.sample
    .map((row) => row[index] ?? '')
    .filter((value) => value !== '' && !options.nullValues.includes(value));
}

/** The first values in these columns that match `pattern`, from the whole file. */
async function laterValues(
  { file, layout }: CsvFile,
  indexes: number[],
  pattern: RegExp,
  { options, signal }: PartRequest,
): Promise<string[]> {
  if (layout.isWholeSample || indexes.length === 0) return [];
  const values: string[] = [];
  const collect = (record: RecordReader): boolean => {
    if (record.line <= layout.headerLine || record.cellCount < layout.header.length) return true;
    for (const index of indexes) {
      const value = record.starts[index] === record.ends[index] ? '' : record.text(index);
      if (pattern.test(value) && !options.nullValues.includes(value)) values.push(value);
    }
    return values.length < 100;
  };
  await visitRecords(file, layout, collect, signal);
  return values;
}

function indexesOf({ columns }: CsvFile, test: (column: Column) => boolean): number[] {
  return columns.flatMap((column, index) => (column && test(column) ? [index] : []));
}

async function findNumberFormat(group: CsvFile, request: PartRequest): Promise<NumberFormat> {
  const indexes = indexesOf(group, (column) => isNumeric(readType(column)));
  const values = indexes.flatMap((index) => headValues(group, index, request));
  const declared = request.options.decimalSeparator;
  let found = numberFormatOf(values, declared);
  const mayBeFractions = indexesOf(group, (column) => ['float', 'decimal'].includes(readType(column).family));
  const hasShownNothing =
    group.layout.delimiter !== ',' && !values.some((value) => /[.,](\d{1,2}|\d{4,})$/.test(value));
  if (!declared && ('ambiguous' in found || hasShownNothing)) {
    const tells = /[.,](\d\d?|\d{4,}|.*[.,].*)$|^-?0[.,]|\d{4}[.,]/;
    found = numberFormatOf(
      [...values, ...(await laterValues(group, 'ambiguous' in found ? indexes : mayBeFractions, tells, request))],
      declared,
    );
  }
  if (!('ambiguous' in found)) return found;
  const message = 'Numbers are written like 1,234, which is either just over one or more than a thousand';
  throw new TrothError('data-ambiguous', message, { place: { file: group.file.name }, hint: decimalHint });
}

/** A column that starts empty is taken to be written like the others of its kind. */
async function evidenceFor(group: CsvFile, index: number, kin: number[], request: PartRequest): Promise<string[]> {
  const own = headValues(group, index, request);
  if (own.length > 0) return own;
  const others = kin.flatMap((other) => headValues(group, other, request));
  return others.length > 0 ? others : laterValues(group, kin, /./, request);
}

function serverFormat(column: Column, { options }: PartRequest): PartRequest['options']['dateFormat'] {
  return readType(column).family === 'date' ? options.dateFormat : options.timestampFormat;
}

export async function findValueFormats(group: CsvFile, request: PartRequest): Promise<FileValueFormats> {
  const columns: FileValueFormats['columns'] = [];
  const dates = indexesOf(
    group,
    (column) => isTemporal(readType(column)) && column.format === undefined && !serverFormat(column, request),
  );
  for (const index of dates) columns[index] = { dates: dateFormatOf(await evidenceFor(group, index, dates, request)) };
  const flags = indexesOf(group, (column) => readType(column).family === 'boolean');
  for (const index of flags) {
    const values = (await evidenceFor(group, index, flags, request)).map((value) => value.toLowerCase());
    const votes = booleanPairs.map((pair) => values.filter((value) => pair.includes(value)).length);
    const winner = booleanPairs[votes.indexOf(Math.max(...votes))];
    if (winner && winner !== booleanPairs[0]) columns[index] = { booleans: winner };
  }
  return { numbers: await findNumberFormat(group, request), columns };
}

export type DateOrder = 'd?M?yyyy' | 'M?d?yyyy';

const unorderedColumns = ({ columns }: FileValueFormats): number[] =>
  columns.flatMap((entry, index) => (entry && 'dates' in entry && entry.dates.kind === 'dayAndMonth' ? [index] : []));

/** Whether the day or the month comes first, if the file's values show it. `same` when it makes no difference. */
export async function findDateOrder(
  group: CsvFile,
  formats: FileValueFormats,
  request: PartRequest,
): Promise<DateOrder | 'same' | undefined> {
  const indexes = unorderedColumns(formats);
  if (indexes.length === 0) return 'same';
  const declared = request.options.dateFormat;
  if (declared && declared !== 'iso' && /^[dM]/.test(declared.written))
    return declared.written.startsWith('d') ? 'd?M?yyyy' : 'M?d?yyyy';
  const values = indexes.flatMap((index) => headValues(group, index, request));
  let [dayFirst, monthFirst] = orderEvidence(values);
  if (dayFirst === monthFirst) {
    const tells = /^(\d\d?\D)?(1[3-9]|[23]\d)\D/;
    [dayFirst, monthFirst] = orderEvidence([...values, ...(await laterValues(group, indexes, tells, request))]);
  }
  if (dayFirst !== monthFirst) return dayFirst > monthFirst ? 'd?M?yyyy' : 'M?d?yyyy';
  const differs = /^(?!0?(\d\d?)\D0?\1\D)\d/;
  const matters =
    values.some((value) => differs.test(value)) || (await laterValues(group, indexes, differs, request)).length > 0;
  return matters ? undefined : 'same';
}

/** Each column's format for the value readers, and a note for each that is not the plain one. */
export function resolveValueFormats(
  group: Pick<CsvFile, 'columns'> & { name: string },
  found: FileValueFormats,
  order: DateOrder | undefined,
  request: PartRequest,
): { formats: ValueFormat[]; notes: string[] } {
  const notes = found.numbers.decimal === ',' ? ['decimal commas'] : [];
  const plainNumber = plainNumberSql(found.numbers, group.name);
  const formats = group.columns.map((column, index): ValueFormat => {
    if (!column) return {};
    const entry = found.columns[index];
    const type = readType(column);
    const ofSheet = request.converted ? { allowsIso: true } : {};
    if (isNumeric(type)) return { plainNumber, decimalMark: found.numbers.decimal };
    if (entry && 'booleans' in entry) {
      notes.push(`${column.name} as ${entry.booleans.join('/')}`);
      return entry;
    }
    const declared = isTemporal(type) ? serverFormat(column, request) : undefined;
    if (!entry || entry.dates.kind === 'iso')
      return declared && declared !== 'iso' ? { dates: [declared] } : column.format ? ofSheet : {};
    const { dates } = entry;
    const refuse = (why: string): TrothError =>
      new TrothError('data-ambiguous', `The dates in ${column.name} ${why}`, {
        place: { file: group.name },
        hint: dateHint,
      });
    if (dates.kind === 'shortYear') throw refuse('have two-digit years, so they have more than one reading');
    const date = dates.kind === 'known' ? dates.date : order?.replaceAll('?', dates.separator);
    if (date === undefined)
      throw refuse('are written like 01/02/2026, and nothing shows whether the day or the month is first');
    notes.push(`${column.name} as ${date}`);
    return { ...ofSheet, dates: patternsFor(date, dates.times, type.family === 'timestamp') };
  });
  return { formats, notes };
}
