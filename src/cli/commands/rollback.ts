// `troth rollback`: restores earlier rows, or runs an earlier version again.

import { Option } from 'commander';
import { listVersions, rollBack, type TableVersion } from '../../products/table-versions.ts';
import { defineCommand, printJson } from '../define-command.ts';
import { withProducts } from '../products/local-context.ts';
import { operate, printReport } from '../products/operate.ts';
import { remoteOf, serverOption } from '../products/remote.ts';
import { textTable } from '../products/text-table.ts';
import type { RegistryFlags } from '../registry-flags.ts';

function cellsOf({
  version,
  committedAt,
  productVersion,
  restored,
  partitions,
  inputs = [],
  erasedBy,
}: TableVersion): string[] {
  const published =
    partitions && partitions.length > 2 ? `${partitions.length} partitions` : (partitions?.join(', ') ?? 'all rows');
  const read = inputs.map(({ id, tableVersion }) => (tableVersion === undefined ? id : `${id} at ${tableVersion}`));
  const change = erasedBy
    ? `${erasedBy} erased rows`
    : restored === undefined
      ? `published ${published}`
      : `restored version ${restored}`;
  return [String(version), committedAt.toISOString(), productVersion ?? '', change, read.join(', ')];
}

export const main = defineCommand(
  'rollback',
  [
    'troth rollback daily-orders --list',
    'troth rollback daily-orders',
    'troth rollback daily-orders --to 3',
    'troth rollback daily-orders --deployment 1.2.0',
  ],
  (command) =>
    command
      .argument('<product>', 'its name, or NAME@MAJOR')
      .argument('[version]', 'the same as --to')
      .option('--to <version-or-time>', 'a table version, a product version or a time (default: the publish before)')
      .addOption(new Option('--list', "show the table's versions and change nothing").conflicts('to'))
      .addOption(
        new Option(
          '--deployment [version]',
          'run an earlier version of the code again, and leave the rows (default: the version before)',
        ).conflicts(['to', 'list']),
      )
      .addOption(serverOption())
      .action(
        async (
          product: string,
          version: string | undefined,
          flags: RegistryFlags & { to?: string; list?: boolean; deployment?: string | true },
        ) => {
          if (flags.deployment) {
            const to = flags.deployment === true ? version : flags.deployment;
            return printReport(flags, await operate(flags, 'deployment-rollback', { product, to }));
          }
          const remote = await remoteOf(flags);
          if (flags.list) {
            const versions = await (remote?.listVersions(product) ??
              withProducts((context) => listVersions(context, product)));
            if (flags.json) return printJson(versions);
            process.stdout.write(
              textTable(['version', 'committed', 'product', 'change', 'inputs'], versions.map(cellsOf)),
            );
            return;
          }
          const to = flags.to ?? version;
          const done = await (remote?.rollBack(product, to) ??
            withProducts((context) => rollBack(context, product, to)));
          if (flags.json) return printJson(done);
          console.log(
            `${done.product}: the rows of table version ${done.restored} are current again, as version ${done.version}`,
          );
        },
      ),
);
