// The list of cluster engines.

import type { ClusterKind } from './cluster.ts';
import type { ClusterEngine } from './engine.ts';
import { sparkEngine } from './spark.ts';
import { trinoEngine } from './trino.ts';

export const clusterEngines: Record<ClusterKind, ClusterEngine> = { spark: sparkEngine, trino: trinoEngine };
