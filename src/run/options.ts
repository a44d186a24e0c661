// The options of a run, and the interfaces for users' own readers and validators.

import type { History } from '../checks/history.ts';
import type { Check } from '../checks/run.ts';
import type { Selection } from '../checks/selection.ts';
import type { Settings } from '../config/settings.ts';
import type { Contract, Table } from '../contract/model.ts';
import type { DataInput } from '../formats/data-input.ts';
import type { Tuning } from '../reconcile/buckets.ts';
import type { ScanTuning } from '../scan/scan-table.ts';
import type { Source, SourceContext } from '../sql/source.ts';

/** What to check, and how. These are the options that the SDK offers. */
export interface CheckOptions {
  /** Defaults to the first server; the run's log says so when there are several. */
  server?: string | undefined;
  /** Checked in place of the server's data. */
  data?: DataInput | undefined;
  /** Supplies a table's data in place of the server. */
  reader?: DataReader | undefined;
  /** Runs only some tables or checks. */
  selection?: Selection | undefined;
  /** A SQL condition on the rows of the contract's only table. */
  filter?: string | undefined;
  /** Table name to SQL condition. */
  filters?: Record<string, string> | undefined;
  /** Checks the schema, and reads no rows. */
  metadataOnly?: boolean | undefined;
  /** Fill `failedSamples`. */
  samples?: boolean | undefined;
  /** A `.csv`, `.parquet` or `.ndjson` file for every row that broke a rule. */
  failedRows?: string | undefined;
  /** A folder for each table's accepted and rejected rows. */
  quarantine?: string | undefined;
  /** Keep each file's measures in `TROTH_HOME`, and read only the files and rules that are new. */
  incremental?: boolean | undefined;
  /** Bytes. */
  memoryLimit?: number | undefined;
  /** For each of the contract's own SQL rules and patterns. */
  ruleTimeoutSeconds?: number | undefined;
  /** Your own checks, run once for each table. */
  validators?: CustomValidator[] | undefined;
  /** Earlier measures, for anomaly and drift checks. The default is the registry's. */
  history?: History | undefined;
  /** The time that freshness is measured from. */
  now?: Date | undefined;
  /** Cancels the run. */
  signal?: AbortSignal | undefined;
  /** Called now and then with the share of the work that is done, from 0 to 1. */
  onProgress?: ((fraction: number) => void) | undefined;
}

/** With those that only Troth's own callers set. */
export interface RunOptions extends CheckOptions {
  /** Opens the tables in place of the server or the reader. */
  source?: ((context: SourceContext) => Promise<Source>) | undefined;
  /** Receives each statement, which is then not run. */
  explain?: ((sql: string) => void) | undefined;
  /** Lists the checks from the contract alone, and opens no data. */
  dryRun?: boolean | undefined;
  /** For tests of the scan. */
  scan?: ScanTuning | undefined;
  /** For tests of reconciliation. */
  reconcile?: Tuning | undefined;
  /** Gives another server that a rule names its stored connection. */
  connect?:
    | ((contract: Contract, server: string | undefined) => Promise<{ contract: Contract; settings: Settings }>)
    | undefined;
  settings?: Settings | undefined;
}

/** Supplies each table's data from your own code. */
export interface DataReader {
  read(table: Table, contract: Contract): DataInput | Promise<DataInput>;
}

/** What a `CustomValidator` is given. */
export interface ValidatorContext {
  contract: Contract;
  table: Table;
  /** Runs one read-only query, in which `{object}` is the table. */
  query(sql: string): Promise<Record<string, unknown>[]>;
}

/** One result of a `CustomValidator`. It joins the report like any other check. */
export type CustomCheck = Pick<Check, 'name' | 'result'> &
  Partial<Pick<Check, 'type' | 'field' | 'reason' | 'expected' | 'observed' | 'diagnostics'>>;

/** Runs once per table. One that throws becomes an errored check. */
export interface CustomValidator {
  validate(context: ValidatorContext): CustomCheck[] | Promise<CustomCheck[]>;
}
