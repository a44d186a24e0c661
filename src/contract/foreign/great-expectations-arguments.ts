// The arguments that many of Great Expectations' expectations share.

import type { LogicalType } from '../model.ts';
import { type CheckWriter, type Mapping, typeFor, Untranslatable } from './translation.ts';

/** `where` is the expectation's row condition, which only a query has to apply for itself. */
export type Translator = (check: CheckWriter, context: { kwargs: Mapping; where: string | undefined }) => Mapping[];

export function boundsOf(check: CheckWriter): [key: string, operator: string, bound: unknown][] {
  const bounds: [string, string, unknown][] = [
    check.take('strict_min')
      ? ['mustBeGreaterThan', '>', check.take('min_value')]
      : ['mustBeGreaterOrEqualTo', '>=', check.take('min_value')],
    check.take('strict_max')
      ? ['mustBeLessThan', '<', check.take('max_value')]
      : ['mustBeLessOrEqualTo', '<=', check.take('max_value')],
  ];
  const stated = bounds.filter(([, , bound]) => bound !== undefined);
  if (stated.length === 0) throw new Untranslatable('it has no bound');
  return stated;
}

/** `mostly` as the percentage of rows that may be unexpected. */
export function toleranceOf(check: CheckWriter): { unit: 'percent'; mustBeLessOrEqualTo: number } | undefined {
  const mostly = numberOf(check.take('mostly') ?? 1, 'mostly');
  return mostly === 1 ? undefined : { unit: 'percent', mustBeLessOrEqualTo: percentOf(1 - mostly) };
}

/** Without the noise of binary fractions: 0.07 is 7. */
export const percentOf = (fraction: number): number => Number((100 * fraction).toFixed(10));

export function numberOf(value: unknown, key: string): number {
  if (typeof value !== 'number') throw new Untranslatable(`its ${key} is not a number`);
  return value;
}

export function listOf(value: unknown, key: string): unknown[] {
  if (!Array.isArray(value) || value.length === 0) throw new Untranslatable(`its ${key} lists nothing`);
  return value;
}

/** The type of a column that is compared with these values. */
export function typeLike(...values: unknown[]): LogicalType | undefined {
  const given = values.flat().filter((value) => value !== null);
  return given.length > 0 && given.every((value) => typeof value === 'boolean') ? 'boolean' : typeFor(...values);
}
