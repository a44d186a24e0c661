// Spark's SQL.

import type { Dialect } from '../../sql/dialect.ts';
import type { QueryRules } from '../../sql/guard/query-guard.ts';
import { isSingleFloat, standardDialect } from '../../sql/standard-dialect.ts';
import { TrothError } from '../../support/errors.ts';
import { backslashText, backtickName, isNested, withSeconds } from '../common/dialect-parts.ts';
import { type TypedSql, withNested } from '../common/nested.ts';
import { backtrackingFlavor, isoTimePattern, patternIn } from '../common/patterns.ts';
import { variantSql } from './variants.ts';

// The server replaces `${name}` with its own settings and environment, even inside quotes.
const quoteText = (text: string): string => backslashText(text).replaceAll('${', '$\\u007B');

/** A name has no escapes to hide `${` behind. */
function quoteName(name: string): string {
  if (!name.includes('${')) return backtickName(name);
  throw new TrothError('not-supported', `The name ${name} cannot be used, since Spark would read \${…} as a variable`);
}

const matches = (sql: string, pattern: string): string =>
  `(${sql} RLIKE ${quoteText(patternIn(backtrackingFlavor, pattern))})`;

// `size` of a null is -1 unless the server is in ANSI mode.
const size = (sql: string): string => `nullif(size(${sql}), -1)`;

const typed: TypedSql = {
  length: size,
  element: (item) => item,
  any: (array, item, condition) => `exists(${array}, ${item} -> ${condition})`,
  join: (array, item) => `LATERAL VIEW explode(${array}) ${item}_rows AS ${item}`,
  repeats(array, element) {
    // The cast takes off a collation.
    const exact = element?.family === 'text' ? `transform(${array}, troth_each -> CAST(troth_each AS STRING))` : array;
    const present = `filter(${exact}, troth_each -> troth_each IS NOT NULL)`;
    return `size(array_distinct(${present})) < size(${present})`;
  },
  mapValue: (map, key) => `try_element_at(${map}, ${key})`,
  mapSize: size,
};

/** Spark 3.4 and later, and Databricks. */
const flatDialect: Dialect = {
  ...standardDialect,
  quoteName,
  quoteText,
  timeLiteral(text, { family, zoned }) {
    if (family !== 'timestamp') return `${family.toUpperCase()} '${text}'`;
    return zoned ? `TIMESTAMP '${text}Z'` : `TIMESTAMP_NTZ '${text}'`;
  },
  numberLiteral(text, type) {
    const number = /^-?\d{39}$/.test(text) ? `${text}e0` : text;
    return isSingleFloat(type) && Math.abs(Number(text)) < 3.4e38 ? `CAST(${number} AS FLOAT)` : number;
  },
  toText(value) {
    if (isNested(value) || value.type.family === 'json') return `to_json(${value.sql})`;
    if (value.type.family === 'timestamp' && value.type.zoned) return `(CAST(${value.sql} AS STRING) || 'Z')`;
    if (value.type.family === 'binary') return `hex(${value.sql})`;
    return value.type.name === 'char' ? `rtrim(${value.sql})` : `CAST(${value.sql} AS STRING)`;
  },
  textToTimestamp: (sql) =>
    `CASE WHEN ${matches(sql, isoTimePattern)} THEN try_cast(${withSeconds(sql)} AS TIMESTAMP) END`,
  toDouble: (sql) => `CAST(${sql} AS DOUBLE)`,
  trim: (sql, characters) => `btrim(${sql}, ${characters})`,
  matches,
  countIf: (condition) => `count_if(${condition})`,
  floats: {
    isNaN: (sql) => `isnan(${sql})`,
    isInfinite: (sql) => `abs(${sql}) = CAST('Infinity' AS DOUBLE)`,
    infinity: "CAST('Infinity' AS DOUBLE)",
  },
  epochSeconds: ({ sql }) => `(unix_micros(CAST(${sql} AS TIMESTAMP)) * 0.000001)`,
  // At 38 digits Spark would round away the decimals of whatever it is multiplied by.
  widen: (sql) => `CAST(${sql} AS DECIMAL(19, 0))`,
  hashing: { sha256: (text) => `CAST(conv(substr(sha2(${text}, 256), 1, 15), 16, 10) AS DECIMAL(28, 0))` },
  selectWidth: 5000,
};

export const sparkDialect: Dialect = withNested(flatDialect, { typed, json: variantSql(flatDialect, typed) });

export const sparkRules: QueryRules = {
  nameQuotes: '`',
  backslashEscapes: true,
  lineComment: /--/,
  tableCase: 'ignored',
  forbiddenFunctions:
    /^((try_)?(reflect|secret)|java_method|identifier|http_request|read_\w+|ai_\w+|remote_query|list_secrets)$/,
  colonPaths: true,
  // The clause that pipes rows through a program.
  forbiddenCode: /\busing ?r?'/i,
  // The server fills in variables before it parses.
  forbiddenText: /\$\{/,
};
