import { dismissDeadLetter, pageRuns, queuedRunOf, replayDeadLetter } from '../../scheduler/requests.ts';
import { defineCommand, printJson } from '../define-command.ts';
import { wholeNumber } from '../number-flags.ts';
import { withProducts } from '../products/local-context.ts';
import { remoteOf, serverOption } from '../products/remote.ts';
import { textTable } from '../products/text-table.ts';

const runId = wholeNumber(1, Number.MAX_SAFE_INTEGER);

export const main = defineCommand(
  'runs',
  ['troth runs list daily-orders', 'troth runs list --dead-letters', 'troth runs replay 42', 'troth runs dismiss 42'],
  (command) => {
    const print = (result: unknown, text: string): void =>
      command.opts().json ? printJson(result) : void process.stdout.write(text);
    command.addOption(serverOption());
    command
      .command('list', { isDefault: true })
      .description("show a server's queued and finished runs, newest first")
      .argument('[product]')
      .option('--dead-letters', 'only those that have used up their attempts')
      .option('--limit <count>', 'how many', wholeNumber(1, 100_000), 50)
      .action(async (product: string | undefined, flags: { deadLetters?: boolean; limit: number }) => {
        const [remote, listing] = [await remoteOf(command.opts()), { ...flags, product }];
        const runs = await (remote?.listRuns(listing) ??
          withProducts(async ({ db }) => (await pageRuns(db, listing)).items));
        const rows = runs.map(
          ({ id, product, major, partition, trigger, state, dead_letter, attempts, due_at, reason }) =>
            [
              id,
              `${product}@${major}`,
              partition,
              trigger,
              dead_letter ? 'dead letter' : state,
              attempts,
              due_at,
              reason,
            ].map((cell) => String(cell ?? '')),
        );
        print(runs, textTable(['id', 'product', 'partition', 'trigger', 'state', 'attempts', 'due', 'reason'], rows));
      });
    command
      .command('replay')
      .description('queue a dead letter again')
      .argument('<id>', "the dead letter's", runId)
      .action(async (id: number) => {
        const remote = await remoteOf(command.opts());
        const run = await (remote?.replay(id) ??
          withProducts((context) => replayDeadLetter(context, id).then(queuedRunOf)));
        print(run, `Queued ${run.product} again, as run ${run.id}\n`);
      });
    command
      .command('dismiss')
      .description('take a dead letter off the list')
      .argument('<id>', "the dead letter's", runId)
      .action(async (id: number) => {
        const remote = await remoteOf(command.opts());
        await (remote?.dismiss(id) ?? withProducts(({ db }) => dismissDeadLetter(db, id)));
        print({ dismissed: id }, `Dismissed dead letter ${id}\n`);
      });
  },
);
