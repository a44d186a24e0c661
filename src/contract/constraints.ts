// Copies constraints from a document to a column.

import type { YamlNode } from '../support/yaml/node.ts';
import { numeral } from './fields.ts';
import type { Column, Constraints, LogicalType } from './model.ts';
import type { Scalar } from './scalars.ts';

export const boundNames = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'] as const;

/** Sets a constraint, if it is stated, and notes where. */
export function constrain<Key extends keyof Constraints>(
  column: Column,
  key: Key,
  value: Constraints[Key] | null,
  node: YamlNode,
): void {
  if (value === undefined || value === null) return;
  (column as Constraints)[key] = value;
  column.places ??= {};
  column.places[key] = node.place;
}

/** Copies the constraints that a document spells as the model does. Bounds keep their spelling. */
export function copyConstraints(column: Column, from: YamlNode, keys: readonly (keyof Constraints)[]): void {
  if (typeof from.value !== 'object' || from.value === null) return;
  for (const key of Object.keys(from.value) as (keyof Constraints)[]) {
    if (!keys.includes(key)) continue;
    const node = from.at([key]);
    const isBound = key === 'multipleOf' || boundNames.some((name) => name === key);
    if (!isBound) constrain(column, key, node.value as Constraints[typeof key], node);
    else if (typeof node.value === 'number' || typeof node.value === 'string')
      constrain(column, key, spelling(node), node);
  }
}

function spelling({ value, written }: YamlNode): string {
  const plain = written.replace(/(?<=\d)_(?=\d)/g, '');
  return numeral.test(plain) ? plain : String(value);
}

/** A list of values, without its nulls. For a text column a bare `1.10` is that text, not the number 1.1. */
export function readValues(list: YamlNode, type: LogicalType | undefined): Scalar[] {
  return list.items().flatMap(({ value }, index) => {
    const path = typeof value === 'object' && value !== null ? [index, 'value'] : [index];
    if (type === 'string') list.keepAsText(path);
    return (list.at(path).value as Scalar | null | undefined) ?? [];
  });
}
