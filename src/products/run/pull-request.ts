// What it takes to read a product's connector input.

import type { Run } from '../../checks/run.ts';
import type { Connection } from '../../connections/connection-types.ts';
import type { TableFiles } from '../../ingest/load/parquet-tables.ts';
import type { PullOptions } from '../../ingest/pull.ts';
import type { ResourceState } from '../../ingest/resource-state.ts';
import type { Scratch } from '../../support/scratch.ts';
import type { ProductContext } from '../context.ts';
import { type ConnectorInput, inputKey } from '../manifest/inputs-schema.ts';
import type { Product } from '../manifest/product.ts';
import { cursorFieldOf } from '../validate/rules/connectors.ts';

export interface PullRequest {
  context: ProductContext;
  product: Product;
  input: ConnectorInput;
  source: InputSource;
  /** What earlier runs gathered, for an input that `keepsRows`. */
  kept: { tables: TableFiles; progress: InputProgress } | undefined;
  forceReload: boolean;
  whileReading: NonNullable<PullOptions['whileReading']>;
  /** Hears the verdict of the input's contract. */
  onVerdict(run: Run): void;
  scratch: Scratch;
  signal: AbortSignal;
}

/** What an input's last published run left for the next. */
export interface InputProgress extends ResourceState {
  /** Stands for what, in the manifest and the connection, the gathered rows depend on. */
  definition?: string | undefined;
  /** The names of the declared columns. */
  declared?: string[] | undefined;
  /** Whether the rows were records, in which a field that is always null leaves no column. */
  areRecords?: boolean | undefined;
  /** Whether a source that is read whole had rows. */
  hadRows?: boolean | undefined;
  /** The connection that has its replication slot. */
  connection?: string | undefined;
  /** Where a Kafka topic is to be read from next. */
  offsets?: Record<string, string> | undefined;
}

/** Whether each run adds to the rows of earlier runs. */
export function keepsRows(input: ConnectorInput): boolean {
  const strategy = input.ingestion_strategy;
  const isKeyed = inputKey(input).length > 0 || cursorFieldOf(input) !== undefined;
  return strategy === 'incremental' || strategy === 'cdc' || (strategy === 'api_poll' && isKeyed);
}

export function resetHint(product: Product, input: ConnectorInput): string {
  const keeping = keepsRows(input)
    ? `To keep its rows and read the source from its start, run troth run ${product.name} --force-reload. `
    : '';
  return `${keeping}To drop its rows, run troth reset ${product.name} --input ${input.id}.`;
}

/** A connector input in the terms of the ingestion code. */
export interface InputSource {
  connection: Connection | { type: 'pipeline'; config: { name: string } };
  config: ConnectorInput['ingestion_config'];
  /** Changes with any edit to what the manifest reads, also one that names the same table in other words. */
  hash: string;
  /** Changes when gathered rows and cursors no longer apply. Where a database or an API is, the loader checks itself. */
  definition: string;
  /** Set for a file that is part of the product. */
  ownFolder?: string;
}
