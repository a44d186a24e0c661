// Writes rules as ODCS quality entries and service levels.

import { formatPath } from '../../../contract/model.ts';
import { customCheckEngine } from '../../../contract/odcs/read-custom-check.ts';
import type { Rule, RuleOf, Threshold } from '../../../contract/rules.ts';
import { withoutModifiers } from '../../../contract/rules.ts';
import type { Scalar } from '../../../contract/scalars.ts';
import { compact, type Mapping } from '../../plain-data.ts';

const operatorKeys: Record<Threshold['operator'], string> = {
  '=': 'mustBe',
  '!=': 'mustNotBe',
  '>': 'mustBeGreaterThan',
  '>=': 'mustBeGreaterOrEqualTo',
  '<': 'mustBeLessThan',
  '<=': 'mustBeLessOrEqualTo',
  between: 'mustBeBetween',
  notBetween: 'mustNotBeBetween',
};

function comparison(rule: { threshold: Threshold; unit?: string }): Mapping {
  const { threshold, unit } = rule;
  return {
    [operatorKeys[threshold.operator]]: 'upper' in threshold ? [threshold.value, threshold.upper] : threshold.value,
    unit: unit === 'percent' ? unit : undefined,
  };
}

/** The largest unit that leaves a whole number. */
export function inUnits(seconds: number): [value: number, unit: string] {
  const [size, unit] = (
    [
      [86_400, 'd'],
      [3600, 'h'],
      [60, 'min'],
    ] as const
  ).find(([own]) => seconds % own === 0) ?? [1, 's'];
  return [seconds / size, unit];
}

export function allowedValuesRule(validValues: Scalar[]): Mapping {
  return { metric: 'invalidValues', arguments: { validValues }, mustBe: 0 };
}

/** A rule in the standard's own words, where it has them. */
function standardForm(rule: Rule): Mapping | undefined {
  const metric = (name: string, threshold: Mapping, args?: Mapping): Mapping => ({
    metric: name,
    arguments: args,
    ...threshold,
  });
  switch (rule.kind) {
    case 'rowCount':
    case 'nullValues':
      return metric(rule.kind, comparison(rule));
    case 'missingValues':
      return metric(rule.kind, comparison(rule), { missingValues: [null, ...rule.values] });
    case 'invalidValues':
      return metric(rule.kind, comparison(rule), {
        ...(rule.validValues && { validValues: rule.validValues }),
        ...compact({ pattern: rule.pattern }),
      });
    case 'duplicateValues':
      return metric(
        rule.counting === 'surplusRows' ? rule.counting : rule.kind,
        comparison(rule),
        compact({ properties: rule.columns }),
      );
    case 'sql':
      return { type: 'sql', query: rule.query, ...comparison(rule) };
    case 'customCheck': {
      const { check, threshold } = rule;
      const implementation = { check, ...(Object.keys(rule.arguments).length > 0 && { arguments: rule.arguments }) };
      return { type: 'custom', engine: customCheckEngine, implementation, ...(threshold && comparison({ threshold })) };
    }
    case 'unchecked':
      if (rule.type === 'quality_text') return { type: 'text' };
      return rule.terms?.engine ? { type: 'custom', ...rule.terms } : undefined;
    default:
      return undefined;
  }
}

/** The `implementation` of a custom rule with `engine: troth`. */
function trothForm(rule: Rule): Mapping | undefined {
  switch (rule.kind) {
    case 'statistic':
      return { statistic: rule.statistic, ...comparison(rule) };
    case 'summary':
      return { statistic: rule.summary, percentile: rule.percentile, ...comparison(rule) };
    case 'share':
      return { share: rule.values, ...comparison(rule), unit: rule.unit };
    case 'outside':
      return { outside: [rule.low, rule.high], ...comparison(rule) };
    case 'columns':
      return 'count' in rule ? { columns: rule.count } : { columns: rule.names, match: rule.match };
    case 'varies':
      return { varies: true };
    case 'order':
      return { increasesWith: formatPath(rule.orderBy), ...comparison(rule) };
    case 'gaps':
      return { gaps: rule.period, ...comparison(rule) };
    case 'drift': {
      const { reference } = rule;
      if ('history' in reference)
        return { drift: 'history', bins: reference.edges, since: reference.since, ...comparison(rule) };
      if ('edges' in reference) return { drift: reference.shares, bins: reference.edges, ...comparison(rule) };
      const shares = reference.categories.map((category, index) => [category, reference.shares[index]]);
      return { drift: Object.fromEntries(shares), ...comparison(rule) };
    }
    case 'foreignKey': {
      const { contract, table, columns } = rule.target;
      const references = columns.map((path) => `${contract ? `${contract}#` : ''}${table}.${formatPath(path)}`);
      return { references, server: rule.target.server, arguments: { properties: rule.columns.map(formatPath) } };
    }
    case 'reconcile': {
      const { target, by, key, columns } = rule;
      const chosen = { by, table: target.table, key, arguments: columns && { properties: columns } };
      return { reconcile: target.server, ...chosen, ...(by !== 'sums' && comparison(rule)) };
    }
    case 'modified': {
      const { where, groupBy, tolerance } = rule;
      const plain = withoutModifiers(rule);
      return { ...(trothForm(plain) ?? standardForm(plain)), where, groupBy, ...(tolerance && comparison(tolerance)) };
    }
    case 'predicate':
      return { predicate: rule.sql, ...comparison(rule) };
    case 'expression':
      return { expression: rule.expression };
    case 'freshness':
    case 'retention':
      return { [rule.kind]: inUnits(rule.maxAgeSeconds).join('') };
    case 'anomaly':
      return { anomaly: rule.measure, sensitivity: rule.sensitivity };
    default:
      return undefined;
  }
}

/** An entry of `quality`. One that stands apart from its column names it. */
export function qualityEntry(rule: Rule, isOnItsColumn: boolean): Mapping | undefined {
  const standard = standardForm(rule);
  const column = rule.column && !isOnItsColumn ? formatPath(rule.column) : undefined;
  const needsTroth = standard?.metric !== undefined && (column !== undefined || standard.metric === 'surplusRows');
  const implementation = needsTroth ? standard : trothForm(rule);
  const body = implementation
    ? { type: 'custom', engine: 'troth', implementation: compact({ column, ...implementation }) }
    : standard;
  if (!body) return undefined;
  const { id, name, description, dimension, tags } = rule;
  return compact({
    id,
    name,
    description,
    ...body,
    dimension,
    severity: rule.severity === 'warning' ? 'warning' : undefined,
    tags,
  });
}

/** An entry of `slaProperties`, for a rule that loses nothing there. */
export function serviceLevelEntry(rule: Rule, element: string | undefined): Mapping | undefined {
  const { id, description } = rule;
  if (rule.kind === 'unchecked' && rule.category === 'servicelevel') return uncheckedLevel(rule);
  if (rule.kind !== 'freshness' && rule.kind !== 'retention') return undefined;
  const [value, unit] = inUnits(rule.maxAgeSeconds);
  const saysMore = rule.severity !== 'error' || rule.name || rule.dimension || rule.tags.length > 0;
  if (saysMore || unit === 's' || element === undefined || /,|^\s|\s$/.test(element)) return undefined;
  return compact({ id, property: rule.kind, value, unit, element, description });
}

function uncheckedLevel({ id, name, type, terms = {}, description }: RuleOf<'unchecked'>): Mapping {
  const { value, valueExt, unit, element } = terms;
  return compact({
    id,
    property: name ?? type.replace(/^servicelevel_/, ''),
    value,
    valueExt,
    unit,
    element,
    description,
  });
}
