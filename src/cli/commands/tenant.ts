// `troth tenant`: manages tenants and their grants.

import { InvalidArgumentError } from 'commander';
import { loadSettings } from '../../config/load-settings.ts';
import { bytesOf } from '../../products/manifest/quantities.ts';
import { administer } from '../../registry/access/administer.ts';
import { changeGrants, type Grants } from '../../registry/access/grants.ts';
import { createTenant, listTenants } from '../../registry/access/tenants.ts';
import { defineCommand, printJson } from '../define-command.ts';
import { wholeNumber } from '../number-flags.ts';

function quantity(text: string): number {
  if (bytesOf(text) > 0) return bytesOf(text);
  throw new InvalidArgumentError('Write it like 512Mi or 8Gi.');
}

const hosts = (text: string, earlier: string[] = []): string[] => [...earlier, ...text.split(/[\s,]+/).filter(Boolean)];

function describeGrants({ trusted, allow, runs, memory, rateLimit }: Grants): string {
  return [
    `Python and TypeScript: ${trusted ? 'trusted' : 'refused'}`,
    `Private addresses: ${allow.join(', ') || 'none'}`,
    `Runs at once: ${runs}`,
    `Memory for a run: ${Math.floor(memory / 2 ** 20)}Mi`,
    `Requests a minute: ${rateLimit || 'no limit'}`,
  ].join('\n');
}

export const main = defineCommand(
  'tenant',
  ['troth tenant create acme', 'troth tenant set acme --allow db.internal:5432 --runs 8', 'troth tenant list'],
  (command) => {
    command
      .command('create <slug>')
      .description('Add a tenant')
      .action(async (slug: string) => {
        const tenant = await administer(loadSettings(), (store) => createTenant(store, slug));
        if (command.opts().json) printJson(tenant);
        else console.log(`Created the tenant ${slug}. Next: troth token create --tenant ${slug} --role admin`);
      });
    command
      .command('set <slug>')
      .description('Change what a tenant may do on a server, and show it')
      .option('--trusted', 'let it run Python and TypeScript, which can reach all that the server can')
      .option('--no-trusted', 'take that back')
      .option('--allow <hosts>', 'every private host, HOST:PORT or network that it may reach; "" for none', hosts)
      .option('--runs <count>', 'runs at once, over all servers; 0 pauses them', wholeNumber(0, 1000))
      .option('--memory <quantity>', 'the most that a run may ask for', quantity)
      .option('--rate-limit <count>', 'requests a minute on each server; 0 for no limit', wholeNumber(0, 1e9))
      .action(async (slug: string, changes: Partial<Grants>) => {
        const settings = loadSettings();
        const grants = await administer(settings, (store) =>
          changeGrants(store, slug, changes, settings.get('USER') ?? 'local'),
        );
        if (command.opts().json) printJson(grants);
        else console.log(describeGrants(grants));
      });
    command
      .command('list')
      .description('List the tenants')
      .action(async () => {
        const tenants = await administer(loadSettings(), listTenants);
        if (command.opts().json) printJson(tenants);
        else for (const { slug } of tenants) console.log(slug);
      });
  },
);
