// The run report, of which every output is a view.

import type { Place } from '../support/errors.ts';
import type { Distribution } from './history.ts';

/** `failed` is bad data, and `error` is a check that could not run. */
export type CheckResult = 'passed' | 'warning' | 'failed' | 'error' | 'skipped';
/** The worst of a run's check results. */
export type RunResult = Exclude<CheckResult, 'skipped'>;
export type CheckCategory = 'schema' | 'quality' | 'servicelevel' | 'custom';

/** The one run report: the Data Contract CLI's `Run` and more. Every other output is a view of it. */
export interface Run {
  runId: string;
  /** The version of Troth, under the name that readers of this report expect. */
  datacontractCliVersion: string;
  dataContractId: string | null;
  dataContractVersion: string | null;
  dataProductId: string | null;
  outputPortId: null;
  server: string | null;
  /** Table name to row filter. */
  filters: Record<string, string> | null;
  timestampStart: string;
  timestampEnd: string;
  result: RunResult;
  checks: Check[];
  logs: LogEntry[];

  contractLocation?: string;
  /** What was read, one entry per table. */
  datasets: DatasetSummary[];
  /** How many checks the selection flags left out. */
  unselectedChecks: number;
  /** No rows were read, so a pass says nothing about them. */
  metadataOnly?: boolean | undefined;
  /** The checks were only listed. Such a run is never recorded, and its `result` is `error`, as it checked nothing. */
  dryRun?: boolean | undefined;

  /** What was tested in place of the server's data. A failure to read it is cleared only by reading the same. */
  givenData?: string | undefined;
  /** Digests, by name, of the variables that say where the server's data is. Only a registry gets them. */
  variableDigests?: Record<string, string> | undefined;
  /** By these a registry tells the published content from a draft. */
  contractDigests?: { document: string; rules: string } | undefined;
  /** Set when warnings are to alert. */
  warningsOpenIncidents?: boolean | undefined;
  /** Set on the report of a product's gate. `upstream` has every product above it, when the run did not hold. */
  product?:
    | { major: number; partition: string | null; upstream?: { product: string; major: number }[] | undefined }
    | undefined;
}

export interface DatasetSummary {
  model: string;
  /** The resolved path, URL or table, free of secrets. */
  location: string;
  rowCount: number | null;
  /** How it was read, such as `orders.csv: separator ";", header on line 3`. */
  notes: string[];
  /** Set when rows were split by `--quarantine` or written by `--failed-rows`. */
  rejectedRows?: number;
}

export interface LogEntry {
  level: 'INFO' | 'WARN' | 'ERROR';
  message: string;
  timestamp: string;
}

/** One rule's verdict in a run, with what was expected and what was observed. */
export interface Check {
  id: string;
  /** Unique within the run, and the same from run to run. */
  key: string;
  category: CheckCategory | null;
  /** The Data Contract CLI's name where it has one; docs/contracts/checks.md lists them all. */
  type: string;
  name: string;
  model: string | null;
  field: string | null;
  qualityId: string | null;
  tags: string[] | null;
  engine: string;
  language: 'sql' | 'introspection' | null;
  implementation: string | null;
  result: CheckResult;
  /** Why it did not pass. */
  reason: string | null;
  diagnostics: Diagnostics | null;
  /** Key columns and the offending one; for duplicates, the key and `duplicate_count`. */
  failedSamples: Record<string, unknown>[] | null;

  /** Where each of `failedSamples` is, in the same order. */
  sampleLocations?: SampleLocation[];
  dimension?: string;
  /** The rule's own `name`. */
  ruleName?: string;
  /** Where the rule is written. */
  place?: Place;
  expected?: string;
  observed?: string;
  /** Digests, by name, of the rule's variables, or in a report `withheld`. A pass with other values clears no failure. */
  variableDigests?: Record<string, string> | undefined;
}

export interface SampleLocation {
  file?: string;
  /** Data rows count from 1. */
  row?: number;
  /** The line on which the row starts, in a text file. */
  line?: number;
}

export interface Diagnostics {
  metric?: string;
  field?: string;
  value?: unknown;
  /** Such as `= 0` or `between 1 and 5`. */
  threshold?: string;
  severity?: string;
  unit?: string;
  percent?: number;
  row_count?: number;
  failed_fraction?: number;
  /** There were no values, so the statistic or drift is unknown. The check then clears no earlier breach. */
  no_values?: boolean;
  /** The range that an anomaly check expected `value` to be in. */
  expected_band?: { low: number; high: number };
  /** What a drift check records for later runs. */
  distribution?: Distribution;
  [other: string]: unknown;
}
