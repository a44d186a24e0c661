// Runs made by a command on this machine, which appear in the queue as a server's do.

import type { RunRequest } from '../products/run/run-product.ts';
import type { ProductRun } from '../products/run/step.ts';
import { runWithoutServerPaths, withoutServerPaths } from '../products/server-paths.ts';
import { withoutSamples } from '../report/samples.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { redact } from '../support/secrets.ts';
import { finishAttempt, outcomeOf } from './finish-attempt.ts';
import { startLocally } from './hold-tables.ts';
import { productTarget } from './queue.ts';

/** For `runProduct`: gives each step a queue entry, by which it is listed, shown and cancelled. */
export const inQueue: NonNullable<RunRequest['around']> = async (context, step, run) => {
  const target = productTarget(step.product, step.period, step.isKeyed);
  const lease = await startLocally(context, target, `Run locally by ${context.actor}`);
  const { entry } = lease;
  const cancelled = new AbortController();
  lease.signal.addEventListener('abort', () => {
    // Nobody takes over a local run, so one that was only thought to be lost goes on.
    const { interruption, isLost } = lease;
    if (interruption && !isLost) cancelled.abort(new TrothError(interruption.code, interruption.reason));
  });
  const signal = AbortSignal.any([cancelled.signal, ...(context.signal ? [context.signal] : [])]);
  const log = (line: string): void => {
    context.log(line);
    lease.log(withoutServerPaths(redact(line), context), context.now());
  };
  const finish = ({ report, ...result }: ProductRun): Promise<unknown> =>
    finishAttempt(
      context,
      lease,
      runWithoutServerPaths({ ...result, report: report && withoutSamples(report) }, context),
    );
  try {
    const result = await run({ ...context, signal, log }, entry.id);
    await finish(result);
    return result;
  } catch (thrown) {
    const error = cancelled.signal.reason ?? thrown;
    const reason = signal.aborted && !cancelled.signal.aborted ? 'The run was interrupted' : describeError(error);
    // If the store is what failed, the entry is closed later as a lost one.
    await finish(
      outcomeOf(step.product, entry, {
        status: 'error',
        code: signal.aborted ? 'run-cancelled' : 'unexpected',
        reason,
      }),
    ).catch(() => {});
    throw error;
  } finally {
    lease.release();
  }
};
