// Translates one check of SodaCL.

import { isRecord } from '../../support/records.ts';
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
import { ageOf, comparedWith, type ReadLimits, thresholdsOf } from './sodacl-thresholds.ts';
import { refuseStrayVariables } from './sodacl-variables.ts';
import { CheckWriter, type Mapping, type Translation, Untranslatable } from './translation.ts';

/** What the file says about a check from outside it. */
export interface Surroundings {
  table?: string | undefined;
  filter?: unknown;
  /** The table's `configurations`, with keys such as `valid min for size`. */
  configurations?: Mapping;
  keepsVariables?: boolean;
}

class SodaCheck extends CheckWriter {
  /** Why some part has no rule. The other parts hold without it. */
  readonly omitted: string[] = [];
}

export const unquoted = (name: string): string => name.trim().replace(/^["`[]([^"`]*)["`\]]$/, '$1');
export const tableName = (written: string): string => written.split('.').map(unquoted).join('.');
const namesIn = (list = ''): string[] => list.split(',').flatMap((name) => unquoted(name) || []);

const reference = /^values in (?:\((.+)\)|(\S+)) must exist in ([^\s(]+)\s*(?:\((.+)\)|(\S+))$/;
const lengthMethods = new Map(Object.entries({ min_length: 'min', max_length: 'max', avg_length: 'mean' }));

/** Soda takes no `invalid …` key from a configuration. */
const configurationOf = ({ configurations = {} }: Surroundings, column: string | undefined): Map<string, unknown> =>
  new Map(
    Object.entries(configurations).flatMap(([written, value]) => {
      const [key = '', name = ''] = written.split(' for ');
      return unquoted(name) === column && !key.startsWith('invalid') ? [[key, value] as const] : [];
    }),
  );

/** A check's lists add to those of its column, and its other keys replace them. */
function settingsOf(check: CheckWriter, configured: Map<string, unknown>): Setting {
  return (key) => {
    const [own, shared] = [check.take(key), configured.get(key)];
    const value = Array.isArray(own) && Array.isArray(shared) ? [...own, ...shared] : (own ?? shared);
    if (Array.isArray(value) && value.length === 0) return undefined;
    const isQuotedBound = /(min|max|length)$/.test(key) && typeof value === 'string';
    return isQuotedBound && Number.isFinite(Number(value)) ? Number(value) : value;
  };
}

/** The rule's keys other than its limits, and how those are read if not as numbers. */
function measureOf(
  check: CheckWriter,
  metric: string,
  names: string[],
  scope: Mapping,
  configured: Map<string, unknown>,
): [Mapping, ReadLimits?] {
  const [name, clock = 'NOW'] = names;
  const [, counted, unit] = /^(missing|invalid|duplicate)_(count|percent)$/.exec(metric) ?? [];
  const more = { ...scope, ...(unit === 'percent' && { unit }) };
  const setting = settingsOf(check, configured);
  const [query, expression] = [check.take(`${metric} query`), check.take(`${metric} expression`)];
  if (query || expression) return [{ query: query ?? aggregateQuery(expression, scope) }];
  if (metric === 'row_count' && name === undefined) return [{ metric: 'rowCount', ...scope }];
  if (metric === 'freshness') {
    if (clock !== 'NOW') throw new Untranslatable(`an age at the time ${clock} has no equivalent`);
    return [{ column: check.column(name), ...scope }, ageOf];
  }
  if (counted === 'invalid') return [{ ...validity(check, name, setting), ...more }];
  if (counted === 'missing') return [{ ...missing(check, name, setting), ...more }];
  if (counted)
    return [{ metric: 'duplicateValues', arguments: { properties: names.map((each) => check.column(each)) }, ...more }];
  // Soda leaves those out of an aggregate.
  if (configured.size > 0) throw new Untranslatable('its column has missing or valid values of its own');
  const method = lengthMethods.get(metric);
  if (method) return [scope, comparedWith(`${check.operand(name)}.str.len().${method}()`)];
  return [aggregate(check, metric, names, scope)];
}

/** Soda reads a forbidden name as a pattern that a column's name starts with. */
function forbiddenPattern(name: unknown): string {
  const pattern = String(name).replaceAll('%', '*');
  if (/[.^$+?|\\()[\]{}]/.test(pattern)) throw new Untranslatable(`the forbidden pattern "${name}" has no equivalent`);
  return pattern.endsWith('*') ? pattern : `${pattern}*`;
}

function writeSchemaCheck(check: SodaCheck, info: Mapping): void {
  const conditions = ['fail', 'warn'].flatMap((level) =>
    Object.entries(check.take(level) ?? {}).map(([condition, listed]) => ({ level, condition, listed })),
  );
  for (const { level, condition, listed } of conditions) {
    const about = { ...info, ...(level === 'warn' && { severity: 'warning' }) };
    if (condition === 'when required column missing' && Array.isArray(listed))
      check.addTrothRule({ columns: listed.map(String), match: 'all' }, about);
    else if (condition === 'when forbidden column present' && Array.isArray(listed))
      check.addTrothRule({ columns: listed.map(forbiddenPattern), match: 'none' }, about);
    else if (condition === 'when wrong column type' && level === 'fail' && isRecord(listed))
      for (const [name, type] of Object.entries(listed))
        check.declareType(name, type === null ? {} : { physicalType: String(type) });
    else check.omitted.push(`"${level}: ${condition}" has no equivalent`);
  }
  if (check.omitted.length === conditions.length)
    throw new Untranslatable(check.omitted.join(', ') || 'it has no condition');
}

/** Soda passes over the nulls of a composite key only where all its parts are null; a foreign key, where any is. */
function writeReference(check: CheckWriter, parts: (string | undefined)[], scope: Mapping, info: Mapping): void {
  const [, ownList, own = ownList, parent = '', theirList, theirs = theirList] = parts;
  const names = namesIn(own);
  check.addTrothRule({ ...foreignKey(check, names, tableName(parent), namesIn(theirs)), ...scope }, info);
  const all = (test: string): string => names.map((name) => `${check.operand(name)}.${test}()`).join(' and ');
  if (names.length > 1) check.addTrothRule({ expression: `(${all('notnull')}) or (${all('isnull')})`, ...scope }, info);
}

/** `stated` is the threshold on the check's own line, and `usual` holds where there is none and no alert. */
function writeLimits(
  check: SodaCheck,
  [measure, limitsOf = thresholdsOf]: [Mapping, ReadLimits?],
  { stated, usual = '' }: { stated?: string; usual?: string },
  info: Mapping,
): void {
  const add = (limits: Mapping[], more?: Mapping): void => {
    for (const limit of limits) check.addTrothRule({ ...measure, ...limit }, { ...info, ...more });
  };
  const levels = ['fail', 'warn'].filter((level) => check.take(level));
  if (stated || levels.length === 0) add(limitsOf(stated || usual, false));
  for (const level of levels) {
    const conditions = String(check.take(level)).split(/\s(?=when\s)/);
    const first = stated ? undefined : conditions.shift();
    if (first)
      add(limitsOf(first.replace(/^when\s/, '').trim(), true), level === 'warn' ? { severity: 'warning' } : {});
    for (const condition of conditions) check.omitted.push(`Soda ignores "${level}: ${condition.trim()}"`);
  }
}

function writeCheck(check: SodaCheck, text: string, around: Surroundings): void {
  const name = check.take('name');
  const info: Mapping = name === undefined ? {} : { name: String(name) };
  for (const describing of ['identity', 'attributes', 'samples limit', 'samples columns', 'failed rows query'])
    check.take(describing);
  const scope = scopeOf([around.filter, check.take('filter')]);
  const link = reference.exec(text);
  const [, twin] = /^row_count same as ([\w.]+)$/.exec(text) ?? [];
  const [, metric = text, list, stated = ''] = /^(\w+)\s*(?:\(([^)]*)\))?\s*(.*)$/.exec(text) ?? [];
  if (text === 'schema') writeSchemaCheck(check, info);
  else if (link) writeReference(check, link, scope, info);
  else if (text === 'failed rows') {
    const measure = failedRows(check.take('fail condition'), check.take('fail query'), scope);
    writeLimits(check, [measure], { usual: '= 0' }, info);
  } else if (twin && !scope.where) {
    check.otherTable(twin);
    check.addTrothRule(
      { query: `SELECT (SELECT count(*) FROM {object}) - (SELECT count(*) FROM ${twin})`, mustBe: 0 },
      info,
    );
  } else if (/^(change|anomaly|group|values in|freshness using) /.test(text)) {
    throw new Untranslatable('this kind of check has no equivalent');
  } else {
    const names = namesIn(list);
    writeLimits(check, measureOf(check, metric, names, scope, configurationOf(around, names[0])), { stated }, info);
  }
}

/** The check, and after it each part that has no rule. */
export function translateCheck(written: unknown, around: Surroundings = {}): Translation[] {
  const [[text, keys] = ['', undefined], another] = isRecord(written)
    ? Object.entries(written)
    : [[String(written), {}] as const];
  // These describe the checks that follow.
  if (text === 'attributes' && !another) return [];
  const check = new SodaCheck(keys, around.keepsVariables);
  const head = { table: around.table, label: text };
  const translation = check.translate(head, () => {
    if (another) throw new Untranslatable('it is not one SodaCL check');
    const { table, filter, configurations } = around;
    refuseStrayVariables({ ...(isRecord(keys) && keys), text, table, 'dataset filter': filter, configurations });
    writeCheck(check, text.trim(), around);
  });
  const omitted = 'obstacle' in translation ? [] : check.omitted;
  return [translation, ...omitted.map((obstacle) => ({ ...head, obstacle }))];
}
