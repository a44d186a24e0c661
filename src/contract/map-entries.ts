// Reports what a contract says about a map's keys and values.

import type { RuleBody } from './rules.ts';

const describing = new Set(['name', 'title', 'description', 'type', 'logicalType', 'physicalType', 'tags', 'examples']);

/** The model has no place for a map's keys and values, so what a contract says of them is reported, not lost. */
export function mapEntryRule(side: 'key' | 'value', terms: object): RuleBody {
  const type = `field_map_${side}`;
  const reason = `Troth does not check the ${side}s of a map`;
  const isPromise = Object.entries(terms).some(([key, value]) => value && !describing.has(key));
  const { type: dcsType, logicalType, physicalType } = terms as Record<string, unknown>;
  return isPromise
    ? { kind: 'broken', type, reason: `${reason}; use a SQL rule` }
    : { kind: 'unchecked', type, reason, terms: { type: logicalType ?? dcsType ?? physicalType ?? null } };
}
