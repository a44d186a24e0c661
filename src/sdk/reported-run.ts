// A run as the SDK reports it, and the options that say where it goes.

import type { LogEntry, Run } from '../checks/run.ts';
import type { Settings } from '../config/settings.ts';
import type { Notifier } from '../notify/alert.ts';
import type { RegistryLink } from './registry-link.ts';

/** What happens to a run once it has its verdict. None of it can change that verdict. */
export interface ReportingOptions {
  /** Records the run, and supplies the history for anomaly and drift checks and the incidents that alerts come from. */
  registry?: RegistryLink | undefined;
  /** Posts the run here as the Data Contract CLI's `--publish` does. */
  publishUrl?: string | undefined;
  /** `true` alerts the channels that the contract and the settings name. A list replaces them. */
  notify?: boolean | readonly Notifier[] | undefined;
  /** Lets offending rows go with a recorded or published run. */
  shareSamples?: boolean | undefined;
  /**
   * A lasting name for the data, in place of a path that changes from run to run or of rows that have none. A failure
   * is cleared only by a pass under the same name.
   */
  location?: string | undefined;

  settings?: Settings | undefined;
}

export interface ReportedRun extends Run {
  /** What the contract says a breach does to a pipeline, if it says. */
  onBreach?: 'warn' | 'fail';
  /** The run's page, from the registry or the publish URL. */
  resultsUrl?: string;
  /** Set when the contract differs from its published version. Such a run changes no health. */
  draft?: boolean;
  /** The registry's incident that is open on this contract and server. */
  incidentId?: number;
}

export function addLog(run: Run, level: LogEntry['level'], message: string): void {
  run.logs.push({ level, message, timestamp: new Date().toISOString() });
}
