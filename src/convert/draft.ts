import type { Column, Contract, Table } from '../contract/model.ts';
import type { Rule, RuleBody, RuleInfo, Threshold } from '../contract/rules.ts';
import type { ColumnPath } from '../contract/scalars.ts';

/** Builders for a contract that no file holds yet. */

export const none: Threshold = { operator: '=', value: 0 };

export function draftColumn(name: string, parts: Partial<Column> = {}): Column {
  return { tags: [], ...parts, name };
}

export function draftTable(name: string, parts: Partial<Table> = {}): Table {
  return {
    tags: [],
    columns: [],
    primaryKey: [],
    forbidsExtraColumns: false,
    matching: 'standard',
    rules: [],
    ...parts,
    name,
  };
}

export function draftRule(body: RuleBody, info: Partial<RuleInfo> = {}): Rule {
  return { category: 'quality', severity: 'error', tags: [], ...info, ...body };
}

export function uniqueTogether(columns: string[], info?: Partial<RuleInfo>): Rule {
  return draftRule(
    { kind: 'duplicateValues', columns, counting: 'repeatedValues', threshold: none, unit: 'rows' },
    info,
  );
}

/** As with a CHECK constraint, a row for which the condition is null passes. */
export function rowCondition(condition: string, info?: Partial<RuleInfo>): Rule {
  const query = `SELECT count(*) FROM {object} WHERE NOT (${condition})`;
  return draftRule({ kind: 'sql', query, threshold: none }, { description: `Every row has ${condition}`, ...info });
}

export function foreignKey(columns: string[], table: string, targets: string[], info?: Partial<RuleInfo>): Rule {
  const paths = (names: string[]): ColumnPath[] => names.map((name) => [name]);
  return draftRule(
    { kind: 'foreignKey', columns: paths(columns), target: { table, columns: paths(targets) } },
    { ...info, ...(columns.length === 1 && { column: columns }) },
  );
}

export function draftContract(id: string, parts: Partial<Contract>): Contract {
  return {
    id,
    version: '0.1.0',
    status: 'draft',
    tags: [],
    consumers: [],
    notifications: {},
    servers: [],
    tables: [],
    rules: [],
    origin: { location: id, fetched: false, format: 'odcs', document: {}, warnings: [] },
    ...parts,
  };
}
