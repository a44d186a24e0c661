// How a product's runs enter the record of incidents, and alert from it on this machine.

import type { Run } from '../../checks/run.ts';
import { alertsOnWarnings } from '../../notify/policy.ts';
import type { Subject, Upstream } from '../../registry/incidents/incident.ts';
import { storeLedger } from '../../registry/incidents/ledger.ts';
import { recordRun } from '../../registry/record-runs.ts';
import { withoutSamples } from '../../report/samples.ts';
import { RunAlerts } from '../../sdk/alerts.ts';
import type { Db } from '../../store/open-store.ts';
import { pipelinesReadBy } from '../catalog/pipeline-readers.ts';
import type { ProductContext } from '../context.ts';
import { Deployments } from '../deployments.ts';
import { type Product, productInputs } from '../manifest/product.ts';
import { contractOf } from '../manifest/to-contract.ts';
import type { ProductRun } from './step.ts';

/** A run that was stopped, or that another took the place of, says nothing of its product. */
const saysNothing = (code = ''): boolean => /^(run-(cancelled|interrupted|superseded)|publish-conflict)$/.test(code);

export const subjectOfProduct = ({ name, major }: Product): Subject => ({ contract: name, server: '', major });

/** Every product and pipeline that it reads, directly or through others. */
export async function upstreamOf(db: Db, product: Product): Promise<Upstream[]> {
  if (productInputs(product).length === 0 && pipelinesReadBy(product).length === 0) return [];
  const deployments = await Deployments.open(db);
  const found = new Set([product]);
  for (const each of found) {
    for (const { id, version } of productInputs(each)) {
      const input = await deployments.find(id, deployments.boundRange(each, id, version));
      if (input) found.add(input);
    }
  }
  const pipelines = [...new Set([...found].flatMap(pipelinesReadBy))].map((name) => ({ name, major: 0 }));
  return [...[...found].slice(1), ...pipelines].map(({ name, major }) => ({ product: name, major }));
}

/** Stores the report of an attempt, which opens or clears the failures of its major and partition. */
export async function recordProductRun(
  { db, settings }: ProductContext,
  product: Product,
  { partition, code, report }: { partition: string | null; code?: string | undefined; report?: Run | undefined },
): Promise<void> {
  if (!report || saysNothing(code)) return;
  const isFailing = report.result === 'failed' || report.result === 'error';
  const upstream = isFailing ? await upstreamOf(db, product) : undefined;
  await recordRun(db, {
    ...withoutSamples(report),
    product: { major: product.major, partition, upstream },
    ...(alertsOnWarnings(contractOf(product), settings) && { warningsOpenIncidents: true }),
  });
}

/** After a step's last attempt, through the channels in the settings. What was sent goes in the report's log. */
export async function alertOnRun({ db, settings }: ProductContext, product: Product, run: ProductRun): Promise<void> {
  if (!run.report || saysNothing(run.code)) return;
  const report = { ...run.report, product: { major: product.major, partition: run.partition } };
  await new RunAlerts(contractOf(product), report, { settings }).sendDue(storeLedger(db));
}
