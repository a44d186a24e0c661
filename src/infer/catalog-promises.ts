// Adds a database's declared keys and comments to an inferred contract.

import { storedName } from '../contract/model.ts';
import { foreignKey, uniqueTogether } from '../convert/draft.ts';
import type { Note } from '../convert/note.ts';
import { findTable } from '../engines/common/database-source.ts';
import type { Catalog, CatalogKey } from '../sql/catalog.ts';
import type { InferredTable } from './infer-table.ts';
import { areDistinct, hasNoOrphans } from './measures.ts';

/** Adds what the database declares. The data has the last word, since warehouses and SQLite do not enforce it all. */
export async function addCatalogPromises(all: InferredTable[], catalog: Catalog, notes: Note[]): Promise<void> {
  for (const inferred of all) {
    const { table, dataset, rowCount } = inferred;
    const found = await findTable(storedName(table), catalog, dataset.location);
    const columns = new Map(table.columns.map((column) => [column.name, column]));
    inferred.schema = found.path.at(-2);
    table.description = found.comment;
    for (const { name, comment, nullable } of found.columns) {
      Object.assign(
        columns.get(name) ?? {},
        { description: comment },
        rowCount === 0 && !nullable && { required: true },
      );
    }
    for (const key of (await catalog.keys?.(found)) ?? []) {
      const reason = await (key.target ? addForeignKey(key.columns, key.target, inferred, all) : addKey(key, inferred));
      if (reason)
        notes.push({
          path: table.name,
          message: `the ${key.kind} key (${key.columns.join(', ')}) is left out, since ${reason}`,
        });
    }
  }
}

const isBroken = 'the data breaks it';

/** Gives the reason when the key is not added. A declared primary key replaces a guessed one. */
async function addKey(
  { kind, columns: names }: CatalogKey,
  { table, dataset, rowCount }: InferredTable,
): Promise<string | undefined> {
  const columns = table.columns.filter(({ name }) => names.includes(name));
  if (columns.length < names.length) return 'it is not on plain columns';
  const hasNulls = rowCount > 0 && columns.some(({ required }) => !required);
  if ((kind === 'primary' && hasNulls) || !(await areDistinct(dataset, [names]))[0]) return isBroken;
  const only = columns.length === 1 ? columns[0] : undefined;
  if (kind === 'primary') table.primaryKey = names;
  else if (!only) table.rules.push(uniqueTogether(names));
  if (only) only.unique = kind === 'unique' || undefined;
  return undefined;
}

async function addForeignKey(
  names: string[],
  target: NonNullable<CatalogKey['target']>,
  { table, dataset }: InferredTable,
  all: InferredTable[],
): Promise<string | undefined> {
  const parent = all.find((other) => storedName(other.table).toLowerCase() === target.table.toLowerCase());
  if (!parent) return `${target.table} is not among the tables`;
  if (!(await hasNoOrphans(dataset, names, parent.dataset, target.columns))) return isBroken;
  table.rules.push(foreignKey(names, parent.table.name, target.columns));
  return undefined;
}
