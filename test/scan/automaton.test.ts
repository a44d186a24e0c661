import fc from 'fast-check';
import { expect, test } from 'vitest';
import { listAutomaton, patternAutomaton } from '../../src/scan/plan/automaton.ts';

const accepts = ({ next, shift, accepts: finals }, text: string) =>
  finals[Buffer.from(text).reduce((state, byte) => next[(byte << shift) + state], 1)] === 1;

const atom = fc.constantFrom(
  'a',
  'b',
  '.',
  '\\.',
  '[^a]',
  '[a-c,]',
  '\\d',
  '\\S',
  '\\s',
  '(a|b1)',
  '(?:a|)',
  '(^a|1$)',
  'é',
  '[à-€]',
  '😀',
);
const piece = fc.tuple(atom, fc.constantFrom('', '', '*', '+?', '?', '{2}', '{1,2}')).map((both) => both.join(''));
const branch = fc
  .tuple(fc.constantFrom('', '^'), fc.array(piece, { maxLength: 3 }), fc.constantFrom('', '$'))
  .map((all) => all.flat().join(''));
const pattern = fc.array(branch, { minLength: 1, maxLength: 2 }).map((branches) => branches.join('|'));
const texts = fc.array(fc.string({ unit: fc.constantFrom(...'aaab1. ,é߿ࠀ€₭\u00a0\u2028😀😁\n'), maxLength: 5 }), {
  minLength: 60,
});

test('a pattern accepts just the texts that JavaScript finds it in', () => {
  const property = fc.property(pattern, texts, (written, values) => {
    const automaton = patternAutomaton(written);
    expect(values.filter((value) => accepts(automaton, value))).toEqual(
      values.filter((value) => new RegExp(written, 'u').test(value)),
    );
  });
  fc.assert(property, { seed: 20270102, numRuns: 150 });
});

test('a list accepts just its texts', () => {
  const property = fc.property(texts, (values) => {
    const listed = values.slice(0, 30);
    const automaton = listAutomaton(listed);
    expect(values.filter((value) => accepts(automaton, value))).toEqual(
      values.filter((value) => listed.includes(value)),
    );
  });
  fc.assert(property, { seed: 20270102, numRuns: 20 });
});

test.each(['^(?=a)', '(a)\\1', '\\bword', '(?i)a', '\\p{L}', '(a|b)*a(a|b){12}$'])('%s is left to SQL', (written) => {
  expect(patternAutomaton(written)).toBeUndefined();
});
