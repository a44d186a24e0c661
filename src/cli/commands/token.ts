// `troth token`: manages API tokens.

import { Option } from 'commander';
import { loadSettings } from '../../config/load-settings.ts';
import { administer, idOfTokenOrId } from '../../registry/access/administer.ts';
import { assertTenant, createToken, listTokens, revokeToken, type TokenRequest } from '../../registry/access/tokens.ts';
import { printable } from '../../report/wording.ts';
import { defaultTenant } from '../../store/open-store.ts';
import { roles } from '../../store/tables.ts';
import { defineCommand, printJson } from '../define-command.ts';
import { wholeNumber } from '../number-flags.ts';

const tenantOption = (): Option => new Option('--tenant <slug>', 'the tenant').default(defaultTenant);

export const main = defineCommand(
  'token',
  [
    'export TROTH_TOKEN=$(troth token create --tenant acme --role developer --name ci)',
    'troth token list',
    'troth token revoke ID',
  ],
  (command) => {
    command
      .command('create')
      .description('Print a new token. It is shown this once')
      .addOption(tenantOption())
      .addOption(new Option('--role <role>', 'what it may do').choices(roles).default('viewer'))
      .option('--name <name>', 'who or what uses it')
      .option('--days <count>', 'how long it lasts (default: until it is revoked)', wholeNumber(1, 36_500))
      .action(async (request: TokenRequest) => {
        const created = await administer(loadSettings(), (store) => createToken(store, request));
        if (command.opts().json) return printJson(created);
        console.log(created.token);
        console.error(`Created a token with the ${created.role} role. To revoke it: troth token revoke ${created.id}`);
      });
    command
      .command('list')
      .description("List a tenant's tokens")
      .addOption(tenantOption())
      .action(async ({ tenant }: { tenant: string }) => {
        const tokens = await administer(loadSettings(), async (store) => {
          await assertTenant(store, tenant);
          return listTokens(store.tenant(tenant));
        });
        if (command.opts().json) return printJson(tokens);
        for (const { id, role, name, expires_at, revoked_at } of tokens) {
          const life = revoked_at ? `revoked ${revoked_at}` : expires_at ? `until ${expires_at}` : 'no expiry';
          console.log(`${id}  ${role.padEnd(9)}  ${life.padEnd(32)}  ${printable(name)}`);
        }
      });
    command
      .command('revoke <id>')
      .description('Revoke a token, given its id or the token itself')
      .option('--tenant <slug>', 'look only in this tenant')
      .action(async (id: string, { tenant }: { tenant?: string }) => {
        const revoked = await administer(loadSettings(), (store) =>
          revokeToken(tenant ? store.tenant(tenant) : store.system, idOfTokenOrId(id)),
        );
        if (command.opts().json) printJson(revoked);
        else console.log(`Revoked ${revoked.id}`);
      });
  },
);
