// Runs made by a command on this machine, which appear in the queue as a server's do.

import { randomUUID } from 'node:crypto';
import type { RunRequest } from '../products/run/run-product.ts';
import type { ProductRun } from '../products/run/step.ts';
import { runWithoutServerPaths, withoutServerPaths } from '../products/server-paths.ts';
import { withoutSamples } from '../report/samples.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { redact } from '../support/secrets.ts';
import { finishAttempt, outcomeOf } from './finish-attempt.ts';
import { Lease } from './lease.ts';
import { thisProcess } from './local-process.ts';
import { newEntry, productTarget } from './queue.ts';

const leaseMs = 60_000;

/** For `runProduct`: gives each step a queue entry, by which it is listed, shown and cancelled. */
export const inQueue: NonNullable<RunRequest['around']> = async (context, step, run) => {
  const claim = randomUUID();
  const occasion = {
    trigger: 'manual',
    cause: `Run locally by ${context.actor}`,
    now: context.now().getTime(),
  } as const;
  const row = await context.db
    .insertInto('run_queue')
    .values({
      ...newEntry(productTarget(step.product, step.period, step.isKeyed), occasion),
      state: 'running',
      claim,
      lease_until: Date.now() + leaseMs,
      local_process: thisProcess(),
    })
    .returningAll()
    .executeTakeFirstOrThrow();
  const entry = { ...row, claim };
  const lease = new Lease(context.db, entry, leaseMs, (error) => context.log(describeError(error)));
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
