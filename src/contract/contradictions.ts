// Finds the mistakes that a well-formed contract can still hold.

import { type Place, TrothError } from '../support/errors.ts';
import { allColumns } from './columns.ts';
import { compareValues, isTime } from './compare-values.ts';
import { boundNames } from './constraints.ts';
import { isIsoFormatName, parseDatePattern } from './date-pattern.ts';
import { parseExpression } from './expression/parse.ts';
import { columnsOf } from './expression/walk.ts';
import { numeral } from './fields.ts';
import type { ContractBody, Findings } from './findings.ts';
import { type Column, formatPath, storedName, type Table } from './model.ts';
import type { Rule, Threshold } from './rules.ts';
import { withoutModifiers } from './rules.ts';
import { asVariable, isEquality, isVariable, limitsIn, needsNewerOdcs, thresholdOf } from './threshold-variables.ts';

/** Mistakes that a well-formed contract can still hold, in any format. */
export function findContradictions(contract: ContractBody, findings: Findings): void {
  flagRepeats(contract.servers, 'server', (server) => server.name, findings);
  flagRepeats(contract.tables, 'table', (table) => table.name, findings);
  for (const table of contract.tables) {
    const checkSiblings = (columns: Column[]): void => {
      if (!flagRepeats(columns, 'column', ({ name }) => name, findings))
        flagRepeats(columns, 'column', storedName, findings);
    };
    checkSiblings(table.columns);
    for (const { column, path } of allColumns(table.columns)) {
      if (column.properties) checkSiblings(column.properties);
      checkColumn(column, formatPath(path), findings);
    }
    const declared = new Set(table.columns.flatMap((column) => [column.name, storedName(column)]));
    for (const rule of table.rules) {
      checkRule(rule, declared, findings);
      checkServerOf(withoutModifiers(rule), contract, findings);
      checkVariables(rule, contract, findings);
    }
    checkOpposedRules(table, findings);
  }
}

function flagRepeats<Item extends { place?: Place }>(
  items: Item[],
  noun: string,
  nameOf: (item: Item) => string,
  findings: Findings,
): boolean {
  const seen = new Map<string, Item>();
  for (const item of items) {
    const line = seen.get(nameOf(item))?.place?.line;
    if (!seen.has(nameOf(item))) seen.set(nameOf(item), item);
    else
      findings.flaw(
        'repeated-name',
        `The ${noun} "${nameOf(item)}" is declared twice`,
        item.place,
        line ? `It is also on line ${line}.` : undefined,
      );
  }
  return seen.size < items.length;
}

const opposedConstraints = (
  [
    ['minimum', 'maximum'],
    ['minimum', 'exclusiveMaximum'],
    ['exclusiveMinimum', 'maximum'],
    ['exclusiveMinimum', 'exclusiveMaximum'],
    ['minLength', 'maxLength'],
    ['minItems', 'maxItems'],
    ['minProperties', 'maxProperties'],
    ['scale', 'precision'],
  ] as const
).map(([lowKey, highKey]) => ({ lowKey, highKey }));

const widths = { integer: /^[iu](8|16|32|64|128)$/, number: /^f(32|64)$/ };

function checkColumn(column: Column, label: string, findings: Findings): void {
  const { logicalType: type, places = {} } = column;
  for (const { lowKey, highKey } of opposedConstraints) {
    const low = column[lowKey];
    const high = column[highKey];
    const order = low === undefined || high === undefined ? undefined : compareValues(low, high);
    if (order === 1 || (order === 0 && `${lowKey}${highKey}`.includes('exclusive'))) {
      const message = `No value of ${label} can meet both ${lowKey} ${low} and ${highKey} ${high}`;
      findings.flaw('contradiction', message, places[lowKey]);
    }
  }
  const isNumeric = type === 'integer' || type === 'number';
  const isTemporal = type === 'date' || type === 'timestamp' || type === 'time';
  for (const key of boundNames) {
    const bound = column[key];
    if (
      bound === undefined ||
      bound.includes('${') ||
      (isNumeric ? numeral.test(bound) : !isTemporal || column.format || isTime(bound))
    )
      continue;
    const kind = isNumeric ? 'a number' : `an ISO 8601 ${type}`;
    findings.flaw('invalid-value', `The ${key} of ${label} must be ${kind}, not "${bound}"`, places[key]);
  }
  if (column.multipleOf !== undefined && compareValues(column.multipleOf, 0) !== 1) {
    findings.flaw('out-of-range', `The multipleOf of ${label} must be more than 0`, places.multipleOf);
  }
  if (isNumeric && column.format && !widths[type].test(column.format)) {
    const hint = type === 'integer' ? 'Use i8 to i128, or u8 to u128.' : 'Use f32 or f64.';
    findings.flaw('unknown-value', `The format of ${label} cannot be "${column.format}"`, places.format, hint);
  }
  if (isTemporal && column.format && !isIsoFormatName(column.format))
    checkDateFormat(column.format, places.format, findings);
  if (column.allowedValues?.length === 0)
    findings.warn('contradiction', `${label} allows no value`, places.allowedValues);
  if (column.pattern !== undefined) checkPattern(column.pattern, places.pattern, findings);
  if (column.defaultTimezone && !isTimezone(column.defaultTimezone)) {
    const message = `"${column.defaultTimezone}" is not a time zone`;
    findings.flaw('invalid-value', message, places.defaultTimezone, 'Use a name such as Europe/Paris.');
  }
}

function checkDateFormat(format: string, place: Place | undefined, findings: Findings): void {
  try {
    parseDatePattern(format);
  } catch (error) {
    // The standard allows any text here, and only CSV and JSON are read by it.
    findings.warn('date-format', (error as Error).message, place, 'Dates that are stored as text cannot be read.');
  }
}

function isTimezone(timeZone: string): boolean {
  // Asking `Intl` loads its data, which takes longer than reading the contract.
  if (/^(Etc\/)?UTC$/.test(timeZone)) return true;
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

function checkPattern(pattern: string, place: Place | undefined, findings: Findings): void {
  try {
    // Engines also take inline flags and Python's named groups, which JavaScript does not.
    new RegExp(pattern.replace(/\(\?[imsU]+\)/g, '').replace(/\(\?(P(?=<)|[imsU]+(?=:))/g, '(?'));
  } catch (error) {
    findings.flaw('invalid-pattern', `The pattern is not valid: ${(error as Error).message.split(': ').at(-1)}`, place);
  }
}

function checkServerOf(rule: Rule, { servers }: ContractBody, findings: Findings): void {
  const server = 'target' in rule && !('contract' in rule.target) ? rule.target.server : undefined;
  const names = servers.map(({ name }) => name);
  if (server === undefined || names.includes(server)) return;
  const hint = findings.suggest(server, () => names);
  findings.flaw('invalid-reference', `The rule names the server "${server}", which is not declared`, rule.place, hint);
}

function checkVariables(rule: Rule, { hasVariables }: ContractBody, findings: Findings): void {
  const threshold = thresholdOf(rule);
  if (!threshold || !isVariable(threshold)) return;
  if (!hasVariables) {
    findings.flaw('incomplete-rule', needsNewerOdcs, rule.place, 'Write apiVersion: v3.2.0.');
    return;
  }
  if ((rule.kind === 'sql' || rule.kind === 'customCheck') && isEquality(threshold)) return;
  for (const { name, fallback } of limitsIn(threshold).flatMap((limit) => asVariable(limit) ?? [])) {
    if (fallback !== undefined && !numeral.test(fallback))
      findings.flaw('incomplete-rule', `The default of ${name} is not a number`, rule.place);
  }
}

function checkRule(written: Rule, declared: Set<string>, findings: Findings): void {
  const rule = withoutModifiers(written);
  const { place } = rule;
  let columns = rule.column?.slice(0, 1) ?? [];
  if (rule.kind === 'duplicateValues') columns = rule.columns ?? columns;
  if (rule.kind === 'foreignKey') columns = rule.columns.map(([name = '']) => name);
  if (rule.kind === 'reconcile') columns = [...(rule.key ?? []), ...(rule.columns ?? [])];
  if (rule.kind === 'invalidValues' && rule.pattern !== undefined) checkPattern(rule.pattern, place, findings);
  if (rule.kind === 'expression') {
    try {
      columns = columnsOf(parseExpression(rule.expression));
    } catch (error) {
      if (!(error instanceof TrothError)) throw error;
      findings.flaw(
        error.code,
        `${rule.name ? `The rule "${rule.name}"` : 'The rule'} does not parse: ${error.message}`,
        place,
        error.hint,
      );
    }
  }
  if (rule.kind === 'order') columns.push(...rule.orderBy.slice(0, 1));
  const groupBy = written.kind === 'modified' ? (written.groupBy ?? []) : [];
  const isDeclared = (column: string): boolean => declared.has(column) || declared.has(column.replace(/[.[].*/, ''));
  for (const name of declared.size > 0 ? [...columns, ...groupBy].filter((column) => !isDeclared(column)) : []) {
    const hint = findings.suggest(name, () => [
      ...declared,
      ...(rule.kind === 'expression' ? ['True', 'False', 'None'] : []),
    ]);
    findings.warn('undeclared-column', `The rule refers to ${name}, which is not declared`, place, hint);
  }
  if ('maxAgeSeconds' in rule && rule.maxAgeSeconds < 0)
    findings.flaw('out-of-range', 'The age limit is negative', place);
  if (!('threshold' in rule) || !rule.threshold) return;
  const { threshold } = rule;
  if ('upper' in threshold && compareValues(threshold.value, threshold.upper) === 1) {
    findings.flaw('contradiction', `The range ${threshold.value} to ${threshold.upper} runs backwards`, place);
  }
  const isPercent = 'unit' in rule && rule.unit === 'percent';
  if (isPercent && (compareValues(threshold.value, 100) === 1 || compareValues(threshold.value, 0) === -1)) {
    findings.flaw('out-of-range', `A percentage is from 0 to 100, not ${threshold.value}`, place);
  }
}

/** A lower limit above an upper one, on the row count or on one column's values. */
function checkOpposedRules({ rules }: Table, findings: Findings): void {
  const limits = new Map<string, Threshold>();
  for (const rule of rules) {
    if (rule.kind !== 'rowCount' && rule.kind !== 'statistic') continue;
    const { threshold } = rule;
    const isLower = threshold.operator.startsWith('>');
    if (!isLower && !threshold.operator.startsWith('<')) continue;
    if (rule.kind === 'statistic' && rule.statistic !== (isLower ? 'min' : 'max')) continue;
    const subject = rule.kind === 'rowCount' ? 'The row count' : formatPath(rule.column ?? []);
    const other = limits.get(`${!isLower} ${subject}`);
    limits.set(`${isLower} ${subject}`, threshold);
    if (!other) continue;
    const [low, high] = isLower ? [threshold, other] : [other, threshold];
    const order = compareValues(low.value, high.value);
    if (order === 1 || (order === 0 && (low.operator === '>' || high.operator === '<'))) {
      const message = `${subject} cannot be both ${low.operator} ${low.value} and ${high.operator} ${high.value}`;
      findings.flaw('contradiction', message, rule.place);
    }
  }
}
