/** Lines up the parts of a table by column name, and gives each column its value. */

import type { StoredColumn } from '../../checks/shape.ts';
import { type Column, storedName, type Table } from '../../contract/model.ts';
import { type DataType, isNumeric, parsePhysicalType } from '../../contract/physical-type.ts';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import type { Value } from '../../sql/dialect.ts';
import { storedValue } from '../../sql/duckdb/dialect.ts';
import { hasTree, treeSql } from '../../sql/duckdb/json-tree.ts';
import { readJson, valueFromJson } from '../../sql/duckdb/json-values.ts';
import { exactNumber, mayRound, readText, readType, writtenValue } from '../../sql/duckdb/text-values.ts';
import { TrothError } from '../../support/errors.ts';
import { foldName } from '../../support/names.ts';
import { present } from '../../support/present.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { newestLacks } from './newest-file.ts';
import { matchColumns, nameFiles, type Part, type PartCell } from './part.ts';

/** Parts lined up by column name, as one query. */
export interface Assembly {
  /** Each column under its own name, its text as written, `troth_file`, and `troth_number` and `troth_ragged` if known. */
  rows: string;
  columns: AssembledColumn[];
  /**
   * Like `rows`, with only some columns, which is much cheaper to plan. Each part is replaced by one with the same
   * `files` and other rows, or by nothing.
   */
  narrow(columns: Iterable<AssembledColumn>, parts?: (Part | undefined)[]): string;
}

export interface AssembledColumn {
  stored: StoredColumn;
  declared: Column | undefined;
  value: Value;
  /** For writing a stored value out again: with its NaN, its zone and all its digits. */
  whole: string;
  /** The names in `rows` that `value` refers to. The first is the column's own. */
  sqlNames: [string, ...string[]];
  /** By part. */
  cells: (PartCell | undefined)[];
}

/** One name's cells. */
interface Lined {
  name: string;
  declared: Column | undefined;
  /** By part. */
  cells: (PartCell | undefined)[];
}

interface Slot extends Lined {
  holds: PartCell['holds'];
  isUnlike: boolean;
  hasDigits: boolean;
}

/** Queries put these beside the table's own columns. */
const reservedName = /^troth_(file|number|ragged|position|kept|suspect|(flag|raw|tree|digits)\d+)$/i;

export const fileIndexOf = (part: Part): string => (part.files.length > 1 ? 'file_index::BIGINT' : '0');

/** A `key=value` folder fills a column only in the files that lack it. */
function partitionCells(part: Part, types: Record<string, string>): PartCell[] {
  const own = new Set(part.cells.map(({ name }) => foldName(name)));
  const keys = new Set(part.files.flatMap(({ partition }) => Object.keys(partition)));
  return [...keys]
    .filter((name) => !own.has(foldName(name)))
    .map((name) => {
      const values = part.files.map(({ partition }) => (partition[name] == null ? 'NULL' : quoteText(partition[name])));
      const text =
        new Set(values).size === 1
          ? `${values[0]}::VARCHAR`
          : `([${values.join(', ')}]::VARCHAR[])[${fileIndexOf(part)} + 1]`;
      const type = types[name];
      return type
        ? { name, sql: `(${text})::${type}`, holds: 'typed', type: parsePhysicalType(type) }
        : { name, sql: text, holds: 'text' };
    });
}

function lineUp(parts: Part[], table: Table, partitionTypes: Record<string, string>): Slot[] {
  const slots = new Map<string, Lined>();
  for (const [partIndex, part] of parts.entries()) {
    const cells = [...part.cells, ...partitionCells(part, partitionTypes)];
    const exactly = table.matching === 'dataframe' && cells[0]?.holds === 'typed';
    const matches = matchColumns(
      cells.map(({ name }) => name),
      table,
      exactly,
    );
    for (const [index, cell] of cells.entries()) {
      const declared = matches[index];
      let name = declared ? storedName(declared) : cell.name;
      if (declared && slots.get(name)?.cells[partIndex]) {
        const where = part.files.length > 0 ? nameFiles(part.files) : 'The data';
        throw new TrothError('data-ambiguous', `${where} has more than one column named ${name}`);
      }
      while (slots.get(name)?.cells[partIndex]) name += '_';
      const slot = slots.get(name) ?? { name, declared, cells: [] };
      slot.cells[partIndex] = cell;
      slots.set(name, slot);
    }
  }
  return [...slots.values()].map((slot) => ({
    ...slot,
    holds: holdingOf(slot),
    isUnlike: holdingOf(slot) === 'typed' && hasUnlikeNumbers(slot),
    hasDigits: needsDigits(slot),
  }));
}

function holdingOf({ cells }: Lined): PartCell['holds'] {
  return (['json', 'typed'] as const).find((holds) => cells.some((cell) => cell?.holds === holds)) ?? 'text';
}

const typesIn = ({ cells }: Lined): DataType[] => cells.flatMap((cell) => (cell?.holds === 'typed' ? cell.type : []));

/** Whether no type of the engine's holds every part's numbers exactly. They are then doubles, with their digits. */
function hasUnlikeNumbers(slot: Lined): boolean {
  const types = typesIn(slot);
  if (types.length === 0 || !types.every(isNumeric)) return false;
  if (types.some(({ family }) => family === 'float')) return new Set(types.map(({ written }) => written)).size > 1;
  const wholeDigits = types.map(
    ({ precision, scale = 0, bits = 32 }) => (precision ?? Math.ceil(bits * Math.log10(2))) - scale,
  );
  const hasDecimal = types.some(({ family }) => family === 'decimal');
  return hasDecimal && Math.max(...wholeDigits) + Math.max(...types.map(({ scale = 0 }) => scale)) > 38;
}

/** Whether the column's digits need a column of their own, as its text is not at hand or is not plain. */
function needsDigits(slot: Lined): boolean {
  if (holdingOf(slot) === 'typed')
    return hasUnlikeNumbers(slot) || slot.cells.some((cell) => cell?.holds === 'typed' && cell.digits);
  return (
    holdingOf(slot) === 'text' &&
    mayRound(slot.declared) &&
    slot.cells.some((cell) => cell?.holds === 'text' && cell.format?.plainNumber)
  );
}

function digitsSql(cell: PartCell | undefined): string {
  if (cell?.holds === 'text') return cell.format?.plainNumber?.(cell.sql) ?? cell.sql;
  return (cell?.holds === 'typed' && cell.digits) || `CAST(${cell?.sql ?? 'NULL'} AS VARCHAR)`;
}

/** A part's cell in the form that the column has in the other parts. */
function cellSql(slot: Slot, cell: PartCell | undefined): string {
  const { holds } = slot;
  if (!cell) return holds === 'typed' ? 'NULL' : 'NULL::VARCHAR';
  if (slot.isUnlike) return `CAST(${digitsSql(cell)} AS DOUBLE)`;
  if (cell.holds === holds) return cell.sql;
  const [typed] = holds === 'typed' ? typesIn(slot) : [];
  if (typed?.family === 'integer' || typed?.family === 'decimal') {
    // A cast would round a folder's 1.5 to 2.
    const refusal = quoteText(
      `A folder gives ${slot.name} a value that is not ${typed.written}, as it is in other files`,
    );
    return `CASE WHEN ${cell.sql} IS NOT NULL THEN coalesce(${exactNumber(cell.sql, typed)}, error(${refusal})) END`;
  }
  if (typed) return `CAST(${cell.sql} AS ${typed.written})`;
  const type = readType(slot.declared);
  return isNumeric(type) || type.family === 'boolean' ? cell.sql : `to_json(${cell.sql})::VARCHAR`;
}

/** `index` is a slot's among all of the table's, which names its columns. */
type Numbered = [index: number, Slot];

interface PlacedPart {
  part: Part;
  partIndex: number;
  firstFile: number;
}

/** The cells that the part has, and `filled` ones as null. A union makes the others null. */
function cellsSql({ part, partIndex, firstFile }: PlacedPart, slots: Numbered[], filled: ReadonlySet<Slot>): string {
  const cells = slots.flatMap(([index, slot]) => {
    const cell = slot.cells[partIndex];
    if (!cell && !filled.has(slot)) return [];
    return [`${cellSql(slot, cell)} AS r${index}`, ...(slot.hasDigits ? [`${digitsSql(cell)} AS d${index}`] : [])];
  });
  const extras = [
    `${fileIndexOf(part)} + ${firstFile} AS troth_file`,
    ...(part.numbering ? [`${part.numbering.sql} AS troth_number`] : []),
    ...(part.raggedText ? [`${part.raggedText} AS troth_ragged`] : []),
  ];
  return `SELECT ${[...cells, ...extras].join(', ')} FROM ${part.scan}${part.keep ? ` WHERE ${part.keep}` : ''}`;
}

function valueSql([index, { holds, declared, cells }]: Numbered, partIndex: number): string[] {
  const cell = cells[partIndex];
  if (holds === 'typed') return [];
  if (holds === 'text')
    return [`${readText(`r${index}`, declared, cell?.holds === 'text' ? cell.format : undefined)} AS v${index}`];
  const staysJson = cells.some((each) => each?.holds === 'json' && each.isStored);
  return [`${readJson(`r${index}`, declared, staysJson)} AS v${index}`];
}

/** Parts in a row that write their values alike share one reading of them, which is what is costly to plan. */
function unionSql(placed: PlacedPart[], slots: Numbered[]): string {
  const formatted = slots.filter(([, { holds, declared }]) => holds === 'text' && declared);
  const runs: { key: string; members: [PlacedPart, ...PlacedPart[]] }[] = [];
  for (const each of placed) {
    const key = placed.length > 1 ? formatted.flatMap((slot) => valueSql(slot, each.partIndex)).join() : '';
    const last = runs.at(-1);
    if (last?.key === key) last.members.push(each);
    else runs.push({ key, members: [each] });
  }
  const union = '\nUNION ALL BY NAME\n';
  const selects = runs.map(({ members }) => {
    const absent = new Set(
      slots.flatMap(([, slot]) => (members.some(({ partIndex }) => slot.cells[partIndex]) ? [] : slot)),
    );
    const cells = members.map((member, at) => cellsSql(member, slots, at === 0 ? absent : new Set())).join(union);
    const values = slots.flatMap((slot) => valueSql(slot, members[0].partIndex));
    return `SELECT ${['*', ...values].join(',\n')} FROM (${cells})`;
  });
  return selects.join(union);
}

export async function assemble(
  parts: Part[],
  table: Table,
  database: DuckDb,
  partitionTypes: Record<string, string> = {},
): Promise<Assembly> {
  const slots = lineUp(parts, table, partitionTypes);
  const unionOf = (some: Numbered[], read: (Part | undefined)[]): string => {
    let files = 0;
    const placed = parts.flatMap(({ files: { length } }, partIndex) => {
      files += length;
      const part = read[partIndex];
      return part ? { part, partIndex, firstFile: files - length } : [];
    });
    return unionSql(placed, some);
  };
  const typesOf = (slot: Slot): NonNullable<StoredColumn['variants']> =>
    parts.flatMap((part, index) => {
      const cell = slot.cells[index];
      return cell?.holds === 'typed' ? [{ type: cell.type, file: nameFiles(part.files) }] : [];
    });
  const disagree = (slot: Slot): boolean => new Set(typesIn(slot).map(({ written }) => written)).size > 1;
  const disagreeing = [...slots.entries()].filter(([, slot]) => disagree(slot) && !slot.isUnlike);
  const united =
    disagreeing.length > 0
      ? await database.rows<{ column_name: string; column_type: string }>(`DESCRIBE ${unionOf(disagreeing, parts)}`)
      : [];
  const lackedBy = newestLacks(parts);

  // DuckDB's names ignore case, so the declared columns choose theirs first.
  const taken = new Set<string>();
  const sqlNameOf = new Map<Slot, string>();
  for (const slot of slots.toSorted((a, b) => Number(!a.declared) - Number(!b.declared))) {
    let name = slot.name || '_';
    while (reservedName.test(name) || taken.has(name.toLowerCase())) name += '_';
    taken.add(name.toLowerCase());
    sqlNameOf.set(slot, quoteName(name));
  }

  const outputs = slots.map((): string[] => []);
  const columns = slots.map((slot, index): AssembledColumn => {
    const { name, declared } = slot;
    const [own, raw] = [present(sqlNameOf.get(slot)), `troth_raw${index}`];
    const { holds } = slot;
    const digits = slot.hasDigits ? `troth_digits${index}` : undefined;
    const output = (value: Value, sql: string, needsRaw: boolean, stored: Partial<StoredColumn>): AssembledColumn => {
      outputs[index]?.push(
        `${sql} AS ${own}`,
        ...(needsRaw ? [`r${index} AS ${raw}`] : []),
        ...(digits ? [`d${index} AS ${digits}`] : []),
      );
      const lacking = declared && lackedBy(name, slot.cells);
      return {
        stored: { name, type: value.type, ...stored, ...(lacking && { lackedBy: lacking }) },
        declared,
        value,
        whole: own,
        sqlNames: [own, ...(needsRaw ? [raw] : []), ...(digits ? [digits] : [])],
        cells: slot.cells,
      };
    };
    if (holds === 'json') {
      const tree = hasTree(declared) ? `troth_tree${index}` : undefined;
      const column = output(valueFromJson(own, raw, declared, tree), `v${index}`, true, { readByValue: true });
      if (declared && tree) {
        outputs[index]?.push(`${treeSql(`r${index}`, declared)} AS ${tree}`);
        column.sqlNames.push(tree);
      }
      return column;
    }
    if (holds === 'text') {
      const type = readType(declared);
      const isText = type.family === 'text';
      const value = {
        ...writtenValue(own, isText ? own : raw, type),
        digits: mayRound(declared) ? (digits ?? raw) : undefined,
      };
      return output(value, `v${index}`, !isText, { readByValue: true });
    }
    const variants = typesOf(slot);
    const common = united.find(({ column_name }) => column_name === `r${index}`)?.column_type;
    const type = slot.isUnlike
      ? parsePhysicalType('DOUBLE')
      : common
        ? parsePhysicalType(common)
        : (variants[0]?.type as DataType);
    const { sql, withNaN } = storedValue(`r${index}`, type);
    const isChanged = sql !== `r${index}`;
    const column = output(
      { sql: own, type, withNaN: withNaN && raw, digits },
      sql,
      isChanged,
      disagree(slot) ? { variants } : { type: variants[0]?.type ?? type },
    );
    return { ...column, whole: slot.isUnlike && digits ? digits : isChanged ? raw : own };
  });
  const indexes = new Map(columns.map((column, index) => [column, index]));
  const narrow: Assembly['narrow'] = (chosen, read = parts) => {
    const wanted = new Set([...chosen].map((column) => indexes.get(column)));
    const some = [...slots.entries()].filter(([index]) => wanted.has(index));
    const first = read.find(Boolean);
    const extras = [
      'troth_file',
      ...(first?.numbering ? ['troth_number'] : []),
      ...(first?.raggedText ? ['troth_ragged'] : []),
    ];
    // A part with no rows may still have its say in a column's type.
    const needsAll = some.some(([, slot]) => disagree(slot) || ![0, parts.length].includes(typesIn(slot).length));
    const all = needsAll ? parts.map((part, index) => read[index] ?? { ...part, keep: 'FALSE' }) : read;
    const selected = [...some.flatMap(([index]) => outputs[index] ?? []), ...extras];
    return `(SELECT ${selected.join(', ')} FROM (${unionOf(some, all)}))`;
  };
  return { rows: narrow(columns), columns, narrow };
}
