// Helpers for the documents that conversions write.

import { numberOrText, parseDecimal } from '../support/decimal.ts';

export type Mapping = Record<string, unknown>;

/** Leaves out what says nothing: undefined values, empty lists and empty mappings. */
export function compact(mapping: Mapping): Mapping {
  return Object.fromEntries(
    Object.entries(mapping).filter(
      ([, value]) => value !== undefined && !(typeof value === 'object' && value && Object.keys(value).length === 0),
    ),
  );
}

/** The number that the text spells, unless a double would round it. */
export function exactNumber(text: string): number | undefined {
  const value = numberOrText(text);
  return typeof value === 'number' ? value : undefined;
}

export function isNumeral(text: string): boolean {
  return parseDecimal(text) !== undefined && text === text.trim();
}
