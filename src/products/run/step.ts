// One partition's run, and its outcome.

import type { Run } from '../../checks/run.ts';
import type { ProductRunStatus } from '../../store/product-tables.ts';
import type { Upstreams } from '../logic/template.ts';
import type { Product } from '../manifest/product.ts';
import type { Period } from '../partitions.ts';
import type { InputRead } from '../product-table.ts';

/** One product for one partition. */
export interface Step {
  product: Product;
  period: Period;
  /** False when the logic ignores the key and none was asked for. Then every partition is published. */
  isKeyed: boolean;
  /** Reads the connector inputs again from their start. */
  forceReload?: boolean | undefined;
  upstreams: Upstreams;
  /** The products that its `referential` checks look in. */
  references: Upstreams;
  /** The steps of the same plan that come first. */
  needs: Step[];
}

/** The outcome of a step's last attempt. */
export interface ProductRun {
  runId: string;
  product: string;
  version: string;
  partition: string | null;
  attempt: number;
  status: Exclude<ProductRunStatus, 'running'>;
  inputs: InputRead[];
  /** Why nothing was published. */
  reason?: string;
  /** Of the error, when the status is `error`. */
  code?: string;
  rowCount?: number;
  tableVersion?: number;
  /** The partitions that were replaced. */
  partitions?: string[];
  /** A Parquet file with the rows that the gate turned away. */
  rejectedRows?: string;
  /** The gate's report, with the inputs' fitness checks. */
  report?: Run;
  seconds: number;
}
