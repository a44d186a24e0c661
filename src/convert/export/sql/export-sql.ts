// Exports a contract as `CREATE TABLE` statements.

import { type Column, type Contract, storedName, type Table } from '../../../contract/model.ts';
import { singleLine } from '../../note.ts';
import { type ForeignKey, isKey, localForeignKeys } from '../columns.ts';
import { allowsNone } from '../fold-rules.ts';
import { type Exporter, provenance } from '../target.ts';
import { checkConditions } from './checks.ts';
import { type SqlScope, sqlScope, sqlType } from './types.ts';

/** `CREATE TABLE` statements, each after the tables that it refers to. */
export const exportSql: Exporter = (contract, context) => {
  const scope = sqlScope(context, 'postgres');
  const created = new Set<Table>();
  const statements: string[] = [];
  const alterations: string[] = [];
  for (const table of parentsFirst(contract)) {
    created.add(table);
    const keys = localForeignKeys(contract, table).filter(
      (key) => scope.dialect.keys !== 'none' && key.rule.severity === 'error' && isKey(key.target, key.targetColumns),
    );
    statements.push(
      createTable(
        table,
        keys,
        keys.filter((key) => created.has(key.target)),
        scope,
      ),
    );
    for (const key of keys.filter(({ target }) => !created.has(target) && scope.dialect.altersTables)) {
      alterations.push(`ALTER TABLE ${nameOf(table, scope)} ADD ${foreignKey(key, scope)};`);
    }
  }
  return `${[`-- ${provenance(contract)}`, ...statements, ...alterations].join('\n\n')}\n`;
};

function parentsFirst(contract: Contract): Table[] {
  const entered = new Set<Table>();
  const visit = (table: Table): Table[] => {
    if (entered.has(table)) return [];
    entered.add(table);
    return [...localForeignKeys(contract, table).flatMap(({ target }) => visit(target)), table];
  };
  return contract.tables.flatMap(visit);
}

const nameOf = (named: Table | Column, { dialect }: SqlScope): string => dialect.name(storedName(named));
const nameList = (columns: Column[], scope: SqlScope): string =>
  columns.map((column) => nameOf(column, scope)).join(', ');

function foreignKey({ rule, columns, target, targetColumns }: ForeignKey, scope: SqlScope): string {
  if (scope.dialect.keys === 'enforced') scope.coverage.keepRule(rule);
  const reference = `${nameOf(target, scope)} (${nameList(targetColumns, scope)})`;
  return `FOREIGN KEY (${nameList(columns, scope)}) REFERENCES ${reference}${scope.dialect.keySuffix ?? ''}`;
}

function createTable(table: Table, keys: ForeignKey[], inlineKeys: ForeignKey[], scope: SqlScope): string {
  const { dialect, coverage } = scope;
  coverage.keep(table, 'forbidsExtraColumns');
  const named = (names: string[]): Column[] =>
    names.flatMap((name) => table.columns.filter((own) => own.name === name));
  const primaryKey = named(table.primaryKey);
  const uniqueSets = table.rules.flatMap((rule) => {
    const isStrict = rule.kind === 'duplicateValues' && rule.severity === 'error' && allowsNone(rule.threshold);
    if (!isStrict || !rule.columns || !dialect.hasUnique || named(rule.columns).length !== rule.columns.length)
      return [];
    if (dialect.keys === 'enforced') coverage.keepRule(rule);
    return [named(rule.columns)];
  });
  const keyColumns = new Set([...primaryKey, ...uniqueSets.flat(), ...keys.flatMap((key) => key.columns)]);
  const parts = table.columns.map((column) => {
    const isSoleKey = primaryKey.length === 1 && primaryKey[0] === column;
    return columnDefinition(column, { isIndexed: keyColumns.has(column), isSoleKey }, scope);
  });
  if (primaryKey.length > 0 && dialect.keys !== 'none') {
    parts.push(`PRIMARY KEY (${nameList(primaryKey, scope)})${dialect.keySuffix ?? ''}`);
    if (dialect.keys === 'enforced') coverage.keep(table, 'primaryKey');
  }
  parts.push(...uniqueSets.map((columns) => `UNIQUE (${nameList(columns, scope)})`));
  parts.push(...inlineKeys.map((key) => foreignKey(key, scope)));
  for (const column of table.columns) {
    const conditions = checkConditions(column, scope);
    if (conditions.length > 0) parts.push(`CHECK (${conditions.join(' AND ')})`);
  }
  const suffix = dialect.tableSuffix?.(primaryKey.map((column) => nameOf(column, scope))) ?? '';
  const body = parts.map((part) => `  ${part}`).join(',\n');
  return [
    `${leadingComment(table, scope, '')}CREATE TABLE ${nameOf(table, scope)} (\n${body}\n)${suffix}${trailingComment(table, scope)};`,
    ...commentStatements(table, scope),
  ].join('\n');
}

function columnDefinition(column: Column, role: { isIndexed: boolean; isSoleKey: boolean }, scope: SqlScope): string {
  const { dialect, coverage } = scope;
  const type = sqlType(column, scope, role.isIndexed || column.unique);
  const canBeNotNull = !type.startsWith('ARRAY<') || dialect.comments !== 'options';
  const notNull = canBeNotNull && coverage.keep(column, 'required') && !dialect.nullable ? ' NOT NULL' : '';
  if (dialect.keys === 'enforced') coverage.keep(column, 'unique');
  const unique = column.unique && dialect.hasUnique && !role.isSoleKey ? ' UNIQUE' : '';
  return `${leadingComment(column, scope, '  ')}${nameOf(column, scope)} ${type}${notNull}${unique}${trailingComment(column, scope)}`;
}

function leadingComment({ description }: Table | Column, { dialect }: SqlScope, margin: string): string {
  return description && dialect.comments === 'none' ? `-- ${singleLine(description)}\n${margin}` : '';
}

function trailingComment({ description }: Table | Column, { dialect }: SqlScope): string {
  if (description && dialect.comments === 'inline') return ` COMMENT ${dialect.text(description)}`;
  return description && dialect.comments === 'options' ? ` OPTIONS (description = ${dialect.text(description)})` : '';
}

function commentStatements(table: Table, scope: SqlScope): string[] {
  if (scope.dialect.comments !== 'statement') return [];
  const comment = (subject: string, { description }: Table | Column): string[] =>
    description ? [`COMMENT ON ${subject} IS ${scope.dialect.text(description)};`] : [];
  const name = nameOf(table, scope);
  return [
    ...comment(`TABLE ${name}`, table),
    ...table.columns.flatMap((column) => comment(`COLUMN ${name}.${nameOf(column, scope)}`, column)),
  ];
}
