// Keys and foreign keys, as exporters need them.

import type { Column, Contract, Table } from '../../contract/model.ts';
import type { RuleOf } from '../../contract/rules.ts';
import type { ColumnPath } from '../../contract/scalars.ts';

export const pathKey = (path: ColumnPath): string => JSON.stringify(path);

export interface ForeignKey {
  rule: RuleOf<'foreignKey'>;
  columns: Column[];
  target: Table;
  targetColumns: Column[];
}

/** The foreign keys of a table that join declared top-level columns of this contract. */
export function localForeignKeys(contract: Contract, table: Table): ForeignKey[] {
  const resolve = (owner: Table, paths: ColumnPath[]): Column[] | undefined => {
    const found = paths.flatMap(([name, ...rest]) => owner.columns.filter((own) => own.name === name && !rest.length));
    return found.length === paths.length ? found : undefined;
  };
  return table.rules.flatMap((rule) => {
    if (rule.kind !== 'foreignKey' || (rule.target.contract ?? rule.target.server) !== undefined) return [];
    const target = contract.tables.find(({ name }) => name === rule.target.table);
    const columns = resolve(table, rule.columns);
    const targetColumns = target && resolve(target, rule.target.columns);
    return target && columns && targetColumns ? [{ rule, columns, target, targetColumns }] : [];
  });
}

/** Whether no two rows of the table can agree on these columns. */
export function isKey(table: Table, columns: Column[]): boolean {
  if (columns.length === 1 && columns[0]?.unique) return true;
  return columns.length === table.primaryKey.length && columns.every(({ name }) => table.primaryKey.includes(name));
}
