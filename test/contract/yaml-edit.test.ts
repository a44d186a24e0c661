import fc from 'fast-check';
import { dump } from 'js-yaml';
import { expect, test } from 'vitest';
import { yamlText } from '../../src/convert/yaml-text.ts';
import { editYaml } from '../../src/support/yaml/edit.ts';
import { parseYaml } from '../../src/support/yaml/parse.ts';

const edit = (text: string, change) => editYaml(text, 'a.yaml', change, (mapping) => yamlText(mapping));

test('an edit leaves every other byte, comments and line ends included', () => {
  const before = `# top
models:
- name: 'a'   # first
  old: |
    # text
  tests: [x, "y"] # flow

  # about columns
  columns:
      -   name: b
          tests:
              - gone # goes
              - kept # stays
      # last
empty:
`;
  const change = ({ models: [model] }) => {
    model.name = 'z';
    model.old = undefined;
    model.tests.push('w');
    model.columns[0].tests = ['kept', { new: { values: [1] } }];
    model.columns.push({ name: 'c' });
  };
  const after = `# top
models:
- name: z   # first
  tests: [x, 'y', w] # flow

  # about columns
  columns:
      -   name: b
          tests:
              - kept # stays
              - new:
                  values: [1]
      - name: c
      # last
empty:
`;
  expect(edit(before, change)).toBe(after);
  expect(edit(before.replaceAll('\n', '\r\n'), change)).toBe(after.replaceAll('\n', '\r\n'));
  expect(edit(before, () => {})).toBe(before);
});

test('a value that an alias shares is changed only where that is meant', () => {
  const text = 'a: &x\n  k: 1\nb: *x\nc:\n  <<: *x\n  m: 1\n';
  const changed = edit(text, ({ b, c }) => void Object.assign(c, { k: b.k++ + 2 }));
  expect(changed).toBe('a: &x\n  k: 1\nb:\n  k: 2\nc:\n  <<: *x\n  k: 3\n  m: 1\n');
  expect(() => edit(text, ({ a }) => void a.k++)).toThrow('cannot be changed in place');
});

test('random edits of random layouts give the wanted document', () => {
  const scalar = fc.constantFrom(1, null, 'a', 'b: #c', "it's", 'two\nlines\n', '', ']');
  const { mapping } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 4 }, scalar, tie('mapping'), fc.array(tie('value'), { maxLength: 3 })),
    mapping: fc.dictionary(fc.constantFrom('a', 'b', 'c d', 'e:'), tie('value'), { noNullPrototype: true }),
  }));
  const layout = fc.record({
    indent: fc.constantFrom(2, 4),
    flowLevel: fc.constantFrom(-1, 2, 3),
    seqNoIndent: fc.boolean(),
  });
  function become(target, wanted) {
    for (const key of Object.keys(target)) if (!(key in wanted)) delete target[key];
    if (Array.isArray(target)) target.length = wanted.length;
    for (const [key, value] of Object.entries(wanted)) {
      const isAlike = value && typeof value === 'object' && target[key]?.constructor === value.constructor;
      if (isAlike) become(target[key], value);
      else target[key] = value;
    }
  }
  const property = fc.property(mapping, mapping, layout, (before, after, options) => {
    const text = `# kept\n${dump({ root: before, z: 1 }, options)}`;
    const result = edit(text, (document) => become(document, { root: after, z: 1 }));
    expect(parseYaml(result, 'a.yaml').value).toEqual({ root: after, z: 1 });
    expect(result).toMatch(/^# kept\n/);
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});
