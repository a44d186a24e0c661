// What runs from the queue besides products.

import type { JobKind, JobResult } from '../../../scheduler/job-kind.ts';
import type { Services } from '../../context.ts';

export interface ServerJobKind extends JobKind {
  /** Called in the server's process after a job's last attempt, including one that threw, timed out or was killed. */
  ended?(services: Services, tenant: string, name: string, result: JobResult): Promise<void>;
}

export const jobKinds: ServerJobKind[] = [];
