// PostgreSQL's SQL.

import { parsePhysicalType } from '../../contract/physical-type.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { QueryRules } from '../../sql/guard/query-guard.ts';
import { type PatternFlavor, portablePattern } from '../../sql/patterns/portable-pattern.ts';
import { isSingleFloat, plainHashing, right, standardDialect } from '../../sql/standard-dialect.ts';
import { inBatches } from '../../support/collections.ts';
import { quoteText } from '../../support/sql-text.ts';
import { type JsonSql, type TypedSql, withNested } from '../common/nested.ts';
import { backtrackingFlavor, isoTimePattern, notPortable } from '../common/patterns.ts';

const flavor: PatternFlavor = {
  ...backtrackingFlavor,
  codePoint: (value) => `\\U${value.toString(16).padStart(8, '0')}`,
  end: '$',
  largestRepeat: 255,
};

/** NaN equals itself here, and a text literal takes the type of whatever it is compared with. */
export const postgresFloats: Dialect['floats'] = {
  isNaN: (sql) => `${sql} = 'NaN'`,
  isInfinite: (sql) => `${sql} IN ('Infinity', '-Infinity')`,
  infinity: "CAST('Infinity' AS DOUBLE PRECISION)",
};

export function matchesIfPortable(sql: string, pattern: string): string | undefined {
  const own = portablePattern(pattern, flavor);
  return own === undefined ? undefined : `(${sql} COLLATE "C" ~ ${quoteText(own)})`;
}

const matches = (sql: string, pattern: string): string => matchesIfPortable(sql, pattern) ?? notPortable(pattern);

const anyRow = (rows: string, condition: string): string => `EXISTS (SELECT 1 FROM ${rows} WHERE ${condition})`;

const typed: TypedSql = {
  length: (array) => `cardinality(${array})`,
  element: (item) => `${item}.troth_value`,
  any: (array, item, condition) => anyRow(`unnest(${array}) AS ${item}(troth_value)`, condition),
  join: (array, item) => `CROSS JOIN unnest(${array}) AS ${item}(troth_value)`,
  repeats: (array) =>
    `(SELECT count(troth_value) > count(DISTINCT troth_value) FROM unnest(${array}) AS troth_items(troth_value))`,
};

const jsonb = (json: string): string => `CAST(${json} AS jsonb)`;
const jsonItems = (array: string, item: string): string =>
  `jsonb_array_elements(${jsonb(array)}) AS ${item}(troth_value)`;

const json: JsonSql = {
  length: (array) => `jsonb_array_length(${jsonb(array)})`,
  element: typed.element,
  any: (array, item, condition) => anyRow(jsonItems(array, item), condition),
  join: (array, item) => `CROSS JOIN ${jsonItems(array, item)}`,
  repeats: (array) =>
    `(SELECT count(*) > count(DISTINCT troth_value) FROM ${jsonItems(array, 'troth_items')} WHERE troth_value <> 'null')`,
  member: (document, name) => `(${jsonb(document)} -> ${quoteText(name)})`,
  is: (document, kind) => `jsonb_typeof(${jsonb(document)}) = '${kind}'`,
  text: (document) => `(${jsonb(document)} #>> '{}')`,
  number: (document) => ({ sql: `CAST(${jsonb(document)} AS numeric)`, type: parsePhysicalType('numeric') }),
  keyCount: (object) =>
    `CASE WHEN ${object} IS NOT NULL THEN (SELECT count(*) FROM jsonb_object_keys(${jsonb(object)})) END`,
};

/** Sorting 64-bit hashes takes a third of the time of grouping text. Only rows whose hash repeats are then grouped. */
const mayRepeat: Dialect['mayRepeat'] = ({ from, values, hasKey }) => {
  const families = values.map(({ type }) => type.family);
  if (!families.includes('text') || families.some((family) => family !== 'text' && family !== 'integer'))
    return undefined;
  const hash = values.reduce(
    (seed, { sql }) => `hashtextextended(coalesce(CAST(${sql} AS text), '') COLLATE "C", ${seed})`,
    '0',
  );
  const sorted = `SELECT ${hash} AS troth_hash FROM ${from} WHERE ${hasKey} ORDER BY 1`;
  return `${hasKey} AND ${hash} IN (SELECT troth_hash FROM (${sorted}) AS troth_hashes GROUP BY 1 HAVING count(*) > 1)`;
};

export const postgresDialect: Dialect = withNested(
  {
    ...standardDialect,
    numberLiteral: (text, type) =>
      type.family === 'float' && !isSingleFloat(type)
        ? `CAST(${text} AS DOUBLE PRECISION)`
        : standardDialect.numberLiteral(text, type),
    toText: ({ sql, type }) => (type.family === 'array' ? `CAST(to_jsonb(${sql}) AS text)` : `CAST(${sql} AS text)`),
    textToTimestamp: (sql) => `CASE WHEN ${matches(sql, isoTimePattern)} THEN CAST(${sql} AS timestamptz) END`,
    exact: ({ sql }) => `${sql} COLLATE "C"`,
    byteLength: (sql) => `octet_length(${sql})`,
    matches,
    countIf: (condition) => `count(*) FILTER (WHERE ${condition})`,
    floats: postgresFloats,
    round: (sql, places) => (places === 0 ? `round(${sql})` : `round(CAST(${sql} AS numeric), ${places})`),
    widen: (sql) => `CAST(${sql} AS numeric)`,
    summable: (sql) => `CAST(${sql} AS bigint)`,
    log10: (sql) => `log(${sql})`,
    sortsOnOneCore: true,
    // `count(DISTINCT …)` always sorts, which is slow for text. Here the planner may hash.
    distinctCountApart: ({ sql, type }) =>
      type.family === 'text'
        ? (from) =>
            `SELECT count(troth_value) FROM (SELECT DISTINCT ${sql} AS troth_value FROM ${from}) AS troth_values`
        : undefined,
    percentile: (sql, fraction) => `percentile_cont(${fraction}) WITHIN GROUP (ORDER BY ${sql})`,
    mayRepeat,
    right,
    toHex: (sql) => `encode(${sql}, 'hex')`,
    hashing: {
      ...plainHashing,
      sha256: (text) =>
        `CAST(CAST('x' || encode(substr(sha256(convert_to(${text}, 'UTF8')), 1, 8), 'hex') AS bit(60)) AS bigint)`,
      // A function takes 100 arguments.
      join: (texts) =>
        inBatches(texts, 90)
          .map((some) => `concat_ws('|', ${some.map((text) => `coalesce(${text}, '')`).join(', ')})`)
          .join(" || '|' || "),
      withoutStatistics: (query) => `${query} UNION ALL SELECT NULL, NULL WHERE FALSE`,
      ownHash: (text) => `hashtextextended((${text}) COLLATE "C", 0)`,
    },
    selectWidth: 1600,
  },
  { typed, json },
);

export const postgresRules: QueryRules = {
  nameQuotes: '"',
  backslashEscapes: false,
  lineComment: /--/,
  tableCase: 'lower',
  forbiddenFunctions:
    /^(pg_(?!typeof$|column_size$|input_is_valid$)\w+|lo_(import|export|get|put|open|creat|create|unlink|from_bytea)|dblink\w*|set_config|current_setting|nextval|setval|\w+_to_xml\w*|ts_(stat|rewrite)|crosstab\d?|connectby|xpath_table|http(_get|_post|_put|_patch|_delete|_head)?|query_export_to_s3|table_import_from_s3|invoke)$/,
};
