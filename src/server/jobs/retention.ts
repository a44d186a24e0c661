// The job that deletes old runs and expired tokens.

import { listTenants } from '../../registry/access/tenants.ts';
import { dayMs } from '../../registry/access/tokens.ts';
import { deleteOldRuns } from '../../registry/retention.ts';
import { TrothError } from '../../support/errors.ts';
import type { Services } from '../context.ts';
import { idempotencyKeptMs } from '../routes/changes.ts';
import type { Job } from './job.ts';

const queueHistoryDays = 90;

/** Runs are kept for good unless `TROTH_RUN_RETENTION_DAYS` is set. Expired tokens go after a month. */
export function retentionJob({ store, settings, log, now }: Services): Job {
  const days = settings.number('TROTH_RUN_RETENTION_DAYS');
  if (days !== undefined && days <= 0) {
    throw new TrothError('setting-invalid', 'TROTH_RUN_RETENTION_DAYS must be above 0', {
      hint: 'Unset it to keep every run.',
    });
  }
  return {
    name: 'retention',
    everyMs: 3_600_000,
    async run(stopping) {
      for (const { slug } of await listTenants(store)) {
        const db = store.tenant(slug);
        await db
          .deleteFrom('tokens')
          .where('expires_at', '<', Date.now() - 30 * dayMs)
          .execute();
        await db
          .deleteFrom('idempotency_keys')
          .where('created_at', '<', Date.now() - idempotencyKeptMs)
          .execute();
        await db
          .deleteFrom('run_queue')
          .where('finished_at', '<', now().getTime() - queueHistoryDays * dayMs)
          .where('is_dead_letter', '=', 0)
          .execute();
        const deleted =
          days === undefined ? 0 : await deleteOldRuns(db, Math.round(Date.now() - days * dayMs), stopping);
        if (deleted > 0) log('info', 'deleted old runs', { tenant: slug, deleted });
      }
    },
  };
}
