// The error for a store that cannot be reached.

import { describeError, TrothError } from '../support/errors.ts';

const code = 'store-unavailable';

/** For a fault of the database and not of the statement, so that the same call may work later. */
export function storeUnavailable(location: string, cause: unknown): TrothError {
  return new TrothError(code, `Cannot use the store at ${location}: ${describeError(cause)}`, { cause });
}

export const isStoreUnavailable = (error: unknown): boolean => error instanceof TrothError && error.code === code;
