// Exports a contract as dbt models or sources.

import { replaceVariables, type VariableReference } from '../../config/variable-syntax.ts';
import { type Column, type Contract, storedName, type Table } from '../../contract/model.ts';
import { compact, type Mapping } from '../plain-data.ts';
import { yamlText } from '../yaml-text.ts';
import { localForeignKeys } from './columns.ts';
import { isPlainName, plainName } from './names.ts';
import { type SqlScope, sqlScope, sqlType } from './sql/types.ts';
import { type Exporter, provenance } from './target.ts';
import { allowedJsonValues } from './value-type.ts';

interface DbtScope extends SqlScope {
  contract: Contract;
  /** The Jinja call that names a table. */
  reference(table: Table): string;
}

const modelName = (table: Table): string => plainName(storedName(table));

/** A properties file with dbt's built-in tests, so that it needs no package. */
export const exportDbtModels: Exporter = (contract, context) => {
  const scope = { ...sqlScope(context, 'duckdb'), contract, reference: (table: Table) => `ref('${modelName(table)}')` };
  const models = contract.tables.map((table) => {
    if (modelName(table) !== storedName(table)) scope.coverage.change(table, `named ${modelName(table)}`);
    return tableProperties(table, scope);
  });
  return yamlText({ version: 2, models }, [provenance(contract)]);
};

export const exportDbtSources: Exporter = (contract, context) => {
  const name = plainName(contract.id);
  const reference = (table: Table): string => `source('${name}', '${modelName(table)}')`;
  const scope = { ...sqlScope(context, 'duckdb'), contract, reference };
  const { database, catalog, project, schema, dataset } = context.server?.options ?? {};
  const location = (value: unknown): string | undefined => (typeof value === 'string' ? withEnvVars(value) : undefined);
  const source = compact({
    name,
    description: inert(contract.description),
    database: context.server?.type === 'duckdb' ? undefined : location(database ?? catalog ?? project),
    schema: location(schema ?? dataset),
    tables: contract.tables.map((table) => ({
      ...tableProperties(table, scope),
      ...(modelName(table) !== storedName(table) && {
        identifier: inert(storedName(table)),
        quoting: { identifier: true },
      }),
    })),
  });
  return yamlText({ version: 2, sources: [source] }, [provenance(contract)]);
};

/** dbt renders every text as Jinja; this one renders as itself. */
function inert(text: string | undefined): string | undefined {
  return text?.replace(/\{(?=[{%#])/g, "{{ '{' }}");
}

function withEnvVars(text: string): string | undefined {
  const withEnvVar = ({ name, fallback, written }: VariableReference): string => {
    if (fallback === undefined) return `{{ env_var('${name}') }}`;
    return /^[\w.-]*$/.test(fallback) ? `{{ env_var('${name}', '${fallback}') }}` : written;
  };
  const escaped = inert(text);
  return escaped && replaceVariables(escaped, withEnvVar);
}

function tableProperties(table: Table, scope: DbtScope): Mapping {
  const keys = localForeignKeys(scope.contract, table).filter((key) => key.columns.length === 1);
  const columns = table.columns.map((column) => {
    const name = storedName(column);
    // dbt puts a quoted name into its tests without escaping it.
    const isTestable = !/["`\]{]/.test(name);
    const references = keys
      .filter((key) => isTestable && key.columns[0] === column)
      .map(({ rule, target, targetColumns: [field = column] }) => {
        scope.coverage.keepRule(rule);
        const stored = storedName(field);
        const call = {
          to: scope.reference(target),
          field: isPlainName(stored) ? stored : inert(scope.dialect.name(stored)),
        };
        return {
          relationships: { arguments: call, ...(rule.severity === 'warning' && { config: { severity: 'warn' } }) },
        };
      });
    return compact({
      name: inert(name),
      description: inert(column.description),
      data_type: inert(sqlType(column, scope)),
      quote: isPlainName(name) ? undefined : true,
      data_tests: isTestable ? [...columnTests(table, column, scope), ...references] : [],
    });
  });
  return compact({ name: modelName(table), description: inert(table.description), columns });
}

function columnTests(table: Table, column: Column, { coverage, dialect }: DbtScope): unknown[] {
  const isSoleKey = table.primaryKey.length === 1 && coverage.keep(table, 'primaryKey')[0] === column.name;
  const values = coverage.write(column, 'allowedValues', () => allowedJsonValues(column));
  // The test quotes each value without escaping it, so anything but plain text is given as a ready literal.
  const isPlain = values?.every((value) => typeof value === 'string' && !/['\\{]/.test(value));
  const literals = values?.map((value) => (typeof value === 'string' ? inert(dialect.text(value)) : value));
  return [
    coverage.keep(column, 'required') && 'not_null',
    (coverage.keep(column, 'unique') || isSoleKey) && 'unique',
    values && { accepted_values: { arguments: isPlain ? { values } : { values: literals, quote: false } } },
  ].filter(Boolean);
}
