// Reads ODCS's library metrics.

import { closest } from '../../support/suggest.ts';
import type { YamlNode } from '../../support/yaml/node.ts';
import { findNamed } from '../columns.ts';
import { readValues } from '../constraints.ts';
import { numeral, stated } from '../fields.ts';
import type { Findings } from '../findings.ts';
import type { LogicalType, Table } from '../model.ts';
import type { Counted, PlainRuleBody, Threshold } from '../rules.ts';
import type { ColumnPath } from '../scalars.ts';
import { asVariable } from '../threshold-variables.ts';
import type { QualityRule } from './quality-schema.ts';
import { operatorHint, readThresholds } from './read-thresholds.ts';

/** Where a quality rule stands. */
export interface RuleScope {
  table: Pick<Table, 'name' | 'columns'>;
  /** For a rule that refers to another table. */
  tables?: Table[] | undefined;
  column?: ColumnPath | undefined;
  logicalType?: LogicalType | undefined;
  findings: Findings;
}

export type Measuring = YamlNode<Pick<QualityRule, 'arguments' | 'unit' | 'validValues'>>;

export const noRows: Threshold = { operator: '=', value: 0 };

/** A rule that should run and cannot: it fails `check`, and is an error in a run. */
export function broken(
  type: string,
  reason: string,
  node: YamlNode,
  findings: Findings,
  hint?: string,
): PlainRuleBody[] {
  findings.flaw('incomplete-rule', reason, node.place, hint);
  return [{ kind: 'broken', type, reason }];
}

/** One rule for each operator, since a second operator must not go unchecked. */
export function perThreshold<Body>(
  type: string,
  node: YamlNode<object>,
  findings: Findings,
  make: (threshold: Threshold) => Body,
  fallback?: Threshold,
): (Body | PlainRuleBody)[] {
  const isQuery = type.endsWith('_sql');
  const thresholds = readThresholds(node, { mayBeText: isQuery });
  if (thresholds.length === 0) {
    return fallback ? [make(fallback)] : broken(type, 'The rule has no operator', node, findings, operatorHint);
  }
  const odd = thresholds.find(({ value }) => !isQuery && !numeral.test(String(value)) && !asVariable(value));
  if (odd) return broken(type, `The rule compares a number with ${JSON.stringify(odd.value)}`, node, findings);
  return thresholds.map(make);
}

export function readUnit(node: Measuring, findings: Findings): Counted['unit'] {
  const unit = node.value.unit?.trim();
  if (!unit) return 'rows';
  if (/^(percent|percentage|%)$/i.test(unit)) return 'percent';
  if (/^pct$/i.test(unit) || closest(unit, ['percent', 'percentage'])) {
    findings.error('unknown-value', `unit cannot be "${unit}"`, node.get('unit').place, 'Did you mean "percent"?');
  }
  return 'rows';
}

const argumentsByMetric = new Map([
  ['missingValues', ['missingValues']],
  ['invalidValues', ['validValues', 'pattern']],
  ['duplicateValues', ['properties']],
  ['surplusRows', ['properties']],
]);

export function readMetric(metric: string, node: Measuring, scope: RuleScope, fallback?: Threshold): PlainRuleBody[] {
  const { table, column, findings } = scope;
  const understood = argumentsByMetric.get(metric) ?? [];
  const unknown = Object.keys(node.value.arguments ?? {}).find((name) => !understood.includes(name));
  if (unknown !== undefined) {
    const hint = understood.length > 0 ? `It takes ${understood.join(' and ')}.` : 'It takes none.';
    return broken('quality_library', `${metric} has no argument "${unknown}"`, node, findings, hint);
  }
  if (metric === 'rowCount') {
    return perThreshold('row_count', node, findings, (threshold) => ({ kind: 'rowCount', threshold }));
  }
  const type = `${column ? 'field' : 'model'}_${metric.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)}`;
  const unit = readUnit(node, findings);
  const counted = (make: (counted: Counted) => PlainRuleBody): PlainRuleBody[] =>
    perThreshold(type, node, findings, (threshold) => make({ threshold, unit }), fallback);
  const args = node.get('arguments');

  if (metric === 'duplicateValues' || metric === 'surplusRows') {
    const counting = metric === 'surplusRows' ? metric : 'repeatedValues';
    const listed = args.value?.properties?.map((name) => findNamed(table.columns, name)?.name ?? name);
    const columns = listed ?? (column ? undefined : table.columns.map(({ name }) => name));
    if (columns?.length === 0) {
      return broken(type, 'The rule names no columns', node, findings, 'List them under arguments.properties.');
    }
    return counted((count) => ({ kind: 'duplicateValues', counting, ...stated({ columns }), ...count }));
  }
  if (!column) return broken(type, `${metric} needs a column`, node, findings, 'Move the rule to a property.');
  if (metric === 'nullValues') return counted((count) => ({ kind: metric, ...count }));
  if (metric === 'missingValues') {
    const values = readValues(args.get('missingValues'), scope.logicalType);
    return counted((count) => ({ kind: metric, values, ...count }));
  }
  if (metric !== 'invalidValues') return [{ kind: 'broken', type, reason: `Troth has no metric "${metric}"` }];
  const list = [args.get('validValues'), node.get('validValues')].find(({ value }) => value);
  const terms = stated({ validValues: list && readValues(list, scope.logicalType), pattern: args.value?.pattern });
  if (Object.keys(terms).length === 0) {
    const hint = 'Add arguments.validValues or arguments.pattern.';
    return broken(type, 'The rule does not say which values are valid', node, findings, hint);
  }
  return counted((count) => ({ kind: metric, ...terms, ...count }));
}
