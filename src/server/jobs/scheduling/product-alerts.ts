import type { Alert } from '../../../notify/notify.ts';
import type { Product } from '../../../products/manifest/product.ts';
import { contractOf } from '../../../products/manifest/to-contract.ts';
import type { ProductRun } from '../../../products/run/step.ts';
import { cadenceOf, type StalenessChange } from '../../../products/staleness.ts';
import { withoutSamples } from '../../../report/samples.ts';
import { counted } from '../../../report/wording.ts';
import type { Entry } from '../../../scheduler/queue.ts';
import type { Services } from '../../context.ts';
import { contractPage } from '../../dashboard/links.ts';
import { sendTenantAlert } from '../../tenant-alerts.ts';

async function alertOwner(
  services: Services,
  tenant: string,
  product: Product,
  alert: Omit<Alert, 'contract'>,
): Promise<void> {
  const dashboard = services.dashboardUrl();
  const url = dashboard && dashboard + contractPage(product.name);
  await sendTenantAlert(services, tenant, { ...alert, contract: contractOf(product), url });
}

/** For a run that has become a dead letter, or has published in the place of one. */
export function alertOnEntry(services: Services, product: Product, entry: Entry, run: ProductRun): Promise<void> {
  const what = entry.is_keyed ? `The partition ${entry.period}` : product.name;
  const isPublished = run.status === 'published';
  return alertOwner(services, entry.tenant_id, product, {
    kind: isPublished ? 'recovery' : run.status === 'failed' ? 'breach' : 'error',
    run: run.report && withoutSamples(run.report),
    message: isPublished
      ? `${what} has now been published.`
      : `${what} was not published after ${counted(run.attempt, 'attempt')}, and is dead letter ${entry.id}. ${run.reason}`,
  });
}

export function alertOnStaleness(
  services: Services,
  tenant: string,
  { product, isStale, publishedAt }: StalenessChange,
): Promise<void> {
  const last =
    publishedAt === undefined
      ? 'It has never published.'
      : `It last published at ${new Date(publishedAt).toISOString()}.`;
  return alertOwner(services, tenant, product, {
    kind: isStale ? 'missed' : 'recovery',
    message: `${product.name} is ${isStale ? `stale. ${cadenceOf(product)?.breach}` : 'fresh again'}. ${last}`,
  });
}
