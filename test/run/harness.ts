import { join } from 'node:path';
import { Settings } from '../../src/config/settings.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import type { RunOptions } from '../../src/run/options.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { quoteText } from '../../src/support/sql-text.ts';
import { folderWith } from '../support/cli.ts';

export function contractOf(schema: object[], server: object = { path: 'unused' }, top: object = {}) {
  const servers = [{ server: 'test', type: 'local', format: 'csv', ...server }];
  const document = { apiVersion: 'v3.1.0', kind: 'DataContract', id: 'c', version: '1.0.0', status: 'active' };
  return contractFromDocument({ ...document, servers, schema, ...top }, { location: 'c.yaml', fetched: false });
}

export const column = (name: string, logicalType: string, rest: object = {}) => ({ name, logicalType, ...rest });
export const withOptions = (name: string, logicalType: string, logicalTypeOptions: object) =>
  column(name, logicalType, { logicalTypeOptions });

type Extras = RunOptions & { table?: object; keys?: object; top?: object };

/** Checks a table `t` of these properties against whatever is at `path`. */
export function checkPath(path: string, properties: object[], { table, keys, top, ...options }: Extras = {}) {
  const format = /\.(csv|json|parquet)/.exec(path)?.[1];
  const contract = contractOf([{ name: 't', properties, ...table }], { path, format, ...keys }, top);
  return runContract(contract, { samples: true, settings: new Settings(), ...options });
}

export function checkText(name: string, content: string | Uint8Array, properties: object[], extras?: Extras) {
  return checkPath(join(folderWith({ [name]: content }), name), properties, extras);
}

export async function query(sql: string) {
  const database = await DuckDb.open();
  try {
    return await database.rows(sql);
  } finally {
    database.close();
  }
}

export async function parquetOf(sql: string, path = join(folderWith(), 't.parquet')) {
  await query(`COPY (${sql}) TO ${quoteText(path)} (FORMAT parquet)`);
  return path;
}

/** Each check that did not pass, by key: its count if it failed with one, or else its result. */
export function problems(run) {
  const unpassed = run.checks.filter(({ result }) => result !== 'passed');
  return Object.fromEntries(
    unpassed.map(({ key, result, diagnostics }) => [
      key.replace(/^t__/, ''),
      result === 'failed' ? (diagnostics?.value ?? result) : result,
    ]),
  );
}

export const reasons = (run) =>
  run.checks.flatMap(({ result, reason }) => (result === 'passed' ? [] : reason)).join('\n');
export const checkOf = (run, key: string) => run.checks.find((check) => check.key === `t__${key}`);

/** The rows as the engine read them, as text. */
export async function rowsRead(check: (extras: Extras) => Promise<{ result: string }>) {
  let rows: unknown[][] = [];
  const validate = async ({ query: ask }) => {
    rows = (await ask('SELECT * FROM {object}')).map(Object.values);
    return [];
  };
  const run = await check({ validators: [{ validate }] });
  return { run, rows };
}
