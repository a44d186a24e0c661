// Writes tables and columns as ODCS objects and properties.

import { allColumns } from '../../../contract/columns.ts';
import { declaredType } from '../../../contract/declared-type.ts';
import { type Column, type Contract, formatPath, itemsStep, type Table } from '../../../contract/model.ts';
import { optionNames } from '../../../contract/odcs/read-property.ts';
import { logicalTypes } from '../../../contract/odcs/schema.ts';
import type { Rule, RuleOf } from '../../../contract/rules.ts';
import type { ColumnPath } from '../../../contract/scalars.ts';
import { numberOrText } from '../../../support/decimal.ts';
import { compact, type Mapping } from '../../plain-data.ts';
import { pathKey } from '../columns.ts';
import type { Coverage } from '../coverage.ts';
import { describeRule } from '../describe.ts';
import { Identifiers, isPlainName, plainName } from '../names.ts';
import { numberBounds } from '../value-type.ts';
import { allowedValuesRule, qualityEntry, serviceLevelEntry } from './rules.ts';

/** A relationship cannot name a server. */
const isRelationship = (rule: Rule): rule is RuleOf<'foreignKey'> =>
  rule.kind === 'foreignKey' && rule.target.server === undefined;

export function customProperties(values: Mapping): Mapping[] {
  return Object.entries(compact(values)).map(([property, value]) => ({ property, value }));
}

/** Writes the `schema` of an ODCS document, and collects the service levels among its rules. */
export class SchemaWriter {
  readonly serviceLevels: Mapping[] = [];
  /** What was written for each column, for comments. */
  readonly written = new Map<Column, Mapping>();
  readonly writtenRules = new Map<Rule, Mapping>();
  readonly #contract: Contract;
  readonly #coverage: Coverage;
  /** Given to what a relationship must name and ODCS's dotted form cannot spell. */
  readonly #addedIds = new Map<Table | Column, string>();
  readonly #ids: Identifiers;

  constructor(contract: Contract, coverage: Coverage) {
    this.#contract = contract;
    this.#coverage = coverage;
    const named = contract.tables.flatMap((table) => [table, ...allColumns(table.columns).map(({ column }) => column)]);
    this.#ids = new Identifiers(named.flatMap(({ id }) => id ?? []));
  }

  objects(): Mapping[] {
    const { tables } = this.#contract;
    const relationships = tables.map((table) =>
      table.rules.flatMap((rule) => (isRelationship(rule) ? [this.#relationship(table, rule)] : [])),
    );
    return tables.map((table, index) => this.#object(table, relationships[index]));
  }

  #object(table: Table, relationships: Mapping[] | undefined): Mapping {
    const declared = new Set(allColumns(table.columns).map(({ path }) => pathKey(path)));
    const quality = new Map<string, Mapping[]>();
    for (const rule of table.rules) {
      if (isRelationship(rule) || mapSide(rule)) continue;
      const home = rule.column && declared.has(pathKey(rule.column)) ? rule.column : [];
      const level = serviceLevelEntry(rule, home.length > 0 ? formatPath([table.name, ...home]) : undefined);
      const entry = level ? undefined : qualityEntry(rule, home.length > 0);
      if (entry) this.writtenRules.set(rule, entry);
      if (level) this.serviceLevels.push(level);
      else if (entry) quality.set(pathKey(home), [...(quality.get(pathKey(home)) ?? []), entry]);
      else this.#coverage.change(table, describeRule(rule));
    }
    const { name, physicalName, description, tags } = table;
    return compact({
      id: table.id ?? this.#addedIds.get(table),
      name,
      physicalName,
      description,
      tags,
      properties: table.columns.map((column) => this.#property(column, [column.name], table, quality)),
      relationships,
      quality: quality.get(pathKey([])),
      customProperties: customProperties({
        noExtraColumns: table.forbidsExtraColumns || (table.warnsOfExtraColumns ? 'warn' : undefined),
        matching: table.matching === 'standard' ? undefined : table.matching,
      }),
    });
  }

  #property(column: Column, path: ColumnPath, table: Table, quality: Map<string, Mapping[]>): Mapping {
    const { physicalName, logicalType, physicalType, description, classification, tags, allowedValues } = column;
    const position = path.length === 1 ? table.primaryKey.indexOf(column.name) + 1 : 0;
    const { physical } = declaredType(column);
    const digitsAreInType = column.precision === physical?.precision && column.scale === physical?.scale;
    const property = compact({
      id: column.id ?? this.#addedIds.get(column),
      name: path.length > 1 && path.at(-1) === itemsStep && column.name === 'items' ? undefined : column.name,
      physicalName,
      description,
      logicalType,
      physicalType,
      primaryKey: position > 0 || undefined,
      primaryKeyPosition: position > 0 && table.primaryKey.length > 1 ? position : undefined,
      required: column.required,
      unique: column.unique,
      classification,
      tags,
      logicalTypeOptions: typeOptions(column),
      properties: column.properties?.map((field) => this.#property(field, [...path, field.name], table, quality)),
      quality: [...(allowedValues ? [allowedValuesRule(allowedValues)] : []), ...(quality.get(pathKey(path)) ?? [])],
      customProperties: digitsAreInType ? [] : customProperties({ precision: column.precision, scale: column.scale }),
    });
    if (column.items) property.items = this.#property(column.items, [...path, itemsStep], table, quality);
    const sides =
      column.logicalType === 'map'
        ? table.rules
            .filter((rule) => pathKey(rule.column ?? []) === pathKey(path))
            .flatMap((rule) => mapSide(rule) ?? [])
        : [];
    if (sides.length > 0) property.map = Object.assign({ key: {}, value: {} }, ...sides);
    this.written.set(column, property);
    return property;
  }

  #relationship(table: Table, rule: RuleOf<'foreignKey'>): Mapping {
    if (rule.severity === 'warning')
      this.#coverage.change(table, `${describeRule(rule)}: a relationship is always an error`);
    const { target } = rule;
    const from = rule.columns.map((path) => this.#reference(table.name, path));
    const to = target.columns.map((path) =>
      target.contract === undefined
        ? this.#reference(target.table, path)
        : `${target.contract}#/${byIds([target.table, ...path])}`,
    );
    return { type: 'foreignKey', ...(from.length === 1 ? { from: from[0], to: to[0] } : { from, to }) };
  }

  #reference(tableName: string, path: ColumnPath): string {
    const table = this.#contract.tables.find(({ name }) => name === tableName);
    const columns = new Map(allColumns(table?.columns ?? []).map((placed) => [pathKey(placed.path), placed.column]));
    const isDotted = path.length === 1 && [tableName, ...path].every(isPlainName);
    if (isDotted || !table || !columns.has(pathKey(path)) || path.at(-1) === itemsStep)
      return formatPath([tableName, ...path]);
    const steps = path.flatMap((step, index) =>
      step === itemsStep ? [] : (columns.get(pathKey(path.slice(0, index + 1))) ?? []),
    );
    return byIds([table, ...steps].map((named) => named.id ?? this.#addId(named)));
  }

  #addId(named: Table | Column): string {
    const id = this.#addedIds.get(named) ?? this.#ids.claim(plainName(named.name));
    this.#addedIds.set(named, id);
    return id;
  }
}

const byIds = (ids: string[]): string => `schema/${ids.join('/properties/')}`;

/** The model holds the types of a map's keys and values as rules. */
function mapSide(rule: Rule): Mapping | undefined {
  if (rule.kind !== 'unchecked' || !rule.type.startsWith('field_map_')) return undefined;
  const type = rule.terms?.type ?? undefined;
  const key = logicalTypes.some((own) => own === type) ? 'logicalType' : 'physicalType';
  return { [rule.type.replace('field_map_', '')]: compact({ [key]: type }) };
}

function typeOptions(column: Column): Mapping {
  const isTime = /^(date|time)/.test(column.logicalType ?? '');
  const isNumberBound = (key: string): boolean => !isTime && numberBounds.some((bound) => bound === key);
  return compact(
    Object.fromEntries(
      optionNames
        .filter((key) => key !== 'precision' && key !== 'scale' && column[key] !== undefined)
        .map((key) => [key, isNumberBound(key) ? numberOrText(String(column[key])) : column[key]]),
    ),
  );
}
