// Imports a dbt manifest.

import * as z from 'zod';
import type { Column, Table } from '../../contract/model.ts';
import type { RuleInfo } from '../../contract/rules.ts';
import type { Scalar } from '../../contract/scalars.ts';
import { TrothError } from '../../support/errors.ts';
import { draftColumn, draftRule, draftTable, foreignKey, none, rowCondition, uniqueTogether } from '../draft.ts';
import type { Note } from '../note.ts';
import type { Mapping } from '../plain-data.ts';
import { type Importer, type ImportSource, listOf, textOf } from './source.ts';
import { columnOfType } from './sql-type.ts';

function manifestSchema() {
  const text = z.string().nullish();
  const names = z.array(z.string()).nullish();
  const constraints = z
    .array(z.object({ type: z.string(), expression: text, columns: names, to: text, to_columns: names }))
    .nullish();
  const node = z.object({
    resource_type: z.string(),
    name: z.string(),
    alias: text,
    identifier: text,
    description: text,
    tags: names,
    version: z.unknown().optional(),
    latest_version: z.unknown().optional(),
    constraints,
    columns: z
      .record(z.string(), z.object({ name: z.string(), description: text, data_type: text, tags: names, constraints }))
      .nullish(),
    config: z.object({ severity: text, where: text, error_if: text, materialized: text }).partial().nullish(),
    attached_node: text,
    column_name: text,
    depends_on: z.object({ nodes: names }).nullish(),
    test_metadata: z.object({ name: z.string(), kwargs: z.record(z.string(), z.unknown()) }).nullish(),
  });
  return z.object({ nodes: z.record(z.string(), node), sources: z.record(z.string(), node).nullish() });
}

type DbtNode = z.infer<ReturnType<typeof manifestSchema>>['nodes'][string];
type Constraint = NonNullable<DbtNode['constraints']>[number];

function readManifest({ text, file }: ImportSource): Map<string, DbtNode> {
  const details = { place: { file }, hint: 'Give the target/manifest.json that dbt parse writes.' };
  try {
    // A manifest often passes the size limit of located YAML, and nobody edits one.
    const { nodes, sources } = manifestSchema().parse(JSON.parse(text));
    return new Map(Object.entries({ ...nodes, ...sources }));
  } catch (error) {
    const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
    const cause = issue ? `${issue.path.join('.')}: ${issue.message}` : 'it is not valid JSON';
    throw new TrothError('import-invalid', `This is not a dbt manifest (${cause})`, details);
  }
}

/** Models, seeds, snapshots and sources that document columns, with their constraints and generic tests. */
export const importDbt: Importer = (source) => {
  const nodes = readManifest(source);
  const tables = new Map<string, Table>();
  const names = new Set<string>();
  for (const [id, node] of nodes) {
    if (!/^(model|seed|snapshot|source)$/.test(node.resource_type) || node.config?.materialized === 'ephemeral')
      continue;
    const isOlder = node.version != null && String(node.version) !== String(node.latest_version);
    const name = isOlder
      ? `${node.name}_v${node.version}`
      : names.has(node.name)
        ? id.split('.').slice(-2).join('_')
        : node.name;
    if (Object.keys(node.columns ?? {}).length === 0)
      source.notes.push({ path: name, message: 'the whole table, which documents no columns' });
    else tables.set(id, tableOf(name, node));
    names.add(name);
  }
  const project = new Project(tables, source.notes);
  for (const [id, table] of tables) {
    const node = nodes.get(id);
    for (const constraint of node?.constraints ?? [])
      project.addConstraint(table, constraint.columns ?? [], constraint);
    for (const { name, constraints } of Object.values(node?.columns ?? {})) {
      for (const constraint of constraints ?? []) project.addConstraint(table, [name], constraint);
    }
  }
  for (const node of nodes.values()) if (node.resource_type === 'test') project.addTest(node);
  return [...tables.values()];
};

function tableOf(name: string, node: DbtNode): Table {
  const stored = node.alias ?? node.identifier ?? name;
  const columns = Object.values(node.columns ?? {}).map((column) =>
    draftColumn(column.name, {
      ...columnOfType(column.data_type ?? ''),
      description: textOf(column.description),
      tags: column.tags ?? [],
    }),
  );
  return draftTable(name, {
    physicalName: stored === name ? undefined : stored,
    description: textOf(node.description),
    tags: node.tags ?? [],
    columns,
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
    // A test of only some rows, or one that tolerates failures, promises less than its name says.
    const isPartial = test.config?.where || kwargs.row_condition || (test.config?.error_if ?? '!= 0') !== '!= 0';
    const info: Partial<RuleInfo> = /warn/i.test(test.config?.severity ?? '') ? { severity: 'warning' } : {};
    const column = findColumn(table, test.column_name ?? kwargs.column_name);
    const isAdded =
      !isPartial &&
      (column
        ? this.#addColumnTest(table, column, name, kwargs, info, parents)
        : addTableTest(table, name, kwargs, info));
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
          !/\{[{%]/.test(validValues.join()) &&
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

function addTableTest(table: Table, test: string | undefined, kwargs: Mapping, info: Partial<RuleInfo>): boolean {
  const expression = textOf(kwargs.expression);
  if (test === 'unique_combination_of_columns')
    table.rules.push(uniqueTogether(listOf(kwargs.combination_of_columns).map(unquoted), info));
  else if (test === 'expression_is_true' && expression && !/\{[{%]/.test(expression))
    table.rules.push(rowCondition(expression, info));
  else return false;
  return true;
}
