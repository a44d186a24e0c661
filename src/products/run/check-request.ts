// What it takes to check a product's staged rows.

import type { Scratch } from '../../support/scratch.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { ProductContext } from '../context.ts';
import type { CodeHost } from '../logic/child-process.ts';
import type { Step } from './step.ts';

export interface GateRequest {
  context: ProductContext;
  step: Step;
  host: CodeHost;
  scratch: Scratch;
  /** The staged Parquet file. */
  path: string;
  /** Where the logic ran, unless that was here. */
  cluster?: Cluster | undefined;
  /** For Python checks. */
  previousRowCount(): Promise<number | null>;
}
