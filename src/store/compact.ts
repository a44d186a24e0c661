// Leaves no trace of deleted rows in a SQLite file, whose free pages and write-ahead log would keep them.

import { sql } from 'kysely';
import { TrothError } from '../support/errors.ts';
import type { Store } from './open-store.ts';

export const compactingStatements = ['vacuum', 'pragma wal_checkpoint(truncate)'] as const;

/** `checkpoint` is the last statement's result. */
export function assertCompacted(checkpoint: unknown, location: string): void {
  if (Number((checkpoint as { busy: number }).busy) === 0) return;
  throw new TrothError('product-busy', `A long read kept the erased rows in the log of ${location}`, {
    hint: 'Run the command again.',
  });
}

/** PostgreSQL reclaims deleted rows by itself, and shows them to no query or dump. */
export async function compactStore({ kind, system }: Store): Promise<void> {
  if (kind !== 'sqlite') return;
  const [vacuum, checkpoint] = compactingStatements;
  await sql.raw(vacuum).execute(system);
  assertCompacted((await sql.raw(checkpoint).execute(system)).rows[0], 'the store');
}
