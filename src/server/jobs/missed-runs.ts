// Opens an incident when a contract's expected run is late, and clears it when a run has arrived again.

import { listTenants } from '../../registry/access/tenants.ts';
import { type ContractStanding, standings } from '../../registry/health.ts';
import type { Subject } from '../../registry/incidents/incident.ts';
import { overdueSubjects } from '../../registry/incidents/queries.ts';
import { trackLateness } from '../../registry/incidents/track-incidents.ts';
import { getVersion, readStored } from '../../registry/versions.ts';
import { describeError } from '../../support/errors.ts';
import type { Services } from '../context.ts';
import { timerSetting } from '../number-setting.ts';
import { sendTenantAlerts } from '../tenant-alerts.ts';
import type { Job } from './job.ts';

function describeLateness({ last_run_at, due_at, due_on }: ContractStanding): string {
  const last = last_run_at ? `The last run was at ${last_run_at}.` : 'No run has ever arrived.';
  return `A run was due by ${due_at}${due_on ? ` on ${due_on}` : ''}. ${last}`;
}

export function missedRunJob(services: Services, now: () => number = Date.now): Job {
  const { store, log, settings } = services;

  async function checkTenant(tenant: string): Promise<void> {
    const db = store.tenant(tenant);
    const expected = await standings(db, { expectingRuns: true }, now());
    const late = new Map(
      expected.filter(({ due_at }) => Date.parse(due_at ?? '') < now()).map((each) => [each.name, each]),
    );
    const track = async (subject: Subject, reason: string | undefined): Promise<void> => {
      await trackLateness(db, { subject, check: 'missed_run', reason }, now());
      await sendTenantAlerts(services, tenant, { subject, now });
    };
    const known = await overdueSubjects(db, 'missed_run');
    for (const subject of known) if (!late.has(subject.contract)) await track(subject, undefined);
    for (const [contract, standing] of late) {
      if (known.some((subject) => subject.contract === contract)) continue;
      // Whoever resolved it knew that this run was late. If none has come one interval later, that is news again.
      if (await wasResolvedLately(tenant, contract)) continue;
      const server = standing.due_on ?? readStored(await getVersion(db, contract)).servers[0]?.name ?? '';
      await track({ contract, server, major: null }, describeLateness(standing));
    }
  }

  async function wasResolvedLately(tenant: string, contract: string): Promise<boolean> {
    const resolved = store
      .tenant(tenant)
      .selectFrom('incidents as i')
      .innerJoin('contracts as c', 'c.name', 'i.contract_name')
      .select('i.id')
      .where('i.contract_name', '=', contract)
      .where('i.resolution', '=', 'manual')
      .where((where) => where(where('i.resolved_at', '+', where.ref('c.expected_run_ms')), '>', now()));
    return (await resolved.limit(1).executeTakeFirst()) !== undefined;
  }

  return {
    name: 'missed runs',
    everyMs: timerSetting(settings, 'TROTH_MISSED_RUN_CHECK_SECONDS', 15),
    async run(stopping) {
      for (const { slug: tenant } of await listTenants(store)) {
        if (stopping.aborted) return;
        await checkTenant(tenant).catch((error) =>
          log('error', 'missed runs were not checked', { tenant, error: describeError(error) }),
        );
      }
    },
  };
}
