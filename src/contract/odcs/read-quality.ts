// Reads a list of quality rules.

import { closest, didYouMean } from '../../support/suggest.ts';
import type { YamlNode } from '../../support/yaml/node.ts';
import { stated } from '../fields.ts';
import { embeddedRules } from '../foreign/read-translation.ts';
import type { Rule, RuleBody, RuleInfo } from '../rules.ts';
import { metrics, type QualityRule } from './quality-schema.ts';
import { customCheckEngine, readCustomCheck } from './read-custom-check.ts';
import { broken, noRows, perThreshold, type RuleScope, readMetric } from './read-metric.ts';
import { readThresholds } from './read-thresholds.ts';
import { readTrothRule } from './read-troth-rule.ts';

/** What ODCS 3.0 wrote under `rule`. */
const namedRules = new Map<string, string>([
  ...metrics.map((metric) => [metric, metric] as const),
  ['duplicateCount', 'duplicateValues'],
  ['uniqueCheck', 'duplicateValues'],
  ['validValues', 'invalidValues'],
  ['invalidCount', 'invalidValues'],
  ['nullCheck', 'nullValues'],
  ['nullCount', 'nullValues'],
  ['missingCount', 'missingValues'],
  ['countCheck', 'rowCount'],
]);

const mildSeverities = /^(info|warning|warn|low|minor|trivial)$/i;

export function readQuality(list: YamlNode<QualityRule[] | null | undefined>, scope: RuleScope): Rule[] {
  return list.items().flatMap((node) => {
    const { id, name, description, dimension, severity, tags } = node.value;
    const isMild = mildSeverities.test(severity?.trim() ?? '');
    if (severity && !isMild && closest(severity, ['warning'])) {
      scope.findings.error(
        'unknown-value',
        `severity cannot be "${severity}"`,
        node.get('severity').place,
        'Did you mean "warning"?',
      );
    }
    const info: RuleInfo = {
      category: 'quality',
      severity: isMild ? 'warning' : 'error',
      tags: tags ?? [],
      place: node.place,
      ...stated({ id, name, description, dimension, column: scope.column }),
    };
    return readBodies(node, scope).map((body) => Object.assign({}, info, body));
  });
}

function readBodies(node: YamlNode<QualityRule>, scope: RuleScope): RuleBody[] {
  const { findings } = scope;
  const { metric, rule, query, engine, description } = node.value;
  const type = node.value.type ?? (query ? 'sql' : engine ? 'custom' : undefined);
  if (type === 'sql') {
    const checkType = `${scope.column ? 'field' : 'model'}_quality_sql`;
    if (!query?.trim()) return broken(checkType, 'The SQL rule has no query', node, findings, 'Add "query".');
    return perThreshold(checkType, node, findings, (threshold) => ({ kind: 'sql', query, threshold }));
  }
  if (type === 'custom') return readCustom(node, scope);
  if (type && type !== 'library' && type !== 'text') {
    return [{ kind: 'broken', type: 'quality', reason: `Troth has no rules of type "${type}"` }];
  }
  if (metric) return readMetric(metric, node, scope);
  if (rule && type !== 'text') return readNamedRule(rule, node, scope);
  if (type === 'text' || (!type && readThresholds(node).length === 0 && !node.value.arguments)) {
    const reason = 'The rule is written in prose';
    return [{ kind: 'unchecked', type: 'quality_text', reason, terms: stated({ description }) }];
  }
  return broken('quality_library', 'The rule has no metric', node, findings, `Add "metric": ${metrics.join(', ')}.`);
}

function readCustom(node: YamlNode<QualityRule>, scope: RuleScope): RuleBody[] {
  const { engine, implementation } = node.value;
  if (!engine || !implementation) {
    return broken('quality_custom', 'A custom rule needs an engine and an implementation', node, scope.findings);
  }
  if (engine.toLowerCase() === 'troth') return readTrothRule(node, scope);
  if (engine === customCheckEngine) return readCustomCheck(node, scope);
  const hint = didYouMean(engine, ['troth', customCheckEngine]);
  if (hint) scope.findings.error('unknown-value', `engine cannot be "${engine}"`, node.get('engine').place, hint);
  return embeddedRules(engine, implementation, scope);
}

function readNamedRule(rule: string, node: YamlNode<QualityRule>, scope: RuleScope): RuleBody[] {
  const metric = namedRules.get(rule);
  if (!metric) {
    const hint =
      didYouMean(rule, namedRules.keys()) ?? `Use "metric" with one of ${metrics.join(', ')}, or "type: text".`;
    scope.findings.error('unknown-value', `rule cannot be "${rule}"`, node.get('rule').place, hint);
    return [{ kind: 'broken', type: 'quality_library', reason: `Troth has no rule "${rule}"` }];
  }
  // ODCS 3.0 needs no operator. A count of faults is then zero, but a row count could be anything.
  if (metric === 'rowCount' && readThresholds(node).length === 0) {
    const reason = 'The rule does not say how many rows there must be';
    scope.findings.warn('incomplete-rule', reason, node.place);
    return [{ kind: 'broken', type: 'row_count', reason }];
  }
  return readMetric(metric, node, scope, noRows);
}
