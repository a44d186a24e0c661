// What SodaCL's checks and Soda 4's contracts measure, as Troth's rules.

import { type CheckWriter, literal, type Mapping, typeFor, Untranslatable } from './translation.ts';

/** Reads a key such as `valid min`, wherever and however that version of Soda writes it. */
export type Setting = (key: string) => unknown;

/** A missing value is never invalid. */
export function validity(check: CheckWriter, name: string | undefined, setting: Setting): Mapping {
  const [values, pattern] = [setting('valid values'), setting('valid regex')];
  const [least, most, banned] = ['valid min', 'valid max', 'invalid values'].map(setting);
  const value = check.operand(name, typeFor(values, least, most, banned));
  const test = (argument: unknown, write: (text: string) => string): string[] =>
    argument === undefined ? [] : [write(literal(argument))];
  const others = [
    ...test(least, (bound) => `${value} >= ${bound}`),
    ...test(most, (bound) => `${value} <= ${bound}`),
    ...test(banned, (list) => `${value} not in ${list}`),
    ...test(setting('invalid regex'), (regex) => `not ${value}.str.contains(${regex})`),
    ...test(setting('valid length'), (length) => `${value}.str.len() == ${length}`),
    ...test(setting('valid min length'), (length) => `${value}.str.len() >= ${length}`),
    ...test(setting('valid max length'), (length) => `${value}.str.len() <= ${length}`),
  ];
  const listed = [
    ...test(values, (list) => `${value} in ${list}`),
    ...test(pattern, (regex) => `${value}.str.contains(${regex})`),
  ];
  if (listed.length + others.length === 0)
    throw new Untranslatable('it does not list valid values, bounds, lengths or a regex');
  const missing = missingTests(value, setting);
  if (others.length > 0 || missing.length > 1)
    return { expression: `${missing.join(' or ')} or (${[...listed, ...others].join(' and ')})` };
  return {
    metric: 'invalidValues',
    column: name,
    arguments: { ...(values ? { validValues: values } : {}), ...(pattern ? { pattern } : {}) },
  };
}

function missingTests(value: string, setting: Setting): string[] {
  const [values, pattern] = [setting('missing values'), setting('missing regex')];
  return [
    `${value}.isnull()`,
    ...(values === undefined ? [] : [`${value} in ${literal(values)}`]),
    ...(pattern === undefined ? [] : [`${value}.str.contains(${literal(pattern)})`]),
  ];
}

export function missing(check: CheckWriter, name: string | undefined, setting: Setting): Mapping {
  if (setting('missing regex'))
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
