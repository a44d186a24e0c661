// What all importers share, and their limits.

import type { Contract, Table } from '../../contract/model.ts';
import { TrothError } from '../../support/errors.ts';
import type { Note } from '../note.ts';

export interface ImportSource {
  text: string;
  /** For messages. */
  file: string;
  dialect: string | undefined;
  /** Receives what a contract cannot say. */
  notes: Note[];
  /** An importer may set it, to say what else a contract of the chosen tables has. */
  describe?: (tables: Table[]) => Partial<Contract>;
}

export type Importer = (source: ImportSource) => Table[];

export const importLimits = { depth: 30, columns: 100_000, bytes: 256 * 2 ** 20, tokens: 2_000_000 } as const;

/** Counts columns as named types are spelt out, since a few lines of them can stand for billions. */
export function columnCounter(file: string): (depth: number) => void {
  let count = 0;
  return (depth) => {
    if (++count <= importLimits.columns && depth <= importLimits.depth) return;
    const limit = `${importLimits.columns} fields or ${importLimits.depth} levels`;
    throw new TrothError('import-too-large', `With its references spelt out, the schema has more than ${limit}`, {
      place: { file },
    });
  };
}

export function textOf(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
