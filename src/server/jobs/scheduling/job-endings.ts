// What the server does after a job's last attempt, including one that threw, timed out or was killed.

import type { JobResult } from '../../../scheduler/job-kind.ts';
import type { EntryKind } from '../../../store/production-tables.ts';
import type { Services } from '../../context.ts';
import { endMonitorRun } from '../../monitors/monitor-ending.ts';
import { endPipelineRun } from './pipeline-ending.ts';

export type JobEnding = (services: Services, tenant: string, name: string, result: JobResult) => Promise<void>;

export const jobEndings: Partial<Record<EntryKind, JobEnding>> = { monitor: endMonitorRun, pipeline: endPipelineRun };
