import { type Column, storedName } from '../../contract/model.ts';
import { quoteText } from '../../support/sql-text.ts';
import type { Value } from '../dialect.ts';
import { jsonValue } from './json-values.ts';

/**
 * Takes declared objects and arrays apart once for all the checks on them. An object becomes a struct of each
 * property's JSON text (`j0`…) and its own tree (`t0`…), and an array a list of its items in the same form.
 */

export const pointerTo = (name: string): string => quoteText(`/${name.replaceAll('~', '~0').replaceAll('/', '~1')}`);
export const withoutJsonNull = (sql: string): string => `nullif(${sql}::VARCHAR, 'null')`;
export const whenJsonIs = (opener: string, json: string, then: string): string =>
  `CASE WHEN starts_with(ltrim(${json}), '${opener}') THEN ${then} END`;
export const itemsIn = (json: string): string => whenJsonIs('[', json, `json_extract(${json}, '$[*]')`);

export const hasTree = (column: Column | undefined): boolean => !!(column?.items || column?.properties?.length);

function branches(members: [json: string, column: Column][], depth: number): string {
  const fields = members.flatMap(([json, column], index) => [
    `j${index}: ${withoutJsonNull(json)}`,
    ...(hasTree(column) ? [`t${index}: ${treeSql(`${json}::VARCHAR`, column, depth + 1)}`] : []),
  ]);
  return `{${fields.join(', ')}}`;
}

export function treeSql(json: string, { items, properties = [] }: Column, depth = 0): string {
  const part = `troth_part${depth}`;
  if (items) return `list_transform(${itemsIn(json)}, lambda ${part}: ${branches([[part, items]], depth)})`;
  const found = `json_extract(${json}, [${properties.map((child) => pointerTo(storedName(child))).join(', ')}])`;
  const members = properties.map((child, index): [string, Column] => [`${part}[${index + 1}]`, child]);
  // A list of one gives the extracted values a name.
  return `list_transform([${found}], lambda ${part}: ${branches(members, depth)})[1]`;
}

function branchValue(tree: string, index: number, column: Column): Value {
  const field = (name: string): string => `struct_extract(${tree}, '${name}${index}')`;
  return jsonValue(field('j'), column, hasTree(column) ? field('t') : undefined);
}

/** Unset when the parent's tree does not hold it. */
export function propertyInTree({ written }: Value, property: Column): Value | undefined {
  const tree = written?.tree;
  const index = tree?.column.items ? -1 : (tree?.column.properties?.indexOf(property) ?? -1);
  return tree && index >= 0 ? branchValue(tree.sql, index, property) : undefined;
}

/** The parent's items as a list, and the one that `variable` names. Unset when its tree does not hold them. */
export function itemsInTree({ written }: Value, items: Column, variable: string): [string, Value] | undefined {
  return written?.tree?.column.items === items ? [written.tree.sql, branchValue(variable, 0, items)] : undefined;
}
