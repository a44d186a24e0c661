// When a major is deprecated and retired.

import { type Deployments, majorOf } from './deployments.ts';
import type { Product } from './manifest/product.ts';
import { secondsOf } from './manifest/quantities.ts';

export interface Sunset {
  deprecatedAt: Date;
  retiresAt: Date;
  /** The highest major. */
  successor: number;
}

export type LifecycleState = 'deployed' | 'deprecated' | 'retired';

/** A major is deprecated when a higher one is first deployed. Its own window counts: that is what it promised. */
export function sunsetOf(deployments: Deployments, product: Product): Sunset | undefined {
  const { name, major } = product;
  const higher = deployments
    .current(name)
    .map(({ version }) => majorOf(version))
    .filter((other) => other > major);
  if (higher[0] === undefined) return undefined;
  const succeededAt = Math.min(...higher.map((other) => deployments.inServiceSince(name, other)));
  const since = Math.max(succeededAt, deployments.inServiceSince(name, major));
  const windowMs = secondsOf(product.manifests.product.versioning.deprecation_window) * 1000;
  return {
    deprecatedAt: new Date(since),
    retiresAt: new Date(since + windowMs),
    successor: higher[0],
  };
}

export function stateAt(sunset: Sunset | undefined, now: Date): LifecycleState {
  if (!sunset) return 'deployed';
  return now < sunset.retiresAt ? 'deprecated' : 'retired';
}
