// Names the file in a decoder's failure.

import { describeError, TrothError } from '../support/errors.ts';

/** For `.catch`: turns a library's or decoder's failure into an error that names the file. */
export function unreadableAs(kind: string, name: string): (cause: unknown) => never {
  return (cause) => {
    if (cause instanceof TrothError || (cause as Error).name === 'AbortError') throw cause;
    throw new TrothError('data-unreadable', `${name} cannot be read as ${kind}: ${describeError(cause)}`, { cause });
  };
}
