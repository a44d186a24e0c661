// What SodaCL's checks and Soda 4's contracts measure, as Troth's rules.

import { patternOfFormat } from './soda-formats.ts';
import { type CheckWriter, literal, type Mapping, typeFor, Untranslatable } from './translation.ts';

/** Reads a key such as `valid min`, wherever and however that version of Soda writes it. */
export type Setting = (key: string) => unknown;

const contains = (value: string, regex: unknown): string => `${value}.str.contains(${literal(regex)})`;

/** The regex and the named format that say what is `valid`, `invalid` or `missing`. */
function patternsOf(kind: string, setting: Setting): unknown[] {
  const [regex, format] = [setting(`${kind} regex`), setting(`${kind} format`)];
  return [...(regex === undefined ? [] : [regex]), ...(format === undefined ? [] : [patternOfFormat(format)])];
}

/** A missing value is never invalid, unless it is a null under `include null`. */
export function validity(check: CheckWriter, name: string | undefined, setting: Setting): Mapping {
  const [values, patterns] = [setting('valid values'), patternsOf('valid', setting)];
  const [pattern] = patterns;
  const [least, most, banned] = ['valid min', 'valid max', 'invalid values'].map(setting);
  if (setting('valid format') !== undefined && (least ?? most) !== undefined)
    throw new Untranslatable('bounds on the number in formatted text have no equivalent');
  const value = check.operand(name, typeFor(values, least, most, banned));
  const test = (argument: unknown, write: (text: string) => string): string[] =>
    argument === undefined ? [] : [write(literal(argument))];
  const others = [
    ...test(least, (bound) => `${value} >= ${bound}`),
    ...test(most, (bound) => `${value} <= ${bound}`),
    ...test(banned, (list) => `${value} not in ${list}`),
    ...patternsOf('invalid', setting).map((regex) => `not ${contains(value, regex)}`),
    ...test(setting('valid length'), (length) => `${value}.str.len() == ${length}`),
    ...test(setting('valid min length'), (length) => `${value}.str.len() >= ${length}`),
    ...test(setting('valid max length'), (length) => `${value}.str.len() <= ${length}`),
  ];
  const listed = [...test(values, (list) => `${value} in ${list}`), ...patterns.map((regex) => contains(value, regex))];
  if (listed.length + others.length === 0)
    throw new Untranslatable('it does not list valid values, bounds, lengths, a regex or a format');
  const missing = missingTests(value, setting);
  const expression = `${missing.join(' or ')} or (${[...listed, ...others].join(' and ')})`;
  if (setting('include null') === true) return { expression: `${value}.notnull() and (${expression})` };
  if (others.length > 0 || missing.length > 1 || patterns.length > 1) return { expression };
  return {
    metric: 'invalidValues',
    column: name,
    arguments: { ...(values ? { validValues: values } : {}), ...(pattern ? { pattern } : {}) },
  };
}

function missingTests(value: string, setting: Setting): string[] {
  const values = setting('missing values');
  return [
    `${value}.isnull()`,
    ...(values === undefined ? [] : [`${value} in ${literal(values)}`]),
    ...patternsOf('missing', setting).map((regex) => contains(value, regex)),
  ];
}

export function missing(check: CheckWriter, name: string | undefined, setting: Setting): Mapping {
  if (patternsOf('missing', setting).length > 0)
    return { expression: `not (${missingTests(check.operand(name), setting).join(' or ')})` };
  const missingValues = setting('missing values');
  const kind = missingValues ? { metric: 'missingValues', arguments: { missingValues } } : { metric: 'nullValues' };
  return { ...kind, column: check.column(name) };
}

const statistics = new Map(
  Object.entries({ min: 'min', max: 'max', avg: 'mean', sum: 'sum', stddev: 'stddev', stddev_samp: 'stddev' }),
);

/** `aggregate` is SQL, in which `{property}` is the column. */
export const aggregateQuery = (aggregate: unknown, { where }: Mapping): string =>
  `SELECT ${String(aggregate).trim()} FROM {filtered}${where ? ` WHERE ${where}` : ''}`;

/** Those that Troth has no rule for become the SQL that Soda sends. Its percentile is a value of the column. */
export function aggregate(check: CheckWriter, metric: string, [name, fraction]: string[], scope: Mapping): Mapping {
  const statistic = statistics.get(metric);
  if (statistic) return { statistic, column: check.column(name, 'number'), ...scope };
  const [, ofLengths] = /^(min|max|avg)_length$/.exec(metric) ?? [];
  if (ofLengths)
    return { query: aggregateQuery(`${ofLengths}(length({property}))`, scope), column: check.column(name) };
  const sql = /^(stddev_pop|variance|var_pop|var_samp)$/.test(metric)
    ? `${metric}({property})`
    : metric === 'percentile' && `percentile_disc(${Number(fraction)}) WITHIN GROUP (ORDER BY {property})`;
  if (!sql) throw new Untranslatable(`the metric ${metric} has no equivalent`);
  return { query: aggregateQuery(sql, scope), column: check.column(name, 'number') };
}

export function scopeOf(filters: unknown[]): Mapping {
  const conditions = filters.flatMap((filter) => (filter ? `(${String(filter).trim()})` : []));
  return conditions.length > 0 ? { where: conditions.join(' AND ') } : {};
}

/** A filter does not apply to a query. */
export function failedRows(condition: unknown, query: unknown, scope: Mapping): Mapping {
  if (condition) return { predicate: `NOT coalesce((${String(condition).trim()}), FALSE)`, ...scope };
  if (!query) throw new Untranslatable('it has neither a condition nor a query');
  return { query: `SELECT count(*) FROM (\n${String(query).replace(/[\s;]+$/, '')}\n) AS failed_rows` };
}

export function foreignKey(check: CheckWriter, own: string[], parent: string, theirs: string[]): Mapping {
  check.otherTable(parent, theirs);
  const properties = own.map((column) => check.column(column));
  return { references: theirs.map((column) => `${parent}.${column}`), arguments: { properties } };
}
