// The program that asked for a run, as a connection: it runs Troth's statements where its data already is.

import { type Connection, cancellable, type Rows } from '../../sql/connection.ts';
import { TrothError } from '../../support/errors.ts';
import { queryFailure } from '../common/failures.ts';

export interface Caller {
  /** Runs one statement. Aborting `signal` interrupts it, and the promise then rejects. */
  query(sql: string, maxRows: number | undefined, signal: AbortSignal | undefined): Promise<Rows>;
  /** The values that occur more than once in a query's one column of integers. Null when they are many. */
  repeatedValues(sql: string, signal: AbortSignal | undefined): Promise<string[] | null>;
}

/** A column of a data frame. The caller's engine has the nth as `c<n>`, so that any name will do. */
export interface FrameColumn {
  name: string;
  /** As the caller's engine writes it. */
  type: string;
  /** The values are objects of several kinds, each written as JSON. A date or a time is `<"2026-01-31">`. */
  isMixed?: boolean;
  /** The time zone in which a column of instants is shown. */
  zone?: string | null;
  statistics?: ColumnStatistics | null;
}

export interface ColumnStatistics {
  nullCount: number;
  mayHoldNaN?: boolean;
  /** No number in the column is outside these, though none need reach them. */
  range?: [least: string, greatest: string];
}

export interface Frame {
  /** The contract's table that this stands for. Unset means the table under test. */
  table?: string | null;
  /** Its name on the caller's engine. */
  view: string;
  /** For the report, such as `pandas data frame`. */
  location: string;
  /** Null for an empty list of rows, which has whichever columns are asked of it. */
  columns: FrameColumn[] | null;
  rowCount?: number;
  modifiedAt?: string | null;
}

/** `reason` shortens the engine's own message. */
export function callerConnection(caller: Caller, product: string, reason: (error: unknown) => unknown): Connection {
  return {
    query: (sql, { signal, maxRows } = {}) =>
      cancellable(
        signal,
        () => caller.query(sql, maxRows, signal).catch((error) => Promise.reject(queryFailure(product, reason(error)))),
        async () => {},
      ),
    // The connection stays the caller's.
    close: async () => {},
  };
}

/** Engines go on to quote the statement, which the report has already. */
export const firstLine = (error: unknown): unknown =>
  error instanceof Error && !(error instanceof TrothError) ? error.message.trim().split('\n')[0] : error;
