// Finds contracts by the words in their names, tables, columns, people and tags.

import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import { allColumns } from '../contract/columns.ts';
import { documentationOf } from '../contract/documentation.ts';
import { type Contract, formatPath, storedName, type Table } from '../contract/model.ts';
import type { Db } from '../store/open-store.ts';
import { pageOf, readCursor } from './paging.ts';
import type { Page, PageRequest } from './registry.ts';
import { getVersion, readStored } from './versions.ts';

export interface SearchHit {
  name: string;
  title: string | null;
  owner: string | null;
  /** What matched: a name, table, column, owner or tag. */
  matches: { kind: string; text: string }[];
}

const mostWords = 10;
const mostMatches = 8;
/** Keeps the index in proportion to the contract, whatever its tables are called. */
const longestQualifiedName = 300;
/** Ends a text that holds all that this release indexes. Like a kind, it is upper case, so no word matches it. */
const formatMark = '\nSECOND';
const fold = (text: string): string => text.toLowerCase().normalize('NFC');

/** A line for each searchable text: its kind, the text as written, and the text in lower case. */
export function searchLine(kind: string, text: string): string {
  const flat = text.replace(/\s+/g, ' ');
  return `${kind}\t${flat}\t${fold(flat)}`;
}

/** `orders.id`, by declared and by physical names. */
function qualifiedNames(table: Table): string[] {
  return allColumns(table.columns).flatMap(({ column, path }) => {
    const stored = formatPath([...path.slice(0, -1), storedName(column)]);
    const names = [table.name, storedName(table)].flatMap((own) => [`${own}.${formatPath(path)}`, `${own}.${stored}`]);
    return names.filter((name) => name.length <= longestQualifiedName);
  });
}

export function searchTextOf(contract: Contract): string {
  const columns = allColumns(contract.tables.flatMap((table) => table.columns)).map(({ column }) => column);
  const people = documentationOf(contract).contacts.flatMap(({ name, username }) => [name, username]);
  const texts: Record<string, (string | undefined)[]> = {
    NAME: [contract.id, contract.title],
    TABLE: contract.tables.flatMap((table) => [table.name, table.physicalName]),
    COLUMN: columns.flatMap((column) => [column.name, column.physicalName]),
    PATH: contract.tables.flatMap(qualifiedNames),
    OWNER: [contract.owner?.team, contract.owner?.email, ...people],
    TAG: [contract, ...contract.tables, ...columns].flatMap((tagged) => tagged.tags).concat(contract.domain ?? []),
  };
  const lines = Object.entries(texts).flatMap(([kind, own]) =>
    own.flatMap((text) => (text ? searchLine(kind, text) : [])),
  );
  return [...new Set(lines)].join('\n') + formatMark;
}

/** Indexes the contracts that an earlier release published. */
export async function refreshSearchTexts(db: Db, stopping: AbortSignal): Promise<void> {
  const outdated = await db
    .selectFrom('contracts')
    .select('name')
    .where('current_version_id', 'is not', null)
    .where('search_text', 'not like', `%${formatMark}`)
    .execute();
  for (const { name } of outdated) {
    await setImmediate();
    if (stopping.aborted) return;
    const current = await getVersion(db, name);
    await db
      .updateTable('contracts')
      .set({ search_text: searchTextOf(readStored(current)) })
      .where('name', '=', name)
      .where('current_version_id', '=', current.id)
      .execute();
  }
}

/** Compared here, as SQLite folds the case of ASCII letters only. */
export async function contractsNamedLike(db: Db, text: string): Promise<string[]> {
  const all = await db.selectFrom('contracts').select('name').execute();
  return all.map(({ name }) => name).filter((name) => fold(name).includes(fold(text)));
}

/** Contracts in which every word of the query occurs, in any letter case. */
export async function searchContracts(db: Db, text: string, { limit, cursor }: PageRequest): Promise<Page<SearchHit>> {
  const words = fold(text).split(/\s+/).filter(Boolean).slice(0, mostWords);
  let query = db.selectFrom('contracts').select(['name', 'title', 'owner', 'search_text']);
  // `replace` is the one case-sensitive, pattern-free test that both databases have. Kinds are upper case: no match.
  for (const word of words) query = query.where(sql<boolean>`replace(search_text, ${word}, '') <> search_text`);
  if (cursor) query = query.where('name', '>', readCursor(cursor));
  const rows = await query
    .orderBy('name')
    .limit(limit + 1)
    .execute();
  const dotted = words.filter((word) => word.includes('.'));
  const hitOf = ({ search_text, ...hit }: (typeof rows)[number]): SearchHit => ({
    ...hit,
    matches: search_text
      .split('\n')
      .map((line) => line.split('\t'))
      .filter(([kind, , folded = '']) => (kind === 'PATH' ? dotted : words).some((word) => folded.includes(word)))
      .slice(0, mostMatches)
      .map(([kind = '', text = '']) => ({ kind: kind === 'PATH' ? 'column' : kind.toLowerCase(), text })),
  });
  return pageOf(rows, limit, hitOf, (row) => row.name);
}
