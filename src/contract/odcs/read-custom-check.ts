// Reads a rule with `engine: datacontract-cli`, which names a SQL check that is kept outside the contract.

import * as z from 'zod/mini';
import type { YamlNode } from '../../support/yaml/node.ts';
import { findProblems } from '../../support/yaml/problems.ts';
import { mappingOf, name, scalar } from '../fields.ts';
import type { PlainRuleBody } from '../rules.ts';
import type { QualityRule } from './quality-schema.ts';
import { broken, type RuleScope } from './read-metric.ts';
import { readThresholds } from './read-thresholds.ts';

export const customCheckEngine = 'datacontract-cli';
export const argumentValue = z.union([scalar, z.array(scalar)]);

const implementation = z.strictObject({ check: name, arguments: mappingOf(argumentValue) });

export function readCustomCheck(rule: YamlNode<QualityRule>, { column, findings }: RuleScope): PlainRuleBody[] {
  const node = rule.get('implementation');
  const { data, problems } = findProblems(node, implementation, {});
  const [problem] = problems;
  if (problem || !data) {
    const reason = problem?.message ?? 'The implementation cannot be read';
    return broken(`${column ? 'field' : 'model'}_quality_custom`, reason, node, findings, problem?.hint);
  }
  const call = { kind: 'customCheck', check: data.check, arguments: data.arguments ?? {} } as const;
  const thresholds = readThresholds(rule, { mayBeText: true });
  return thresholds.length > 0 ? thresholds.map((threshold) => ({ ...call, threshold })) : [call];
}
