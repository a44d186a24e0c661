// Fills in the variables of plain data.

import type { Settings } from './settings.ts';

/** A copy of plain data with the variables filled in, in all of its text. */
export function expandVariables<Value>(value: Value, settings: Settings): Value {
  return JSON.parse(JSON.stringify(value), (_, inner) => (typeof inner === 'string' ? settings.expand(inner) : inner));
}
