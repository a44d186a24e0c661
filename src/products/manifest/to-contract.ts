// A product's output and checks, as a contract.

import type { Column, Contract, LogicalType, Table } from '../../contract/model.ts';
import type { Rule, RuleBody, Threshold } from '../../contract/rules.ts';
import type { Scalar } from '../../contract/scalars.ts';
import type { Place } from '../../support/errors.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { type ColumnType, typeOf } from './column-type.ts';
import { outranks, taxonomy } from './fields.ts';
import { tableName } from './inputs-schema.ts';
import { isRequired } from './output-schema.ts';
import { columnsOf, type Product, placeOf, primaryKeyOf } from './product.ts';
import type { QualityCheck } from './quality-schema.ts';
import { secondsOf } from './quantities.ts';

const logicalTypes: Record<ColumnType['kind'], LogicalType> = {
  string: 'string',
  uuid: 'string',
  json: 'string',
  integer: 'integer',
  float: 'number',
  decimal: 'number',
  boolean: 'boolean',
  date: 'date',
  timestamp: 'timestamp',
  array: 'array',
  map: 'map',
};

const none: Threshold = { operator: '=', value: 0 };

export function contractColumn(name: string, type: ColumnType): Column {
  return {
    name,
    tags: [],
    logicalType: logicalTypes[type.kind],
    ...(type.kind === 'uuid' && { format: 'uuid' }),
    ...(type.kind === 'decimal' && { physicalType: `decimal(${type.precision},${type.scale})` }),
    ...(type.kind === 'array' && { items: contractColumn('items', type.items) }),
  };
}

export function contractTable(name: string, fields: Partial<Table>): Table {
  const empty = { tags: [], columns: [], primaryKey: [], rules: [] };
  return { name: tableName(name), ...empty, forbidsExtraColumns: false, matching: 'standard', ...fields };
}

/** `output.yaml` and `quality.yaml` in the one contract model. */
export function contractOf(product: Product): Contract {
  const { metadata } = product.manifests.product;
  const columns = columnsOf(product).map(
    (column, index): Column => ({
      ...contractColumn(column.name, typeOf(column)),
      ...(isRequired(column) && { required: true }),
      ...(column.description && { description: column.description }),
      classification: column.classification ?? metadata.classification,
      tags: column.deprecated ? [column.role, 'deprecated'] : [column.role],
      place: placeOf(product, 'output', 'schema', index),
    }),
  );
  const rules = product.manifests.quality.checks.map((check, index) =>
    namedRule(
      { ...check, description: check.description ?? describeCheck(check) },
      placeOf(product, 'quality', 'checks', index),
      ruleBody(check),
    ),
  );
  const email = metadata.contacts.find((contact) => contact.email)?.email;
  return {
    id: product.name,
    version: product.version,
    status: 'active',
    description: metadata.description,
    domain: metadata.domain,
    dataProduct: product.name,
    tags: metadata.tags,
    owner: { team: metadata.owner, ...(email && { email }) },
    consumers: [],
    onBreach: 'fail',
    notifications: {},
    servers: [],
    tables: [
      contractTable(product.name, { columns, primaryKey: primaryKeyOf(product), forbidsExtraColumns: true, rules }),
    ],
    rules: [],
    origin: { location: product.files.folder, fetched: false, format: 'product', document: {}, warnings: [] },
  };
}

/** Whether values from this product must stay out of messages. */
export function holdsSensitiveData(product: Product): boolean {
  const levels = columnsOf(product).map((column) => taxonomy.get(column.classification ?? 'public') ?? 'restricted');
  return [product.manifests.product.metadata.classification, ...levels].some((level) => outranks(level, 'internal'));
}

export function namedRule(
  check: { name: string; severity: 'error' | 'warn'; description?: string | undefined },
  place: Place,
  body: RuleBody & { column?: string[] },
): Rule {
  return {
    id: check.name,
    name: check.name,
    ...(check.description && { description: check.description }),
    category: 'quality',
    severity: check.severity === 'warn' ? 'warning' : 'error',
    tags: [],
    place,
    ...body,
  };
}

/** At most this share of the rows, from 0 to 1. */
export function atMostShare(share: number): { threshold: Threshold; unit: 'percent' } {
  // 1 - 0.99 is not 0.01 in binary.
  return { threshold: { operator: '<=', value: Number((share * 100).toFixed(12)) }, unit: 'percent' };
}

export function sqlLiteral(value: Scalar): string {
  return typeof value === 'string' ? quoteText(value) : String(value);
}

/** Counts the rows of a `custom_sql` result that break `expect`. No row at all is one breach. */
export function assertionQuery(check: { sql: string; expect: string }, table = '{object}'): string {
  const result = check.sql.replaceAll('{output}', table).replace(/;\s*$/, '');
  const broken = `count(*) - count(*) FILTER (WHERE (${check.expect}))`;
  return `SELECT CASE WHEN count(*) = 0 THEN 1 ELSE ${broken} END FROM (\n${result}\n) AS result`;
}

/** For the checks whose rule is SQL that their author did not write. */
function describeCheck(check: QualityCheck): string | undefined {
  if (check.type === 'custom_sql') return `The query's result meets ${check.expect}`;
  if (check.type !== 'range') return undefined;
  const { column, min, max } = check.config;
  const bounds = [min === undefined ? [] : `at least ${min}`, max === undefined ? [] : `at most ${max}`].flat();
  return `${column} is ${bounds.join(' and ')}`;
}

function ruleBody(check: QualityCheck): RuleBody & { column?: string[] } {
  const noRow = { threshold: none, unit: 'rows' } as const;
  switch (check.type) {
    case 'completeness':
      return { kind: 'nullValues', column: [check.config.column], ...atMostShare(1 - check.config.threshold) };
    case 'freshness':
      return { kind: 'freshness', column: [check.config.column], maxAgeSeconds: secondsOf(check.config.max_age) };
    case 'volume': {
      const { min_rows: value = 0, max_rows: upper } = check.config;
      return {
        kind: 'rowCount',
        threshold: upper === undefined ? { operator: '>=', value } : { operator: 'between', value, upper },
      };
    }
    case 'uniqueness':
      return { kind: 'duplicateValues', columns: check.config.columns, counting: 'repeatedValues', ...noRow };
    case 'range': {
      const { column, min, max } = check.config;
      const name = quoteName(column);
      const bounds = [
        ...(min === undefined ? [] : [`${name} >= ${sqlLiteral(min)}`]),
        ...(max === undefined ? [] : [`${name} <= ${sqlLiteral(max)}`]),
      ];
      return { kind: 'predicate', column: [column], sql: `${name} IS NULL OR (${bounds.join(' AND ')})`, ...noRow };
    }
    case 'accepted_values':
      return { kind: 'invalidValues', column: [check.config.column], validValues: check.config.values, ...noRow };
    case 'regex':
      return { kind: 'invalidValues', column: [check.config.column], pattern: check.config.pattern, ...noRow };
    case 'referential': {
      const { column, reference_product: contract, reference_column } = check.config;
      const target = { contract, table: tableName(contract), columns: [[reference_column]] };
      return { kind: 'foreignKey', column: [column], columns: [[column]], target };
    }
    case 'custom_expression':
      return { kind: 'predicate', sql: check.config.expression, ...atMostShare(1 - check.config.threshold) };
    case 'custom_sql':
      return { kind: 'sql', query: assertionQuery(check), threshold: none };
    case 'custom_python':
      return {
        kind: 'unchecked',
        type: 'custom_python',
        reason: "It runs in the product's gate",
        terms: { entrypoint: check.entrypoint },
      };
  }
}
