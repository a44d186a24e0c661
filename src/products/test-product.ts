// Runs a product's fixture and contract tests.

import { errorCheck, newCheck, newRun } from '../checks/outcome.ts';
import type { Check, Run } from '../checks/run.ts';
import { DuckDb } from '../duckdb/duckdb.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { InvalidFileError } from '../support/problems.ts';
import { quoteName } from '../support/sql-text.ts';
import { runOnEngine } from './cluster/run-on-engine.ts';
import { readFixtureRows } from './fixture-rows.ts';
import { emptyTable } from './logic/cast.ts';
import type { CodeHost } from './logic/child-process.ts';
import { parquetRelation, type Relation } from './logic/sandbox.ts';
import { stageResult } from './logic/stage.ts';
import type { Upstreams } from './logic/template.ts';
import { tableName } from './manifest/inputs-schema.ts';
import { columnsOf, type Product, placeOf } from './manifest/product.ts';
import type { Fixture } from './manifest/quality-schema.ts';
import { bytesOf, secondsOf } from './manifest/quantities.ts';
import { calendarOf, lastCompletePeriod, parsePeriod } from './partitions.ts';
import { conform } from './run/fitness.ts';
import { logicFailure } from './run/materialise.ts';
import { consumersOf, testConsumers, testProducers } from './validate/contract-tests.ts';
import { Findings } from './validate/findings.ts';
import { checkInputs } from './validate/rules/inputs.ts';
import { checkTests, columnsOfInput } from './validate/rules/tests.ts';
import type { Workspace } from './validate/workspace.ts';

const mostShownRows = 5;

/** Runs the fixtures through the logic, the product's contract tests on its inputs, and its consumers' on it. */
export async function testProduct(product: Product, workspace: Workspace, host: CodeHost): Promise<Run> {
  const timestampStart = new Date().toISOString();
  const findings = new Findings();
  const upstreams = await checkInputs(product, workspace, findings);
  checkTests(product, upstreams, findings);
  const checks: Check[] = [];
  const blocking = findings.problems.filter(({ code }) => /^(inputs-resolve|XVAL-01[5-7])$/.test(code));
  if (blocking.length > 0) checks.push(errorCheck('Read the tests', new InvalidFileError('product-invalid', blocking)));
  else {
    for (const fixture of product.manifests.quality.fixtures)
      checks.push(await runFixture(product, fixture, upstreams, host));
    for (const test of [
      ...testProducers(product, upstreams),
      ...testConsumers(product, await consumersOf(product, workspace)),
    ]) {
      const { name, consumer, producer, place, faults } = test;
      const result = faults.length > 0 ? 'failed' : 'passed';
      const reason = faults.length > 0 ? `${producer} breaks it: ${faults.join('; ')}` : null;
      checks.push(
        newCheck({
          key: `${consumer}__${name}`,
          type: 'contract_test',
          name: `Contract test "${name}" of ${consumer}`,
          category: 'schema',
          result,
          reason,
          place,
        }),
      );
    }
  }
  if (checks.length === 0) {
    const details = { place: placeOf(product, 'quality'), hint: 'Add fixtures or contract_tests.' };
    checks.push(errorCheck('Find tests', new TrothError('no-tests', `${product.name} has no tests`, details)));
  }
  const identity = { dataContractId: product.name, dataContractVersion: product.version, dataProductId: product.name };
  return newRun(checks, { ...identity, contractLocation: product.files.folder, timestampStart });
}

async function runFixture(product: Product, fixture: Fixture, upstreams: Upstreams, host: CodeHost): Promise<Check> {
  const place = placeOf(product, 'quality', 'fixtures', product.manifests.quality.fixtures.indexOf(fixture));
  const head = {
    key: `fixture__${fixture.name}`,
    type: 'fixture',
    name: `Fixture "${fixture.name}"`,
    category: 'custom',
    place,
  } as const;
  const { memory, timeout } = product.manifests.compute.resources;
  const deadline = AbortSignal.timeout(Math.ceil(secondsOf(timeout) * 1000));
  const signal = host.signal ? AbortSignal.any([host.signal, deadline]) : deadline;
  const database = await DuckDb.open({ memoryLimit: bytesOf(memory), signal });
  try {
    const outcome = await compareRows({ product, fixture, upstreams, database, host: { ...host, signal } });
    return newCheck({ ...head, result: outcome ? 'failed' : 'passed', ...outcome });
  } catch (error) {
    host.signal?.throwIfAborted();
    const reason = deadline.aborted
      ? `It ran past the timeout of ${timeout}`
      : describeError(logicFailure(product, error));
    return newCheck({ ...head, result: 'error', reason });
  } finally {
    database.close();
  }
}

interface FixtureRun {
  product: Product;
  fixture: Fixture;
  upstreams: Upstreams;
  database: DuckDb;
  host: CodeHost;
}

/** Nothing when the logic gives the expected rows, in any order. Columns that `expected` leaves out are not compared. */
async function compareRows(run: FixtureRun): Promise<Partial<Check> | undefined> {
  const { product, fixture, upstreams, database, host } = run;
  const inputs = new Map<string, Relation>();
  const declared = new Map(
    product.manifests.inputs.inputs.map((input) => [tableName(input.id), columnsOfInput(input, upstreams)]),
  );
  for (const [name, columns] of declared) if (columns) inputs.set(name, { query: emptyTable(columns), files: [] });
  for (const [id, rows] of Object.entries(fixture.inputs)) {
    const [name, isConnector] = [tableName(id), ![...upstreams.keys()].map(tableName).includes(tableName(id))];
    const read = await readFixtureRows(database, product, { name, rows, declared: declared.get(name), isConnector });
    for (const [table, relation] of read.tables) inputs.set(table, relation);
  }
  const columns = columnsOf(product);
  const wanted = await readFixtureRows(database, product, {
    name: 'expected',
    rows: fixture.expected,
    declared: columns,
    isConnector: false,
  });
  const expected = wanted.tables.get('expected')?.query ?? emptyTable(columns);
  const calendar = calendarOf(product);
  const period =
    fixture.partition === undefined
      ? lastCompletePeriod(new Date(), calendar)
      : parsePeriod(String(fixture.partition), calendar);

  const result = await stageResult(
    database,
    (await runOnEngine(database, { product, period, upstreams, inputs, host })).query,
    columns,
    true,
  );
  if (result.mismatches.length > 0)
    return { reason: `The result ${result.mismatches.map(({ message }) => message).join(', and ')}` };
  const actual = (await conform(database, parquetRelation(result.path), columns, true)).relation.query;
  const compared = columns.filter(({ name }) => !wanted.missing.includes(name));
  // Sums of floats depend on the order of the rows in their last digits.
  const list = compared
    .map(({ name, type }) =>
      type === 'float' ? `printf('%.12g', ${quoteName(name)}) AS ${quoteName(name)}` : quoteName(name),
    )
    .join(', ');
  const only = (label: string, own: string, other: string): Promise<Record<string, unknown>[]> =>
    database.rows(
      `SELECT '${label}' AS "row is", * FROM (SELECT ${list} FROM (${own}) EXCEPT ALL SELECT ${list} FROM (${other})) ORDER BY ALL`,
    );
  const [missing, unexpected] = [await only('missing', expected, actual), await only('unexpected', actual, expected)];
  if (missing.length + unexpected.length === 0) return undefined;
  return {
    reason: `The result differs from the expected rows: ${missing.length} missing, ${unexpected.length} unexpected`,
    failedSamples: [...missing.slice(0, mostShownRows), ...unexpected.slice(0, mostShownRows)],
  };
}
