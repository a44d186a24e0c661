// Finds the consumers that a change affects.

import type { Consumer } from '../model.ts';
import { type Change, isBreaking } from './change.ts';

const isWithin = (path: string, parent: string): boolean =>
  path === parent || path.startsWith(`${parent}.`) || path.startsWith(`${parent}[`);

const tablePrefix =
  /^tables\..+?\.(?=(schema|volume|freshness|retention|quality|business_rules|foreign_keys|service_levels)\b)/;

/** A column's rules are printed under several sections, and whoever depends on the column depends on them all. */
function namesOf(path: string): string[] {
  const [prefix = ''] = tablePrefix.exec(path) ?? [];
  const local = path.slice(prefix.length);
  const [, column] = /^(?:schema\.columns|quality|foreign_keys)\.(.+)/.exec(local) ?? [];
  const names = column?.split('+').flatMap((name) => [`schema.columns.${name}`, name]) ?? [];
  return [local, ...names].flatMap((name) => [name, prefix + name]);
}

/** A consumer who lists no paths, or whose table is gone, is affected by every breaking change. */
export function withConsumers(change: Change, consumers: Consumer[]): Change {
  if (consumers.length === 0) return change;
  const columnNames = namesOf(change.path);
  const isWholeTable = change.path.startsWith('tables.') && !tablePrefix.test(change.path);
  const affected = consumers.filter(({ dependsOn }) =>
    dependsOn.length === 0
      ? isBreaking(change)
      : dependsOn.some(
          (path) =>
            (isWholeTable && isBreaking(change) && !path.startsWith('tables.')) ||
            columnNames.some((name) => isWithin(name, path) || isWithin(path, name)),
        ),
  );
  const names = [...new Set(affected.flatMap(({ name, team, email }) => name ?? team ?? email ?? []))];
  return names.length > 0 ? { ...change, affected_consumers: names } : change;
}
