// Rules inside Spark's VARIANT values.

import { parsePhysicalType } from '../../contract/physical-type.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { typedValue } from '../../sql/standard-dialect.ts';
import type { ArraySql, JsonKind, JsonSql } from '../common/nested.ts';

/** How `schema_of_variant` starts. A VARIANT can also hold times, which JSON would hold as text. */
const typesOf: Record<JsonKind, string> = {
  string: 'STRING|DATE|TIME',
  number: 'BIGINT|DECIMAL|DOUBLE|FLOAT',
  boolean: 'BOOLEAN',
  array: 'ARRAY',
  object: 'OBJECT|STRUCT',
  null: 'VOID',
};

export const withoutNull = (variant: string): string => `CASE WHEN NOT is_variant_null(${variant}) THEN ${variant} END`;

/** Spark 4 and Databricks. `arrays` spells typed arrays, which a VARIANT's array is cast to. */
export function variantSql(dialect: Dialect, arrays: ArraySql): JsonSql {
  const items = (variant: string): string => `try_cast(${variant} AS ARRAY<VARIANT>)`;
  const members = (variant: string): string => `try_cast(${variant} AS MAP<STRING, VARIANT>)`;
  const double = (variant: string): string => `try_cast(${variant} AS DOUBLE)`;
  return {
    is: (variant, kind) => `(schema_of_variant(${variant}) RLIKE '^(${typesOf[kind]})')`,
    length: (array) => arrays.length(items(array)),
    element: arrays.element,
    any: (array, item, condition) => arrays.any(items(array), item, condition),
    join: (array, item) => arrays.join(items(array), item),
    // Variants cannot be compared, but their JSON can.
    repeats: (array) => arrays.repeats(`transform(${items(array)}, troth_one -> to_json(${withoutNull('troth_one')}))`),
    member: (variant, name) => `try_element_at(${members(variant)}, ${dialect.quoteText(name)})`,
    text: (variant) => `CAST(${variant} AS STRING)`,
    number: (variant) => typedValue(double(variant), parsePhysicalType('double'), dialect),
    integer(variant) {
      // As a double, a long decimal may have lost its fraction.
      const hasNoFraction = `schema_of_variant(${variant}) NOT RLIKE ',[1-9]'`;
      return {
        sql: `CASE WHEN ${double(variant)} % 1 = 0 AND ${hasNoFraction} THEN try_cast(${variant} AS DECIMAL(38, 0)) END`,
        type: parsePhysicalType('decimal(38, 0)'),
      };
    },
    keyCount: (object) => arrays.length(`map_keys(${members(object)})`),
  };
}
