import fc from 'fast-check';
import { expect, test } from 'vitest';
import { textSieve } from '../../src/scan/pages/sift/text-sieve.ts';
import { passingCell, passingSpelling } from '../../src/scan/passing-cells.ts';
import { RepeatedRows } from '../../src/scan/repeated-rows.ts';
import { TextKeys } from '../../src/scan/text-keys.ts';

/** The values, each after four bytes that differ from row to row. */
function textsOf(values) {
  const pieces = values.map((value, row) => Buffer.concat([Buffer.alloc(4, row * 37), Buffer.from(value ?? '')]));
  const bytes = Buffer.concat(pieces);
  let end = 0;
  return {
    view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length),
    starts: Int32Array.from(pieces, ({ length }) => {
      end += length;
      return end - length + 4;
    }),
    lengths: Int32Array.from(values, (value, row) => (value === null ? -1 : pieces[row].length - 4)),
    isAscii: false,
    firstRow: 0,
  };
}

const atom = fc.constantFrom('a', 'b', '.', '\\.', '[^a]', '[a-c,]', '\\d', '\\S', '(a|b1)', '(?:a|)', '\\p{L}', 'é');
const piece = fc.tuple(atom, fc.constantFrom('', '', '*', '+?', '?', '{2}', '{1,2}')).map((both) => both.join(''));
const branch = fc
  .tuple(fc.constantFrom('', '^'), fc.array(piece, { maxLength: 3 }), fc.constantFrom('', '$'))
  .map((all) => all.flat().join(''));
const pattern = fc.array(branch, { minLength: 1, maxLength: 2 }).map((branches) => branches.join('|'));
const lengths = fc.record({ shortest: fc.nat(3), longest: fc.nat(9) }, { requiredKeys: [] });
const fits = (text, { shortest = 0, longest = 99 }) => text.length >= shortest && text.length <= longest;

test('a CSV cell passes the screen just when it is plain and keeps the rules', () => {
  const text = fc.string({ unit: fc.constantFrom(...'aab1. ,"'), maxLength: 4 });
  const property = fc.property(pattern, lengths, fc.boolean(), text, (written, bounds, isRequired, cell) => {
    const spelling = passingSpelling({ is: 'notMatching', pattern: written }, '",');
    const whole = passingCell([{ spelling }, bounds, { isRequired }], '",', ['a']);
    const isGood = !/[,"]/.test(cell) && new RegExp(written, 'u').test(cell) && fits(cell, bounds);
    const isNull = cell === '' || cell === 'a';
    expect(new RegExp(`^ab,(?:${whole}),b$`).test(`ab,${cell},b`)).toBe(isNull ? !isRequired : isGood);
  });
  fc.assert(property, { seed: 20270102, numRuns: 2000 });
});

test('a value passes the sieve just when it is plain and keeps the rules', () => {
  const text = fc.option(fc.string({ unit: fc.constantFrom(...'aaaab1. ,é\n'), maxLength: 11 }));
  const property = fc.property(pattern, lengths, fc.array(text, { minLength: 40 }), (written, bounds, values) => {
    const sieve = textSieve([{ spelling: passingSpelling({ is: 'notMatching', pattern: written }) }, bounds]);
    const isGood = (value) => /^[ -~]*$/.test(value) && new RegExp(written, 'u').test(value) && fits(value, bounds);
    expect(sieve(textsOf(values))).toEqual(
      values.flatMap((value, row) => (value !== null && isGood(value) ? [] : row)),
    );
  });
  fc.assert(property, { seed: 20270102, numRuns: 300 });
});

test('the rows whose key repeats are found, wherever their text lies', () => {
  const text = fc.option(fc.string({ unit: fc.constantFrom(...'a\0é'), maxLength: 6 }));
  const property = fc.property(fc.array(text, { minLength: 60 }), fc.boolean(), (values, nullIsKey) => {
    const keys = new TextKeys(values.length, nullIsKey);
    for (const some of [values.slice(0, 25), values.slice(25)]) keys.add(textsOf(some));
    const repeats = (value) => (nullIsKey || value !== null) && values.indexOf(value) !== values.lastIndexOf(value);
    expect(keys.suspects()).toEqual(values.flatMap((value, row) => (repeats(value) ? row : [])));
  });
  fc.assert(property, { seed: 20270102, numRuns: 30 });
});

test('keys that count up do not share hashes', () => {
  const keys = new TextKeys(200_000, false);
  for (let first = 0; first < 200_000; first += 2000)
    keys.add(textsOf(Array.from({ length: 2000 }, (_, row) => `ORD-${String(first + row).padStart(9, '0')}`)));
  expect(keys.suspects()).toEqual([]);
});

test.each([
  ['more rows than were expected', 100, (index) => Math.imul(index, 0x9e3779b1), 1000],
  ['one key in very many rows', 200_000, () => 7, 200_000],
])('nothing is claimed of %s', (_, expected, wordAt, count) => {
  const rows = new RepeatedRows(expected);
  rows.add(Int32Array.from({ length: 2 * count }, (__, index) => wordAt(index)));
  expect(rows.find()).toBeUndefined();
});
