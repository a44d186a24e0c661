// Gives fields and lists their names in the warehouse.

import { flatName } from '../../ingest/naming.ts';
import type { NameRecord } from '../../ingest/resource-state.ts';

interface Named {
  path: string[];
}

const exactly = (path: string[]): string => JSON.stringify(path);
const loosely = (path: string[]): string =>
  path
    .join('')
    .replace(/[\s_.-]/g, '')
    .toLowerCase();

/**
 * Gives each field or list the name that it had in earlier loads, or else its snake-case name. Two spellings of one
 * word (`userId`, `user_id`) share a name unless they `clash`; anything else that would gets `_2`, `_3` and so on.
 */
export async function assignNames<Item extends Named>(
  items: Item[],
  earlier: NameRecord = [],
  reserved: string[],
  clash: (a: Item, b: Item) => Promise<boolean>,
): Promise<{ names: Map<Item, string>; record: NameRecord }> {
  const record = new Map(earlier.map((entry) => [exactly(entry[0]), entry]));
  const words = new Map(earlier.map(([path, name]) => [name, loosely(path)]));
  const holders = new Map<string, Item[]>();
  const names = new Map<Item, string>();

  const isFree = async (name: string, item: Item): Promise<boolean> => {
    if (reserved.includes(name) || (words.get(name) ?? loosely(item.path)) !== loosely(item.path)) return false;
    for (const holder of holders.get(name) ?? []) if (await clash(holder, item)) return false;
    return true;
  };
  const seniority = new Map([...record.keys()].map((key, index) => [key, index]));
  const rank = (item: Item): number => seniority.get(exactly(item.path)) ?? seniority.size;
  for (const item of items.toSorted((a, b) => rank(a) - rank(b))) {
    const plain = flatName(item.path);
    let name = record.get(exactly(item.path))?.[1] ?? plain;
    for (let number = 2; !(await isFree(name, item)); number++) name = `${plain}_${number}`;
    names.set(item, name);
    words.set(name, loosely(item.path));
    holders.set(name, [...(holders.get(name) ?? []), item]);
    record.set(exactly(item.path), [item.path, name]);
  }
  return { names, record: [...record.values()] };
}
