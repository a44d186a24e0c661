// Rules inside arrays, structs and JSON, for database dialects.

import { declaredType } from '../../contract/declared-type.ts';
import { type Column, storedName } from '../../contract/model.ts';
import { type DataType, parsePhysicalType } from '../../contract/physical-type.ts';
import type { Dialect, NestedDialect, Value } from '../../sql/dialect.ts';
import { typedValue } from '../../sql/standard-dialect.ts';
import { TrothError } from '../../support/errors.ts';
import { findByName } from '../../support/names.ts';
import { clockPattern } from './patterns.ts';

/** How an engine spells what typed arrays and JSON arrays have in common. `item` is a free name. */
export interface ArraySql {
  length(array: string): string;
  /** What the element is called inside `any`, and beside `join`. */
  element(item: string, array: string): string;
  /** Set where it has another name beside `join`. */
  joinedElement?(item: string): string;
  any(array: string, item: string, condition: string): string;
  /** Follows a FROM clause, and gives it a row for each element. */
  join(array: string, item: string): string;
  /** Nulls do not count as repeats. */
  repeats(array: string, element?: DataType): string;
}

export interface TypedSql extends ArraySql {
  /** Set where text inside a struct or an array keeps a collation that `exact` would not take off. */
  uncollated?(text: string): string;
  /** Set where a dot does not reach into every struct. */
  field?(struct: string, name: string): string;
  mapValue?(map: string, key: string): string;
  mapSize?(map: string): string;
}

export type JsonKind = 'string' | 'number' | 'boolean' | 'array' | 'object' | 'null';

export interface JsonSql extends ArraySql {
  member(json: string, name: string): string;
  is(json: string, kind: JsonKind): string;
  /** A string's content, or any other value as JSON. */
  text(json: string): string;
  number(json: string): Value;
  /** Set where `number` is a float, which would round a big integer. Null for a number with a fraction. */
  integer?(json: string): Value;
  keyCount(json: string): string;
}

function unsupported(what: string): never {
  throw new TrothError('not-supported', `Rules on what is inside ${what} cannot be checked on this kind of server`);
}

/** Reads JSON as a declared type. `"7"` is not an integer. */
function jsonValue(json: string, column: Column, sql: JsonSql, dialect: Dialect): Value {
  const text = sql.text(json);
  const when = (kind: JsonKind, then: string, type: string): Value => ({
    sql: `CASE WHEN ${sql.is(json, kind)} THEN ${then} END`,
    type: parsePhysicalType(type),
  });
  const read = (): Value => {
    const { logical } = declaredType(column);
    const number = sql.number(json);
    switch (logical) {
      case 'integer': {
        const whole = sql.integer?.(json) ?? {
          sql: `CASE WHEN ${number.sql} = floor(${number.sql}) THEN ${number.sql} END`,
          type: number.type,
        };
        return when('number', whole.sql, whole.type.written);
      }
      case 'number':
        return when('number', number.sql, number.type.written);
      case 'boolean':
        return when('boolean', `${text} = 'true'`, 'boolean');
      case 'date':
        return when(
          'string',
          `CASE WHEN ${dialect.length(text)} = 10 THEN ${dialect.textToTimestamp(text)} END`,
          'timestamptz',
        );
      case 'timestamp':
        return when('string', dialect.textToTimestamp(text), 'timestamptz');
      case 'time':
        return when('string', `CASE WHEN ${dialect.matches(text, `^${clockPattern}$`)} THEN ${text} END`, 'text');
      case 'string':
        return when('string', text, 'text');
      case undefined:
        return { sql: `CASE WHEN NOT ${sql.is(json, 'null')} THEN ${text} END`, type: parsePhysicalType('text') };
      default:
        return when(logical === 'array' ? 'array' : 'object', json, 'json');
    }
  };
  const value = read();
  const missing = `coalesce(${sql.is(json, 'null')}, TRUE)`;
  return { ...value, written: { text, json, missing, mistyped: `(NOT ${missing} AND ${value.sql} IS NULL)` } };
}

/** `fromJson` for JSON that rules cannot look inside. `kindOf` gives SQL for a value's `JsonKind`. */
export function opaqueJson(kindOf: (json: string) => string, textOf: (json: string) => string): Dialect['fromJson'] {
  return (json, column) => {
    const kind = `coalesce(${kindOf(json)}, 'null')`;
    const declared = declaredType(column).logical === 'array' ? "'array'" : "'object'";
    const [missing, mistyped] = [`(${kind} = 'null')`, `(${kind} NOT IN (${declared}, 'null'))`];
    return {
      sql: `CASE WHEN ${kind} = ${declared} THEN ${json} END`,
      type: parsePhysicalType('json'),
      written: { text: textOf(json), json, missing, mistyped },
    };
  };
}

/** The dialect, able to look inside typed arrays, structs and maps, and inside JSON, as far as each is given. */
export function withNested(dialect: Dialect, { typed, json }: { typed?: TypedSql; json?: JsonSql }): Dialect {
  const typedSql = (): TypedSql => typed ?? unsupported('an array or a struct');
  const jsonSql = (): JsonSql => json ?? unsupported('JSON');
  const jsonOf = ({ sql, type, written }: Value): string | undefined =>
    written?.json ?? (type.family === 'json' ? sql : undefined);
  const only = (kind: JsonKind, document: string): string =>
    `CASE WHEN ${jsonSql().is(document, kind)} THEN ${document} END`;
  const arrayOf = (value: Value): [ArraySql, string] => {
    const document = jsonOf(value);
    return document === undefined ? [typedSql(), value.sql] : [jsonSql(), only('array', document)];
  };
  const inner = (sql: string, type: DataType): Value =>
    typedValue((type.family === 'text' && typed?.uncollated?.(sql)) || sql, type, dialect);
  const elementOf = (parent: Value, items: Column, element: string): Value =>
    jsonOf(parent) === undefined
      ? inner(element, parent.type.element ?? unsupported('this array'))
      : jsonValue(element, items, jsonSql(), dialect);
  const fieldOf = (parent: Value, name: string): string =>
    typed?.field?.(parent.sql, name) ?? `${parent.sql}.${dialect.quoteName(name)}`;

  const nested: NestedDialect = {
    child(parent, column, type) {
      const name = storedName(column);
      const document = jsonOf(parent);
      if (document !== undefined) return jsonValue(jsonSql().member(document, name), column, jsonSql(), dialect);
      const sql =
        parent.type.family === 'map'
          ? (typedSql().mapValue?.(parent.sql, dialect.quoteText(name)) ?? unsupported('a map'))
          : fieldOf(parent, findByName(parent.type.fields ?? [], name)?.name ?? name);
      return inner(sql, type ?? unsupported(parent.type.written));
    },
    anyElement(parent, items, item, test) {
      const [sql, array] = arrayOf(parent);
      return sql.any(array, item, test(elementOf(parent, items, sql.element(item, array))));
    },
    elements(from, parent, items, item) {
      const [sql, array] = arrayOf(parent);
      const element = sql.joinedElement?.(item) ?? sql.element(item, array);
      return { from: `${from} ${sql.join(array, item)}`, element: elementOf(parent, items, element) };
    },
    itemCount(value) {
      const [sql, array] = arrayOf(value);
      return sql.length(array);
    },
    repeatsAnItem(value) {
      const [sql, array] = arrayOf(value);
      return sql.repeats(array, value.type.element);
    },
    propertyCount(value) {
      const document = jsonOf(value);
      if (document !== undefined) return jsonSql().keyCount(only('object', document));
      if (value.type.family === 'map') return typedSql().mapSize?.(value.sql) ?? unsupported('a map');
      // A struct has every field in every row, so those that hold a value are counted.
      const held = (value.type.fields ?? []).map(
        ({ name }) => `CASE WHEN ${fieldOf(value, name)} IS NULL THEN 0 ELSE 1 END`,
      );
      return `CASE WHEN ${value.sql} IS NOT NULL THEN ${held.join(' + ')} END`;
    },
  };
  return { ...dialect, nested, ...(json && { fromJson: (sql, column) => jsonValue(sql, column, json, dialect) }) };
}
