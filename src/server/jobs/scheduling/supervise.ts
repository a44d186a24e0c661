import { memoryError } from '../../../products/logic/child-process.ts';
import type { Product } from '../../../products/manifest/product.ts';
import { bytesOf, secondsOf } from '../../../products/manifest/quantities.ts';
import type { ProductRun } from '../../../products/run/step.ts';
import { runWithoutServerPaths, withoutServerPaths } from '../../../products/server-paths.ts';
import { abandonAttempt, attemptsAt, type Claimed, isFirstClaim, renewLease } from '../../../scheduler/claims.ts';
import { finishAttempt, outcomeOf, recoverPublish } from '../../../scheduler/finish-attempt.ts';
import { isStoreUnavailable } from '../../../store/unavailable.ts';
import { asDiskFault } from '../../../support/disk-fault.ts';
import { describeError, TrothError } from '../../../support/errors.ts';
import type { Services } from '../../context.ts';
import { tenantContext } from '../../tenant-context.ts';

/** The run stops itself at its timeout. This much later, a process that has not is killed. */
const graceMs = 10_000;
const mostLostAttempts = 10;

/**
 * Sees one claimed run through: keeps its lease, has a worker run it, and records what came of it.
 * Gives the outcome if its owner is to hear of it.
 */
export async function supervise(
  services: Services,
  product: Product,
  entry: Claimed,
  leaseMs: number,
  abandoned: AbortSignal,
): Promise<ProductRun | undefined> {
  const { tenant_id: tenant } = entry;
  const context = tenantContext(services, tenant);
  const about = { tenant, product: product.name, period: entry.period, run: entry.id };
  const stop = new AbortController();
  const abandon = (): void => stop.abort();
  abandoned.addEventListener('abort', abandon);
  const renewal = setInterval(
    () =>
      renewLease(context.db, entry, leaseMs).then(
        (isHeld) => isHeld || stop.abort(),
        (error) => services.log('warn', 'a lease was not renewed', { ...about, error: describeError(error) }),
      ),
    leaseMs / 4,
  );

  async function attempt(): Promise<ProductRun> {
    const { memory, timeout } = product.manifests.compute.resources;
    try {
      if (attemptsAt(entry).length - entry.attempts > mostLostAttempts) {
        throw new TrothError('run-lost', `Its server stopped ${mostLostAttempts} times during the run`);
      }
      return await services.workers.carryOut({ tenant, actor: 'scheduler' }, 'run', entry, {
        timeoutMs: secondsOf(timeout) * 1000 + graceMs,
        // The logic and the gate each have an engine that may use all of `memory`.
        memory: 2 * bytesOf(memory),
        signal: stop.signal,
        log: (line) => services.log('info', 'a run says', { ...about, line }),
      });
    } catch (thrown) {
      const error = asDiskFault(thrown);
      // That says nothing of the product, so it costs no attempt.
      if (isStoreUnavailable(error)) throw error;
      const code = error instanceof TrothError ? error.code : 'unexpected';
      const known = {
        'memory-limit': memoryError(product),
        'run-timeout': `${product.name} ran past its timeout of ${timeout}`,
      }[code];
      const reason = stop.signal.aborted
        ? 'Its server stopped, and the run was handed over'
        : describeError(known ?? error);
      await abandonAttempt(context.db, entry.claim, withoutServerPaths(reason, context), context.now().getTime());
      return outcomeOf(
        product,
        entry,
        code === 'gone' ? { status: 'skipped', reason } : { status: 'error', code, reason },
      );
    }
  }

  try {
    let run = (isFirstClaim(entry) ? undefined : await recoverPublish(context, product, entry)) ?? (await attempt());
    if (run.status === 'error') run = (await recoverPublish(context, product, entry).catch(() => undefined)) ?? run;
    clearInterval(renewal);
    if (stop.signal.aborted && run.status !== 'published') return void (await renewLease(context.db, entry, 0));
    const shown = runWithoutServerPaths(run, context);
    const ending = await finishAttempt(context, product, entry, shown);
    const { status, reason, attempt: attempts, seconds } = run;
    services.log(reason ? 'warn' : 'info', 'a run ended', { ...about, status, ending, attempts, seconds, reason });
    if (
      ending === 'dead-letter' ||
      ending === 'recovered' ||
      (ending === 'done' && status === 'published' && entry.trigger === 'replay')
    ) {
      return shown;
    }
  } catch (error) {
    // The lease runs out, and the run is taken over.
    services.log('error', 'a run could not be recorded', { ...about, error: describeError(error) });
  } finally {
    clearInterval(renewal);
    abandoned.removeEventListener('abort', abandon);
  }
  return undefined;
}
