// What it takes to read a product's connector input.

import type { Scratch } from '../../support/scratch.ts';
import type { Connection } from '../connections/connection-types.ts';
import type { ProductContext } from '../context.ts';
import { type ConnectorInput, inputKey } from '../manifest/inputs-schema.ts';
import type { Product } from '../manifest/product.ts';
import { cursorFieldOf } from '../validate/rules/connectors.ts';

export interface PullRequest {
  context: ProductContext;
  product: Product;
  input: ConnectorInput;
  source: InputSource;
  cursor: string | undefined;
  scratch: Scratch;
  signal: AbortSignal;
}

/** Whether each run adds to the rows of earlier runs. */
export function keepsRows(input: ConnectorInput): boolean {
  const isKeyed = inputKey(input).length > 0 || cursorFieldOf(input) !== undefined;
  return input.ingestion_strategy === 'incremental' || (input.ingestion_strategy === 'api_poll' && isKeyed);
}

/** A connector input in the terms of the ingestion code. */
export interface InputSource {
  connection: Connection;
  config: ConnectorInput['ingestion_config'];
  /** The same for as long as earlier rows and cursors still apply. */
  hash: string;
  /** Set for a file that is part of the product. */
  ownFolder?: string;
}
