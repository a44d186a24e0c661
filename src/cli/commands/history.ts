// `troth history`: lists a contract's recorded runs.

import { withRegistry } from '../../registry/open-registry.ts';
import { printable } from '../../report/wording.ts';
import { defineCommand, printJson } from '../define-command.ts';
import { wholeNumber } from '../number-flags.ts';
import { type RegistryFlags, registryOf, registryUrlOption, tokenOption } from '../registry-flags.ts';

interface Flags extends RegistryFlags {
  name?: string;
  server?: string;
  limit: number;
}

export const main = defineCommand(
  'history',
  ['troth history orders', 'troth history --name orders --limit 100 --registry-url http://localhost:8000'],
  (command) =>
    command
      .argument('[name]', "the contract's name (default: every contract)")
      .option('-n, --name <name>', 'the same, as Akad names it')
      .option('--server <name>', 'only runs on this server')
      .option('-l, --limit <count>', 'how many runs to show', wholeNumber(1, 100_000), 20)
      .addOption(registryUrlOption())
      .addOption(tokenOption())
      .action((name: string | undefined, flags: Flags) =>
        withRegistry(registryOf(flags), async (registry) => {
          const contract = name ?? flags.name;
          const runs = await registry.listRuns({ contract, server: flags.server, limit: flags.limit });
          if (flags.json) return printJson(runs);
          if (runs.length === 0) {
            console.error(
              `No runs${contract ? ` of "${contract}"` : ''} in ${registry.location}. Record one with: troth test PATH --record`,
            );
          }
          for (const { overall_status: status, validated_at, contract_name, headline, draft } of runs) {
            const cells = [
              `${status === 'COMPLIANT' ? '✓' : '✗'} ${validated_at}`,
              draft ? `${status} (draft)` : status,
              !contract && contract_name,
              headline,
            ];
            console.log(printable(`  ${cells.filter(Boolean).join('  ')}`));
          }
        }),
      ),
);
