import { present } from '../../support/present.ts';
import type { YamlNode } from '../../support/yaml/node.ts';
import { findProblems } from '../../support/yaml/problems.ts';
import { columnPath } from '../columns.ts';
import { durationHint, parseDuration } from '../duration.ts';
import { stated } from '../fields.ts';
import type { RuleBody, RuleInfo } from '../rules.ts';
import { type QualityRule, type TrothImplementation, trothImplementation } from './quality-schema.ts';
import { broken, noRows, perThreshold, type RuleScope, readMetric, readUnit } from './read-metric.ts';
import { readThresholds } from './read-thresholds.ts';

const type = 'quality_custom_troth';
const forms = ['expression', 'predicate', 'statistic', 'metric', 'freshness', 'retention', 'anomaly'] as const;

/** A rule with `type: custom` and `engine: troth`. */
export function readTrothRule(rule: YamlNode<QualityRule>, scope: RuleScope): (RuleBody & Partial<RuleInfo>)[] {
  const { findings } = scope;
  const written = rule.get('implementation');
  if (readThresholds(rule).length > 0 || rule.value.unit) {
    return broken(type, 'Operators and unit belong inside the implementation', rule, findings);
  }
  if (typeof written.value === 'string') return [{ kind: 'expression', expression: written.value }];

  const { problems } = findProblems(written, trothImplementation, { looseTypes: 'accept' });
  for (const { code, message, place, hint } of problems) findings.error(code, message, place, hint);
  if (problems.length > 0) return [{ kind: 'broken', type, reason: 'The implementation cannot be read' }];

  const node = written as YamlNode<TrothImplementation>;
  const column = node.value.column ? columnPath(scope.table, node.value.column) : scope.column;
  return readForm(node, { ...scope, column }).map((body) => ({
    ...body,
    ...stated({ column }),
    category: body.kind === 'freshness' || body.kind === 'retention' ? 'servicelevel' : 'quality',
  }));
}

function readForm(node: YamlNode<TrothImplementation>, scope: RuleScope): RuleBody[] {
  const { findings, column } = scope;
  const { expression, predicate, statistic, metric, retention, anomaly, sensitivity } = node.value;
  const [form, another] = forms.filter((key) => (node.value[key] ?? undefined) !== undefined);
  if (!form || another)
    return broken(type, `The implementation needs exactly one of ${forms.join(', ')}`, node, findings);
  if (!column && (statistic || retention || (anomaly && anomaly !== 'rowCount'))) {
    return broken(type, `This ${form} rule needs a column`, node, findings, 'Add "column", or move it to a property.');
  }
  if (metric) return readMetric(metric, node, scope);
  if (statistic)
    return perThreshold(type, node, findings, (threshold) => ({ kind: 'statistic', statistic, threshold }));
  if (form === 'predicate' && !predicate?.trim()) return broken(type, 'The predicate is empty', node, findings);
  if (predicate) {
    const unit = readUnit(node, findings);
    return perThreshold(
      type,
      node,
      findings,
      (threshold) => ({ kind: 'predicate', sql: predicate, threshold, unit }),
      noRows,
    );
  }
  if (readThresholds(node).length > 0) return broken(type, `This ${form} rule takes no operator`, node, findings);
  if (anomaly) return [{ kind: 'anomaly', measure: anomaly, ...stated({ sensitivity }) }];
  if (form !== 'freshness' && form !== 'retention') return [{ kind: 'expression', expression: present(expression) }];
  const age = String(node.value[form]);
  const maxAgeSeconds = parseDuration(age, form === 'retention' ? 'months' : 'minutes');
  if (maxAgeSeconds === undefined)
    return broken(type, `"${age}" is not a length of time`, node, findings, durationHint);
  return [{ kind: form, maxAgeSeconds }];
}
