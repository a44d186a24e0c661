// Cursors for the registry's lists.

import { TrothError } from '../support/errors.ts';
import type { Page } from './registry.ts';

/** `rows` holds one more than `limit` when a page follows. */
export function pageOf<Row, Item>(
  rows: Row[],
  limit: number,
  toItem: (row: Row) => Item,
  positionOf: (row: Row) => string,
): Page<Item> {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return {
    items: rows.slice(0, limit).map(toItem),
    next: last && Buffer.from(positionOf(last)).toString('base64url'),
  };
}

/** A page of a list that is in memory. `keyOf` names an item, so that one added meanwhile shifts nothing. */
export function pageOfList<Item>(
  items: Item[],
  { limit, cursor }: { limit: number; cursor?: string | undefined },
  keyOf: (item: Item) => string,
): Page<Item> {
  const after = cursor === undefined ? undefined : readCursor(cursor);
  const start = items.findIndex((item) => keyOf(item) === after) + 1;
  if (after !== undefined && start === 0)
    throw new TrothError('request-invalid', 'The cursor names nothing in this list');
  return pageOf(items.slice(start, start + limit + 1), limit, (item) => item, keyOf);
}

/** The position that a cursor holds, which must look like `shape`. */
export function readCursor(cursor: string, shape = /./): string {
  const position = Buffer.from(cursor, 'base64url').toString();
  if (!shape.test(position)) throw new TrothError('request-invalid', 'The cursor is not one that this list gave out');
  return position;
}

export async function collectPages<Item>(
  fetchPage: (cursor: string | undefined) => Promise<Page<Item>>,
  limit = Number.POSITIVE_INFINITY,
): Promise<Item[]> {
  const items: Item[] = [];
  let cursor: string | undefined;
  do {
    const page = await fetchPage(cursor);
    items.push(...page.items);
    cursor = page.next;
  } while (cursor !== undefined && items.length < limit);
  return items.slice(0, limit);
}

export const largestPage = 500;
