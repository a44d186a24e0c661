// `troth repair`: reconciles a restored store and lake.

import { perform } from '../../operations/operations.ts';
import { type ProductContext, productContext } from '../../products/context.ts';
import { listTenants } from '../../registry/access/tenants.ts';
import { defaultTenant } from '../../store/open-store.ts';
import { defineCommand } from '../define-command.ts';
import { withProducts } from '../products/local-context.ts';
import { printReport } from '../products/operate.ts';
import { remoteOf, serverOption } from '../products/remote.ts';
import type { RegistryFlags } from '../registry-flags.ts';

async function repairEveryTenant(local: ProductContext): Promise<{ repaired: string[]; messages: string[] }> {
  const [repaired, messages]: [string[], string[]] = [[], []];
  for (const { slug } of await listTenants(local.store)) {
    const report = await perform(productContext({ ...local, tenant: slug }), 'repair', {});
    const named = (text: string): string => (slug === defaultTenant ? text : `${slug}/${text}`);
    repaired.push(...report.repaired.map(named));
    messages.push(...report.messages.map(named));
  }
  return { repaired, messages };
}

export const main = defineCommand('repair', ['troth repair'], (command) =>
  command.addOption(serverOption()).action(async (flags: RegistryFlags) => {
    const report = await ((await remoteOf(flags))?.perform('repair', {}) ?? withProducts(repairEveryTenant));
    printReport(flags, report);
    if (!flags.json && report.repaired.length === 0) console.log('The store and the lake agree.');
  }),
);
