// MySQL's and MariaDB's SQL.

import { parsePhysicalType } from '../../contract/physical-type.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { QueryRules } from '../../sql/guard/query-guard.ts';
import { isSingleFloat, standardDialect } from '../../sql/standard-dialect.ts';
import { backtickName, booleanText, backslashText as quoteText, trimByPattern } from '../common/dialect-parts.ts';
import { type JsonKind, type JsonSql, withNested } from '../common/nested.ts';
import { backtrackingFlavor, isoTimePattern, patternIn } from '../common/patterns.ts';

const unicode = (sql: string): string => `CONVERT(${sql} USING utf8mb4)`;
const matches = (sql: string, pattern: string): string =>
  `(${unicode(sql)} COLLATE utf8mb4_bin REGEXP ${quoteText(patternIn(backtrackingFlavor, pattern))})`;

/** Only MySQL's CAST reads an offset, so it is taken off and applied by hand. */
function textToTimestamp(sql: string): string {
  const offset = `REGEXP_SUBSTR(SUBSTRING(${sql}, 11), '[+-].*')`;
  const local = `CAST(CONCAT(LEFT(${sql}, 10), REGEXP_REPLACE(REPLACE(SUBSTRING(${sql}, 11), 'T', ' '), '[Z+-].*', '')) AS DATETIME(6))`;
  const minutes = `60 * SUBSTRING(${offset}, 2, 2) + IF(LENGTH(${offset}) > 3, RIGHT(${offset}, 2), 0)`;
  const shift = `CASE LEFT(${offset}, 1) WHEN '+' THEN -(${minutes}) WHEN '-' THEN ${minutes} ELSE 0 END`;
  return `CASE WHEN ${matches(sql, isoTimePattern)} THEN TIMESTAMPADD(MINUTE, ${shift}, ${local}) END`;
}

const jsonTypes: Record<JsonKind, string> = {
  string: "'STRING'",
  number: "'INTEGER', 'UNSIGNED INTEGER', 'DOUBLE', 'DECIMAL'",
  boolean: "'BOOLEAN'",
  array: "'ARRAY'",
  object: "'OBJECT'",
  null: "'NULL'",
};
const jsonItems = (array: string, item: string): string =>
  `JSON_TABLE(${array}, '$[*]' COLUMNS (troth_value JSON PATH '$')) AS ${item}`;

const json: JsonSql = {
  length: (array) => `JSON_LENGTH(${array})`,
  element: (item) => `${item}.troth_value`,
  // Not EXISTS, which MySQL turns into a join that loses sight of the outer row.
  any: (array, item, condition) => `(SELECT count(*) FROM ${jsonItems(array, item)} WHERE ${condition}) > 0`,
  join: (array, item) => `CROSS JOIN ${jsonItems(array, item)}`,
  repeats: (array) =>
    `(SELECT count(*) > count(DISTINCT CAST(troth_value AS BINARY)) FROM ${jsonItems(array, 'troth_items')} WHERE JSON_TYPE(troth_value) <> 'NULL')`,
  member: (document, name) => `JSON_EXTRACT(${document}, ${quoteText(`$.${JSON.stringify(name)}`)})`,
  is: (document, kind) => `JSON_TYPE(${document}) IN (${jsonTypes[kind]})`,
  text: (document) => unicode(`JSON_UNQUOTE(${document})`),
  number: (document) => ({
    sql: `CAST(JSON_UNQUOTE(${document}) AS DECIMAL(65, 30))`,
    type: parsePhysicalType('decimal'),
  }),
  keyCount: (object) => `JSON_LENGTH(${object})`,
};

/** What MySQL 8 and MariaDB 10.6 have in common. */
export const mysqlDialect: Dialect = withNested(
  {
    ...standardDialect,
    quoteName: backtickName,
    quoteText,
    // The session is in UTC.
    timeLiteral: (text, { family }) => `${family.toUpperCase()} '${text}'`,
    numberLiteral: (text, type) =>
      isSingleFloat(type) && Math.abs(Number(text)) < 3.4e38 ? `CAST(${text} AS FLOAT)` : text,
    toText({ sql, type }) {
      if (type.family === 'boolean') return booleanText(sql);
      if (type.family === 'timestamp' && type.zoned) return `CONCAT(${sql}, 'Z')`;
      return type.family === 'binary' ? `HEX(${sql})` : unicode(sql);
    },
    textToTimestamp,
    toDouble: (sql) => `CAST(${sql} AS DOUBLE)`,
    // REAL is a double in MySQL, and no type to cast to in MariaDB.
    toSingle: (sql) => `CAST(${sql} AS FLOAT)`,
    // Even the `_bin` collations ignore trailing spaces.
    exact: ({ sql }) => `CAST(${sql} AS BINARY)`,
    // TRIM takes off a whole text, not any of its characters.
    trim: trimByPattern('REGEXP_REPLACE'),
    length: (sql) => `CHAR_LENGTH(${sql})`,
    matches,
    epochSeconds: ({ sql }) => `(TIMESTAMPDIFF(MICROSECOND, TIMESTAMP '1970-01-01 00:00:00', ${sql}) * 0.000001)`,
    // Long text cannot be put in a temporary index, and its digest can.
    lookUpForm: ({ sql, type }) => (type.family === 'text' ? `UNHEX(SHA2(${sql}, 256))` : sql),
    hashing: { sha256: (text) => `CAST(CONV(LEFT(SHA2(${unicode(text)}, 256), 15), 16, 10) AS SIGNED)` },
    concat: (left, right) => `CONCAT(${left}, ${right})`,
  },
  { json },
);

export const mysqlRules: QueryRules = {
  nameQuotes: '`',
  backslashEscapes: true,
  lineComment: /#|--(?=[\0- ]|$)/,
  tableCase: 'exact',
  forbiddenFunctions:
    /^(load_file|sys_\w+|get_lock|release_(all_)?locks?|nextval|setval|(master|source)_(pos|gtid)_wait|analyse)$/,
};
