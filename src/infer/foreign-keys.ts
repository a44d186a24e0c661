// Finds foreign keys that nothing declares. Names propose them, and all rows must then agree.

import { foreignKey } from '../convert/draft.ts';
import type { InferredTable } from './infer-table.ts';
import { hasNoOrphans } from './measures.ts';
import { hasKeyName, namesTheRow, rowNames, wordsOf } from './names.ts';
import type { Profile } from './profile.ts';

interface Parent {
  inferred: InferredTable;
  key: Profile;
}

/** A column may name the part that a row of the other table plays. */
const roles: [column: RegExp, table: RegExp][] = [
  [/\b(manager|supervisor|boss|rep|agent|assignee|reports to)\b/, /^(employee|staff|person|people|user)$/],
  [/\b(owner|author|creator|(created|updated|modified|approved) by)\b/, /^(user|employee|staff|person|people)$/],
];

/** How strongly the column's name points at the parent, from 0 to 4. */
function affinity(column: Profile, child: InferredTable, { inferred, key }: Parent): number {
  const words = wordsOf(column.name);
  const [joined, keyName] = [words.join(''), wordsOf(key.name).join('')];
  const names = rowNames(inferred.table.name);
  const subject = hasKeyName(column.name) ? words.slice(0, -1) : words;
  const endings = subject.map((_, first) => subject.slice(first).join(''));
  const isOwnName = !/^(id|pk|key|uuid|guid|code|no|number|name)$/.test(keyName);
  // The first four are the table's whole name, and the others only its end.
  if (names.slice(0, 4).some((name) => name === endings[0] || joined === name + keyName)) return 4;
  if (isOwnName && joined === keyName && namesTheRow(key.name, inferred.table.name)) return 4;
  if (
    (isOwnName && joined.endsWith(keyName)) ||
    (hasKeyName(column.name) && endings.some((ending) => names.includes(ending)))
  )
    return 3;
  const phrase = words.join(' ');
  const isReference = hasKeyName(column.name) || / (to|by)$/.test(phrase) || words.length === 1;
  if (child === inferred && /^parent\b/.test(phrase)) return 2;
  if (isReference && roles.some(([role, table]) => role.test(phrase) && names.some((name) => table.test(name))))
    return 2;
  // Small numbers are in every table by chance, and many different codes are not.
  const codes = new Set(column.values.filter((value) => /\D/.test(value ?? '')));
  return column.reading.declared.logicalType === 'string' && codes.size >= 10 ? 1 : 0;
}

/** The sample can rule a parent out only where it holds all of the parent's rows. */
function mayContain({ inferred, key }: Parent, column: Profile, isNamed: boolean): boolean {
  const keys = new Set(key.values);
  const values = column.values.filter((value) => value !== null);
  if (key.values.length === inferred.rowCount) return values.every((value) => keys.has(value));
  return isNamed || values.some((value) => keys.has(value));
}

export async function addForeignKeys(all: InferredTable[]): Promise<void> {
  const parents = all.flatMap((inferred): Parent[] => {
    const { table, profiles } = inferred;
    const isKey = ({ name }: Profile, at: number): boolean =>
      String(table.primaryKey) === name || !!table.columns[at]?.unique;
    return profiles.filter(isKey).map((key) => ({ inferred, key }));
  });
  for (const child of all) {
    const { table, dataset } = child;
    for (const column of child.profiles) {
      const type = column.reading.declared.logicalType;
      const isOwnKey = String(table.primaryKey) === column.name;
      if ((type !== 'integer' && type !== 'string') || !column.figures?.filled) continue;
      if (isOwnKey && namesTheRow(column.name, table.name)) continue;
      const ranked = parents
        .filter(({ key }) => key !== column && key.reading.declared.logicalType === type)
        .map((parent) => ({ parent, score: affinity(column, child, parent) }))
        .filter(({ parent, score }) => score > (isOwnKey ? 3 : 0) && mayContain(parent, column, score > 1))
        .sort((a, b) => b.score - a.score);
      // A name that points at one table is no reason to settle for another.
      for (const { parent } of ranked.filter(({ score }) => score === ranked[0]?.score)) {
        if (!(await hasNoOrphans(dataset, [column.name], parent.inferred.dataset, [parent.key.name]))) continue;
        table.rules.push(foreignKey([column.name], parent.inferred.table.name, [parent.key.name]));
        break;
      }
    }
  }
}
