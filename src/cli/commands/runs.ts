// `troth runs`: lists, shows, cancels and replays runs.

import { Catalog } from '../../products/catalog/catalog.ts';
import type { ProductContext } from '../../products/context.ts';
import { closeLostLocalRuns } from '../../scheduler/lost-attempts.ts';
import {
  cancelRun,
  dismissDeadLetter,
  getRun,
  pageRuns,
  queuedRunOf,
  replayDeadLetter,
} from '../../scheduler/requests.ts';
import { defineCommand, printJson } from '../define-command.ts';
import { wholeNumber } from '../number-flags.ts';
import { describeQueuedRun, subjectOf } from '../products/describe-queued-run.ts';
import { withProducts } from '../products/local-context.ts';
import { remoteOf, serverOption } from '../products/remote.ts';
import { textTable } from '../products/text-table.ts';

const runId = wholeNumber(1, Number.MAX_SAFE_INTEGER);

/** No server may be up to notice that a command was killed. */
function withQueue<Result>(work: (context: ProductContext) => Promise<Result>): Promise<Result> {
  return withProducts(async (context) => {
    await closeLostLocalRuns(context, await Catalog.open(context.db));
    return work(context);
  });
}

export const main = defineCommand(
  'runs',
  [
    'troth runs list daily-orders',
    'troth runs list --dead-letters',
    'troth runs show 42',
    'troth runs cancel 42',
    'troth runs replay 42',
    'troth runs dismiss 42',
  ],
  (command) => {
    const print = (result: unknown, text: string): void =>
      command.opts().json ? printJson(result) : void process.stdout.write(text);
    command.addOption(serverOption());
    command
      .command('list', { isDefault: true })
      .description('list queued and finished runs, newest first')
      .argument('[product]')
      .option('--dead-letters', 'only those that have used up their attempts')
      .option('--limit <count>', 'how many', wholeNumber(1, 100_000), 50)
      .action(async (product: string | undefined, flags: { deadLetters?: boolean; limit: number }) => {
        const [remote, listing] = [await remoteOf(command.opts()), { ...flags, product }];
        const runs = await (remote?.listRuns(listing) ??
          withQueue(async ({ db }) => (await pageRuns(db, listing)).items));
        const rows = runs.map((run) =>
          [
            run.id,
            subjectOf(run),
            run.partition,
            run.local ? 'local' : run.trigger,
            run.dead_letter ? 'dead letter' : run.state,
            run.attempts,
            run.due_at,
            run.reason,
          ].map((cell) => String(cell ?? '')),
        );
        print(runs, textTable(['id', 'product', 'partition', 'trigger', 'state', 'attempts', 'due', 'reason'], rows));
      });
    command
      .command('show')
      .description('show one run, with its cause, inputs, failed checks and log')
      .argument('<id>', "the run's", runId)
      .action(async (id: number) => {
        const remote = await remoteOf(command.opts());
        const run = await (remote?.getRun(id) ?? withQueue(async ({ db }) => queuedRunOf(await getRun(db, id), true)));
        print(run, describeQueuedRun(run));
      });
    command
      .command('cancel')
      .description('cancel a run that is waiting, queued or running')
      .argument('<id>', "the run's", runId)
      .action(async (id: number) => {
        const remote = await remoteOf(command.opts());
        const run = await (remote?.cancel(id) ?? withQueue((context) => cancelRun(context, id).then(queuedRunOf)));
        print(run, run.state === 'running' ? `Run ${id} is being stopped\n` : `Cancelled run ${id}\n`);
      });
    command
      .command('replay')
      .description('queue a dead letter again')
      .argument('<id>', "the dead letter's", runId)
      .option('--refetch', 'read the connector inputs again from their start')
      .action(async (id: number, { refetch }: { refetch?: boolean }) => {
        const remote = await remoteOf(command.opts());
        const run = await (remote?.replay(id, refetch) ??
          withProducts((context) => replayDeadLetter(context, id, refetch).then(queuedRunOf)));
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
