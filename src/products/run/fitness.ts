// Gives an input its declared columns, and applies its fitness checks.

import type { Check } from '../../checks/run.ts';
import type { RuleBody } from '../../contract/rules.ts';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import { runContract } from '../../run/run-contract.ts';
import { quoteName } from '../../support/sql-text.ts';
import type { ProductContext } from '../context.ts';
import { castColumns, type DeclaredColumn, seenAs } from '../logic/cast.ts';
import { describeQuery, parquetRelation, type Relation, writeParquet } from '../logic/sandbox.ts';
import { stageResult } from '../logic/stage.ts';
import { type ConnectorInput, tableName } from '../manifest/inputs-schema.ts';
import { inputPlace, type Product } from '../manifest/product.ts';
import { secondsOf } from '../manifest/quantities.ts';
import { atMostShare, contractOf, contractTable, holdsSensitiveData, namedRule } from '../manifest/to-contract.ts';
import { gateCheck, parquetFiles } from './check-output.ts';

export interface FitnessRequest {
  context: ProductContext;
  product: Product;
  input: ConnectorInput;
  database: DuckDb;
}

/** Rows with only the declared columns, in their types, or why they cannot be. A column that is absent is null. */
export async function conform(
  database: DuckDb,
  { query }: Relation,
  declared: DeclaredColumn[],
  showsValues: boolean,
): Promise<{ relation: Relation; faults: string[]; missing: string[]; extra: string[] }> {
  const seen = await describeQuery(database, query);
  const found = declared.map(({ name }) => seenAs(seen, name));
  const list = declared.map(
    ({ name }, index) => `${found[index] ? quoteName(found[index].name) : 'NULL'} AS ${quoteName(name)}`,
  );
  const { path, mismatches } = await stageResult(
    database,
    `SELECT ${list.join(', ')} FROM (${query})`,
    declared,
    showsValues,
  );
  const stored = parquetRelation(path).query;
  const typed =
    mismatches.length > 0
      ? stored
      : `SELECT ${castColumns(declared, await describeQuery(database, stored), 'seen')} ${stored}`;
  return {
    relation: { query: typed, files: [path] },
    faults: mismatches.map(({ message }) => message),
    missing: declared.filter((_, index) => !found[index]).map(({ name }) => name),
    extra: seen.filter((column) => !found.includes(column) && !column.name.startsWith('_dlt_')).map(({ name }) => name),
  };
}

export interface InputShape {
  /** For records, where a field that is always null leaves no column. */
  mayLackColumns: boolean;
  tableNames: string[];
  /** All the columns of a database table, of which only the declared ones were read. */
  sourceColumns: string[] | undefined;
}

export async function checkFitness(
  request: FitnessRequest,
  rows: Relation,
  { mayLackColumns, tableNames, sourceColumns }: InputShape,
): Promise<{ relation: Relation; checks: Check[] }> {
  const { product, input, database } = request;
  const model = tableName(input.id);
  const checks: Check[] = [];
  const report = (type: string, name: string, faults: string[], fields: Partial<Check> = {}): void => {
    const reason = faults.length > 0 ? `The input ${input.id} ${faults.join(', and ')}` : undefined;
    checks.push(
      gateCheck(product, type, name, reason, {
        key: `${model}__${type}`,
        model,
        place: inputPlace(product, input, 'columns'),
        ...fields,
      }),
    );
  };
  let relation = rows;
  if (input.columns) {
    const conformed = await conform(database, rows, input.columns, !holdsSensitiveData(product));
    relation = conformed.relation;
    const missing = conformed.missing.map((name) => `has no column "${name}"`);
    const match = input.fitness.find((check) => check.type === 'schema_match');
    const parts = [...conformed.extra, ...tableNames.map((name) => `${name.slice(model.length + 2)}__`)];
    const flattened = conformed.missing.filter((name) => parts.some((part) => part.startsWith(`${name}__`)));
    if (!match && mayLackColumns && missing.length > 0) {
      const absent = conformed.missing.map((name) => `has no value for "${name}" in any record`);
      report('input_values', `${input.id} has values for its declared columns`, absent, { result: 'warning' });
    }
    report('input_columns', `${input.id} has its declared columns and types`, [
      ...conformed.faults,
      ...flattened.map(
        (name) => `has "${name}" as nested values, which become columns or a table that start with ${name}__`,
      ),
      ...(match || mayLackColumns ? [] : missing),
    ]);
    const isDeclared = (name: string): boolean =>
      input.columns?.some((column) => column.name.toLowerCase() === name.toLowerCase()) ?? false;
    const extra = sourceColumns?.filter((name) => !isDeclared(name)) ?? conformed.extra;
    const drift = [...missing, ...extra.map((name) => `has a column "${name}" that is not declared`)];
    const isWarning = match?.severity === 'warn' && drift.length > 0;
    if (match)
      report('schema_match', `${input.id} has no more and no fewer columns than declared`, drift, {
        ruleName: `${input.id} schema_match`,
        ...(isWarning && { result: 'warning' }),
      });
    if (conformed.faults.length > 0) return { relation, checks };
  }
  return { relation, checks: [...checks, ...(await measureFitness(request, relation))] };
}

async function measureFitness(
  { context, product, input, database }: FitnessRequest,
  relation: Relation,
): Promise<Check[]> {
  const rules = input.fitness.flatMap((check, index) => {
    if (check.type === 'schema_match') return [];
    const name = [input.id, check.type, 'column' in check ? check.column : []].flat().join(' ');
    const body: RuleBody & { column?: string[] } =
      check.type === 'row_count_min'
        ? { kind: 'rowCount', threshold: { operator: '>=', value: check.threshold } }
        : check.type === 'freshness'
          ? { kind: 'freshness', column: [check.column], maxAgeSeconds: secondsOf(check.max_age) }
          : { kind: 'nullValues', column: [check.column], ...atMostShare(check.threshold) };
    return [namedRule({ name, severity: check.severity }, inputPlace(product, input, 'fitness', index), body)];
  });
  if (rules.length === 0) return [];
  // Only the columns that the checks name are written out for the checker.
  const named = new Set(rules.flatMap((rule) => rule.column ?? []).map((name) => name.toLowerCase()));
  const columns = (await describeQuery(database, relation.query)).filter(({ name }) => named.has(name.toLowerCase()));
  const list = [...columns.map(({ name }) => quoteName(name)), 'true AS "#row"'];
  const { path } = await writeParquet(database, `SELECT ${list.join(', ')} FROM (${relation.query})`);
  const contract = { ...contractOf(product), tables: [contractTable(input.id, { rules })] };
  const options = {
    data: parquetFiles(input.id, path),
    settings: context.settings,
    now: context.now(),
    signal: context.signal,
  };
  return (await runContract(contract, options)).checks;
}
