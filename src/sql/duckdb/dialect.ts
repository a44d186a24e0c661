// DuckDB's SQL.

import { type Column, storedName } from '../../contract/model.ts';
import type { DataType } from '../../contract/physical-type.ts';
import { findByName } from '../../support/names.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import type { Dialect, NestedDialect, Value } from '../dialect.ts';
import { portablePattern } from '../patterns/portable-pattern.ts';
import { isSingleFloat, plainHashing, right, standardDialect, typedValue } from '../standard-dialect.ts';
import { distinctCountQuery, percentilesQuery } from './column-queries.ts';
import { isInNanoseconds } from './digits.ts';
import { itemsIn, itemsInTree, pointerTo, propertyInTree, whenJsonIs, withoutJsonNull } from './json-tree.ts';
import { jsonValue } from './json-values.ts';

/** Registered by the driver: JavaScript's own matcher, for what RE2 cannot say. */
export const ecmaMatchFunction = 'troth_ecma_matches';

const floats = {
  isNaN: (sql: string) => `isnan(${sql})`,
  isNullOrNaN: (sql: string) => `(isnan(${sql}) IS NOT FALSE)`,
  isInfinite: (sql: string) => `isinf(${sql})`,
  infinity: "'inf'::DOUBLE",
};

/** A column or field whose stored type is known. Few functions take a time with a zone and nanoseconds, so it is put in UTC. */
export function storedValue(sql: string, type: DataType): Value {
  if (type.written === 'TIMESTAMPTZ_NS') return { sql: `CAST(${sql} AS TIMESTAMP_NS)`, type };
  if (type.family === 'time' && type.zoned) return { sql: `CAST(timezone('UTC', ${sql}) AS TIME)`, type };
  return typedValue(sql, type, { floats });
}

/** A bound outside the years that nanoseconds reach is beyond every value. */
function nanosecondLiteral(text: string, { written }: DataType): string {
  if (written === 'TIME_NS') return `TIME_NS '${text}'`;
  return `TIMESTAMP_NS '${text < '1677-09-22' ? '-infinity' : text > '2262-04-11 23:47' ? 'infinity' : text}'`;
}

function numberLiteral(text: string, type: DataType): string {
  if (type.family === 'float')
    return `'${text}'::${isSingleFloat(type) && Math.abs(Number(text)) < 3.4e38 ? 'FLOAT' : 'DOUBLE'}`;
  // Such a bound is beyond every value, and could not be cast to their type.
  const wholeDigits = (type.precision ?? Number.POSITIVE_INFINITY) - (type.scale ?? 0);
  const isBeyond = type.family === 'decimal' && (/^-?([1-9]\d*)/.exec(text)?.[1]?.length ?? 0) > wholeDigits;
  return isBeyond ? `'${text.startsWith('-') ? '-' : ''}inf'::DOUBLE` : text;
}

const jsonOf = ({ sql, type, written }: Value): string | undefined =>
  written?.json ?? (type.family === 'json' ? sql : undefined);

function listOf(parent: Value): string {
  const json = jsonOf(parent);
  return json === undefined ? parent.sql : itemsIn(json);
}

/** A list to walk, and its element when that is called `variable`. */
function itemsOf(parent: Value, items: Column, variable: string): [string, Value] {
  const type = jsonOf(parent) === undefined ? parent.type.element : undefined;
  return (
    itemsInTree(parent, items, variable) ?? [
      listOf(parent),
      type ? storedValue(variable, type) : jsonValue(withoutJsonNull(variable), items),
    ]
  );
}

const nested: NestedDialect = {
  child(parent, column, type) {
    const name = storedName(column);
    const json = jsonOf(parent);
    if (json !== undefined || !type) {
      return (
        propertyInTree(parent, column) ??
        jsonValue(withoutJsonNull(`json_extract(${json}, ${pointerTo(name)})`), column)
      );
    }
    if (parent.type.family === 'map') return storedValue(`(${parent.sql})[${quoteText(name)}]`, type);
    const field = findByName(parent.type.fields ?? [], name)?.name ?? name;
    return storedValue(`struct_extract(${parent.sql}, ${quoteText(field)})`, type);
  },
  anyElement(parent, items, variable, test) {
    const [list, element] = itemsOf(parent, items, variable);
    return `list_contains(list_transform(${list}, lambda ${variable}: ${test(element)}), TRUE)`;
  },
  elements(from, parent, items, variable) {
    const [list, element] = itemsOf(parent, items, variable);
    return { from: `(SELECT *, unnest(${list}) AS ${variable} FROM ${from})`, element };
  },
  itemCount: (value) => `len(${listOf(value)})`,
  propertyCount(value) {
    const json = jsonOf(value);
    if (json !== undefined) return whenJsonIs('{', json, `len(json_keys(${json}))`);
    if (value.type.family === 'map') return `cardinality(${value.sql})`;
    // A struct has every field in every row, so those that hold a value are counted.
    const held = (value.type.fields ?? []).map(
      ({ name }) => `((${value.sql}).${quoteName(name)} IS NOT NULL)::INTEGER`,
    );
    return `CASE WHEN ${value.sql} IS NOT NULL THEN ${held.join(' + ')} END`;
  },
  repeatsAnItem: (value) => `list_unique(${listOf(value)}) < list_count(${listOf(value)})`,
};

export const duckDbDialect: Dialect = {
  ...standardDialect,
  numberLiteral,
  timeLiteral: (text, type) =>
    isInNanoseconds(type) ? nanosecondLiteral(text, type) : standardDialect.timeLiteral(text, type),
  toText(value) {
    if (['object', 'array', 'map'].includes(value.type.family)) return `to_json(${value.sql})::VARCHAR`;
    const sql = value.type.written === 'TIMESTAMPTZ_NS' ? `CAST(${value.sql} AS TIMESTAMPTZ_NS)` : value.sql;
    return standardDialect.toText({ ...value, sql });
  },
  textToTimestamp: (sql) => `TRY_CAST(CASE WHEN regexp_matches(${sql}, '^\\d{4}') THEN ${sql} END AS TIMESTAMPTZ)`,
  matches(sql, pattern) {
    const portable = portablePattern(pattern);
    return portable === undefined
      ? `${ecmaMatchFunction}(${sql}, ${quoteText(pattern)})`
      : `regexp_matches(${sql}, ${quoteText(portable)})`;
  },
  byteLength: (sql) => `strlen(${sql})`,
  countIf: (condition) => `count_if(${condition})`,
  // Equal aggregates are computed once, so the column is held in memory once.
  percentile: (sql, fraction, all) =>
    `quantile_cont(${sql}, [${all.join(', ')}]::DOUBLE[])[${all.indexOf(fraction) + 1}]`,
  distinctCountApart: (value, { isColumnar }) => (isColumnar ? (from) => distinctCountQuery(value, from) : undefined),
  percentilesApart: (sql, all, { isColumnar }) => (isColumnar ? (from) => percentilesQuery(sql, all, from) : undefined),
  summable: (sql) => sql,
  floats,
  right,
  toHex: (sql) => `hex(${sql})`,
  hashing: {
    ...plainHashing,
    sha256: (text) => `CAST('0x' || left(sha256(${text}), 15) AS BIGINT)`,
    join: (texts) => `concat(${texts.join(", '|', ")})`,
    ownHash: (text) => `hash(${text})`,
  },
  selectWidth: 5000,
  nested,
};
