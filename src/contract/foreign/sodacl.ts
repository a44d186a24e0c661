// Translates SodaCL's checks.

import { isRecord } from '../../support/records.ts';
import { CheckWriter, literal, type Mapping, type Translation, typeFor, Untranslatable } from './translation.ts';

/** Each comparison's operator, and that of its opposite. */
const operators = new Map([
  ['=', ['mustBe', 'mustNotBe']],
  ['!=', ['mustNotBe', 'mustBe']],
  ['<>', ['mustNotBe', 'mustBe']],
  ['<', ['mustBeLessThan', 'mustBeGreaterOrEqualTo']],
  ['<=', ['mustBeLessOrEqualTo', 'mustBeGreaterThan']],
  ['>', ['mustBeGreaterThan', 'mustBeLessOrEqualTo']],
  ['>=', ['mustBeGreaterOrEqualTo', 'mustBeLessThan']],
]);
const statistics = new Map(
  Object.entries({ min: 'min', max: 'max', avg: 'mean', sum: 'sum', stddev: 'stddev', stddev_samp: 'stddev' }),
);
const unitSeconds: Record<string, number> = { d: 86_400, h: 3600, m: 60 };

const namesIn = (list = ''): string[] =>
  list.split(',').flatMap((name) => name.trim().replace(/^(["`])(.*)\1$/, '$2') || []);

/** `< 5%` or `between 1 and 9`. An alert says when it fires, which is the opposite of what must hold. */
function thresholdOf(written: string, isAlert: boolean): Mapping {
  const number = String.raw`(-?\d+(?:\.\d+)?)\s*%?`;
  const [, not, low, high] =
    new RegExp(`^(not\\s+)?between\\s+\\[?${number}\\s+and\\s+${number}\\]?$`).exec(written) ?? [];
  if (low) return { [Boolean(not) === isAlert ? 'mustBeBetween' : 'mustNotBeBetween']: [low, high] };
  const [, operator = '', limit] = new RegExp(`^([!<>=]+)\\s*${number}$`).exec(written) ?? [];
  const key = operators.get(operator)?.[Number(isAlert)];
  if (!key) throw new Untranslatable(`the threshold "${written}" has no equivalent`);
  return { [key]: limit };
}

function ageOf(written: string, isAlert: boolean): Mapping {
  const [, operator, age = ''] = /^([<>])=?\s*((?:\d+[dhm])+)$/.exec(written) ?? [];
  if (operator !== (isAlert ? '>' : '<')) throw new Untranslatable(`the threshold "${written}" has no equivalent`);
  const parts = [...age.matchAll(/(\d+)(\w)/g)].map(
    ([, count, unit = '']) => Number(count) * Number(unitSeconds[unit]),
  );
  return { freshness: `${parts.reduce((sum, part) => sum + part, 0)}s` };
}

/** A missing value is never invalid. */
function validity(check: CheckWriter, name: string | undefined): Mapping {
  const [values, pattern] = [check.take('valid values'), check.take('valid regex')];
  const [least, most, banned] = ['valid min', 'valid max', 'invalid values'].map((key) => check.take(key));
  const value = check.operand(name, typeFor(values, least, most, banned));
  const test = (argument: unknown, write: (text: string) => string): string[] =>
    argument === undefined ? [] : [write(literal(argument))];
  const others = [
    ...test(least, (bound) => `${value} >= ${bound}`),
    ...test(most, (bound) => `${value} <= ${bound}`),
    ...test(banned, (list) => `${value} not in ${list}`),
    ...test(check.take('invalid regex'), (regex) => `not ${value}.str.contains(${regex})`),
    ...test(check.take('valid length'), (length) => `${value}.str.len() == ${length}`),
    ...test(check.take('valid min length'), (length) => `${value}.str.len() >= ${length}`),
    ...test(check.take('valid max length'), (length) => `${value}.str.len() <= ${length}`),
  ];
  const listed = [
    ...test(values, (list) => `${value} in ${list}`),
    ...test(pattern, (regex) => `${value}.str.contains(${regex})`),
  ];
  if (others.length > 0) return { expression: `${value}.isnull() or (${[...listed, ...others].join(' and ')})` };
  if (listed.length === 0) throw new Untranslatable('it does not list valid values, bounds, lengths or a regex');
  return {
    metric: 'invalidValues',
    column: name,
    arguments: { ...(values ? { validValues: values } : {}), ...(pattern ? { pattern } : {}) },
  };
}

function measureOf(check: CheckWriter, metric: string, names: string[]): Mapping {
  const [name] = names;
  const [, counted, unit] = /^(missing|invalid|duplicate)_(count|percent)$/.exec(metric) ?? [];
  const inUnit = unit === 'percent' ? { unit } : {};
  if (metric === 'row_count' && name === undefined) return { metric: 'rowCount' };
  if (metric === 'freshness') return { column: check.column(name, 'timestamp') };
  if (counted === 'invalid') return { ...validity(check, name), ...inUnit };
  if (counted === 'duplicate') {
    return { metric: 'duplicateValues', arguments: { properties: names.map((each) => check.column(each)) }, ...inUnit };
  }
  if (counted === 'missing') {
    const missingValues = check.take('missing values');
    const kind = missingValues ? { metric: 'missingValues', arguments: { missingValues } } : { metric: 'nullValues' };
    return { ...kind, column: check.column(name), ...inUnit };
  }
  const statistic = statistics.get(metric);
  if (!statistic) throw new Untranslatable(`the metric ${metric} has no equivalent`);
  return { statistic, column: check.column(name, 'number') };
}

function writeSchemaCheck(check: CheckWriter, info: Mapping): void {
  for (const level of ['fail', 'warn']) {
    const { 'when required column missing': required = [], ...others } = (check.take(level) ?? {}) as Mapping;
    const [other] = Object.keys(others);
    if (other !== undefined || !Array.isArray(required)) throw new Untranslatable(`"${other}" has no equivalent`);
    // Any rule on a column fails when the column is missing.
    for (const column of required) {
      const rule = { metric: 'nullValues', column, mustBeGreaterOrEqualTo: 0 };
      check.addTrothRule(rule, { ...info, ...(level === 'warn' && { severity: 'warning' }) });
    }
  }
}

function scopeOf(check: CheckWriter, outerFilter: unknown): Mapping {
  const conditions = [outerFilter, check.take('filter')].flatMap((filter) =>
    filter ? `(${String(filter).trim()})` : [],
  );
  if (conditions.some((condition) => condition.includes('${'))) throw new Untranslatable('its filter has a variable');
  return conditions.length > 0 ? { where: conditions.join(' AND ') } : {};
}

function failedRows(check: CheckWriter): Mapping {
  const condition = check.take('fail condition');
  if (!condition) throw new Untranslatable('only a "fail condition" has an equivalent; write a SQL rule');
  return { predicate: `NOT coalesce((${String(condition).trim()}), FALSE)` };
}

function foreignKey(check: CheckWriter, text: string): Mapping | undefined {
  const [, own, parent, theirs] = /^values in \((.+)\) must exist in (\S+) \((.+)\)$/.exec(text) ?? [];
  if (!parent) return undefined;
  const properties = namesIn(own).map((column) => check.column(column));
  return { references: namesIn(theirs).map((column) => `${parent}.${column}`), arguments: { properties } };
}

function writeMetricCheck(check: CheckWriter, text: string, scope: Mapping, info: Mapping): void {
  const [, metric = text, names, stated = ''] = /^(\w+)\s*(?:\(([^)]*)\))?\s*(.*)$/.exec(text) ?? [];
  const measure = { ...measureOf(check, metric, namesIn(names)), ...scope };
  const limitOf = metric === 'freshness' ? ageOf : thresholdOf;
  const [fail, warn] = ['fail', 'warn'].map((level) => check.take(level));
  const alert = (when: unknown): Mapping => ({ ...measure, ...limitOf(String(when).replace(/^when\s+/, ''), true) });
  if (stated || !(fail ?? warn)) check.addTrothRule({ ...measure, ...limitOf(stated, false) }, info);
  if (fail) check.addTrothRule(alert(fail), info);
  if (warn) check.addTrothRule(alert(warn), { ...info, severity: 'warning' });
}

function writeCheck(check: CheckWriter, text: string, outerFilter: unknown): void {
  const name = check.take('name');
  const info: Mapping = name === undefined ? {} : { name: String(name) };
  for (const describing of ['identity', 'attributes', 'samples limit', 'samples columns']) check.take(describing);
  const scope = scopeOf(check, outerFilter);
  const onRows = text === 'failed rows' ? failedRows(check) : foreignKey(check, text);
  if (onRows) check.addTrothRule({ ...onRows, ...scope }, info);
  else if (text === 'schema') writeSchemaCheck(check, info);
  else writeMetricCheck(check, text, scope, info);
}

function translateCheck(written: unknown, table: string | undefined, filter?: unknown): Translation {
  const [[text, keys] = ['', undefined], another] = isRecord(written)
    ? Object.entries(written)
    : [[String(written), {}] as const];
  const check = new CheckWriter(keys);
  return check.translate({ table, label: text }, () => {
    if (another) throw new Untranslatable('it is not one SodaCL check');
    writeCheck(check, text.trim(), filter);
  });
}

/** Takes a SodaCL file, a list of checks or one check. */
export function translateSodaCl(document: unknown): Translation[] {
  if (Array.isArray(document)) return document.map((check) => translateCheck(check, undefined));
  const sections = isRecord(document) ? Object.entries(document) : [];
  if (!sections.some(([key]) => /^(checks|for each)\b/.test(key))) return [translateCheck(document, undefined)];
  const filterNamed = (table: string | undefined, name: string): unknown =>
    (sections.find(([key]) => key === `filter ${table} [${name}]`)?.[1] as Mapping | undefined)?.where;
  return sections.flatMap(([key, checks]): Translation[] => {
    if (key.startsWith('filter ')) return [];
    const [isChecks, table, filterName] = /^checks(?: for ["`]?(.+?)["`]?(?: \[(.+)\])?)?$/.exec(key) ?? [];
    const filter = filterName && filterNamed(table, filterName);
    if (!isChecks || !Array.isArray(checks)) return [{ label: key, obstacle: 'this section has no equivalent' }];
    if (filterName && !filter) return [{ table, label: key, obstacle: `the filter ${filterName} is not in the file` }];
    return checks.map((check) => translateCheck(check, table, filter));
  });
}
