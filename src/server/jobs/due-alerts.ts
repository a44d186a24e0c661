// The alerts that no run sends: reminders, recoveries, and those that were muted, lost or refused.

import { listTenants } from '../../registry/access/tenants.ts';
import { subjectsDue } from '../../registry/incidents/alert-claims.ts';
import { describeError } from '../../support/errors.ts';
import type { Services } from '../context.ts';
import { timerSetting } from '../number-setting.ts';
import { sendTenantAlerts } from '../tenant-alerts.ts';
import type { Job } from './job.ts';

export function dueAlertJob(services: Services, now: () => number = Date.now): Job {
  const { store, settings, log } = services;
  return {
    name: 'due alerts',
    everyMs: timerSetting(settings, 'TROTH_MISSED_RUN_CHECK_SECONDS', 15),
    async run(stopping) {
      const sendAll = async (tenant: string): Promise<void> => {
        for (const subject of await subjectsDue(store.tenant(tenant), now())) {
          if (!stopping.aborted) await sendTenantAlerts(services, tenant, { subject, now });
        }
      };
      // Side by side, so that one tenant's slow channel holds up no other's alerts.
      const tenants = await listTenants(store);
      await Promise.all(
        tenants.map(({ slug: tenant }) =>
          sendAll(tenant).catch((error) =>
            log('error', 'alerts were not checked', { tenant, error: describeError(error) }),
          ),
        ),
      );
    },
  };
}
