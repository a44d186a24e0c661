// What one load of a resource leaves for the next. Pipelines and products both store it with the rows, as text.

import { TrothError } from '../support/errors.ts';
import type { Cursor } from './cursor/cursor.ts';
import type { Fingerprints } from './extract/extraction.ts';

/** Source paths and the names that they were given, in the order given. */
export type NameRecord = [path: string[], name: string][];

/** Set while the resource's ledger table is kept up. */
export interface Ledger {
  /** It lacks the rows whose cursor is below this value. */
  from?: string | undefined;
  /** Entries from format 1, which had them here: a cursor value and a content hash each. */
  inherited?: [string, string][] | undefined;
}

export interface ResourceState {
  /** The newest load that is in the table. */
  loadId?: string | undefined;
  cursor?: Cursor | undefined;
  ledger?: Ledger | undefined;
  fingerprints?: Fingerprints | undefined;
  /** A replication slot that the resource read before, until it is dropped. */
  unusedSlot?: string | undefined;
  /** The table's columns that the source's table or files no longer have. */
  lostColumns?: string[] | undefined;
  tables?: NameRecord | undefined;
  /** By table name. */
  columns?: Record<string, NameRecord> | undefined;
}

const formatVersion = 2;

export function writeState(state: ResourceState): string {
  return JSON.stringify({ format: formatVersion, ...state });
}

export function readState(text: string): ResourceState {
  const { format, ...state } = JSON.parse(text);
  if (format === formatVersion) return state;
  if (format === 1) {
    const { seen, seenFrom, ...cursor } = state.cursor ?? {};
    return { ...state, cursor: state.cursor && cursor, ledger: seenFrom && { from: seenFrom, inherited: seen } };
  }
  throw new TrothError('state-too-new', 'The stored cursor was written by a newer Troth', { hint: 'Upgrade Troth.' });
}
