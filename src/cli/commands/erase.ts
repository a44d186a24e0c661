// `troth erase`: removes rows from every copy that Troth holds.

import { InvalidArgumentError } from 'commander';
import { printable } from '../../report/wording.ts';
import { defineCommand } from '../define-command.ts';
import { confirm, operate, printReport } from '../products/operate.ts';
import { serverOption } from '../products/remote.ts';
import type { RegistryFlags } from '../registry-flags.ts';

type Conditions = Record<string, string>;

interface EraseFlags extends RegistryFlags {
  where: string;
  input?: Conditions;
  dryRun?: boolean;
  yes?: boolean;
}

function addCondition(text: string, earlier: Conditions = {}): Conditions {
  const [, id, condition] = /^([\w-]+)[:=](.+)$/s.exec(text) ?? [];
  if (!id || !condition) throw new InvalidArgumentError('Write it as ID:SQL.');
  return { ...earlier, [id]: condition };
}

export const main = defineCommand(
  'erase',
  [
    `troth erase customers --where "email = 'ada@example.com'" --dry-run`,
    'troth erase customers --where "id = 7" --input "crm:customer_no = 7" --yes',
  ],
  (command) =>
    command
      .argument('<product>', 'its name for every major, or NAME@MAJOR')
      .requiredOption('--where <sql>', "the rows to erase, as a condition on the product's columns")
      .option(
        '--input <id:sql>',
        'the condition for a kept input that has other columns; may be repeated',
        addCondition,
      )
      .option('--dry-run', 'show what would be erased, and change nothing')
      .option('-y, --yes', 'do not ask')
      .addOption(serverOption())
      .action(async (product: string, flags: EraseFlags) => {
        const request = { product, where: flags.where, inputs: flags.input };
        if (flags.dryRun || !flags.yes) {
          const plan = await operate(flags, 'erase', { ...request, dryRun: true });
          if (flags.dryRun) return printReport(flags, plan);
          for (const line of plan.messages) console.error(printable(line));
          await confirm('This cannot be undone. Erase?');
        }
        printReport(flags, await operate(flags, 'erase', request));
      }),
);
