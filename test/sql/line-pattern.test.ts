import fc from 'fast-check';
import { expect, test } from 'vitest';
import { everyLinePattern } from '../../src/sql/patterns/line-pattern.ts';
import { ecmaPattern } from '../../src/sql/patterns/portable-pattern.ts';
import { patterns, texts } from '../engines/patterns.ts';

const singleLines = texts.filter((text) => !text.includes('\n'));

test('joined lines match exactly when each of them does', () => {
  const joinable = patterns
    .flatMap((pattern) => [pattern, `^(?:${pattern})$`])
    .filter((pattern) => everyLinePattern(pattern) && ecmaPattern(pattern)?.unicode);
  expect(joinable.length).toBeGreaterThan(patterns.length / 2);
  for (const pattern of joinable) {
    const [each, all] = [new RegExp(pattern, 'u'), new RegExp(everyLinePattern(pattern) as string, 'u')];
    const good = singleLines.filter((text) => each.test(text));
    const line = fc.constantFrom(...singleLines, ...good, ...good, ...good);
    for (const lines of fc.sample(fc.array(line, { minLength: 1, maxLength: 3 }), { seed: 24, numRuns: 60 })) {
      const expected = lines.every((text) => each.test(text));
      expect(all.test(`${lines.join('\n')}\n`), `${pattern} on ${JSON.stringify(lines)}`).toBe(expected);
    }
  }
});

test.each(['a.{20}b', '^.*a.{20}b', '^a$|b', '^(^|-)b$', '^a\\b$', '^(?=.*b)a$', '^(a)\\1$', '^\\p{L}+$', '(?i)a'])(
  '%s is matched value by value',
  (pattern) => {
    expect(everyLinePattern(pattern)).toBeUndefined();
  },
);
