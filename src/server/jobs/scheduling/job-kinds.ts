// What runs from the queue besides products. Workers load this too, so nothing here may need the server's services.

import type { JobKind } from '../../../scheduler/job-kind.ts';
import { monitorJobs } from '../../monitors/monitor-job.ts';
import { pipelineJobs } from './pipeline-job.ts';

export const jobKinds: JobKind[] = [monitorJobs, pipelineJobs];
