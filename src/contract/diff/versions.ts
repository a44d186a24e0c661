// Semantic versions, and the bump that changes call for.

import type { SemVer } from 'semver';
import coerce from 'semver/functions/coerce.js';
import { type Change, isBreaking } from './change.ts';

const bumps = ['none', 'patch', 'minor', 'major'] as const;
export type Bump = (typeof bumps)[number];

/** `1.10` is 1.10.0. A version that does not start with a number has no order. */
export function parseVersion(version: string): SemVer | null {
  return /^v?\d/i.test(version) ? coerce(version, { includePrerelease: true, loose: true }) : null;
}

/** The step up from one version to another. A step down is none. */
export function bumpBetween(from: string, to: string): Bump {
  const [old, next] = [parseVersion(from), parseVersion(to)];
  if (!old || !next || next.compare(old) <= 0) return 'none';
  return next.major > old.major ? 'major' : next.minor > old.minor ? 'minor' : 'patch';
}

export interface VersionAdvice {
  requiredBump: Bump;
  actualBump: Bump;
  hasRequiredBump: boolean;
  /** The lowest version that would do. */
  suggestedVersion?: string;
}

/** A breaking change needs a new major version, and any other a new minor one. */
export function adviseVersion(from: string, to: string, changes: Change[]): VersionAdvice {
  const requiredBump = changes.some(isBreaking) ? 'major' : changes.length > 0 ? 'minor' : 'none';
  const actualBump = bumpBetween(from, to);
  const hasRequiredBump = bumps.indexOf(actualBump) >= bumps.indexOf(requiredBump);
  const old = hasRequiredBump ? null : parseVersion(from);
  const suggestedVersion =
    old && (requiredBump === 'major' ? `${old.major + 1}.0.0` : `${old.major}.${old.minor + 1}.0`);
  return { requiredBump, actualBump, hasRequiredBump, ...(suggestedVersion && { suggestedVersion }) };
}
