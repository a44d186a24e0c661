import type { Reading, Request, Sample } from '../checks/measure.ts';
import type { Probe } from './probes.ts';

/** A request on its way to a reading. */
export interface Job {
  request: Request;
  probe?: Probe | undefined;
  reading?: Reading | undefined;
  /** Its keys have been hashed, and repeat too often for that to help. */
  repeatsOften?: boolean;
  /** Set by whoever took the reading and knows a cheap way to its offending rows. */
  sample?: (() => Promise<Sample[]>) | undefined;
  /** Its `sample` shares one statement with other jobs', so they must all ask at once. */
  sharesSamples?: boolean;
}

export const pending = (jobs: Job[]): Job[] => jobs.filter((job) => !job.reading);
