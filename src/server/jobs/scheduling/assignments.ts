// How each kind of queue entry is limited, retried and reported.

import type { Catalog } from '../../../products/catalog/catalog.ts';
import { memoryError } from '../../../products/logic/child-process.ts';
import type { Product } from '../../../products/manifest/product.ts';
import { bytesOf, secondsOf } from '../../../products/manifest/quantities.ts';
import { retryDelayMs } from '../../../products/run/retry.ts';
import type { ProductRun } from '../../../products/run/step.ts';
import type { Claimed } from '../../../scheduler/claims.ts';
import { type AttemptEnding, outcomeOf, recoverPublish } from '../../../scheduler/finish-attempt.ts';
import type { JobResult, ScheduledJob } from '../../../scheduler/job-kind.ts';
import type { Outcome } from '../../../scheduler/queue.ts';
import type { Services } from '../../context.ts';
import { tenantContext } from '../../tenant-context.ts';
import { jobEndings } from './job-endings.ts';
import { jobKinds } from './job-kinds.ts';
import { alertOnEntry } from './product-alerts.ts';

export interface Assignment<Result extends Outcome = Outcome> {
  timeoutMs: number;
  memory: number;
  /** By error code: what to say when the worker was stopped at a limit. */
  limitFaults: Record<string, unknown>;
  /** The result of an attempt whose process gave none. */
  resultOf(outcome: Omit<Outcome, 'attempt'>): Result;
  /** The result of an earlier attempt that did its work and was stopped before it could say so. */
  recover(): Promise<Result | undefined>;
  /** Undefined when there is to be no further attempt. */
  retryDelayMs(result: Result): number | undefined;
  announce(result: Result, ending: AttemptEnding): Promise<void>;
}

const defaultJobMemory = 2 * 2 ** 30;

/** Undefined when what the entry names is no longer deployed. */
export async function assignmentOf(
  services: Services,
  catalog: Catalog,
  entry: Claimed,
): Promise<Assignment | undefined> {
  if (entry.kind === 'product') {
    const product = catalog.find(entry.product, entry.major);
    return product && productAssignment(services, product, entry);
  }
  const kind = jobKinds.find((each) => each.kind === entry.kind);
  const jobs = await kind?.list(tenantContext(services, entry.tenant_id));
  const job = jobs?.find(({ name }) => name === entry.product);
  return job && jobAssignment(services, job, entry);
}

function productAssignment(services: Services, product: Product, entry: Claimed): Assignment<ProductRun> {
  const { memory, timeout } = product.manifests.compute.resources;
  return {
    timeoutMs: secondsOf(timeout) * 1000,
    // The logic and the gate each have an engine that may use all of `memory`.
    memory: 2 * bytesOf(memory),
    limitFaults: {
      'memory-limit': memoryError(product),
      'run-timeout': `${product.name} ran past its timeout of ${timeout}`,
    },
    resultOf: (outcome) => outcomeOf(product, entry, outcome),
    recover: () => recoverPublish(tenantContext(services, entry.tenant_id), product, entry),
    retryDelayMs: (run) => retryDelayMs(product, run, entry.trigger !== 'manual'),
    async announce(run, ending) {
      if (ending === 'dead-letter' || (ending !== 'lost' && run.status === 'published')) {
        await alertOnEntry(services, product, entry, run);
      }
    },
  };
}

function jobAssignment(
  services: Services,
  { name, timeoutSeconds, memoryBytes = defaultJobMemory, retries }: ScheduledJob,
  entry: Claimed,
): Assignment<JobResult & Outcome> {
  return {
    timeoutMs: timeoutSeconds * 1000,
    memory: memoryBytes,
    limitFaults: { 'run-timeout': `${name} ran past its timeout of ${timeoutSeconds} s` },
    resultOf: (outcome) => ({ ...outcome, attempt: entry.attempts + 1 }),
    recover: async () => undefined,
    retryDelayMs: ({ isRetryable, attempt }) =>
      isRetryable && retries && attempt < retries.attempts ? retries.delaySeconds * 1000 : undefined,
    async announce(result, ending) {
      if (['done', 'recovered', 'dead-letter'].includes(ending)) {
        await jobEndings[entry.kind]?.(services, entry.tenant_id, name, result);
      }
    },
  };
}
