// Chooses the cluster that a product runs on.

import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Settings } from '../../config/settings.ts';
import { isRemote } from '../../storage/object-store.ts';
import { TrothError } from '../../support/errors.ts';
import type { Relations } from '../logic/sandbox.ts';
import type { Product } from '../manifest/product.ts';
import { bytesOf } from '../manifest/quantities.ts';

/** In the order that `auto` prefers. */
const clusterKinds = ['spark', 'trino'] as const;
export type ClusterKind = (typeof clusterKinds)[number];

export interface Cluster {
  kind: ClusterKind;
  /** A folder or prefix that both Troth and the cluster can read and write. */
  staging: string;
  /** The product did not ask for it, so DuckDB takes over whatever the cluster turns down. */
  isAuto: boolean;
}

export const clusterNames: Record<ClusterKind, string> = { spark: 'Spark', trino: 'Trino' };

const stagingSetting = (kind: ClusterKind): string => `TROTH_${kind.toUpperCase()}_STAGING`;
const thresholdSetting = 'TROTH_CLUSTER_THRESHOLD';

/** The kind of cluster that a product names as its engine. */
export function namedCluster(product: Product): ClusterKind | undefined {
  return clusterKinds.find((kind) => kind === product.manifests.compute.engine);
}

function configured(kind: ClusterKind, settings: Settings, isAuto: boolean): Cluster | undefined {
  const written = settings.get(stagingSetting(kind));
  if (written === undefined) return undefined;
  return { kind, staging: isRemote(written) ? written.replace(/\/+$/, '') : resolve(written), isAuto };
}

/** The cluster that a product names. It throws when there is none to be had. */
export function requiredCluster(product: Product, settings: Settings): Cluster | undefined {
  const kind = namedCluster(product);
  const cluster = kind && configured(kind, settings, false);
  if (!kind || cluster) return cluster;
  throw new TrothError('engine-unavailable', `engine "${kind}" needs a cluster, and none is configured`, {
    hint: `Set ${stagingSetting(kind)} and DATACONTRACT_${kind.toUpperCase()}_CLUSTER_HOST.`,
  });
}

/** Nothing when the run stays on this machine. */
export function chooseCluster(product: Product, inputs: Relations, settings: Settings): Cluster | undefined {
  if (product.manifests.compute.engine !== 'auto') return requiredCluster(product, settings);
  const [cluster] = clusterKinds.flatMap((kind) => configured(kind, settings, true) ?? []);
  if (!cluster || product.runtime !== 'sql') return undefined;
  const written = settings.get(thresholdSetting) ?? '10G';
  const threshold = bytesOf(written);
  if (Number.isNaN(threshold)) {
    throw new TrothError('setting-invalid', `${thresholdSetting} must be a size such as 10G, not "${written}"`);
  }
  const files = new Set([...inputs.values()].flatMap((input) => input.files));
  return [...files].reduce((sum, path) => sum + statSync(path).size, 0) >= threshold ? cluster : undefined;
}
