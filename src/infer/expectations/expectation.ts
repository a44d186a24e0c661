// A rule that warns, with the evidence for it.

import type { Counted, Rule, RuleBody } from '../../contract/rules.ts';
import { draftRule } from '../../convert/draft.ts';
import type { Profile } from '../profile.ts';
import type { ShareBand } from './variation.ts';

export interface Expectation {
  rule: Rule;
  /** For the comment beside the rule. */
  evidence: string;
}

export function expectation(body: RuleBody, evidence: string, profile?: Profile): Expectation {
  return { rule: draftRule(body, { severity: 'warning', ...(profile && { column: profile.path }) }), evidence };
}

export const percentUp = (share: number): number => Math.ceil(100 * share - 1e-9);

export const under = (share: number): Counted => ({
  threshold: { operator: '<', value: Math.max(1, percentUp(share)) },
  unit: 'percent',
});

export function percentText(share: number): string {
  return `${share > 0.99 && share < 1 ? 'over 99' : Number((100 * share).toPrecision(2))} %`;
}

/** Such as "12 % missing, 3 % to 20 % by period". */
export function seenText({ seen, swing }: ShareBand, what: string): string {
  const byPeriod = swing ? `, ${swing.map(percentText).join(' to ')} by period` : '';
  return `${seen === 0 ? 'none' : percentText(seen)} ${what}${byPeriod}`;
}

/** Most frequent first. */
export function valueCounts(values: (string | null)[]): [value: string, count: number][] {
  const counts = new Map<string, number>();
  for (const value of values) if (value !== null) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort(([a, first], [b, second]) => second - first || (a < b ? -1 : 1));
}
