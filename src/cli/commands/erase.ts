// `troth erase`: removes rows from every copy that Troth holds.

import { InvalidArgumentError } from 'commander';
import type { TableErasure } from '../../operations/erase/pipeline.ts';
import type { EraseReport } from '../../operations/erase/report.ts';
import { printable } from '../../report/wording.ts';
import { TrothError } from '../../support/errors.ts';
import { defineCommand } from '../define-command.ts';
import { withProducts } from '../products/local-context.ts';
import { confirm, operate, printReport } from '../products/operate.ts';
import { serverOption } from '../products/remote.ts';
import type { RegistryFlags } from '../registry-flags.ts';

type Conditions = Record<string, string>;

interface EraseFlags extends RegistryFlags {
  where: string;
  input?: Conditions;
  pipeline?: string;
  config?: string;
  table?: string;
  dryRun?: boolean;
  yes?: boolean;
}

function addCondition(text: string, earlier: Conditions = {}): Conditions {
  const [, id, condition] = /^([\w-]+)[:=](.+)$/s.exec(text) ?? [];
  if (!id || !condition) throw new InvalidArgumentError('Write it as ID:SQL.');
  return { ...earlier, [id]: condition };
}

async function eraseFromFile(config: string, request: TableErasure): Promise<EraseReport> {
  const { Pipeline } = await import('../../pipelines/pipeline.ts');
  const { eraseTable } = await import('../../operations/erase/pipeline.ts');
  const { pipeline, source } = Pipeline.fromFile(config);
  // The store has the audit log.
  return withProducts(async (context) => eraseTable(context, await pipeline.connect(source), request), {
    creates: true,
  });
}

function eraserOf(product: string | undefined, flags: EraseFlags): (dryRun: boolean) => Promise<EraseReport> {
  const { pipeline, config, table, where, input: inputs } = flags;
  if ([product, pipeline, config].filter((each) => each !== undefined).length === 1) {
    if (product !== undefined && !table) return (dryRun) => operate(flags, 'erase', { product, where, inputs, dryRun });
    if (pipeline !== undefined && !inputs)
      return (dryRun) => operate(flags, 'pipeline-erase', { pipeline, table, where, dryRun });
    if (config !== undefined && !inputs) return (dryRun) => eraseFromFile(config, { table, where, dryRun });
  }
  throw new TrothError('usage', 'Name one product, or one pipeline with --pipeline or --config', {
    hint: '--input is for a product, and --table for a pipeline.',
  });
}

export const main = defineCommand(
  'erase',
  [
    `troth erase customers --where "email = 'ada@example.com'" --dry-run`,
    'troth erase customers --where "id = 7" --input "crm:customer_no = 7" --yes',
    'troth erase --config pipeline.yml --table orders --where "customer__id = 7"',
  ],
  (command) =>
    command
      .argument('[product]', 'its name for every major, or NAME@MAJOR')
      .requiredOption('--where <sql>', "the rows to erase, as a condition on the product's or table's columns")
      .option(
        '--input <id:sql>',
        'the condition for a kept input that has other columns; may be repeated',
        addCondition,
      )
      .option('--pipeline <name>', 'a deployed pipeline, in place of a product')
      .option('--config <file>', 'a pipeline.yml, in place of a product')
      .option('--table <name>', "the pipeline's table, if it loads several")
      .option('--dry-run', 'show what would be erased, and change nothing')
      .option('-y, --yes', 'do not ask')
      .addOption(serverOption())
      .action(async (product: string | undefined, flags: EraseFlags) => {
        const erase = eraserOf(product, flags);
        if (flags.dryRun || !flags.yes) {
          const plan = await erase(true);
          if (flags.dryRun) return printReport(flags, plan);
          for (const line of plan.messages) console.error(printable(line));
          await confirm('This cannot be undone. Erase?');
        }
        printReport(flags, await erase(false));
      }),
);
