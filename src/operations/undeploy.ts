// Takes a product out of service: it no longer runs, and nothing serves it.

import { Catalog } from '../products/catalog/catalog.ts';
import { referenceTo, upstreamsOf } from '../products/catalog/lineage.ts';
import type { ProductContext } from '../products/context.ts';
import { changeDeployments } from '../products/deployment-changes.ts';
import type { Product } from '../products/manifest/product.ts';
import { openTable } from '../products/product-table.ts';
import { dropSlotsOf } from '../products/run/input-slots.ts';
import { progressIn } from '../products/run/input-state.ts';
import { closeIncidents } from '../registry/incidents/actions.ts';
import { holdTables } from '../scheduler/hold-tables.ts';
import { cancelEntry } from '../scheduler/requests.ts';
import type { Db } from '../store/open-store.ts';
import { openStates } from '../store/production-tables.ts';
import { withTenantLock } from '../store/tenant-lock.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { audit, type OperationReport, type ProductRequest } from './operation.ts';
import { clearRealtimeKeys, dropLookups } from './serving-copies.ts';

/** A bare name stands for every major. The tables stay in the lake, so a later deploy finds them as they were. */
export async function undeploy(
  context: ProductContext,
  { product: reference }: ProductRequest,
): Promise<OperationReport & { undeployed: string[] }> {
  const catalog = await Catalog.open(context.db);
  const majors = catalog.matching(reference).map(({ product }) => product);
  if (!majors[0]) throw catalog.unknown(reference);
  const consumers = catalog
    .inService(context.now())
    .filter((each) => upstreamsOf(catalog, each).some((read) => majors.includes(read)));
  if (consumers.length > 0) {
    throw new TrothError('product-in-use', `${reference} is read by ${consumers.map(referenceTo).join(', ')}`, {
      hint: 'Undeploy them first, or deploy them with other inputs.',
    });
  }

  const changes = majors.map(({ name, major }) => ({ name, major, version: null }));
  const messages: string[] = [];
  await withTenantLock(context.db, (locked) => clearQueue(context, locked, majors));
  await holdTables(context, majors, 'Undeploy', async () => {
    await changeDeployments(context, catalog.deployments, changes);
    for (const product of majors) {
      const { name, major } = product;
      await audit(context, 'undeploy', referenceTo(product));
      await closeIncidents(context.db, { contract: name, major }, { actor: context.actor, note: 'It was undeployed' });
      await dropLookups(context, product);
      messages.push(
        `Undeployed ${referenceTo(product)}. Its table stays at ${(await openTable(context, product)).store.location}.`,
      );
      await dropSlots(context, product).catch((error) =>
        messages.push(`A replication slot was not dropped: ${describeError(error)}`),
      );
    }
    await clearRealtimeKeys(context, majors[0] as Product);
  });
  return { undeployed: majors.map(referenceTo), messages };
}

async function clearQueue(context: ProductContext, locked: Db, majors: Product[]): Promise<void> {
  for (const { name, major } of majors) {
    const key = { kind: 'product', product: name, major } as const;
    const open = await locked
      .selectFrom('run_queue')
      .selectAll()
      .where((where) => where.and(key))
      .where('state', 'in', openStates)
      .execute();
    for (const entry of open) await cancelEntry(context, locked, entry);
    await locked
      .updateTable('run_queue')
      .set({ is_dead_letter: 0 })
      .where((where) => where.and({ ...key, is_dead_letter: 1 }))
      .execute();
  }
}

/** A slot that nothing reads makes its database keep its log for ever. */
async function dropSlots(context: ProductContext, { name, major }: Product): Promise<void> {
  const states = await context.db
    .selectFrom('input_states')
    .select('cursor')
    .where((where) => where.and({ product: name, major }))
    .execute();
  for (const { cursor } of states) await dropSlotsOf(context, progressIn(cursor));
}
