// The job that keeps serving stores level with the lake.

import { listTenants } from '../../registry/access/tenants.ts';
import { KafkaEvents } from '../../serving/events/kafka-events.ts';
import { OpenLineage } from '../../serving/events/open-lineage.ts';
import { describeError } from '../../support/errors.ts';
import type { Services } from '../context.ts';
import { type Job, repeat } from '../jobs/job.ts';
import { servingOf } from './serving.ts';

/** Keeps the serving stores and event sinks level with the lake. A slow tenant or sink holds up no other. */
export function servingJob(services: Services): Job {
  const serving = servingOf(services);
  const [kafka, lineage] = [KafkaEvents.from(services.settings), OpenLineage.from(services.settings)];
  const busy = new Map<string, Promise<unknown>>();

  function start(key: string, tenant: string, work: () => Promise<void>, stopping: AbortSignal): void {
    if (busy.has(key)) return;
    const working = work().catch((error) => stopping.aborted || serving.fault(describeError(error), tenant));
    busy.set(
      key,
      working.finally(() => busy.delete(key)),
    );
  }

  const sweep: Job = {
    name: 'serving',
    everyMs: serving.pollMs,
    async run(stopping) {
      const redis = await serving.redis();
      for (const { slug } of await listTenants(services.store)) {
        const tenant = serving.tenant(slug);
        start(`stores ${slug}`, slug, () => tenant.catchUp(redis), stopping);
        if (kafka) start(`kafka ${slug}`, slug, () => kafka.catchUp(tenant), stopping);
        if (lineage) start(`lineage ${slug}`, slug, () => lineage.catchUp(tenant), stopping);
      }
    },
  };
  return {
    ...sweep,
    async run(stopping) {
      stopping.addEventListener('abort', () => serving.stop());
      await repeat(sweep, services, stopping);
      await Promise.all(busy.values());
      await Promise.all([serving.close(), kafka?.close()]);
    },
  };
}
