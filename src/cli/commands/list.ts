// `troth list`: lists the registry's contracts.

import { withRegistry } from '../../registry/open-registry.ts';
import { printable } from '../../report/wording.ts';
import { defineCommand, printJson } from '../define-command.ts';
import { type RegistryFlags, registryOf, registryUrlOption, tokenOption } from '../registry-flags.ts';

export const main = defineCommand('list', ['troth list --registry-url http://localhost:8000'], (command) =>
  command
    .addOption(registryUrlOption())
    .addOption(tokenOption())
    .action((flags: RegistryFlags) =>
      withRegistry(registryOf(flags), async (registry) => {
        const contracts = await registry.listContracts();
        if (flags.json) return printJson(contracts);
        if (contracts.length === 0)
          console.error(`No contracts in ${registry.location}. Add one with: troth publish PATH`);
        for (const { name, version } of contracts) console.log(printable(`  ${name.padEnd(40)}  v${version}`));
      }),
    ),
);
