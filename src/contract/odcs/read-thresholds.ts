// Reads operators such as `mustBeLessThan`.

import { numberOrText } from '../../support/decimal.ts';
import type { YamlNode } from '../../support/yaml/node.ts';
import type { Threshold } from '../rules.ts';
import type { Scalar } from '../scalars.ts';

const operators = {
  mustBe: '=',
  mustNotBe: '!=',
  mustBeGreaterThan: '>',
  mustBeGreaterOrEqualTo: '>=',
  mustBeLessThan: '<',
  mustBeLessOrEqualTo: '<=',
  mustBeBetween: 'between',
  mustNotBeBetween: 'notBetween',
} as const;

/** DCS spells two of them at greater length. */
const dcsOperators = { mustBeGreaterThanOrEqualTo: '>=', mustBeLessThanOrEqualTo: '<=' } as const;
const everyOperator = new Map(Object.entries({ ...operators, ...dcsOperators }));

export const operatorHint = `Add one of ${Object.keys(operators).join(', ')}.`;

/** A quoted number is a number, unless a double would change it. */
export function asNumber(value: Scalar): Scalar {
  return typeof value === 'string' ? numberOrText(value) : value;
}

/** Every operator on a rule. The result of a query may be text, so there `mustBe: "007"` is left as it is. */
export function readThresholds(rule: YamlNode<object>, { mayBeText = false } = {}): Threshold[] {
  const written = rule.value as Record<string, Scalar | [Scalar, Scalar] | null | undefined>;
  const thresholds: Threshold[] = [];
  for (const key in written) {
    const operator = everyOperator.get(key);
    const value = written[key];
    if (!operator || value === undefined || value === null) continue;
    if (operator === 'between' || operator === 'notBetween') {
      const [lower, upper] = value as [Scalar, Scalar];
      thresholds.push({ operator, value: asNumber(lower), upper: asNumber(upper) });
    } else {
      const isText = mayBeText && (operator === '=' || operator === '!=');
      thresholds.push({ operator, value: isText ? (value as Scalar) : asNumber(value as Scalar) });
    }
  }
  return thresholds;
}
