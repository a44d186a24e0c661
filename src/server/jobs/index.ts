// The server's background jobs.

import type { Services } from '../context.ts';
import { servingJob } from '../serving/job.ts';
import { dueAlertJob } from './due-alerts.ts';
import type { Job } from './job.ts';
import { missedRunJob } from './missed-runs.ts';
import { retentionJob } from './retention.ts';
import { searchIndexJob } from './search-index.ts';

export const jobs: ((services: Services) => Job)[] = [
  missedRunJob,
  dueAlertJob,
  retentionJob,
  searchIndexJob,
  servingJob,
];
