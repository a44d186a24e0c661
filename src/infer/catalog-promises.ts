// Adds a database's declared keys, constraints and comments to an inferred contract.

import { findDeclared } from '../contract/columns.ts';
import { storedName } from '../contract/model.ts';
import { foreignKey, rowCondition, uniqueTogether } from '../convert/draft.ts';
import { applyCheck, checksIn } from '../convert/import/sql-table.ts';
import { asQueryText, type Token, tokenise } from '../convert/import/sql-tokens.ts';
import type { Note } from '../convert/note.ts';
import { findTable } from '../engines/common/database-source.ts';
import type { Catalog, CatalogKey, CatalogTable } from '../sql/catalog.ts';
import { TrothError } from '../support/errors.ts';
import type { InferredTable } from './infer-table.ts';
import { countsOf, hasNoOrphans, isDistinct } from './measures.ts';
import { isFull } from './promises.ts';

interface Declarations {
  found: CatalogTable;
  keys: CatalogKey[];
  checks: string[];
}

export async function declarationsOf(name: string, catalog: Catalog, location: string): Promise<Declarations> {
  const found = await findTable(name, catalog, location);
  return { found, keys: (await catalog.keys?.(found)) ?? [], checks: (await catalog.checks?.(found)) ?? [] };
}

/** Adds what the database declares. The data has the last word, since warehouses and SQLite do not enforce it all. */
export async function addCatalogPromises(
  { found, keys, checks, inferred }: Declarations & { inferred: InferredTable },
  all: InferredTable[],
  notes: Note[],
): Promise<void> {
  const { table, profiles, rowCount } = inferred;
  inferred.schema = found.path.at(-2);
  table.description = found.comment;
  for (const { name, comment, nullable } of found.columns) {
    const index = table.columns.findIndex((column) => column.name === name);
    const isRequired = !nullable && (rowCount === 0 || profiles.slice(index, index + 1).some(isFull));
    Object.assign(table.columns[index] ?? {}, { description: comment }, isRequired && { required: true });
  }
  const leaveOut = (what: string, reason: string | undefined): unknown =>
    reason && notes.push({ path: table.name, message: `${what} is left out, since ${reason}` });
  for (const key of keys) {
    const reason = await (key.target ? addForeignKey(key.columns, key.target, inferred, all) : addKey(key, inferred));
    leaveOut(`the ${key.kind} key (${key.columns.join(', ')})`, reason);
  }
  const backslashes = inferred.dataset.dialect.quoteText('\\').includes('\\\\') && checks.join().includes('`');
  for (const text of checks) {
    const sql = { text, file: table.name, backslashes, backslashesInNames: false };
    const nested = (tokens: Token[]): Token[][] => [
      ...checksIn(tokens),
      ...tokens.flatMap(({ children }) => nested(children)),
    ];
    for (const condition of nested(tokenise(sql)))
      leaveOut('a CHECK constraint', await addCheck(condition, asQueryText(sql, condition), inferred));
  }
}

/** As constraints of a column where it is that simple, and else as a SQL rule. */
async function addCheck(
  condition: Token[],
  text: string,
  { table, dataset }: InferredTable,
): Promise<string | undefined> {
  const rule = rowCondition(text);
  try {
    if (rule.kind === 'sql' && (await countsOf(dataset, [{ kind: 'sql', query: rule.query }]))[0] !== 0)
      return isBroken;
  } catch (error) {
    if (error instanceof TrothError) return `a contract may not run it: ${error.message}`;
    throw error;
  }
  if (!applyCheck(condition, (name) => findDeclared(table.columns, name))) table.rules.push(rule);
  return undefined;
}

const isBroken = 'the data breaks it';

/** Gives the reason when the key is not added. */
async function addKey(
  { kind, columns: names }: CatalogKey,
  { table, dataset, rowCount, profiles }: InferredTable,
): Promise<string | undefined> {
  const columns = table.columns.filter(({ name }) => names.includes(name));
  if (columns.length < names.length) return 'it is not on plain columns';
  const hasNulls = rowCount > 0 && profiles.some((profile) => names.includes(profile.name) && !isFull(profile));
  if ((kind === 'primary' && hasNulls) || !(await isDistinct(dataset, names))) return isBroken;
  const only = columns.length === 1 ? columns[0] : undefined;
  if (kind === 'primary') table.primaryKey = names;
  else if (!only) table.rules.push(uniqueTogether(names));
  for (const column of kind === 'primary' ? columns : []) column.required = true;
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
