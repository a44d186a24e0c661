// The list of route groups.

import type { RouteGroup } from '../context.ts';
import { servingRoutes } from '../serving/routes.ts';
import { auditRoutes } from './audit.ts';
import { connectionRoutes } from './connections.ts';
import { contractRoutes } from './contracts.ts';
import { deploymentRoutes } from './deployments.ts';
import { incidentRoutes } from './incidents.ts';
import { insightRoutes } from './insights.ts';
import { metricRoutes } from './metrics.ts';
import { monitorRoutes } from './monitors.ts';
import { operationRoutes } from './operations.ts';
import { pipelineRoutes } from './pipelines.ts';
import { queueRoutes } from './queue.ts';
import { resultRoutes } from './results.ts';
import { tokenRoutes } from './tokens.ts';

/** Every group that is behind a token. */
export const routeGroups: RouteGroup[] = [
  contractRoutes,
  resultRoutes,
  insightRoutes,
  incidentRoutes,
  monitorRoutes,
  tokenRoutes,
  servingRoutes,
  auditRoutes,
  connectionRoutes,
  deploymentRoutes,
  pipelineRoutes,
  queueRoutes,
  operationRoutes,
  metricRoutes,
];
