// Orders contract versions.

import { parseVersion } from '../contract/diff/versions.ts';

/** Versions that are not numbers count as equal, which leaves them in the order of publishing. */
export function compareVersions(a: string, b: string): number {
  const [left, right] = [parseVersion(a), parseVersion(b)];
  return left && right ? left.compare(right) : 0;
}

/** No version at all comes before every version. */
export const isEarlierVersion = (a: string, b: string): boolean => (a === '' ? b !== '' : compareVersions(a, b) < 0);
