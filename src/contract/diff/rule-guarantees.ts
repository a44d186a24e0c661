// What each kind of rule promises, in the differ's terms.

import { present } from '../../support/present.ts';
import { scanSql } from '../../support/sql-lexer.ts';
import { compareValues } from '../compare-values.ts';
import { parseExpression } from '../expression/parse.ts';
import { type Column, formatPath, type Table } from '../model.ts';
import { formatThreshold, type Rule, type RuleOf, type Threshold, withoutModifiers } from '../rules.ts';
import { columnsSection, isRequired, none } from './column-guarantees.ts';
import { exact, type Guarantee, isZero, type Limit, type Terms, valueSet } from './guarantee.ts';

export interface TableIndex {
  table: Table;
  /** By formatted path, nested ones included. */
  columns: Map<string, Column>;
}

/** A threshold as limits. Those on a count are closed where they can be, and one that any count meets is left out. */
function limitsOf(threshold: Threshold, unit?: 'rows' | 'percent'): Terms[] {
  const { operator, value } = threshold;
  const isText = compareValues(value, 0) === undefined && operator === '=';
  if (operator === '!=' || operator === 'notBetween' || isText)
    return [exact(`${formatThreshold(threshold)} ${unit ?? ''}`.trim())];
  const limit = (side: Limit['side'], bound: Limit['value']): Limit => {
    const isOpen = operator === '<' || operator === '>';
    const shown = unit === 'percent' ? { unit: '%' } : {};
    if (!isOpen || unit !== 'rows' || !Number.isSafeInteger(bound))
      return { kind: 'limit', side, value: bound, isOpen, ...shown };
    return { kind: 'limit', side, value: Number(bound) + (side === 'min' ? 1 : -1) };
  };
  const lower = operator.startsWith('<') ? [] : [limit('min', value)];
  const upper = operator.startsWith('>') ? [] : [limit('max', 'upper' in threshold ? threshold.upper : value)];
  const isIdle = ({ value: bound, isOpen }: Limit): boolean =>
    upper.length > 0 && unit !== undefined && !isOpen && bound === 0;
  return [...lower.filter((one) => !isIdle(one)), ...upper];
}

const sideOf = (terms: Terms): string => (terms.kind === 'limit' ? terms.side : 'exact');

/** Spacing outside quotes does not count, unless a comment makes line ends matter. */
function tidySql(sql: string): string {
  if (sql.includes('--')) return sql.trim();
  return [...scanSql(sql)]
    .map(({ kind, written }) => (kind === 'space' ? ' ' : written))
    .join('')
    .replace(/^ | ?;? ?$/g, '');
}

function meaningOf(expression: string): string {
  try {
    return JSON.stringify(parseExpression(expression));
  } catch {
    return expression;
  }
}

const businessRule = { added: 'business rule added', removed: 'business rule removed' };
const countNouns = {
  nullValues: 'null',
  missingValues: 'missing',
  invalidValues: 'invalid',
  duplicateValues: 'duplicate',
};

function countGuarantees(rule: RuleOf<keyof typeof countNouns>, { table, columns }: TableIndex): Guarantee[] {
  const names =
    rule.kind === 'duplicateValues' && rule.columns ? rule.columns.toSorted() : [formatPath(rule.column ?? [])];
  const name = names.join('+');
  const type = columns.get(name)?.logicalType;
  const validValues = rule.kind === 'invalidValues' && rule.validValues ? valueSet(rule.validValues, type) : undefined;
  const missingValues = rule.kind === 'missingValues' ? valueSet(rule.values, type) : undefined;
  const hasNoNulls = (): boolean =>
    names.every((one) => columns.has(one) && isRequired(columns.get(one) as Column, table));

  return limitsOf(rule.threshold, rule.unit).map((terms): Guarantee => {
    let counted = 'nulls';
    if (rule.kind === 'invalidValues') {
      const isPlain = isZero(terms) && (rule.pattern === undefined) !== (validValues === undefined);
      if (isPlain && columns.has(name)) {
        const step = validValues ? 'allowed_values' : 'pattern';
        const plain: Terms = validValues ? { kind: 'values', values: validValues } : exact(present(rule.pattern));
        return { path: `${columnsSection}${name}.${step}`, measure: `${step} ${name}`, terms: plain };
      }
      counted = `invalid ${JSON.stringify([validValues !== undefined, rule.pattern])}`;
    }
    if (rule.kind === 'duplicateValues') counted = rule.counting;
    // Without nulls, the two ways to count duplicates agree on whether there are any.
    const alias = counted === 'surplusRows' && isZero(terms) && hasNoNulls() ? `max repeatedValues ${name}` : undefined;
    const step = `${sideOf(terms)}_${countNouns[rule.kind]}_${rule.unit === 'percent' ? 'percentage' : 'count'}`;
    const group = `quality.${name}`;
    return {
      path: `${group}.${step}`,
      group,
      measure: `${sideOf(terms)} ${counted} ${name}`,
      alias,
      terms,
      validValues,
      missingValues,
    };
  });
}

/** Which way is stronger, for the service levels that data cannot show. */
const serviceLevelSides: [RegExp, Limit['side']][] = [
  [/_(availability|throughput)$/, 'min'],
  [/_(errorrate|frequency|freshness|processinglatency|timeto(detect|notify|repair))$/, 'max'],
];

function uncheckedGuarantee(rule: RuleOf<'unchecked'>, column: string): Guarantee {
  const sorted = (_: string, item: unknown): unknown =>
    item && typeof item === 'object' && !Array.isArray(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item;
  const whole = exact(JSON.stringify(rule.terms ?? {}, sorted));
  if (rule.category !== 'servicelevel') {
    const path = `business_rules.${rule.name ?? rule.id ?? [column, rule.type].filter(Boolean).join('.')}`;
    return { path, measure: `${rule.type} ${column}`, terms: whole, says: businessRule };
  }
  const { value, ...rest } = rule.terms ?? {};
  const side = serviceLevelSides.find(([pattern]) => pattern.test(rule.type))?.[1];
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)(\s*[%a-z]*)$/i.exec(String(value)) ?? [];
  const path = `service_levels.${rule.type.replace('servicelevel_', '')}`;
  if (!side || !amount) return { path, measure: rule.type, terms: whole };
  return {
    path,
    measure: `${rule.type} ${JSON.stringify(rest, sorted)}`,
    terms: { kind: 'limit', side, value: amount, unit },
  };
}

function measuredBy(rule: RuleOf<'summary' | 'share' | 'outside' | 'order' | 'gaps' | 'drift'>): {
  step: string;
  subject: unknown;
} {
  if (rule.kind === 'summary') return { step: `${rule.summary}${rule.percentile ?? ''}`, subject: null };
  if (rule.kind === 'share') return { step: 'share', subject: valueSet(rule.values, undefined) };
  if (rule.kind === 'outside') return { step: 'outside', subject: [rule.low, rule.high] };
  if (rule.kind === 'order') return { step: 'out_of_order', subject: rule.orderBy };
  return { step: rule.kind, subject: rule.kind === 'gaps' ? rule.period : rule.reference };
}

/** A rule is comparable only with one on the same rows and groups. */
function modifiedGuarantees(rule: RuleOf<'modified'>, index: TableIndex): Guarantee[] {
  const { where, groupBy, tolerance } = rule;
  const scope = [where && `where ${tidySql(where)}`, groupBy && `by ${groupBy.toSorted().join(', ')}`].filter(Boolean);
  // Without columns, a rule is never taken for a column's own constraint.
  return guaranteesOf(withoutModifiers(rule), { ...index, columns: new Map() }).flatMap((plain) => {
    const measure = [plain.measure, ...scope].join(' ');
    const scoped = { ...plain, measure, alias: undefined, says: undefined };
    if (!tolerance) return scoped;
    return limitsOf(tolerance.threshold, tolerance.unit).map((terms) => ({
      ...scoped,
      measure: `${sideOf(terms)} exceptions to ${measure} ${JSON.stringify(plain.terms)}`,
      terms,
    }));
  });
}

function guaranteesOf(rule: Rule, index: TableIndex): Guarantee[] {
  const column = formatPath(rule.column ?? []);
  const group = `quality.${column}`;
  const named = (text: string): string => `business_rules.${rule.name ?? rule.id ?? text}`;
  switch (rule.kind) {
    case 'rowCount':
      return limitsOf(rule.threshold, 'rows').map((terms) => ({
        path: `volume.${sideOf(terms)}_rows`,
        measure: `${sideOf(terms)} rows`,
        terms,
      }));
    case 'statistic':
      return limitsOf(rule.threshold).map((terms) => {
        const step = `${sideOf(terms)}_${sideOf(terms) === rule.statistic ? 'value' : rule.statistic}`;
        return { path: `${group}.${step}`, group, measure: `${sideOf(terms)} ${rule.statistic} ${column}`, terms };
      });
    case 'sql':
    case 'predicate': {
      const sql = tidySql(rule.kind === 'sql' ? rule.query : rule.sql);
      const subject = /\{(field|column|property)\}/.test(sql) ? column : '';
      return limitsOf(rule.threshold, rule.kind === 'sql' ? undefined : rule.unit).map((terms) => ({
        path: named(sql),
        measure: `${sideOf(terms)} ${rule.kind} ${subject} ${sql}`,
        terms,
        says: businessRule,
      }));
    }
    case 'customCheck': {
      const call = JSON.stringify([rule.check, column, Object.entries(rule.arguments).sort()]);
      return (rule.threshold ? limitsOf(rule.threshold) : [exact("the check's own limit")]).map((terms) => ({
        path: named([column, rule.check].filter(Boolean).join('.')),
        measure: `${sideOf(terms)} custom ${call}`,
        terms,
        says: businessRule,
      }));
    }
    case 'expression': {
      const terms = exact(meaningOf(rule.expression), JSON.stringify(rule.expression.trim()));
      return [
        {
          path: named(rule.expression.trim()),
          measure: 'expression',
          terms,
          says: { ...businessRule, changed: 'expression' },
        },
      ];
    }
    case 'freshness':
    case 'retention': {
      const [unit, seconds] = rule.kind === 'freshness' ? ['hours', 3600] : ['days', 86_400];
      const terms: Terms = {
        kind: 'limit',
        side: 'max',
        value: Number((rule.maxAgeSeconds / seconds).toPrecision(12)),
      };
      return [{ path: `${rule.kind}.max_age_${unit}`, measure: `${rule.kind} ${column}`, terms }];
    }
    case 'foreignKey': {
      const { contract, table, columns, server } = rule.target;
      const pairs = rule.columns.map((from, at) => [formatPath(from), formatPath(columns[at] ?? [])]).sort();
      const from = pairs.map(([own]) => own).join('+');
      const target = `${contract ? `${contract}#` : ''}${table}.${pairs.map(([, other]) => other).join('+')}${server ? ` on ${server}` : ''}`;
      const says = {
        added: `foreign key to ${target} added`,
        removed: `foreign key to ${target} removed`,
        changed: 'target',
      };
      return [{ path: `foreign_keys.${from}`, measure: `references ${from}`, terms: exact(target), says }];
    }
    case 'reconcile': {
      const { target, by, key, columns } = rule;
      return limitsOf(rule.threshold, rule.unit).map((terms) => ({
        path: `reconciliation.${target.server}.${sideOf(terms)}_${by}_differences`,
        measure: `${sideOf(terms)} reconcile ${JSON.stringify([target.server, target.table, by, key, columns?.toSorted()])}`,
        terms,
      }));
    }
    case 'anomaly': {
      const terms: Terms =
        rule.sensitivity === undefined
          ? exact('the default sensitivity')
          : { kind: 'limit', side: 'max', value: rule.sensitivity };
      return [
        {
          path: column ? `${group}.anomaly_${rule.measure}` : 'volume.anomaly',
          measure: `anomaly ${rule.measure} ${column}`,
          terms,
        },
      ];
    }
    case 'columns': {
      if ('count' in rule)
        return [{ path: 'column_list.count', measure: 'column count', terms: exact(String(rule.count)) }];
      const { names, match } = rule;
      const listed =
        match === 'all' || match === 'none' ? names : [(match === 'only' ? names.toSorted() : names).join(', ')];
      return listed.map((each) => ({
        path: `column_list.${match}`,
        measure: `columns ${match} ${each}`,
        terms: exact(each),
      }));
    }
    case 'varies':
      return [{ path: `${group}.varies`, group, measure: `varies ${column}`, terms: none }];
    case 'summary':
    case 'share':
    case 'outside':
    case 'order':
    case 'gaps':
    case 'drift': {
      const { step, subject } = measuredBy(rule);
      return limitsOf(rule.threshold, 'unit' in rule ? rule.unit : undefined).map((terms) => ({
        path: `${group}.${sideOf(terms)}_${step}`,
        group,
        measure: `${sideOf(terms)} ${step} ${column} ${JSON.stringify(subject)}`,
        terms,
      }));
    }
    case 'modified':
      return modifiedGuarantees(rule, index);
    case 'unchecked':
      return [uncheckedGuarantee(rule, column)];
    case 'broken':
      // It never held anything, so mending or removing it takes nothing away.
      return [];
    default:
      return countGuarantees(rule, index);
  }
}

export function ruleGuarantees(rule: Rule, index: TableIndex): Guarantee[] {
  return guaranteesOf(rule, index).map((guarantee) => ({
    ...guarantee,
    isWarning: rule.severity === 'warning',
    place: rule.place,
  }));
}
