// BigQuery's SQL.

import { parsePhysicalType } from '../../contract/physical-type.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { QueryRules } from '../../sql/guard/query-guard.ts';
import { re2Flavor } from '../../sql/patterns/portable-pattern.ts';
import { standardDialect } from '../../sql/standard-dialect.ts';
import { isNested, backslashText as quoteText, withSeconds } from '../common/dialect-parts.ts';
import { type JsonSql, type TypedSql, withNested } from '../common/nested.ts';
import { isoTimePattern, patternIn } from '../common/patterns.ts';

const matches = (sql: string, pattern: string): string =>
  `REGEXP_CONTAINS(${sql}, ${quoteText(patternIn(re2Flavor, pattern))})`;

/** A cast refuses more than six decimals. */
const toMicroseconds = (sql: string): string =>
  `REGEXP_REPLACE(${sql}, ${quoteText('([.][0-9]{6})[0-9]+')}, ${quoteText('\\1')})`;

/** A bare number with a point is a FLOAT64, and one without must fit an INT64. */
function exactNumber(text: string): string {
  if (/^-?\d{1,18}$|e/.test(text)) return text;
  return `${/^-?\d{1,29}(\.\d{1,9})?$/.test(text) ? 'NUMERIC' : 'BIGNUMERIC'} '${text}'`;
}

const repeatsAmong = (array: string, isPresent: string): string =>
  `(SELECT COUNT(*) > COUNT(DISTINCT TO_JSON_STRING(troth_each)) FROM UNNEST(${array}) AS troth_each WHERE ${isPresent})`;

export const uncollated = (sql: string): string => `COLLATE(${sql}, '')`;

const typed: TypedSql = {
  uncollated,
  length: (array) => `ARRAY_LENGTH(${array})`,
  element: (item) => item,
  any: (array, item, condition) => `EXISTS (SELECT 1 FROM UNNEST(${array}) AS ${item} WHERE ${condition})`,
  join: (array, item) => `CROSS JOIN UNNEST(${array}) AS ${item}`,
  repeats: (array) => repeatsAmong(array, 'troth_each IS NOT NULL'),
};

const items = (array: string): string => `JSON_QUERY_ARRAY(${array})`;
const jsonText = (sql: string): string => `CASE WHEN ${sql} IS NOT NULL THEN TO_JSON_STRING(${sql}) END`;
const jsonDouble = (document: string): string => `SAFE_CAST(JSON_VALUE(${document}) AS FLOAT64)`;

const json: JsonSql = {
  length: (array) => typed.length(items(array)),
  element: typed.element,
  any: (array, item, condition) => typed.any(items(array), item, condition),
  join: (array, item) => typed.join(items(array), item),
  repeats: (array) => repeatsAmong(items(array), "JSON_TYPE(troth_each) <> 'null'"),
  member: (document, name) => `(${document})[${quoteText(name)}]`,
  is: (document, kind) => `JSON_TYPE(${document}) = '${kind}'`,
  text: (document) => `COALESCE(JSON_VALUE(${document}), ${jsonText(document)})`,
  number: (document) => ({ sql: jsonDouble(document), type: parsePhysicalType('float64') }),
  integer: (document) => ({
    sql: `CASE WHEN ${jsonDouble(document)} = FLOOR(${jsonDouble(document)}) THEN SAFE_CAST(JSON_VALUE(${document}) AS BIGNUMERIC) END`,
    type: parsePhysicalType('bignumeric'),
  }),
  keyCount: (object) => `ARRAY_LENGTH(JSON_KEYS(${object}, 1))`,
};

export const bigQueryDialect: Dialect = withNested(
  {
    ...standardDialect,
    quoteName: (name) => `\`${name.replace(/[\\`]/g, '\\$&')}\``,
    quoteText,
    timeLiteral(written, { family, zoned }) {
      const text = written.replace(/(\.\d{6})\d+$/, '$1');
      if (family !== 'timestamp') return `${family.toUpperCase()} '${text}'`;
      return zoned ? `TIMESTAMP '${text}+00'` : `DATETIME '${text}'`;
    },
    numberLiteral: (text, type) => (type.family === 'float' ? text.replace(/^-?\d{19,}$/, '$&e0') : exactNumber(text)),
    toText(value) {
      const { sql, type } = value;
      if (isNested(value) || type.family === 'json') return jsonText(sql);
      if (type.name === 'geography') return `ST_ASTEXT(${sql})`;
      return type.family === 'binary' ? `TO_HEX(${sql})` : `CAST(${sql} AS STRING)`;
    },
    textToTimestamp: (sql) =>
      `CASE WHEN ${matches(sql, isoTimePattern)} THEN SAFE_CAST(${toMicroseconds(withSeconds(sql))} AS TIMESTAMP) END`,
    toDouble: (sql) => `CAST(${sql} AS FLOAT64)`,
    matches,
    countIf: (condition) => `COUNTIF(${condition})`,
    floats: {
      isNaN: (sql) => `IS_NAN(${sql})`,
      isInfinite: (sql) => `IS_INF(${sql})`,
      infinity: "CAST('inf' AS FLOAT64)",
    },
    // Dividing integers would give a float.
    epochSeconds: ({ sql }) => `(UNIX_MICROS(CAST(${sql} AS TIMESTAMP)) * NUMERIC '0.000001')`,
    datePart: (part, { sql }) => `EXTRACT(${part} FROM CAST(${sql} AS DATETIME))`,
    // The product of two INT64 values does not fit a NUMERIC.
    widen: (sql) => `CAST(${sql} AS BIGNUMERIC)`,
    modulo: (dividend, divisor) => `MOD(${dividend}, ${divisor})`,
    storesNullArraysEmpty: true,
    hashing: {
      sha256: (text) => `CAST(CAST(CONCAT('0x', SUBSTR(TO_HEX(SHA256(${text})), 1, 15)) AS INT64) AS NUMERIC)`,
      join: (texts) => `ARRAY_TO_STRING([${texts.join(', ')}], '|', '')`,
      toInteger: (sql) => `CAST(${sql} AS INT64)`,
    },
    // Each column is billed once however often a statement names it, so the statements are made as wide as may be.
    selectWidth: 5000,
  },
  { typed, json },
);

export const bigQueryRules: QueryRules = {
  nameQuotes: '`',
  backslashEscapes: true,
  tripleQuotes: true,
  lineComment: /--|#/,
  tableCase: 'exact',
  ignoresAliasCase: true,
  quotesPaths: true,
  readsArraysByPath: true,
  forbiddenFunctions:
    /^(external_query|external_object_transform|generate_\w*(text|embedding|table)|get_access_url|fetch_metadata)$/,
  // These send rows to a model.
  forbiddenCode: /\bAI\s*\.\s*\w+\s*\(/i,
};
