// Trino's SQL.

import type { Dialect } from '../../sql/dialect.ts';
import type { QueryRules } from '../../sql/guard/query-guard.ts';
import type { PatternFlavor } from '../../sql/patterns/portable-pattern.ts';
import { standardDialect } from '../../sql/standard-dialect.ts';
import { quoteText } from '../../support/sql-text.ts';
import { isNested } from '../common/dialect-parts.ts';
import { opaqueJson, type TypedSql, withNested } from '../common/nested.ts';
import { backtrackingFlavor, isoTimePattern, patternIn } from '../common/patterns.ts';

const flavor: PatternFlavor = {
  ...backtrackingFlavor,
  // Given `\z`, the matcher starts a number of bytes from the end, and so can land inside a character.
  end: '(?![\\s\\S])',
  codePoint: (value) => (value > 0x7f ? String.fromCodePoint(value) : `\\x${value.toString(16).padStart(2, '0')}`),
};

const matches = (sql: string, pattern: string): string =>
  `regexp_like(${sql}, ${quoteText(patternIn(flavor, pattern))})`;

const typed: TypedSql = {
  length: (array) => `cardinality(${array})`,
  element: (item) => item,
  any: (array, item, condition) => `any_match(${array}, ${item} -> ${condition})`,
  // UNNEST spreads a row over columns, so each element is first put in a row of its own.
  join: (array, item) =>
    `CROSS JOIN UNNEST(transform(${array}, troth_each -> ROW(troth_each))) AS ${item}_rows(${item})`,
  repeats(array) {
    const present = `filter(${array}, troth_each -> troth_each IS NOT NULL)`;
    return `cardinality(array_distinct(${present})) < cardinality(${present})`;
  },
  mapValue: (map, key) => `element_at(${map}, ${key})`,
  mapSize: (map) => `cardinality(${map})`,
};

const jsonText = (sql: string): string => `json_format(CAST(${sql} AS JSON))`;
// Trino has no function for a value's kind. Its first character tells, and scalars need no telling apart.
const jsonKind = (json: string): string =>
  `CASE substr(coalesce(${jsonText(json)}, 'null'), 1, 1) WHEN '{' THEN 'object' WHEN '[' THEN 'array' WHEN 'n' THEN 'null' ELSE 'string' END`;

export const trinoDialect: Dialect = withNested(
  {
    ...standardDialect,
    timeLiteral: (text, { family, zoned }) =>
      `${family.toUpperCase()} '${text}${zoned && family === 'timestamp' ? ' UTC' : ''}'`,
    numberLiteral: (text, type) =>
      standardDialect.numberLiteral(
        /^-?\d{19,38}$/.test(text) ? `DECIMAL '${text}'` : /^-?\d{39}$/.test(text) ? `${text}e0` : text,
        type,
      ),
    toText(value) {
      const { sql, type } = value;
      if (isNested(value) || type.family === 'json') return jsonText(sql);
      if (type.family === 'binary') return `to_hex(${sql})`;
      if (type.name === 'char') return `rtrim(CAST(${sql} AS VARCHAR), ' ')`;
      return standardDialect.toText(
        type.family === 'timestamp' && type.zoned ? { sql: `at_timezone(${sql}, 'UTC')`, type } : value,
      );
    },
    textToTimestamp: (sql) =>
      `CASE WHEN ${matches(sql, isoTimePattern)} THEN TRY_CAST(replace(replace(${sql}, 'T', ' '), 'Z', '+00:00') AS TIMESTAMP(9) WITH TIME ZONE) END`,
    toDouble: (sql) => `CAST(${sql} AS DOUBLE)`,
    matches,
    countIf: (condition) => `count_if(${condition})`,
    floats: { isNaN: (sql) => `is_nan(${sql})`, isInfinite: (sql) => `is_infinite(${sql})`, infinity: 'infinity()' },
    epochSeconds: ({ sql }) => `to_unixtime(CAST(${sql} AS TIMESTAMP(6) WITH TIME ZONE))`,
    datePart: (part, { sql, type }) =>
      `extract(${part} FROM ${type.zoned ? `at_timezone(${sql}, 'UTC')` : `CAST(${sql} AS TIMESTAMP(9))`})`,
    textHash: (sql) => `from_big_endian_64(xxhash64(to_utf8(${sql})))`,
    hashing: {
      sha256: (text) => `CAST(from_base(substr(to_hex(sha256(to_utf8(${text}))), 1, 15), 16) AS DECIMAL(38, 0))`,
      join: (texts) => `array_join(ARRAY[${texts.join(', ')}], '|', '')`,
    },
    // Each statement is compiled to Java methods, which have a limit on their size.
    selectWidth: 500,
    fromJson: opaqueJson(jsonKind, jsonText),
  },
  { typed },
);

export const trinoRules: QueryRules = {
  nameQuotes: '"',
  backslashEscapes: false,
  lineComment: /--/,
  tableCase: 'ignored',
  forbiddenFunctions: /^(ai_\w+|raw_query|kill_query)$/,
};
