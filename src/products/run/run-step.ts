// One attempt at a step: runs it, and records its outcome.

import { randomUUID } from 'node:crypto';
import { errorCheck, newRun } from '../../checks/outcome.ts';
import type { Check } from '../../checks/run.ts';
import { isStoreUnavailable } from '../../store/unavailable.ts';
import { asDiskFault } from '../../support/disk-fault.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { requiredCluster } from '../cluster/cluster.ts';
import type { ProductContext } from '../context.ts';
import { secondsOf } from '../manifest/quantities.ts';
import type { InputRead } from '../product-table.ts';
import { runWithoutServerPaths } from '../server-paths.ts';
import { closeAttempt } from './attempts.ts';
import { recordProductRun } from './incidents.ts';
import { materialise } from './materialise.ts';
import { SkippedRun } from './product-input.ts';
import { isTransient } from './retry.ts';
import type { ProductRun, Step } from './step.ts';

export interface StepOptions {
  /** Counts from 1. */
  attempt?: number | undefined;
  runId?: string | undefined;
  /** Of its entry in the queue. */
  entryId?: number | undefined;
  /** By input id: why an upstream's step in the same plan published nothing. */
  upstreamFaults?: ReadonlyMap<string, string> | undefined;
  /** Records the step as skipped for this reason, and runs nothing. */
  skip?: string | undefined;
  /** Called once the run has fixed the table version that it builds on. What it throws ends the run. */
  confirm?: (() => Promise<void>) | undefined;
}

const mostFailuresNamed = 3;

type Outcome = Pick<ProductRun, 'status'> & Partial<ProductRun>;

/** One attempt at a step, recorded in the store. Only an interruption or a fault of the store is thrown. */
export async function runStep(context: ProductContext, step: Step, options: StepOptions = {}): Promise<ProductRun> {
  const { attempt = 1, runId = randomUUID(), skip } = options;
  const { product } = step;
  const partition = step.isKeyed ? step.period.key : null;
  const identity = { product: product.name, version: product.version, attempt };
  const [startedAt, clock] = [context.now(), performance.now()];
  await context.db
    .insertInto('product_runs')
    .values({
      ...identity,
      id: runId,
      entry_id: options.entryId ?? null,
      partition_key: partition,
      status: 'running',
      started_at: startedAt.getTime(),
      inputs: '[]',
    })
    .execute();

  const inputs: InputRead[] = [];
  const outcome: Outcome = skip
    ? { status: 'skipped', reason: skip }
    : await attemptStep(context, step, runId, inputs, options);
  const times = { timestampStart: startedAt.toISOString(), timestampEnd: context.now().toISOString() };
  const report = outcome.report && { ...outcome.report, runId, ...times };
  // The API shows what is stored. The caller has the machine, and gets the whole paths.
  const stored = runWithoutServerPaths({ reason: outcome.reason, report }, context);
  await closeAttempt(context.db, runId, {
    status: outcome.status,
    code: outcome.code ?? null,
    finished_at: context.now().getTime(),
    row_count: outcome.rowCount ?? null,
    table_version: outcome.tableVersion ?? null,
    inputs: JSON.stringify(inputs),
    reason: stored.reason ?? null,
  });
  if (outcome.status !== 'published') context.signal?.throwIfAborted();
  await recordProductRun(context, product, { partition, code: outcome.code, report: stored.report });
  const seconds = Math.round(performance.now() - clock) / 1000;
  return { runId, ...identity, partition, inputs, seconds, ...outcome, ...(report && { report }) };
}

/** A check's name says what should hold, so it is its reason that tells what is wrong. */
function describeFailures(checks: Check[]): string {
  const shown = checks.slice(0, mostFailuresNamed).map(({ ruleName, field, name, reason }) => {
    const subject = ruleName ?? (field && !reason?.includes(field) ? field : undefined);
    return subject ? `${subject}: ${reason}` : (reason ?? name);
  });
  const more = checks.length - shown.length;
  return [...shown, ...(more > 0 ? [`and ${more} more`] : [])].join('; ');
}

async function attemptStep(
  context: ProductContext,
  step: Step,
  runId: string,
  reads: InputRead[],
  { upstreamFaults = new Map(), confirm }: StepOptions,
): Promise<Outcome> {
  const { name, version, manifests } = step.product;
  const { resources } = manifests.compute;
  const deadline = AbortSignal.timeout(Math.ceil(secondsOf(resources.timeout) * 1000));
  const signal = context.signal ? AbortSignal.any([context.signal, deadline]) : deadline;
  try {
    requiredCluster(step.product, context.settings);
    const verdict = await materialise({
      context: { ...context, signal },
      step,
      runId,
      signal,
      upstreamFaults,
      reads,
      confirm,
    });
    if (verdict.tableVersion !== undefined) return { status: 'published', ...verdict };
    signal.throwIfAborted();
    const failed = verdict.report.checks.filter((check) => check.result === 'failed');
    const blocking = failed.length > 0 ? failed : verdict.report.checks.filter((check) => check.result === 'error');
    const names = blocking.map((check) => check.ruleName ?? check.name).join('; ');
    if (failed.length > 0)
      return { status: 'failed', reason: `The gate failed: ${describeFailures(failed)}`, ...verdict };
    // A fault that may pass is the same fault when a check meets it.
    const fault = blocking
      .map(({ diagnostics, reason }) => ({ code: String(diagnostics?.code), reason: reason ?? '' }))
      .find(isTransient);
    const reason = `The gate could not check: ${names}${fault ? `. ${fault.reason}` : ''}`;
    return { status: 'error', code: fault?.code ?? 'check-broken', reason, ...verdict };
  } catch (thrown) {
    if (isStoreUnavailable(thrown)) throw thrown;
    if (thrown instanceof SkippedRun) return { status: 'skipped', reason: thrown.message };
    const error = deadline.aborted
      ? new TrothError('run-timeout', `${name} ran past its timeout of ${resources.timeout}`)
      : context.signal?.aborted
        ? new TrothError('run-interrupted', 'The run was interrupted')
        : asDiskFault(thrown);
    const report = newRun([errorCheck('Run the product', error)], {
      dataContractId: name,
      dataContractVersion: version,
      dataProductId: name,
    });
    return {
      status: 'error',
      code: error instanceof TrothError ? error.code : 'unexpected',
      reason: describeError(error),
      report,
    };
  }
}
