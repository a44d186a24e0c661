// Gives a schema's keys their descriptions and examples, from the manual's tables of keys.

import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import { extended, type JsonSchema, objectsIn } from './json-schema.ts';

/** What one table says of the keys of one mapping. */
type KeyTable = Map<string, JsonSchema>;

const cellsOf = (row: string): string[] =>
  row
    .split(/(?<!\\)\|/)
    .slice(1, -1)
    .map((cell) => cell.replace(/\[([^\]]+)\]\([^)]+\)|†/g, '$1').trim());

/** Keys such as `metadata.name` make a table of their own, for the mapping that holds them. */
function keyTables(markdown: string): KeyTable[] {
  return [...markdown.matchAll(/^\| Key\b.*\n(?:\|.*\n)+/gm)].flatMap(([table]) => {
    const [headings = [], , ...rows] = table.trim().split('\n').map(cellsOf);
    const byParent = new Map<string, KeyTable>();
    for (const row of rows) {
      const under = (heading: RegExp): string | undefined => row[headings.findIndex((each) => heading.test(each))];
      const [meaning, usual, example] = [/^(Meaning|Rule|Values)$/, /^Default$/, /^Example$/].map(under);
      const description = [meaning, usual && `Default: ${usual}`].filter(Boolean).join('\n\n');
      const help = { description, ...(example && { examples: [load(example.slice(1, -1))] }) };
      for (const [, parent = '', key = ''] of description ? String(row[0]).matchAll(/`([\w.]+\.)?(\w+)`/g) : [])
        byParent.set(parent, (byParent.get(parent) ?? new Map()).set(key, help));
    }
    return [...byParent.values()];
  });
}

/** A table describes a mapping that has nearly all of its keys. Where two do, the one with more keys in common wins. */
export function describeKeys(schema: JsonSchema, page: string): void {
  const tables = keyTables(readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8'));
  for (const { properties } of objectsIn(schema)) {
    const common = (table: KeyTable): number => [...table.keys()].filter((key) => key in properties).length;
    const fitting = tables.filter((table) => common(table) >= 0.7 * table.size).sort((a, b) => common(b) - common(a));
    for (const [key, own] of Object.entries(properties)) {
      const help = fitting.find((table) => table.has(key))?.get(key);
      if (help) properties[key] = extended(own, help);
    }
  }
}
