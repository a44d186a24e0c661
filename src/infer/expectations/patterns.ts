// Patterns that a column's text may follow. They name classes of characters, and never a value.

import { valueCounts } from './expectation.ts';
import { quantile, sortedFinite } from './variation.ts';

const classes = [
  [/[A-Z]/, 'A-Z'],
  [/[a-z]/, 'a-z'],
  [/\d/, '0-9'],
] as const;

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
const shapeOf = (text: string): string =>
  text
    .replace(/[A-Z]+/g, 'A')
    .replace(/[a-z]+/g, 'a')
    .replace(/\d+/g, '9');

/** A counter with no zeros in front gains a digit in time, and text of several lengths may have yet another. */
function repeats(texts: string[]): string {
  const lengths = sortedFinite(texts.map(({ length }) => length));
  const [shortest, longest] = [quantile(lengths, 0.01), quantile(lengths, 0.99)];
  const mayGrow = texts.every((text) => /^[1-9]\d*$/.test(text));
  if (shortest !== longest || mayGrow) return `{${shortest},${longest + Math.ceil((longest - shortest + 1) / 2)}}`;
  return shortest === 1 ? '' : `{${shortest}}`;
}

/** For codes that all have their letters, digits and signs in one order. */
function onePattern(codes: string[]): string[] {
  const [shape = '', count = 0] = valueCounts(codes.map(shapeOf))[0] ?? [];
  if (count < 0.99 * codes.length || shape.length > 9) return [];
  const runs = codes.filter((code) => shapeOf(code) === shape).map((code) => code.match(/[A-Z]+|[a-z]+|\d+|./g) ?? []);
  const parts = shape.split('').map((sign, at) => {
    const range = classes.find(([member]) => member.test(sign))?.[1];
    return range ? `[${range}]${repeats(runs.map((own) => own[at] ?? ''))}` : escaped(sign);
  });
  return [`^${parts.join('')}$`];
}

function alphabetPattern(codes: string[]): string {
  const all = codes.join('');
  const ranges = classes.flatMap(([member, range]) => (member.test(all) ? range : []));
  const signs = [...'_.:/+#-'].filter((sign) => all.includes(sign));
  return `^[${[...ranges, ...signs].join('')}]${repeats(codes)}$`;
}

/** None of these allows a blank at either end. */
const wordPatterns = [
  ['^[^@\\s]+@[^@\\s]+$', 'lack the form of an email address'],
  ['^[^a-z\\s]([^a-z]*[^a-z\\s])?$', 'have lower case or padding'],
  ['^[^A-Z\\s]([^A-Z]*[^A-Z\\s])?$', 'have capitals or padding'],
  ['^[A-Z].*[a-z](.*\\S)?$', 'are padded or not capitalised'],
  ['^(\\S.*)?[a-z](.*\\S)?$', 'are padded or all capitals'],
  ['^\\S(.*\\S)?$', 'are padded'],
] as const;

/** The narrowest first, each with what is true of the values that miss it. */
export function candidatePatterns(texts: string[]): (readonly [pattern: string, misfit: string])[] {
  const codes = texts.filter((text) => /^[!-?A-~]{1,40}$/.test(text) && /\d|^[^a-z]+$/.test(text));
  // A few labels show no shape that the next one must have.
  const areCodes = codes.length >= 0.98 * texts.length && new Set(codes).size >= 15;
  const shapes = areCodes ? [...onePattern(codes), alphabetPattern(codes)] : [];
  return [...shapes.map((pattern) => [pattern, 'have another shape'] as const), ...wordPatterns];
}
