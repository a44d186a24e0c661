import { declaredType } from '../../contract/declared-type.ts';
import { type Column, storedName } from '../../contract/model.ts';
import { type DataType, isNumeric, parsePhysicalType } from '../../contract/physical-type.ts';
import { quoteText } from '../../support/sql-text.ts';
import type { Value } from '../dialect.ts';
import { mayRound, readText, readType, writtenValue } from './text-values.ts';

/** Reads JSON text, in which a JSON null is already SQL's, as a declared type. `"7"` is not an integer. */

function stringIn(json: string): string {
  return `CASE WHEN NOT starts_with(${json}, '"') THEN NULL WHEN contains(${json}, '\\') THEN ${json}::JSON ->> '$' ELSE ${json}[2:-2] END`;
}

/** A string's content, or any other value as it is written. */
export function jsonText(json: string): string {
  return `coalesce(${stringIn(json)}, ${json})`;
}

const logicalOf = (column: Column | undefined): string | undefined => column && declaredType(column).logical;
const openers: Record<string, string> = { object: '{', map: '{', array: '[' };

export const isNested = (column: Column | undefined): boolean => (logicalOf(column) ?? '') in openers;

/** A cell as JSON text. One that is not JSON becomes a string, and so is no object or array. */
export function jsonInText(text: string): string {
  // Trimming more than spaces is slow, and few cells need it.
  const trimmed = `CASE WHEN starts_with(${text}, '{') OR starts_with(${text}, '[') THEN trim(${text}) ELSE trim(${text}, ' \t\r\n') END`;
  return `CASE WHEN json_valid(${text}) THEN nullif(${trimmed}, 'null') WHEN ${text} IS NOT NULL THEN to_json(${text})::VARCHAR END`;
}

export function jsonReadType(column: Column | undefined): DataType {
  const logical = logicalOf(column) ?? '';
  return logical in openers ? parsePhysicalType(logical) : readType(column);
}

/** For `from_json`, so that users' SQL sees a declared object as a struct. */
function structureOf(column: Column): unknown {
  if (column.items) return [structureOf(column.items)];
  // A struct's fields cannot differ only in case.
  const names = new Set(column.properties?.map((child) => storedName(child).toLowerCase()));
  if (names.size < (column.properties?.length ?? 0)) return 'JSON';
  if (!column.properties?.length) return (logicalOf(column) ?? 'object') in openers ? 'JSON' : readType(column).written;
  return Object.fromEntries(column.properties.map((child) => [storedName(child), structureOf(child)]));
}

export function readJson(json: string, column: Column | undefined, staysJson = false): string {
  const logical = logicalOf(column);
  // Few undeclared keys are read, but each is planned, and `jsonText` takes twice the time and memory to plan.
  if (!column) return `CASE WHEN starts_with(${json}, '"') THEN ${json} ->> '$' ELSE ${json} END`;
  if (logical === undefined) return jsonText(json);
  const opener = openers[logical];
  if (opener) {
    const structure = staysJson ? 'JSON' : structureOf(column);
    const value =
      structure === 'JSON' ? `${json}::JSON` : `from_json(${json}, ${quoteText(JSON.stringify(structure))})`;
    return `CASE WHEN starts_with(${json}, '${opener}') THEN ${value} END`;
  }
  const type = readType(column);
  if (type.family === 'boolean') return `CASE ${json} WHEN 'true' THEN TRUE WHEN 'false' THEN FALSE END`;
  if (type.family === 'text') return stringIn(json);
  return readText(isNumeric(type) ? json : `(${stringIn(json)})`, column);
}

/** `sql` is what `readJson` gave for `json`. */
export function valueFromJson(sql: string, json: string, column: Column | undefined, tree?: string): Value {
  const value = writtenValue(sql, jsonText(json), jsonReadType(column), json);
  const opener = openers[logicalOf(column) ?? ''];
  const shortcuts = {
    // The first character tells, with no parsing.
    ...(opener && { mistyped: `(${json} IS NOT NULL AND NOT starts_with(${json}, '${opener}'))` }),
    ...(column && tree && { tree: { sql: tree, column } }),
  };
  return {
    ...value,
    digits: mayRound(column) ? json : undefined,
    written: value.written && { ...value.written, json, ...shortcuts },
  };
}

export function jsonValue(json: string, column: Column, tree?: string): Value {
  return valueFromJson(`(${readJson(json, column)})`, json, column, tree);
}
