// Translates SodaCL's checks.

import { isRecord } from '../../support/records.ts';
import { isSodaContract, translateSodaContract } from './soda-contract.ts';
import {
  aggregate,
  aggregateQuery,
  failedRows,
  foreignKey,
  missing,
  type Setting,
  scopeOf,
  validity,
} from './soda-measures.ts';
import { CheckWriter, type Mapping, type Translation, Untranslatable } from './translation.ts';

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
const noRows = '= 0';
const unitSeconds: Record<string, number> = { d: 86_400, h: 3600, m: 60 };

const namesIn = (list = ''): string[] =>
  list.split(',').flatMap((name) => name.trim().replace(/^(["`])(.*)\1$/, '$2') || []);

/** `< 5%` or `between 1 and 9`. An alert says when it fires, which is the opposite of what must hold. */
function thresholdsOf(written: string, isAlert: boolean): Mapping[] {
  const number = String.raw`(-?\d+(?:\.\d+)?)\s*%?`;
  const range = new RegExp(`^(not\\s+)?between\\s+([[(]?)\\s*${number}\\s+and\\s+${number}\\s*([\\])]?)$`);
  const [, not, opening, low, high, closing] = range.exec(written) ?? [];
  const isInside = Boolean(not) === isAlert;
  if (low && opening !== '(' && closing !== ')')
    return [{ [isInside ? 'mustBeBetween' : 'mustNotBeBetween']: [low, high] }];
  if (low && isInside)
    return [`${opening === '(' ? '>' : '>='} ${low}`, `${closing === ')' ? '<' : '<='} ${high}`].flatMap((end) =>
      thresholdsOf(end, false),
    );
  const [, operator = '', limit] = new RegExp(`^([!<>=]+)\\s*${number}$`).exec(written) ?? [];
  const key = operators.get(operator)?.[Number(isAlert)];
  if (!key) throw new Untranslatable(`the threshold "${written}" has no equivalent`);
  return [{ [key]: limit }];
}

function ageOf(written: string, isAlert: boolean): Mapping[] {
  const [, operator, age = ''] = /^([<>])=?\s*((?:\d+[dhm])+)$/.exec(written) ?? [];
  if (operator !== (isAlert ? '>' : '<')) throw new Untranslatable(`the threshold "${written}" has no equivalent`);
  const parts = [...age.matchAll(/(\d+)(\w)/g)].map(
    ([, count, unit = '']) => Number(count) * Number(unitSeconds[unit]),
  );
  return [{ freshness: `${parts.reduce((sum, part) => sum + part, 0)}s` }];
}

function measureOf(check: CheckWriter, metric: string, names: string[], scope: Mapping): Mapping {
  const [name] = names;
  const [, counted, unit] = /^(missing|invalid|duplicate)_(count|percent)$/.exec(metric) ?? [];
  const more = { ...scope, ...(unit === 'percent' && { unit }) };
  const setting: Setting = (key) => check.take(key);
  const [query, expression] = [check.take(`${metric} query`), check.take(`${metric} expression`)];
  if (query || expression) return { query: query ?? aggregateQuery(expression, scope) };
  if (metric === 'row_count' && name === undefined) return { metric: 'rowCount', ...more };
  if (metric === 'freshness') return { column: check.column(name, 'timestamp'), ...more };
  if (counted === 'invalid') return { ...validity(check, name, setting), ...more };
  if (counted === 'missing') return { ...missing(check, name, setting), ...more };
  if (!counted) return aggregate(check, metric, names, scope);
  return { metric: 'duplicateValues', arguments: { properties: names.map((each) => check.column(each)) }, ...more };
}

function writeSchemaCheck(check: CheckWriter, info: Mapping): void {
  const matches: Record<string, string> = {
    'when required column missing': 'all',
    'when forbidden column present': 'none',
  };
  for (const level of ['fail', 'warn']) {
    for (const [condition, listed] of Object.entries(check.take(level) ?? {})) {
      if (Object.hasOwn(matches, condition) && Array.isArray(listed)) {
        const columns = listed.map((name) => String(name).replaceAll('%', '*'));
        check.addTrothRule(
          { columns, match: matches[condition] },
          { ...info, ...(level === 'warn' && { severity: 'warning' }) },
        );
      } else if (condition === 'when wrong column type' && level === 'fail' && isRecord(listed)) {
        for (const [name, type] of Object.entries(listed)) check.declareType(name, { physicalType: String(type) });
      } else throw new Untranslatable(`"${level}: ${condition}" has no equivalent`);
    }
  }
}

/** `stated` is the threshold on the check's own line. */
function writeLimits(
  check: CheckWriter,
  measure: Mapping,
  stated: string,
  info: Mapping,
  limitsOf = thresholdsOf,
): void {
  const [fail, warn] = ['fail', 'warn'].map((level) => check.take(level));
  const add = (limits: Mapping[], more?: Mapping): void => {
    for (const limit of limits) check.addTrothRule({ ...measure, ...limit }, { ...info, ...more });
  };
  const alert = (when: unknown): Mapping[] => limitsOf(String(when).replace(/^when\s+/, ''), true);
  if (fail) add(alert(fail));
  if (warn) add(alert(warn), { severity: 'warning' });
  if (!(fail ?? warn)) add(limitsOf(stated, false));
  else if (stated && stated !== noRows) throw new Untranslatable('it has both a threshold and an alert');
}

function writeCheck(check: CheckWriter, text: string, outerFilter: unknown): void {
  const name = check.take('name');
  const info: Mapping = name === undefined ? {} : { name: String(name) };
  for (const describing of ['identity', 'attributes', 'samples limit', 'samples columns', 'failed rows query'])
    check.take(describing);
  const scope = scopeOf([outerFilter, check.take('filter')]);
  const [, own, parent, theirs] = /^values in \((.+)\) must exist in (\S+) \((.+)\)$/.exec(text) ?? [];
  const [, twin] = /^row_count same as ([\w.]+)$/.exec(text) ?? [];
  const [, metric = text, names, stated = ''] = /^(\w+)\s*(?:\(([^)]*)\))?\s*(.*)$/.exec(text) ?? [];
  if (text === 'schema') writeSchemaCheck(check, info);
  else if (parent) check.addTrothRule({ ...foreignKey(check, namesIn(own), parent, namesIn(theirs)), ...scope }, info);
  else if (text === 'failed rows')
    writeLimits(check, failedRows(check.take('fail condition'), check.take('fail query'), scope), noRows, info);
  else if (twin && !scope.where) {
    check.otherTable(twin);
    check.addTrothRule(
      { query: `SELECT (SELECT count(*) FROM {object}) - (SELECT count(*) FROM ${twin})`, mustBe: 0 },
      info,
    );
  } else {
    const measure = measureOf(check, metric, namesIn(names), scope);
    writeLimits(check, measure, stated, info, metric === 'freshness' ? ageOf : thresholdsOf);
  }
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

/** Only a database can say which tables a wildcard stands for. */
function translateForEach(label: string, section: unknown): Translation[] {
  const { datasets, tables = datasets, checks } = isRecord(section) ? section : ({} as Mapping);
  const names = [tables].flat().map((name) => String(name).replace(/^include\s+/, ''));
  if (!Array.isArray(checks) || names.some((name) => /[%*]|^exclude\s/.test(name)))
    return [{ label, obstacle: 'only a plain list of datasets has an equivalent' }];
  return names.flatMap((table) => checks.map((check) => translateCheck(check, table)));
}

/** Takes a SodaCL file, a list of checks, one check, or a contract of Soda 4. */
export function translateSodaCl(document: unknown): Translation[] {
  if (isSodaContract(document)) return translateSodaContract(document);
  if (Array.isArray(document)) return document.map((check) => translateCheck(check, undefined));
  const sections = isRecord(document) ? Object.entries(document) : [];
  if (!sections.some(([key]) => /^(checks|for each)\b/.test(key))) return [translateCheck(document, undefined)];
  const filterNamed = (table: string | undefined, name: string): unknown =>
    (sections.find(([key]) => key === `filter ${table} [${name}]`)?.[1] as Mapping | undefined)?.where;
  return sections.flatMap(([key, checks]): Translation[] => {
    if (key.startsWith('filter ')) return [];
    if (/^for each (dataset|table) /.test(key)) return translateForEach(key, checks);
    const [isChecks, table, filterName] = /^checks(?: for ["`]?(.+?)["`]?(?: \[(.+)\])?)?$/.exec(key) ?? [];
    const filter = filterName && filterNamed(table, filterName);
    if (!isChecks || !Array.isArray(checks)) return [{ label: key, obstacle: 'this section has no equivalent' }];
    if (filterName && !filter) return [{ table, label: key, obstacle: `the filter ${filterName} is not in the file` }];
    return checks.map((check) => translateCheck(check, table, filter));
  });
}
