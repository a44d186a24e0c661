// ClickHouse's SQL.

import type { Dialect } from '../../sql/dialect.ts';
import type { QueryRules } from '../../sql/guard/query-guard.ts';
import { re2Flavor } from '../../sql/patterns/portable-pattern.ts';
import { isSingleFloat, standardDialect } from '../../sql/standard-dialect.ts';
import { isNested, backslashText as quoteText, trimByPattern } from '../common/dialect-parts.ts';
import { type TypedSql, withNested } from '../common/nested.ts';
import { isoTimePattern, patternIn } from '../common/patterns.ts';

const matches = (sql: string, pattern: string): string => `match(${sql}, ${quoteText(patternIn(re2Flavor, pattern))})`;

/** A number with a point, or one beyond 64 bits, would be read as a float. */
const numberLiteral: Dialect['numberLiteral'] = (text, type) => {
  if (isSingleFloat(type) && Math.abs(Number(text)) < 3.4e38) return `toFloat32(${text})`;
  if (type.family === 'float' || /^-?\d{1,18}$|e/.test(text)) return text;
  const places = text.split('.')[1]?.length;
  return places ? `toDecimal256('${text}', ${places})` : `toInt256('${text}')`;
};

const typed: TypedSql = {
  length: (array) => `length(${array})`,
  element: (item) => item,
  any: (array, item, condition) => `arrayExists(${item} -> coalesce(${condition}, FALSE), ${array})`,
  join: (array, item) => `ARRAY JOIN ${array} AS ${item}`,
  repeats: (array) => `length(arrayDistinct(${array})) < arrayCount(troth_each -> troth_each IS NOT NULL, ${array})`,
  field: (struct, name) => `tupleElement(${struct}, ${quoteText(name)})`,
  // A key that is not there would give a zero or an empty text.
  mapValue: (map, key) => `CASE WHEN mapContains(${map}, ${key}) THEN ${map}[${key}] END`,
  mapSize: (map) => `length(${map})`,
};

export const clickHouseDialect: Dialect = withNested(
  {
    ...standardDialect,
    quoteName: (name) => `"${name.replaceAll('\\', '\\\\').replaceAll('"', '""')}"`,
    quoteText,
    // Nine decimals reach only to the year 2262.
    timeLiteral: (text, { family }) =>
      family === 'date' ? `toDate32('${text}')` : `toDateTime64('${text}', ${/\.\d{7}/.test(text) ? 9 : 6}, 'UTC')`,
    numberLiteral,
    toText(value) {
      const { sql, type } = value;
      if (isNested(value) || type.family === 'json') return `toJSONString(${sql})`;
      return type.family === 'timestamp' ? `concat(toString(toTimeZone(${sql}, 'UTC')), 'Z')` : `toString(${sql})`;
    },
    textToTimestamp: (sql) =>
      `CASE WHEN ${matches(sql, isoTimePattern)} THEN parseDateTime64BestEffortOrNull(${sql}, 6, 'UTC') END`,
    toDouble: (sql) => `toFloat64(${sql})`,
    toSingle: (sql) => `toFloat32(${sql})`,
    trim: trimByPattern('replaceRegexpAll'),
    length: (sql) => `lengthUTF8(${sql})`,
    byteLength: (sql) => `length(${sql})`,
    matches,
    floats: { isNaN: (sql) => `isNaN(${sql})`, isInfinite: (sql) => `isInfinite(${sql})`, infinity: 'inf' },
    // `%` takes two decimals to have one scale, so each is given the other's.
    modulo: (dividend, divisor) => `(((${dividend}) + 0 * ${divisor}) % (${divisor} + 0 * (${dividend})))`,
    // Integers wrap around with no error.
    widen: (sql) => `toDecimal256(${sql}, 0)`,
    sampleDeviation: (sql) => `CASE WHEN count(${sql}) > 1 THEN stddevSampStable(${sql}) END`,
    epochSeconds: ({ sql }) => `(toDecimal128(toUnixTimestamp64Micro(toDateTime64(${sql}, 6, 'UTC')), 6) / 1000000)`,
    datePart: (part, { sql }) => `extract(${part} FROM toDateTime64(${sql}, 6, 'UTC'))`,
    right: (sql, count) => `rightUTF8(${sql}, ${count})`,
    lookUpForm: ({ sql }) => sql,
    // The plain ones know only ASCII, and count bytes.
    functionNames: { lower: 'lowerUTF8', upper: 'upperUTF8', substr: 'substringUTF8' },
    storesNullArraysEmpty: true,
  },
  { typed },
);

export const clickHouseRules: QueryRules = {
  nameQuotes: '"`',
  backslashEscapes: true,
  lineComment: /--|#|\/\//,
  tableCase: 'exact',
  inTakesTable: true,
  forbiddenFunctions:
    /^(file|dict\w+|joinget\w*|get(setting|macro|serverport|clienthttpheader)\w*|(global)?(not)?(null)?in(ignoreset)(?=$)|(global(not)?(null)?|not(null)?|null)in|hascolumnintable|catboostevaluate|ai[_a-z]*(generate|embed|classify|extract|translate)\w*|generateserialid)$/,
  // A query's own settings or format would replace Troth's, and a lone name after IN may be a table.
  forbiddenCode: /\bsettings \w+ ?=|\bformat \w+$|\bin ?\(+ ?(?!null\b)[a-z_][\w.]* ?\)|[(,] ?in ?\(/i,
};
