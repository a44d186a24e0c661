// `${VARIABLES}` in thresholds.

import { replaceVariables, type VariableReference } from '../config/variable-syntax.ts';
import type { RuleBody, Threshold } from './rules.ts';
import type { Scalar } from './scalars.ts';

/** The variable that is the whole of a limit. */
export function asVariable(limit: Scalar): VariableReference | undefined {
  const found: VariableReference[] = [];
  replaceVariables(String(limit), (reference) => {
    found.push(reference);
    return '';
  });
  return found.find(({ written }) => written === limit);
}

export const holdsVariable = (limit: Scalar): boolean => replaceVariables(String(limit), () => '') !== String(limit);

export const limitsIn = (threshold: Threshold): Scalar[] =>
  'upper' in threshold ? [threshold.value, threshold.upper] : [threshold.value];

export const isVariable = (threshold: Threshold): boolean => limitsIn(threshold).some(holdsVariable);

/** Only these compare a query's result with text. */
export const isEquality = ({ operator }: Threshold): boolean => operator === '=' || operator === '!=';

export function thresholdOf(rule: RuleBody): Threshold | undefined {
  if (rule.kind === 'modified') return rule.tolerance?.threshold ?? thresholdOf(rule.rule);
  return 'threshold' in rule ? rule.threshold : undefined;
}

export const needsNewerOdcs = 'A variable in a threshold needs ODCS 3.2';
