// The changes to one table.

import { allColumns } from '../columns.ts';
import { type Column, formatPath, type Table } from '../model.ts';
import type { ColumnPath } from '../scalars.ts';
import { type Change, change } from './change.ts';
import { columnGuarantees, columnsSection, none, typeChanges } from './column-guarantees.ts';
import { compareGuarantees } from './compare-guarantees.ts';
import type { Guarantee } from './guarantee.ts';
import { ruleGuarantees } from './rule-guarantees.ts';

type Columns = Map<string, { column: Column; path: ColumnPath }>;

const columnsOf = (table: Table): Columns =>
  new Map(allColumns(table.columns).map((entry) => [formatPath(entry.path), entry]));

/** What a table promises, leaving out the constraints of columns that the other version lacks. */
function guaranteesOf(table: Table, own: Columns, other: Columns): Guarantee[] {
  const index = { table, columns: new Map(Array.from(own, ([name, { column }]) => [name, column])) };
  const guarantees = [...own].flatMap(([name, { column, path }]) =>
    other.has(name) ? columnGuarantees(column, path, table) : [],
  );
  for (const rule of table.rules) {
    const isOnSharedColumn = other.has(formatPath(rule.column ?? []));
    guarantees.push(
      ...ruleGuarantees(rule, index).filter(({ path }) => isOnSharedColumn || !path.startsWith(columnsSection)),
    );
  }
  const { primaryKey, forbidsExtraColumns, place } = table;
  if (primaryKey.length > 0) {
    const key = primaryKey.join(', ');
    const says = { added: `primary key (${key}) added`, removed: `primary key (${key}) removed` };
    // A key of fewer columns is the stronger promise, as a shorter list of allowed values is.
    guarantees.push({
      path: 'schema.primary_key',
      measure: 'key',
      terms: { kind: 'values', values: primaryKey.toSorted() },
      says: { ...says, verb: 'includes' },
      place,
    });
  }
  if (forbidsExtraColumns) {
    const says = { added: 'undeclared columns are now refused', removed: 'undeclared columns are now allowed' };
    guarantees.push({ path: 'schema.enforce_no_extra_columns', measure: 'extra columns', terms: none, says, place });
  }
  return guarantees;
}

/** Columns that only `own` has. A field is not listed when its parent is. */
function onlyIn(kind: 'added' | 'removed', own: Columns, other: Columns): Change[] {
  return [...own]
    .filter(([name, { path }]) => !other.has(name) && (path.length === 1 || other.has(formatPath(path.slice(0, -1)))))
    .map(([name, { column }]) =>
      change(kind, kind === 'removed', columnsSection + name, `column ${kind}`, column.place),
    );
}

export function diffTables(old: Table, next: Table, followsMoves: boolean): Change[] {
  const [before, after] = [columnsOf(old), columnsOf(next)];
  const retyped = [...before].flatMap(([name, { column }]) => {
    const successor = after.get(name)?.column;
    return (successor ? typeChanges(column, successor) : []).map(({ step, isBreaking, message }) =>
      change(
        'changed',
        isBreaking,
        `${columnsSection}${name}.${step}`,
        message,
        successor?.places?.logicalType ?? successor?.place,
      ),
    );
  });
  return [
    ...onlyIn('removed', before, after),
    ...onlyIn('added', after, before),
    ...retyped,
    ...compareGuarantees(guaranteesOf(old, before, after), guaranteesOf(next, after, before), followsMoves),
  ];
}
