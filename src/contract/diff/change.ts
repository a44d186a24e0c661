// One difference between two versions of a contract.

import type { Place } from '../../support/errors.ts';

export interface Change {
  severity: 'BREAKING' | 'NON_BREAKING';
  /** Such as `schema.columns.km.type`. In a contract with several tables it starts with `tables.<name>.`. */
  path: string;
  message: string;
  kind: 'removed' | 'added' | 'changed';
  /** In the new contract, or in the old one for something removed. */
  place?: Place;
  /** The teams whose `dependsOn` covers the path, under Akad's name for them. */
  affected_consumers?: string[];
}

export function change(
  kind: Change['kind'],
  isBreaking: boolean,
  path: string,
  message: string,
  place: Place | undefined,
): Change {
  return { severity: isBreaking ? 'BREAKING' : 'NON_BREAKING', path, message, kind, ...(place && { place }) };
}

export const isBreaking = ({ severity }: Change): boolean => severity === 'BREAKING';
