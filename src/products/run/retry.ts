// Decides whether and when a run is tried again.

import type { Product } from '../manifest/product.ts';
import { secondsOf } from '../manifest/quantities.ts';
import type { ProductRun } from './step.ts';

const longestDelaySeconds = 300;

/** Faults that may be gone on another try. A mistake in SQL, a missing file or a limit that was passed will not be. */
const passingFaults =
  /^(code-failed|publish-conflict|input-timeout|unexpected|http-unreachable|connection-failed|connection-lost|kafka-failed|store-failed|disk-unwritable)$/;

export function isTransient({ code = '', reason = '' }: Pick<ProductRun, 'code' | 'reason'>): boolean {
  return passingFaults.test(code) || (code === 'http-status' && /\s(408|429|5\d\d)\b/.test(reason));
}

/** How long to wait before the next attempt, or nothing when there should be none. */
export function retryDelayMs(product: Product, run: ProductRun, retriesGate = false): number | undefined {
  const { max_attempts, backoff, initial_delay } = product.manifests.compute.retry;
  const mayRecover = run.status === 'error' ? isTransient(run) : run.status === 'failed' && retriesGate;
  if (!mayRecover || run.attempt >= max_attempts) return undefined;
  // The other writer has finished, so there is nothing to wait for.
  if (run.code === 'publish-conflict') return 0;
  const first = secondsOf(initial_delay);
  const delay =
    backoff === 'fixed' ? first : Math.min(first * 2 ** (run.attempt - 1), Math.max(longestDelaySeconds, first));
  return Math.round(delay * 1000 * (1 + Math.random() * 0.2));
}
