import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { closest } from '../../src/support/suggest.ts';
import { parseYaml, unlocatedYaml } from '../../src/support/yaml/parse.ts';
import { readYaml, validateYaml } from '../../src/support/yaml/problems.ts';

const thrownBy = (work: () => unknown) => {
  try {
    work();
  } catch (error) {
    return error;
  }
};

describe('parseYaml', () => {
  test.each(['\n', '\r\n', '\r'])('finds lines and columns with the line end %j and a byte-order mark', (end) => {
    const yaml = parseYaml(`\uFEFFa: 1${end}b:${end}  - x${end}  - {c: 2}${end}`, 'f');
    expect(yaml.at(['a']).place).toEqual({ file: 'f', line: 1, column: 1 });
    expect(yaml.at(['b', 1, 'c']).place).toEqual({ file: 'f', line: 4, column: 6 });
    expect(yaml.at(['b', 1, 'absent']).place).toMatchObject({ line: 4, column: 5 });
  });

  test('changes no number', () => {
    const yaml = parseYaml(
      '[007, 9007199254740993, 0.1234567890123456789, 1.10, 100000000000000000000, no, 2026-01-31]',
      'f',
    );
    expect(yaml.value).toEqual(['007', '9007199254740993', '0.1234567890123456789', 1.1, 1e20, 'no', '2026-01-31']);
    expect(yaml.at([3]).written).toBe('1.10');
  });

  test('points a merged key at its anchor and an overriding key at itself', () => {
    const yaml = parseYaml('base: &b\n  x: 1\n  y: 2\nuse:\n  y: 3\n  <<: [*b]\n', 'f');
    expect(yaml.at(['use']).value).toEqual({ x: 1, y: 3 });
    expect(['x', 'y'].map((key) => yaml.at(['use', key]).place.line)).toEqual([2, 5]);
  });

  const bomb = `a0: &a0 [x, x]\n${Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]\n`).join('')}`;
  test.each([
    ['yaml-syntax', 'a: 1\nb: [2\n', 3],
    ['yaml-repeated-key', 'a: 1\n"a": 2\n', 2],
    ['yaml-empty', '# nothing\n', 1],
    ['yaml-several-documents', 'a: 1\n---\nb: 2\n', 3],
    ['yaml-alias-loop', 'a: &a [*a]\n', 1],
    ['yaml-too-large', bomb, 20],
    ['yaml-too-large', `a: ${'x'.repeat(2 ** 24)}`, undefined],
    ['yaml-too-deep', '['.repeat(5000), 1],
  ])('refuses with %s', (code, text, line) => {
    const error = thrownBy(() => parseYaml(text, 'f'));
    expect([error.code, error.place.line]).toEqual([code, line]);
  });

  test.each([
    ['```yaml\na: 1\n```\n', '```'],
    ['a: 1\nb:\u00A02\nc: 3\n', 'no-break space'],
    ['a: "\\d+"', 'single quotes'],
  ])('says what is wrong with %j', (text, hint) => {
    expect(thrownBy(() => parseYaml(text, 'f')).hint).toContain(hint);
  });

  test('does not quote the file in a syntax error', () => {
    expect(thrownBy(() => parseYaml('password: hunter22\n  b: [', 'f')).message).not.toContain('hunter22');
  });

  test('refuses an object that holds itself', () => {
    const loop = { self: {} };
    loop.self = loop;
    expect(thrownBy(() => unlocatedYaml(loop, 'f')).code).toBe('yaml-too-large');
  });
});

describe('validateYaml', () => {
  const schema = z.strictObject({
    name: z.string(),
    mode: z.enum(['append', 'replace']).default('append'),
    size: z.number().min(1).optional(),
    source: z.union([z.string(), z.strictObject({ path: z.string() })]).optional(),
  });

  test('lists every fault with its line, code and suggestion', () => {
    const { problems } = validateYaml(parseYaml('mode: apend\nsize: 0\nsource: {path: 1}\nsorce: x\n', 'f'), schema);
    expect(problems.map(({ code, place, hint }) => [code, place.line, hint])).toEqual([
      ['missing-key', 1, 'Add "name".'],
      ['unknown-value', 1, 'Did you mean "append"?'],
      ['out-of-range', 2, undefined],
      ['wrong-type', 3, 'Put it in quotes.'],
      ['misspelt-key', 4, 'Did you mean "source"?'],
    ]);
  });

  test('gives the data when unknown keys only warn and loose types are read', () => {
    const { data, problems } = validateYaml(parseYaml('name: 1.10\nsize: 1_000\nother: 1\n', 'f'), schema, {
      looseTypes: 'accept',
      onUnknownKey: ({ problem }) => ({ ...problem, severity: 'warning' }),
    });
    expect(data).toEqual({ name: '1.10', mode: 'append', size: 1000 });
    expect(problems.map(({ code }) => code)).toEqual(['unknown-key']);
  });

  test('readYaml throws one error that names each place', () => {
    expect(() => readYaml('name: []\nsize: x\n', 'f', schema, 'bad')).toThrow(
      /^f:1:1: name must be text.*\nf:2:1: size/,
    );
  });
});

test.each([
  ['requierd', 'required'],
  ['logical_type', 'logicalType'],
  ['Unique', 'unique'],
  ['owner', undefined],
  ['is', undefined],
])('the word nearest to %s is %s', (word, match) => {
  expect(closest(word, ['id', 'required', 'logicalType', 'unique'])).toBe(match);
});
