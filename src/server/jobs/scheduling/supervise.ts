// Sees one claimed queue entry through an attempt.

import { abandonAttempt } from '../../../products/run/attempts.ts';
import { runWithoutServerPaths, withoutServerPaths } from '../../../products/server-paths.ts';
import { attemptsAt, type Claimed, isFirstClaim } from '../../../scheduler/claims.ts';
import { type AttemptEnding, finishAttempt } from '../../../scheduler/finish-attempt.ts';
import { Lease } from '../../../scheduler/lease.ts';
import type { Outcome } from '../../../scheduler/queue.ts';
import { isStoreUnavailable } from '../../../store/unavailable.ts';
import { asDiskFault } from '../../../support/disk-fault.ts';
import { describeError, TrothError } from '../../../support/errors.ts';
import type { Services } from '../../context.ts';
import { tenantContext } from '../../tenant-context.ts';
import type { Assignment } from './assignments.ts';

/** The run stops itself at its timeout. This much later, a process that has not is killed. */
const graceMs = 10_000;
const mostLostAttempts = 10;

/** Keeps the entry's lease, has a worker run it, and records the result. Gives nothing if another server is to. */
export async function supervise(
  services: Services,
  assignment: Assignment,
  entry: Claimed,
  leaseMs: number,
  abandoned: AbortSignal,
): Promise<{ result: Outcome; ending: AttemptEnding } | undefined> {
  const { tenant_id: tenant } = entry;
  const context = tenantContext(services, tenant);
  const about = { tenant, [entry.kind]: entry.product, period: entry.period, run: entry.id };
  const lease = new Lease(context.db, entry, leaseMs, (error) =>
    services.log('warn', 'a lease was not renewed', { ...about, error: describeError(error) }),
  );
  const abandon = (): void => lease.stop();
  abandoned.addEventListener('abort', abandon);

  async function attempt(): Promise<Outcome> {
    try {
      if (attemptsAt(entry).length - entry.attempts > mostLostAttempts) {
        throw new TrothError('run-lost', `Its server stopped ${mostLostAttempts} times during the run`);
      }
      return await services.workers.carryOut({ tenant, actor: 'scheduler' }, 'run', entry, {
        timeoutMs: assignment.timeoutMs + graceMs,
        memory: assignment.memory,
        signal: lease.signal,
        log(line) {
          services.log('info', 'a run says', { ...about, line });
          lease.log(withoutServerPaths(line, context), context.now());
        },
      });
    } catch (thrown) {
      const error = asDiskFault(thrown);
      // That says nothing of the product, so it costs no attempt.
      if (isStoreUnavailable(error)) throw error;
      const thrownCode = error instanceof TrothError ? error.code : 'unexpected';
      const { code, reason } = lease.interruption ?? {
        code: thrownCode,
        reason: describeError(assignment.limitFaults[thrownCode] ?? error),
      };
      await abandonAttempt(context.db, entry.claim, code, withoutServerPaths(reason, context), context.now().getTime());
      return assignment.resultOf(code === 'gone' ? { status: 'skipped', reason } : { status: 'error', code, reason });
    }
  }

  try {
    let outcome = (isFirstClaim(entry) ? undefined : await assignment.recover()) ?? (await attempt());
    if (outcome.status === 'error') outcome = (await assignment.recover().catch(() => undefined)) ?? outcome;
    if (lease.isLost && outcome.status !== 'published') return void (await lease.handOver());
    const result = runWithoutServerPaths(outcome, context);
    const ending = await finishAttempt(context, lease, result, assignment.retryDelayMs(result));
    const { status, reason, attempt: attempts, seconds } = outcome;
    services.log(reason ? 'warn' : 'info', 'a run ended', { ...about, status, ending, attempts, seconds, reason });
    return { result, ending };
  } catch (error) {
    // The lease runs out, and the run is taken over.
    services.log('error', 'a run could not be recorded', { ...about, error: describeError(error) });
    return undefined;
  } finally {
    lease.release();
    abandoned.removeEventListener('abort', abandon);
  }
}
