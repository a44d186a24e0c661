// Exports a contract as dbt models or sources.

import { replaceVariables, type VariableReference } from '../../config/variable-syntax.ts';
import { type Contract, storedName, type Table } from '../../contract/model.ts';
import { kindOf } from '../dbt/manifest.ts';
import { freshnessOf, inert, type TestScope, testEntry, testsOf } from '../dbt/tests.ts';
import { compact, type Mapping } from '../plain-data.ts';
import { yamlText } from '../yaml-text.ts';
import { isPlainName, plainName } from './names.ts';
import { sqlScope, sqlType } from './sql/types.ts';
import { type ExportContext, type Exporter, provenance } from './target.ts';
import { valueType } from './value-type.ts';

export const exportDbtModels: Exporter = (contract, context) => exportProperties(contract, context, 'model');
export const exportDbtSources: Exporter = (contract, context) => exportProperties(contract, context, 'source');

/** A properties file with dbt's built-in tests, so that it needs no package. A table that came from dbt keeps its kind. */
function exportProperties(contract: Contract, context: ExportContext, usualKind: string): string {
  const { tables, owner } = contract;
  const kindIn = (table: Table): string => (usualKind === 'source' ? usualKind : (kindOf(table)?.kind ?? usualKind));
  const sourceOf = (table: Table): string => plainName(kindOf(table)?.source ?? contract.id);
  /** An import puts the source's name before that of a table which a model has too. */
  const nameOf = (table: Table): string =>
    plainName(
      kindOf(table)?.source && table.name === `${sourceOf(table)}_${table.physicalName}`
        ? storedName(table)
        : table.name,
    );
  const reference = (table: Table): string =>
    kindIn(table) === 'source' ? `source('${sourceOf(table)}', '${nameOf(table)}')` : `ref('${nameOf(table)}')`;
  const scope = { ...sqlScope(context, 'duckdb'), tables, reference, hasOwnTests: false };
  const meta = compact({ owner: inert(owner?.team ?? owner?.email) });

  function entryOf(table: Table): Mapping {
    const [name, isSource] = [nameOf(table), kindIn(table) === 'source'];
    const stored = name === storedName(table) ? undefined : inert(storedName(table));
    if (!isPlainName(table.name)) scope.coverage.change(table, `named ${name}`);
    return compact({
      name,
      description: inert(table.description),
      ...(isSource &&
        stored && { identifier: stored, quoting: isPlainName(stored) ? undefined : { identifier: true } }),
      config: compact({ ...(isSource ? freshnessOf(table, scope) : { alias: stored }), meta }),
      columns: columnsOf(table, scope),
    });
  }
  const ofKind = (kind: string): Table[] => tables.filter((table) => kindIn(table) === kind);
  const { database, catalog, project, schema, dataset } = context.server?.options ?? {};
  const location = (value: unknown): string | undefined => (typeof value === 'string' ? withEnvVars(value) : undefined);
  const sources = [...new Set(ofKind('source').map(sourceOf))].map((name) =>
    compact({
      name,
      description: inert(contract.description),
      database: context.server?.type === 'duckdb' ? undefined : location(database ?? catalog ?? project),
      schema: location(schema ?? dataset),
      tables: ofKind('source')
        .filter((table) => sourceOf(table) === name)
        .map(entryOf),
    }),
  );
  const [models, seeds, snapshots] = ['model', 'seed', 'snapshot'].map((kind) => ofKind(kind).map(entryOf));
  return yamlText(compact({ version: 2, models, seeds, snapshots, sources }), [provenance(contract)]);
}

function withEnvVars(text: string): string | undefined {
  const withEnvVar = ({ name, fallback, written }: VariableReference): string => {
    if (fallback === undefined) return `{{ env_var('${name}') }}`;
    return /^[\w.-]*$/.test(fallback) ? `{{ env_var('${name}', '${fallback}') }}` : written;
  };
  const escaped = inert(text);
  return escaped && replaceVariables(escaped, withEnvVar);
}

function columnsOf(table: Table, scope: TestScope): Mapping[] {
  const tests = testsOf(table, scope);
  return table.columns.map((column) => {
    const name = storedName(column);
    const own = tests.filter((test) => test.column === column);
    const isTyped = valueType(column).kind !== 'any' || column.physicalType !== undefined;
    return compact({
      name: inert(name),
      description: inert(column.description),
      data_type: isTyped ? inert(sqlType(column, scope)) : undefined,
      quote: isPlainName(name) ? undefined : true,
      data_tests: own.map((test, index) =>
        testEntry(table, test, { needsName: own.findIndex((other) => other.name === test.name) < index }),
      ),
    });
  });
}
