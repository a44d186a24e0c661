import { join } from 'node:path';
import { expect } from 'vitest';
import { allColumns } from '../../src/contract/columns.ts';
import { formatPath } from '../../src/contract/model.ts';
import { readContract } from '../../src/contract/read-contract.ts';
import { constraintsOf, describeRule } from '../../src/convert/export/describe.ts';
import { inferContract } from '../../src/infer/infer-contract.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { folderWith } from '../support/cli.ts';

export const fileWith = (name: string, content: string) => join(folderWith({ [name]: content }), name);

export async function failures(contract, options = {}) {
  const run = await runContract(contract, options);
  expect(run.checks.length).toBeGreaterThan(0);
  return run.checks.filter(({ result }) => result !== 'passed').map(({ name, reason }) => `${name}: ${reason}`);
}

/** Infers a contract, which must be free of problems and pass on its own data. */
export async function inferred(source, options = {}, runOptions = {}) {
  const result = await inferContract(source, options);
  expect(readContract(result.text, { location: 'inferred' }).problems, result.text).toEqual([]);
  expect(await failures(result.contract, runOptions)).toEqual([]);
  const [table] = result.contract.tables;
  const promises = Object.fromEntries(
    allColumns(table.columns).map(({ column, path }) => [
      formatPath(path),
      [
        ...constraintsOf(column).map(([, words]) => words.replace('type ', '')),
        ...table.rules
          .filter((rule) => rule.column?.join() === path.join() && rule.severity === 'error')
          .map((rule) => rule.validValues?.join('|') ?? describeRule(rule)),
      ].join('; '),
    ]),
  );
  return { ...result, table, promises, server: result.contract.servers[0]?.options };
}
