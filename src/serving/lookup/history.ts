// The type 2 history of a looked-up row.

import type { LookupDatabase } from './database.ts';
import type { Cells, Shape } from './shape.ts';

/** A publish that changed a row's tracked columns, added it or removed it. */
export interface Change {
  at: number;
  /** The row until then. */
  earlier: Cells | undefined;
}

const timeJson = (at: number): string => JSON.stringify(new Date(at));

/** By history key, oldest first. Changes are only ever added, so those up to `version` belong to it. */
export async function readChanges(
  database: LookupDatabase,
  keys: string[],
  version: number,
): Promise<Map<string, Change[]>> {
  const changes = new Map(keys.map((key): [string, Change[]] => [key, []]));
  if (keys.length === 0) return changes;
  const rows = await database.read<{ row_key: string; changed_at: number; earlier: string | null }>(
    `select row_key, changed_at, earlier from ${database.table('changes')}
     where version <= $1 and row_key in (${keys.map((_, index) => `$${index + 2}`)}) order by row_key, version`,
    [String(version), ...keys],
  );
  for (const { row_key, changed_at, earlier } of rows ?? []) {
    changes
      .get(row_key)
      ?.push({ at: changed_at, earlier: earlier === null ? undefined : new Map(JSON.parse(earlier)) });
  }
  return changes;
}

const effective = (cells: Cells, from: number, to?: number): Cells =>
  cells.set('_effective_from', timeJson(from)).set('_effective_to', to === undefined ? 'null' : timeJson(to));

/** A current row with the columns that its `history_mode` adds. */
export function withHistory(shape: Shape, since: number, row: Cells, changes: Change[], masked: string[]): Cells {
  if (shape.history === 'type_2') return effective(row, changes.at(-1)?.at ?? since);
  for (const name of shape.tracked) {
    const values = changes.map(({ earlier }) => earlier?.get(name) ?? row.get(name));
    const previous = masked.includes(name) ? undefined : values.findLast((value) => value !== row.get(name));
    row.set(`_previous_${name}`, previous ?? 'null');
  }
  return row;
}

/** Every state that a row has had, newest first, in today's columns. */
export function statesOf(shape: Shape, since: number, current: Cells | undefined, changes: Change[]): Cells[] {
  const past = changes.flatMap(({ at, earlier }, index) => {
    if (!earlier) return [];
    const row = new Map(shape.columns.map(({ name }) => [name, earlier.get(name) ?? 'null']));
    return [effective(row, changes[index - 1]?.at ?? since, at)];
  });
  return [...past, ...(current ? [effective(current, changes.at(-1)?.at ?? since)] : [])].reverse();
}
