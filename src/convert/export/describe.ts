// Constraints and rules in words.

import { type Column, type Constraints, formatPath } from '../../contract/model.ts';
import { type Counted, formatThreshold, type Rule, withoutModifiers } from '../../contract/rules.ts';
import { inUnits } from './odcs/rules.ts';

type Phrases = { [Key in keyof Constraints]-?: (value: NonNullable<Constraints[Key]>) => string | undefined };

const listed = (values: unknown[]): string => values.map((value) => JSON.stringify(value)).join(', ');

const phrases: Phrases = {
  logicalType: (type) => `type ${type}`,
  // Each target has types of its own; the length, precision and scale in this one are constraints by then.
  physicalType: () => undefined,
  required: (required) => (required ? 'required' : undefined),
  unique: (unique) => (unique ? 'unique' : undefined),
  allowedValues: (values) => `one of ${listed(values)}`,
  minLength: (length) => `length >= ${length}`,
  maxLength: (length) => `length <= ${length}`,
  pattern: (pattern) => `matches ${pattern}`,
  format: (format) => `format ${format}`,
  minimum: (bound) => `>= ${bound}`,
  maximum: (bound) => `<= ${bound}`,
  exclusiveMinimum: (bound) => `> ${bound}`,
  exclusiveMaximum: (bound) => `< ${bound}`,
  multipleOf: (step) => `multiple of ${step}`,
  precision: (digits) => `precision ${digits}`,
  scale: (digits) => `scale ${digits}`,
  timezone: (zoned) => (zoned ? 'with a time zone' : 'without a time zone'),
  defaultTimezone: (zone) => `local to ${zone}`,
  minItems: (count) => `items >= ${count}`,
  maxItems: (count) => `items <= ${count}`,
  uniqueItems: (unique) => (unique ? 'unique items' : undefined),
  minProperties: (count) => `fields >= ${count}`,
  maxProperties: (count) => `fields <= ${count}`,
};

/** What the column promises, in words. */
export function constraintsOf(column: Column): [key: keyof Constraints, text: string][] {
  return (Object.keys(phrases) as (keyof Constraints)[]).flatMap((key) => {
    const text = column[key] === undefined ? undefined : phrases[key](column[key] as never);
    return text === undefined ? [] : [[key, text] as [keyof Constraints, string]];
  });
}

function counted(what: string, { threshold, unit }: Counted): string {
  return `${what} ${formatThreshold(threshold)}${unit === 'percent' ? ' %' : ''}`;
}

const duration = (seconds: number): string => inUnits(seconds).join(' ');

function describeBody(rule: Rule): string {
  switch (rule.kind) {
    case 'rowCount':
      return `row count ${formatThreshold(rule.threshold)}`;
    case 'nullValues':
      return counted('nulls', rule);
    case 'missingValues':
      return counted(`missing values (${listed([null, ...rule.values])})`, rule);
    case 'invalidValues': {
      const faults = [
        rule.validValues && `outside ${listed(rule.validValues)}`,
        rule.pattern && `not matching ${rule.pattern}`,
      ];
      return counted(`values ${faults.filter(Boolean).join(' or ')}:`, rule);
    }
    case 'duplicateValues':
      return counted(rule.columns ? `duplicates of (${rule.columns.join(', ')})` : 'duplicates', rule);
    case 'statistic':
      return `${rule.statistic} ${formatThreshold(rule.threshold)}`;
    case 'summary':
      return `${[rule.summary, rule.percentile ?? []].flat().join(' ')} ${formatThreshold(rule.threshold)}`;
    case 'share':
      return counted(`share of ${listed(rule.values)}`, rule);
    case 'outside':
      return counted(`values outside ${rule.low} to ${rule.high}`, rule);
    case 'columns':
      return 'count' in rule ? `${rule.count} columns` : `columns (${rule.match}): ${rule.names.join(', ')}`;
    case 'varies':
      return 'not constant';
    case 'order':
      return counted(`values that fall as ${formatPath(rule.orderBy)} rises`, rule);
    case 'gaps':
      return `missing ${rule.period}s ${formatThreshold(rule.threshold)}`;
    case 'drift':
      return `drift${'history' in rule.reference ? ' from history' : ''} ${formatThreshold(rule.threshold)}`;
    case 'modified': {
      const { where, groupBy, tolerance } = rule;
      const scope = [
        groupBy && `for each ${groupBy.join(', ')}`,
        where && `where ${where}`,
        tolerance && counted('exceptions', tolerance),
      ];
      return [describeBody(withoutModifiers(rule)), ...scope].filter(Boolean).join(', ');
    }
    case 'sql':
      return `(${rule.query.trim()}) ${formatThreshold(rule.threshold)}`;
    case 'customCheck':
      return `${rule.check} ${JSON.stringify(rule.arguments)}${rule.threshold ? ` ${formatThreshold(rule.threshold)}` : ''}`;
    case 'predicate':
      return counted(`rows that break (${rule.sql})`, rule);
    case 'expression':
      return `every row has ${rule.expression.trim()}`;
    case 'freshness':
      return `newest data at most ${duration(rule.maxAgeSeconds)} old`;
    case 'retention':
      return `oldest data at most ${duration(rule.maxAgeSeconds)} old`;
    case 'foreignKey': {
      const { contract, table, columns } = rule.target;
      const target = `${contract ? `${contract}#` : ''}${table} (${columns.map(formatPath).join(', ')})`;
      return `foreign key (${rule.columns.map(formatPath).join(', ')}) to ${target}${rule.target.server ? ` on ${rule.target.server}` : ''}`;
    }
    case 'reconcile':
      return counted(`differences in ${rule.by} from the server ${rule.target.server}`, rule);
    case 'anomaly':
      return `no anomaly in ${rule.measure}`;
    case 'unchecked':
      return [rule.type, rule.terms ? JSON.stringify(rule.terms) : rule.description].filter(Boolean).join(' ');
    case 'broken':
      return `${rule.type} (${rule.reason})`;
  }
}

export function describeRule(rule: Rule): string {
  return `${rule.name ? `${rule.name}: ` : ''}${describeBody(rule)}${rule.severity === 'warning' ? ' (warning)' : ''}`;
}
