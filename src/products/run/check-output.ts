// Checks a product's staged rows before they are published.

import { readFileSync, statSync } from 'node:fs';
import { newCheck, resultOf } from '../../checks/outcome.ts';
import type { Check, Run } from '../../checks/run.ts';
import type { Contract, Table } from '../../contract/model.ts';
import type { Rule } from '../../contract/rules.ts';
import { runContract } from '../../run/run-contract.ts';
import type { FileSet } from '../../storage/data-file.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { codeContext, runChild } from '../logic/child-process.ts';
import { tableName } from '../manifest/inputs-schema.ts';
import { type Product, placeOf } from '../manifest/product.ts';
import { bytesOf, secondsOf } from '../manifest/quantities.ts';
import { contractOf, namedRule } from '../manifest/to-contract.ts';
import { boundsOf, calendarOf } from '../partitions.ts';
import { openTable } from '../product-table.ts';
import type { GateRequest } from './check-request.ts';
import type { Step } from './step.ts';

export function parquetFiles(name: string, path: string): FileSet {
  return {
    location: name,
    format: 'parquet',
    files: [{ name, path, size: statSync(path).size, partition: {} }],
    notes: [],
  };
}

export function withChecks(run: Run, checks: Check[]): Run {
  return { ...run, checks, result: resultOf(checks) };
}

export function holds(run: Run): boolean {
  return run.result === 'passed' || run.result === 'warning';
}

/** A check that the gate makes itself. It has failed when it has a reason. */
export function gateCheck(
  product: Product,
  type: string,
  name: string,
  reason?: string,
  fields: Partial<Check> = {},
): Check {
  const model = tableName(product.name);
  const key = [model, fields.field ?? [], fields.ruleName ?? type].flat().join('__');
  return newCheck({
    key,
    type,
    name,
    model,
    category: 'schema',
    result: reason ? 'failed' : 'passed',
    reason: reason ?? null,
    ...fields,
  });
}

/** Checks the staged rows against the product's contract, with the one checker. */
export async function checkStaged(request: GateRequest): Promise<Run> {
  const { context, step, scratch, path, host, cluster } = request;
  const { product } = step;
  async function read({ name }: Table): Promise<FileSet> {
    const referenced = [...step.references.values()].find((other) => tableName(other.name) === name);
    if (!referenced) return parquetFiles(product.name, path);
    const table = await openTable(context, referenced);
    const snapshot = await table.latest();
    if (snapshot) return table.files(snapshot, scratch);
    throw new TrothError('input-unavailable', `${referenced.name} has not published yet`);
  }
  const { resources } = product.manifests.compute;
  const contract = gateContract(step);
  const options = {
    reader: { read },
    samples: true,
    memoryLimit: bytesOf(resources.memory),
    ruleTimeoutSeconds: secondsOf(resources.timeout),
    settings: context.settings,
    now: context.now(),
    signal: host.signal,
  };
  const remote =
    cluster &&
    (await (await import('../cluster/check-on-cluster.ts')).checkOnCluster(cluster, request, contract, options));
  const run = remote ?? (await runContract(contract, options));
  return withChecks(run, [
    ...run.checks.map((check) => explained(product, check)),
    ...(await runPythonChecks(request)),
  ]);
}

/** The contract with the run's partition as one more rule. The products that it refers to come from the lake. */
function gateContract(step: Step): Contract {
  const contract = contractOf(step.product);
  const localised = (rule: Rule): Rule[] => {
    if (rule.kind === 'unchecked') return [];
    return [
      rule.kind === 'foreignKey'
        ? { ...rule, target: { table: rule.target.table, columns: rule.target.columns } }
        : rule,
    ];
  };
  const tables = contract.tables.map((table) => ({
    ...table,
    // The cast has made each UUID, so its spelling needs no second look.
    columns: table.columns.map(({ format: _, ...column }) => column),
    rules: [...partitionRule(step), ...table.rules.flatMap(localised)],
  }));
  return { ...contract, tables };
}

/** A SQL condition for the rows that belong in a partitioned product's step. */
export function inPartition({ product, period, isKeyed }: Step): string {
  const calendar = calendarOf(product);
  const field = quoteName(calendar.field?.name ?? '');
  const [start, end] = boundsOf(period, calendar).map(quoteText);
  return isKeyed ? `${field} >= ${start} AND ${field} < ${end}` : `isfinite(${field})`;
}

function partitionRule(step: Step): Rule[] {
  const { product, period, isKeyed } = step;
  const calendar = calendarOf(product);
  if (!calendar.field) return [];
  const description = isKeyed ? `Every row lies in the partition ${period.key}` : 'Every row has a partition';
  return [
    namedRule({ name: 'in_partition', severity: 'error', description }, placeOf(product, 'output', 'partitioning', 0), {
      kind: 'predicate',
      column: [calendar.field.name],
      sql: inPartition(step),
      threshold: { operator: '=', value: 0 },
      unit: 'rows',
    }),
  ];
}

/** Puts the author's name on a check. The checker sees `custom_sql` as a count of breaches, which was not written. */
function explained(product: Product, check: Check): Check {
  const written = product.manifests.quality.checks.find(({ name }) => name === check.ruleName);
  if (!written) return check;
  const named = { ...check, name: `${written.name}: ${check.name}` };
  if (written.type !== 'custom_sql' || (check.result !== 'failed' && check.result !== 'warning')) return named;
  const reason = `The query gave no row, or one that does not meet ${written.expect}`;
  return { ...named, expected: written.expect, observed: reason, reason };
}

async function runPythonChecks({ step, host, scratch, path, previousRowCount }: GateRequest): Promise<Check[]> {
  const { product, period } = step;
  const checks: Check[] = [];
  for (const [index, check] of product.manifests.quality.checks.entries()) {
    if (check.type !== 'custom_python') continue;
    const { name, entrypoint, severity } = check;
    const report = (reason: string | undefined, fields: Partial<Check>): void => {
      const place = placeOf(product, 'quality', 'checks', index);
      checks.push(
        gateCheck(product, check.type, name, reason, {
          category: 'custom',
          ruleName: name,
          qualityId: name,
          place,
          ...fields,
        }),
      );
    };
    const output = scratch.newPath('.json');
    const context = { ...codeContext(product, period, host), previous_row_count: await previousRowCount() };
    try {
      await runChild(
        product,
        { function: 'check', entrypoint, inputs: { output: path }, output, context },
        host,
        scratch,
      );
      const { passed, message, metadata } = JSON.parse(readFileSync(output, 'utf8'));
      const result = passed ? 'passed' : severity === 'warn' ? 'warning' : 'failed';
      report(passed ? undefined : String(message ?? `${entrypoint} did not pass`), {
        result,
        diagnostics: metadata ? { metadata } : null,
      });
    } catch (error) {
      if (!(error instanceof TrothError)) throw error;
      report(describeError(error), { result: 'error' });
    }
  }
  return checks;
}
