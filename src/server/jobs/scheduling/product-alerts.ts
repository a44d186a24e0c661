// The server's alerts about products, which come from their incidents.

import { errorCheck, newRun } from '../../../checks/outcome.ts';
import type { Product } from '../../../products/manifest/product.ts';
import { contractOf } from '../../../products/manifest/to-contract.ts';
import { recordProductRun, subjectOfProduct, upstreamOf } from '../../../products/run/incidents.ts';
import type { ProductRun } from '../../../products/run/step.ts';
import { cadenceOf, type StalenessChange } from '../../../products/staleness.ts';
import { trackLateness } from '../../../registry/incidents/track-incidents.ts';
import { counted } from '../../../report/wording.ts';
import type { Entry } from '../../../scheduler/queue.ts';
import type { Services } from '../../context.ts';
import { sendTenantAlerts } from '../../tenant-alerts.ts';
import { tenantContext } from '../../tenant-context.ts';

/** A worker that was killed left no report, and one that was killed after its commit left none of its success. */
function standInReport({ name, version }: Product, run: ProductRun, at: Date): ReturnType<typeof newRun> {
  const check = errorCheck('Run the product', run.reason ?? '');
  const checks = [run.status === 'published' ? { ...check, result: 'passed' as const, reason: null } : check];
  const times = { timestampStart: at.toISOString(), timestampEnd: at.toISOString() };
  return newRun(checks, {
    runId: run.runId,
    dataContractId: name,
    dataContractVersion: version,
    dataProductId: name,
    ...times,
  });
}

/** For a run that has published, or has become a dead letter. */
export async function alertOnEntry(services: Services, product: Product, entry: Entry, run: ProductRun): Promise<void> {
  const tenant = entry.tenant_id;
  const report = run.report ?? standInReport(product, run, services.now());
  if (!run.report) await recordProductRun(tenantContext(services, tenant), product, { ...run, report });
  const what = entry.is_keyed ? `The partition ${entry.period}` : product.name;
  await sendTenantAlerts(services, tenant, {
    subject: subjectOfProduct(product),
    contract: contractOf(product),
    run: report,
    message:
      run.status === 'published'
        ? `${what} has now been published.`
        : `${what} was not published after ${counted(run.attempt, 'attempt')}, and is dead letter ${entry.id}. ${run.reason}`,
  });
}

function describeStaleness({ product, publishedAt }: StalenessChange): string {
  const last =
    publishedAt === undefined
      ? 'It has never published.'
      : `It last published at ${new Date(publishedAt).toISOString()}.`;
  return `${product.name} is stale. ${cadenceOf(product)?.breach}. ${last}`;
}

/** Upstream products come first, so that those which are stale because of them page nobody. */
export async function alertOnStaleness(services: Services, tenant: string, changes: StalenessChange[]): Promise<void> {
  const db = services.store.tenant(tenant);
  const tracked: { product: Product; depth: number }[] = [];
  for (const change of changes) {
    const { product, isStale } = change;
    const upstream = await upstreamOf(db, product);
    const reason = isStale ? describeStaleness(change) : undefined;
    await trackLateness(db, { subject: subjectOfProduct(product), check: 'stale', reason, upstream });
    tracked.push({ product, depth: upstream.length });
  }
  for (const { product } of tracked.sort((a, b) => a.depth - b.depth)) {
    await sendTenantAlerts(services, tenant, { subject: subjectOfProduct(product), contract: contractOf(product) });
  }
}
