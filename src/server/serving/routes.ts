// The list of serving routes.

import type { RouteGroup } from '../context.ts';
import { catalogRoutes } from './catalog-routes.ts';
import { queryRoute } from './query-route.ts';
import { readerRoutes } from './reader-routes.ts';
import { rejectedRoute } from './rejected-route.ts';
import { rowRoutes } from './row-routes.ts';
import { sqlPortRoute } from './sql-port-route.ts';

export const servingRoutes: RouteGroup = (api, services) => {
  for (const addRoutes of [catalogRoutes, rowRoutes, queryRoute, rejectedRoute, sqlPortRoute, readerRoutes])
    addRoutes(api, services);
};
