// The route of Prometheus metrics.

import { z } from '@hono/zod-openapi';
import { standings } from '../../registry/health.ts';
import { openIncidents } from '../../registry/incidents/queries.ts';
import { type RouteGroup, route } from '../context.ts';
import { queueMetrics } from '../jobs/scheduling/queue-metrics.ts';
import { slotMetrics } from '../jobs/scheduling/slot-metrics.ts';
import { type Family, formatMetrics } from '../metrics.ts';

const scrape = route('viewer', {
  method: 'get',
  path: '/metrics',
  tags: ['Operations'],
  summary: "Prometheus metrics of the token's tenant",
  responses: { 200: { description: 'The metrics', content: { 'text/plain': { schema: z.string() } } } },
});

export const metricRoutes: RouteGroup = (api, { metrics, now }) => {
  api.openapi(scrape, async (c) => {
    const { tenant } = c.get('caller');
    const contracts = await standings(c.get('db'));
    const states: Family = {
      name: 'troth_contract_state',
      type: 'gauge',
      help: '1 for the state that a contract is in',
      samples: contracts.map(({ name, state }) => ({ labels: { tenant, contract: name, state }, value: 1 })),
    };
    const lastRuns: Family = {
      name: 'troth_contract_last_run_timestamp_seconds',
      type: 'gauge',
      help: "When a contract's newest run began",
      samples: contracts.flatMap(({ name, last_run_at }) =>
        last_run_at ? { labels: { tenant, contract: name }, value: Date.parse(last_run_at) / 1000 } : [],
      ),
    };
    const incidents: Family = {
      name: 'troth_incident_failing_since_timestamp_seconds',
      type: 'gauge',
      help: 'When an open incident began',
      samples: (await openIncidents(c.get('db'))).map(({ contract, server, major, state, status, failing_since }) => ({
        labels: { tenant, contract, server: server ?? '', major: String(major ?? ''), state, status },
        value: Date.parse(failing_since) / 1000,
      })),
    };
    const text = formatMetrics([
      ...metrics.visibleTo(tenant),
      states,
      lastRuns,
      await slotMetrics(c.get('db'), tenant),
      incidents,
      ...(await queueMetrics(c.get('db'), tenant, now())),
    ]);
    return c.text(text, 200, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' });
  });
};
