// Imports a dbt manifest, or a project's own YAML.

import type { Column, Contract, Table } from '../../contract/model.ts';
import type { Rule, RuleInfo } from '../../contract/rules.ts';
import type { Scalar } from '../../contract/scalars.ts';
import { consumersOf, partyOf } from '../dbt/exposures.ts';
import { type DbtNode, type DbtNodes, kindTagOf, readManifest, tableNames } from '../dbt/manifest.ts';
import { hasJinja, manifestOf } from '../dbt/properties.ts';
import { periodSeconds } from '../dbt/tests.ts';
import { draftColumn, draftRule, draftTable, foreignKey, none, rowCondition, uniqueTogether } from '../draft.ts';
import { isPlainName } from '../export/names.ts';
import type { Note } from '../note.ts';
import type { Mapping } from '../plain-data.ts';
import { type Importer, type ImportSource, listOf, textOf } from './source.ts';
import { columnOfType } from './sql-type.ts';

type Constraint = NonNullable<DbtNode['constraints']>[number];

function nodesOf({ text, file }: ImportSource): DbtNodes {
  try {
    // A manifest often passes the size limit of located YAML, and nobody edits one.
    return readManifest(JSON.parse(text), file);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return readManifest(manifestOf(new Map([[file, text]])), file);
  }
}

/** Models, seeds, snapshots and sources that document columns or have tests, with their constraints, generic tests and freshness. */
export const importDbt: Importer = (source) => {
  const nodes = nodesOf(source);
  const tables = tablesOfProject(nodes, source.notes);
  source.describe = (chosen) =>
    describeTables(
      nodes,
      [...tables].filter(([, table]) => chosen.includes(table)),
      source.notes,
    );
  return [...tables.values()];
};

/** By node id. */
export function tablesOfProject(nodes: DbtNodes, notes: Note[]): Map<string, Table> {
  const tables = new Map<string, Table>();
  for (const [id, name] of tableNames(nodes)) {
    const node = nodes.get(id) as DbtNode;
    if (node.config?.materialized !== 'ephemeral') tables.set(id, tableOf(name, node, notes));
  }
  const project = new Project(tables, notes);
  for (const [id, table] of tables) {
    const node = nodes.get(id);
    for (const constraint of node?.constraints ?? [])
      project.addConstraint(table, constraint.columns ?? [], constraint);
    for (const { name, constraints } of Object.values(node?.columns ?? {})) {
      for (const constraint of constraints ?? []) project.addConstraint(table, [name], constraint);
    }
  }
  for (const node of nodes.values()) if (node.resource_type === 'test') project.addTest(node);
  for (const [id, { name, columns, rules }] of tables) {
    if (columns.length + rules.length > 0) continue;
    notes.push({ path: name, message: 'the whole table, which documents no columns' });
    tables.delete(id);
  }
  return tables;
}

/** A contract has one owner, and its server one schema, so tables that differ in these are noted. */
function describeTables(nodes: DbtNodes, tables: [id: string, table: Table][], notes: Note[]): Partial<Contract> {
  const groups = new Map(
    [...nodes.values()].filter((node) => node.resource_type === 'group').map((node) => [node.name, node]),
  );
  const facts = tables.map(([id, { name }]) => {
    const { meta, config, group, schema } = nodes.get(id) as DbtNode;
    return { name, schema, owner: partyOf(config?.meta?.owner ?? meta?.owner ?? groups.get(group ?? '')?.owner) };
  });
  const [owner, rival] = new Map(
    facts.flatMap((each) => (each.owner ? [[JSON.stringify(each.owner), each.owner]] : [])),
  ).values();
  const schemas = [...new Set(facts.flatMap(({ schema }) => schema ?? []))];
  for (const { name: path, schema, owner: own } of facts) {
    if (rival && own)
      notes.push({ path, message: `its owner ${own.team ?? own.email}, since the tables have several` });
    const isListed = schemas.length > 1 || facts.some((each) => !each.schema) || path === facts[0]?.name;
    if (schema && isListed) notes.push({ path, message: `the schema ${schema}, which belongs in a server` });
  }
  const names = new Map(tables.map(([id, { name }]) => [id, name]));
  return { consumers: consumersOf(nodes, names, tables.length === 1), ...(owner && !rival && { owner }) };
}

function freshnessRules(name: string, { freshness, loaded_at_field: field }: DbtNode, notes: Note[]): Rule[] {
  const limits = [
    ['error', freshness?.error_after],
    ['warning', freshness?.warn_after],
  ] as const;
  return limits.flatMap(([severity, limit]) => {
    const maxAgeSeconds = Number(limit?.count) * Number(periodSeconds[limit?.period ?? '']);
    if (!maxAgeSeconds) return [];
    if (field && isPlainName(field) && !hasJinja(freshness?.filter)) {
      const rule = draftRule(
        { kind: 'freshness', maxAgeSeconds },
        { severity, column: [field], category: 'servicelevel' },
      );
      return [onRows(rule, freshness?.filter ?? undefined)];
    }
    notes.push({ path: name, message: 'its freshness, which is not that of a plain column' });
    return [];
  });
}

/** The rule, for the rows that meet a condition. */
function onRows(rule: Rule, where: string | undefined): Rule {
  if (where === undefined || rule.kind === 'modified') return rule;
  const { category, severity, tags, column, description, ...body } = rule;
  return draftRule({ kind: 'modified', rule: body, where }, { category, severity, ...(column && { column }) });
}

function tableOf(name: string, node: DbtNode, notes: Note[]): Table {
  const stored = node.alias ?? node.identifier ?? node.name;
  const columns = Object.values(node.columns ?? {}).map((column) =>
    draftColumn(column.name, {
      ...columnOfType(column.data_type ?? ''),
      description: textOf(column.description),
      tags: column.tags ?? [],
    }),
  );
  const rules = freshnessRules(name, node, notes);
  const [field] = rules[0]?.column ?? [];
  if (field && !columns.some((column) => column.name === field)) columns.push(draftColumn(field));
  return draftTable(name, {
    physicalName: stored === name ? undefined : stored,
    description: textOf(node.description),
    tags: [...(node.tags ?? []), ...kindTagOf(node)],
    columns,
    rules,
  });
}

const unquoted = (name: unknown): string => String(name).replace(/^["`](.*)["`]$/, '$1');
const calledTable = (call: unknown): string | undefined =>
  /['"]([^'"]+)['"]\s*(,[^'"]*)?\)[\s)}]*$/.exec(String(call))?.[1];

class Project {
  readonly #tables: Map<string, Table>;
  readonly #notes: Note[];

  constructor(tables: Map<string, Table>, notes: Note[]) {
    this.#tables = tables;
    this.#notes = notes;
  }

  addConstraint(table: Table, columns: string[], { type, expression, to, to_columns }: Constraint): void {
    const column = columns.length === 1 ? findColumn(table, columns[0]) : undefined;
    const target = to ? this.#named(calledTable(to) ?? unquoted(to.split('.').at(-1))) : undefined;
    if (type === 'not_null' && column) column.required = true;
    else if (type === 'primary_key') table.primaryKey = [...new Set([...table.primaryKey, ...columns])];
    else if (type === 'unique' && column) column.unique = true;
    else if (type === 'unique') table.rules.push(uniqueTogether(columns));
    else if (type === 'check' && expression) table.rules.push(rowCondition(expression));
    else if (type === 'foreign_key' && target && to_columns?.length)
      table.rules.push(foreignKey(columns, target.name, to_columns));
    else this.#notes.push({ path: table.name, message: `the ${type} constraint on ${columns.join(', ')}` });
  }

  addTest(test: DbtNode): void {
    const { name, kwargs = {} } = test.test_metadata ?? {};
    const parents = (test.depends_on?.nodes ?? []).flatMap((id) => this.#tables.get(id) ?? []);
    const table =
      this.#tables.get(test.attached_node ?? '') ??
      this.#named(calledTable(kwargs.model), parents) ??
      (name ? undefined : parents[0]);
    if (!table) return;
    const where = textOf(test.config?.where ?? kwargs.row_condition);
    // A test that tolerates failures promises less than its name says.
    const isPartial = hasJinja(where) || (test.config?.error_if ?? '!= 0') !== '!= 0';
    const info: Partial<RuleInfo> = /warn/i.test(test.config?.severity ?? '') ? { severity: 'warning' } : {};
    const column = findColumn(table, test.column_name ?? kwargs.column_name);
    const earlier = table.rules.length;
    const isAdded =
      !isPartial &&
      (column
        ? this.#addColumnTest(
            table,
            column,
            name,
            kwargs,
            { ...info, ...(where && { severity: info.severity ?? 'error' }) },
            parents,
          )
        : addTableTest(table, name, kwargs, info, where));
    table.rules.push(...table.rules.splice(earlier).map((rule) => (rule.kind === 'sql' ? rule : onRows(rule, where))));
    if (!isAdded) this.#notes.push({ path: table.name, message: `the test ${test.name}` });
  }

  #named(name: string | undefined, among = [...this.#tables.values()]): Table | undefined {
    return among.find((table) => table.name === name) ?? among.find((table) => name && table.physicalName === name);
  }

  #addColumnTest(
    table: Table,
    column: Column,
    test: string | undefined,
    kwargs: Mapping,
    info: Partial<RuleInfo>,
    parents: Table[],
  ): boolean {
    const counted = { threshold: none, unit: 'rows' } as const;
    const promise = (constraints: Partial<Column>, ...bodies: Parameters<typeof draftRule>[0][]): true => {
      // A warning, or a test of only some rows, comes with a severity and stays a rule.
      if (!info.severity) Object.assign(column, constraints);
      else table.rules.push(...bodies.map((body) => draftRule(body, { ...info, column: [column.name] })));
      return true;
    };
    switch (test) {
      case 'not_null':
        return promise({ required: true }, { kind: 'nullValues', ...counted });
      case 'unique':
        return promise({ unique: true }, { kind: 'duplicateValues', counting: 'repeatedValues', ...counted });
      case 'accepted_values': {
        const isLiteral = (value: unknown): value is string => kwargs.quote === false && /^'.*'$/s.test(String(value));
        const validValues = listOf(kwargs.values).map((value) =>
          isLiteral(value) ? value.slice(1, -1).replaceAll("''", "'") : (value as Scalar),
        );
        return (
          !hasJinja(validValues) &&
          validValues.length > 0 &&
          promise({ allowedValues: validValues }, { kind: 'invalidValues', validValues, ...counted })
        );
      }
      case 'accepted_range':
      case 'expect_column_values_to_be_between': {
        const limits = [kwargs.min_value, kwargs.max_value].map((limit) => limit ?? undefined);
        if (info.severity || limits.some((limit) => limit !== undefined && typeof limit !== 'number')) return false;
        const [low, high] = limits.map((limit) => limit?.toString());
        column.logicalType ??= 'number';
        return promise(
          kwargs.inclusive === false || kwargs.strictly === true
            ? { exclusiveMinimum: low, exclusiveMaximum: high }
            : { minimum: low, maximum: high },
        );
      }
      case 'relationships': {
        const target = this.#named(calledTable(kwargs.to), parents);
        const field = target && (findColumn(target, kwargs.field)?.name ?? unquoted(kwargs.field));
        if (target && field && !findColumn(target, field)) target.columns.push(draftColumn(field));
        return Boolean(field && table.rules.push(foreignKey([column.name], target.name, [field], info)));
      }
      default:
        return false;
    }
  }
}

function findColumn(table: Table, name: unknown): Column | undefined {
  return name == null ? undefined : table.columns.find((column) => column.name === unquoted(name));
}

function addTableTest(
  table: Table,
  test: string | undefined,
  kwargs: Mapping,
  info: Partial<RuleInfo>,
  where: string | undefined,
): boolean {
  const expression = textOf(
    test === 'troth_condition' ? kwargs.condition : test === 'expression_is_true' && kwargs.expression,
  );
  if (test === 'unique_combination_of_columns' || test === 'troth_unique')
    table.rules.push(uniqueTogether(listOf(kwargs.combination_of_columns ?? kwargs.columns).map(unquoted), info));
  else if (expression && !hasJinja(expression))
    table.rules.push(rowCondition(where ? `CASE WHEN ${where} THEN ${expression} END` : expression, info));
  else return false;
  return true;
}
