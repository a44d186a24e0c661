import { type Column, storedName } from '../../contract/model.ts';
import { findByName } from '../../support/names.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import type { Dialect, NestedDialect, Value } from '../dialect.ts';
import { portablePattern } from '../patterns/portable-pattern.ts';
import { isSingleFloat, standardDialect, typedValue } from '../standard-dialect.ts';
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
      type ? typedValue(variable, type, { floats }) : jsonValue(withoutJsonNull(variable), items),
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
    if (parent.type.family === 'map') return typedValue(`(${parent.sql})[${quoteText(name)}]`, type, { floats });
    const field = findByName(parent.type.fields ?? [], name)?.name ?? name;
    return typedValue(`struct_extract(${parent.sql}, ${quoteText(field)})`, type, { floats });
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
  numberLiteral: (text, type) =>
    type.family === 'float'
      ? `'${text}'::${isSingleFloat(type) && Math.abs(Number(text)) < 3.4e38 ? 'FLOAT' : 'DOUBLE'}`
      : text,
  toText: (value) =>
    ['object', 'array', 'map'].includes(value.type.family)
      ? `to_json(${value.sql})::VARCHAR`
      : standardDialect.toText(value),
  textToTimestamp: (sql) => `TRY_CAST(CASE WHEN regexp_matches(${sql}, '^\\d{4}') THEN ${sql} END AS TIMESTAMPTZ)`,
  matches(sql, pattern) {
    const portable = portablePattern(pattern);
    return portable === undefined
      ? `${ecmaMatchFunction}(${sql}, ${quoteText(pattern)})`
      : `regexp_matches(${sql}, ${quoteText(portable)})`;
  },
  byteLength: (sql) => `strlen(${sql})`,
  countIf: (condition) => `count_if(${condition})`,
  floats,
  selectWidth: 5000,
  nested,
};
