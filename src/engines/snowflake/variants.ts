// Rules inside Snowflake's VARIANT values.

import { parsePhysicalType } from '../../contract/physical-type.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { typedValue } from '../../sql/standard-dialect.ts';
import type { JsonKind, JsonSql } from '../common/nested.ts';

/** A VARIANT can also hold times, which JSON would hold as text. */
const timeTypes = ['DATE', 'TIME', 'TIMESTAMP_NTZ', 'TIMESTAMP_LTZ', 'TIMESTAMP_TZ'];

const typesOf: Record<JsonKind, string[]> = {
  string: ['VARCHAR', ...timeTypes],
  number: ['INTEGER', 'DECIMAL', 'DOUBLE'],
  boolean: ['BOOLEAN'],
  array: ['ARRAY'],
  object: ['OBJECT'],
  null: ['NULL_VALUE'],
};

/** Snowflake does not run a subquery over each row's array, so arrays are searched with a lambda. */
export function variantSql(dialect: Dialect): JsonSql {
  const is: JsonSql['is'] = (variant, kind) =>
    `TYPEOF(${variant}) IN (${typesOf[kind].map(dialect.quoteText).join(', ')})`;
  // The test is inside the cast, since a CASE around it does not promise to keep the cast from failing.
  const castIf = (test: string, variant: string, type: string): string =>
    `CAST(CASE WHEN ${test} THEN ${variant} END AS ${type})`;
  const double = (variant: string): string => castIf(is(variant, 'number'), variant, 'DOUBLE');
  const present = (array: string): string => `ARRAY_COMPACT(AS_ARRAY(${array}))`;
  return {
    is,
    length: (array) => `ARRAY_SIZE(${array})`,
    element: (item) => item,
    joinedElement: (item) => `${item}.value`,
    any: (array, item, condition) => `ARRAY_SIZE(FILTER(AS_ARRAY(${array}), ${item} -> ${condition})) > 0`,
    join: (array, item) => `, LATERAL FLATTEN(input => ${array}) AS ${item}`,
    repeats: (array) => `ARRAY_SIZE(ARRAY_DISTINCT(${present(array)})) < ARRAY_SIZE(${present(array)})`,
    member: (variant, name) => `GET(AS_OBJECT(${variant}), ${dialect.quoteText(name)})`,
    text(variant) {
      const times = timeTypes.map((name) =>
        dialect.toText({ sql: `AS_${name}(${variant})`, type: parsePhysicalType(name) }),
      );
      return `COALESCE(AS_VARCHAR(${variant}), ${times.join(', ')}, TO_JSON(${variant}))`;
    },
    number: (variant) => typedValue(double(variant), parsePhysicalType('double'), dialect),
    integer(variant) {
      // As a double, a long decimal may have lost its fraction.
      const hasNoFraction = `(TYPEOF(${variant}) <> 'DECIMAL' OR RTRIM(TO_JSON(${variant}), '0') LIKE '%.')`;
      const isWhole = `${double(variant)} = FLOOR(${double(variant)}) AND ABS(${double(variant)}) < 1e38 AND ${hasNoFraction}`;
      return { sql: castIf(isWhole, variant, 'NUMBER(38, 0)'), type: parsePhysicalType('decimal(38, 0)') };
    },
    keyCount: (object) => `ARRAY_SIZE(OBJECT_KEYS(AS_OBJECT(${object})))`,
  };
}
