// Repeats a background job.

import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '../../support/errors.ts';
import type { Services } from '../context.ts';

/** Work that a server repeats. Several servers may share a store, so a job claims whatever must happen once. */
export interface Job {
  name: string;
  everyMs: number;
  /** `stopping` aborts when the server is shutting down; the server waits for the call to end. */
  run(stopping: AbortSignal): Promise<void>;
}

/** Runs the job now and then after every pause, until the server stops. A failure is logged and tried again. */
export async function repeat(job: Job, { log }: Services, stopping: AbortSignal): Promise<void> {
  while (!stopping.aborted) {
    await job
      .run(stopping)
      .catch((error) => log('error', 'a job failed', { job: job.name, error: describeError(error) }));
    await sleep(job.everyMs, undefined, { signal: stopping }).catch(() => {});
  }
}
