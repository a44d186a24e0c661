// Matches a user's pattern under a time limit.

import { TrothError } from '../../support/errors.ts';
import { withinTime } from '../../support/time-limit.ts';
import { ecmaPattern } from './portable-pattern.ts';

const batchMilliseconds = 2000;

/** Matches with JavaScript's own engine, which can backtrack without end, so each batch has a time limit. */
export function timedMatcher(): (pattern: string, texts: (string | null)[]) => (boolean | null)[] {
  const tooSlow = new Set<string>();
  return (pattern, texts) => {
    const regex = ecmaPattern(pattern);
    const match = (): (boolean | null)[] => texts.map((text) => (text === null ? null : (regex?.test(text) ?? false)));
    const matched = tooSlow.has(pattern) ? undefined : withinTime(batchMilliseconds, match);
    if (matched) return matched.value;
    tooSlow.add(pattern);
    throw new TrothError('rule-timeout', `The pattern ${pattern} backtracks for too long on this data`);
  };
}
