// What a monitor or a pipeline provides in order to run from the queue.

import type { ProductContext } from '../products/context.ts';
import type { CronSchedule } from '../products/cron.ts';
import type { EntryKind, Trigger } from '../store/production-tables.ts';
import type { Outcome } from './queue.ts';

export interface ScheduledJob {
  name: string;
  /** Without one, the job runs only on request. */
  cron?: CronSchedule | undefined;
  /** When the job was made or last changed. Its first tick is the one after this. */
  since: number;
  timeoutSeconds: number;
  /** How much the worker may grow. The default is 2 GiB. */
  memoryBytes?: number | undefined;
  /** `attempts` includes the first. */
  retries?: { attempts: number; delaySeconds: number } | undefined;
}

/** Stored as JSON, with whatever else the job puts in it. `published` means that the job did its work. */
export interface JobResult extends Omit<Outcome, 'attempt'> {
  isRetryable?: boolean | undefined;
}

export interface JobAttempt {
  id: string;
  /** Counts from 1. */
  number: number;
  trigger: Trigger;
  /** Whether a replay asked for the inputs to be read again from their start. */
  refetch: boolean;
}

export interface JobKind {
  kind: Exclude<EntryKind, 'product'>;
  /** The tenant's jobs. Called in the server's process every few seconds, and whenever the scheduler is woken. */
  list(context: ProductContext): Promise<ScheduledJob[]>;
  /** Called in a worker process, under the tenant's policy. What it throws is an `error` that is not retried. */
  run(context: ProductContext, name: string, attempt: JobAttempt): Promise<JobResult>;
}
