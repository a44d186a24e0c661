// Errors from databases, in the user's terms.

import { describeError, TrothError } from '../../support/errors.ts';

/** A login that was refused, or a server that could not be reached. */
export function connectionFailure(product: string, where: string, cause: unknown): TrothError {
  const reason = describeError(cause);
  return new TrothError('connection-failed', `Cannot connect to ${product} at ${where}: ${reason}`, {
    hint: /certificate|altnames/i.test(reason)
      ? 'Name the certificate authority in the SSLROOTCERT setting, or choose another SSLMODE.'
      : undefined,
  });
}

/** Nothing more can be asked on this connection. */
export function lostConnection(product: string, cause: unknown): TrothError {
  return new TrothError('connection-lost', `The connection to ${product} was lost: ${describeError(cause)}`);
}

/** The server refused or failed one statement, and the connection is still good. */
export function queryFailure(product: string, cause: unknown): TrothError {
  return cause instanceof TrothError ? cause : new TrothError('query-failed', `${product}: ${describeError(cause)}`);
}

/** Servers quote the value that they could not read. This cuts the message at the first quotation that is no word of `sql`. */
export function withoutValues(error: unknown, sql: string): unknown {
  if (!(error instanceof TrothError) || error.code !== 'query-failed') return error;
  const start = /^\w+: (line \d+:\d+: |[\w ]+ Error: )?/.exec(error.message)?.[0].length ?? 0;
  const quotations = error.message.slice(start).matchAll(/(["'`])(.*?)\1|["'`]|: |\b\d/gs);
  const words = new Set(sql.toLowerCase().match(/[\p{L}\p{N}_]+/gu));
  const cut = [...quotations].find(([, , inside = '']) => !words.has(inside.toLowerCase()));
  return cut ? new TrothError(error.code, `${error.message.slice(0, start + cut.index).trimEnd()} …`) : error;
}
