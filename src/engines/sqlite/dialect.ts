// SQLite's SQL.

import { parsePhysicalType } from '../../contract/physical-type.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { QueryRules } from '../../sql/guard/query-guard.ts';
import type { PatternFlavor } from '../../sql/patterns/portable-pattern.ts';
import { standardDialect } from '../../sql/standard-dialect.ts';
import { quoteText } from '../../support/sql-text.ts';
import { booleanText } from '../common/dialect-parts.ts';
import { type JsonKind, type JsonSql, withNested } from '../common/nested.ts';
import { isoTimePattern, patternIn, posixFlavor } from '../common/patterns.ts';

const hexEscape = (value: number): string => `\\u${(value || 1).toString(16).padStart(4, '0')}`;

const flavor: PatternFlavor = {
  ...posixFlavor,
  plainBrackets: false,
  codePoint: (value) => (value > 0xffff ? String.fromCodePoint(value) : hexEscape(value)),
  punctuation: (character) => hexEscape(character.charCodeAt(0)),
};

// The matcher reads a leading `^` as anchoring every alternative, unless they are in a group.
const builtInMatches = (sql: string, pattern: string): string =>
  `(${sql} REGEXP ${quoteText(`(${patternIn(flavor, pattern)})`)})`;

/** Times are compared as text in one form: `2026-01-31 09:30:00.5`, in UTC, with no needless zeros. */
function textToTimestamp(sql: string, matches: Dialect['matches']): string {
  const afterFraction = `ltrim(substr(${sql}, 21), '0123456789')`;
  const fraction = `rtrim(rtrim(substr(${sql}, 20, length(${sql}) - 19 - length(${afterFraction})), '0'), '.')`;
  const whole = (text: string): string =>
    `coalesce(datetime(${text}), datetime(${text} || ':00'), datetime(substr(${text}, 1, length(${text}) - 2) || ':' || substr(${text}, -2)))`;
  const exact = `CASE WHEN substr(${sql}, 20, 1) = '.' THEN ${whole(`(substr(${sql}, 1, 19) || ${afterFraction})`)} || ${fraction} ELSE ${whole(sql)} END`;
  // Most times are already in that form, which is quick to tell.
  return `CASE WHEN datetime(${sql}, '+0 days') = ${sql} THEN ${sql} WHEN ${matches(sql, isoTimePattern)} THEN ${exact} END`;
}

const jsonTypes: Record<JsonKind, string> = {
  string: "'text'",
  number: "'integer', 'real'",
  boolean: "'true', 'false'",
  array: "'array'",
  object: "'object'",
  null: "'null'",
};

const json: JsonSql = {
  length: (array) => `json_array_length(${array})`,
  element: (item, array) => `(${array} -> ${item}.key)`,
  any: (array, item, condition) => `EXISTS (SELECT 1 FROM ${jsonItems(array, item)} WHERE ${condition})`,
  join: (array, item) => `CROSS JOIN ${jsonItems(array, item)}`,
  repeats: (array) => `(SELECT count(value) > count(DISTINCT value) FROM json_each(${array}))`,
  member: (document, name) => `(${document} -> ${quoteText(`$.${JSON.stringify(name)}`)})`,
  is: (document, kind) => `json_type(${document}) IN (${jsonTypes[kind]})`,
  text: (document) => `CASE json_type(${document}) WHEN 'text' THEN ${document} ->> '$' ELSE ${document} END`,
  number: (document) => ({ sql: `(${document} ->> '$')`, type: parsePhysicalType('double') }),
  keyCount: (object) => `CASE WHEN ${object} IS NOT NULL THEN (SELECT count(*) FROM json_each(${object})) END`,
};
const jsonItems = (array: string, item: string): string => `json_each(${array}) AS ${item}`;

const dateParts = { year: '%Y', month: '%m', day: '%d', hour: '%H', minute: '%M' };

/** SQLite has no matcher of its own, and each build or driver brings another. */
export const sqliteDialectWith = (matches: Dialect['matches']): Dialect =>
  withNested(
    {
      ...standardDialect,
      timeLiteral: (text, { family }) =>
        quoteText(family === 'date' ? `${text} 00:00:00` : text.replace(/(\.\d*[1-9])0+$|\.0+$/, '$1')),
      numberLiteral: (text) => text,
      toText({ sql, type }) {
        if (type.family === 'boolean') return booleanText(sql);
        if (type.family === 'date') return `substr(${sql}, 1, 10)`;
        if (type.family === 'timestamp' && type.zoned) return `(${sql} || 'Z')`;
        if (type.family === 'binary') return `hex(${sql})`;
        // A cast keeps 15 digits, and `quote` as many as it takes.
        return type.family === 'float' ? `nullif(quote(${sql}), 'NULL')` : `CAST(${sql} AS TEXT)`;
      },
      textToTimestamp: (sql) => textToTimestamp(sql, matches),
      toDouble: (sql) => `CAST(${sql} AS REAL)`,
      exact: ({ sql }) => `${sql} COLLATE BINARY`,
      matches,
      countIf: (condition) => `count(*) FILTER (WHERE ${condition})`,
      // NaN is stored as null.
      floats: { isNaN: () => '(1 = 0)', isInfinite: (sql) => `${sql} IN (9e999, -9e999)`, infinity: '9e999' },
      epochSeconds: ({ sql }) => `(unixepoch(substr(${sql}, 1, 19)) + CAST('0' || substr(${sql}, 20) AS REAL))`,
      datePart: (part, { sql }) => `CAST(strftime('${dateParts[part]}', substr(${sql}, 1, 19)) AS INTEGER)`,
      // An integer that overflows becomes a float by itself, and `%` cuts floats to integers.
      widen: (sql) => sql,
      modulo: (dividend, divisor) => `((${dividend}) - (${divisor}) * CAST((${dividend}) / (${divisor}) AS INTEGER))`,
      lookUpForm: ({ sql }) => sql,
      sampleDeviation: (sql) => `CASE WHEN count(${sql}) > 1 THEN stdev(${sql}) END`,
    },
    { json },
  );

export const sqliteDialect: Dialect = sqliteDialectWith(builtInMatches);

export const sqliteRules: QueryRules = {
  nameQuotes: '"`[',
  backslashEscapes: false,
  lineComment: /--/,
  inTakesTable: true,
  tableCase: 'ignored',
  forbiddenFunctions:
    /^(readfile|writefile|fsdir|load_extension|fts3_tokenizer|sha3_query|sqlite_crypt|sqlite3mc_\w+)$/,
};
