// Reads SodaCL's thresholds. An alert says when it fires, which is the opposite of what must hold.

import { type Mapping, Untranslatable } from './translation.ts';

/** Gives the keys of one rule for each limit that must hold. */
export type ReadLimits = (written: string, isAlert: boolean) => Mapping[];

/** Each comparison's operator, and that of its opposite. */
const operators = new Map([
  ['=', ['mustBe', 'mustNotBe']],
  ['!=', ['mustNotBe', 'mustBe']],
  ['<>', ['mustNotBe', 'mustBe']],
  ['<', ['mustBeLessThan', 'mustBeGreaterOrEqualTo']],
  ['<=', ['mustBeLessOrEqualTo', 'mustBeGreaterThan']],
  ['>', ['mustBeGreaterThan', 'mustBeLessOrEqualTo']],
  ['>=', ['mustBeGreaterOrEqualTo', 'mustBeLessThan']],
]);
const number = String.raw`\+?(-?(?:\d*\.)?\d+)\s*%?`;
const range = new RegExp(`^(not\\s+)?between\\s+([[(]?)\\s*${number}\\s+and\\s+${number}\\s*([\\])]?)$`);
const comparison = new RegExp(`^([!<>=]+)\\s*${number}$`);
const unitSeconds: Record<string, number> = { d: 86_400, h: 3600, m: 60 };

const unknown = (written: string): Error => new Untranslatable(`the threshold "${written}" has no equivalent`);

/** `< 5%` or `between 1 and 9`. */
export const thresholdsOf: ReadLimits = (written, isAlert) => {
  const [, not, opening, low, high, closing] = range.exec(written) ?? [];
  const isInside = Boolean(not) === isAlert;
  if (low && opening !== '(' && closing !== ')')
    return [{ [isInside ? 'mustBeBetween' : 'mustNotBeBetween']: [low, high] }];
  if (low && isInside)
    return [`${opening === '(' ? '>' : '>='} ${low}`, `${closing === ')' ? '<' : '<='} ${high}`].flatMap((end) =>
      thresholdsOf(end, false),
    );
  const [, operator = '', limit] = comparison.exec(written) ?? [];
  const key = operators.get(operator)?.[Number(isAlert)];
  if (!key) throw unknown(written);
  return [{ [key]: limit }];
};

/** `< 1d6h`. */
export const ageOf: ReadLimits = (written, isAlert) => {
  const [, operator, age = ''] = /^([<>])=?\s*((?:\d+[dhm])+)$/.exec(written) ?? [];
  if (operator !== (isAlert ? '>' : '<')) throw unknown(written);
  const parts = [...age.matchAll(/(\d+)(\w)/g)].map(
    ([, count, unit = '']) => Number(count) * Number(unitSeconds[unit]),
  );
  return [{ freshness: `${parts.reduce((sum, part) => sum + part, 0)}s` }];
};

const signs = new Map([...operators].toReversed().map(([sign, [key]]) => [key, sign === '=' ? '==' : sign]));

/** For a measure that only an expression can state, such as the greatest length. */
export const comparedWith =
  (measure: string): ReadLimits =>
  (written, isAlert) =>
    thresholdsOf(written, isAlert)
      .flatMap((limit) => Object.entries(limit))
      .map(([key, bound]) => {
        if (!Array.isArray(bound)) return { expression: `${measure} ${signs.get(key)} ${bound}` };
        const inside = bound.join(` <= ${measure} <= `);
        return { expression: key === 'mustBeBetween' ? inside : `not (${inside})` };
      });
