// The SDK's `inferContract`, which loads the engine only when it is called.

import type { inferContract as infer } from './infer-contract.ts';

/**
 * Profiles all rows of a source and writes a starter contract. Importing it does not load the engine.
 *
 * @example
 * const { text } = await inferContract('exports/orders.parquet');
 */
export const inferContract: typeof infer = async (source, options) =>
  (await import('./infer-contract.ts')).inferContract(source, options);
