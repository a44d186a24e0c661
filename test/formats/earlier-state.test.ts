import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseContract } from '../../src/contract/read-contract.ts';
import { diffAgainstGit } from '../../src/contract-files/diff-folders.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { folderWith } from '../support/cli.ts';

const contractText = (id: string, required = true) => `apiVersion: v3.1.0
kind: DataContract
id: ${id}
version: 1.0.0
status: active
schema: [{name: orders, properties: [{name: id, logicalType: integer, required: ${required}}]}]
`;

test('a contract that has moved is compared with its earlier self, and no other deleted one is', async () => {
  const folder = folderWith({ 'old.yaml': contractText('orders'), 'other.yaml': contractText('other') });
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.org', ...args], { cwd: folder });
  git('init', '-q');
  git('add', '.');
  git('commit', '-qm', 'First');
  for (const name of ['old.yaml', 'other.yaml']) rmSync(join(folder, name));
  mkdirSync(join(folder, 'sales'));
  writeFileSync(join(folder, 'sales/new.yaml'), contractText('orders', false));
  for (const path of ['sales', 'sales/new.yaml']) {
    const { diffs, errors } = await diffAgainstGit('HEAD', [join(folder, path)]);
    expect([diffs.length, errors]).toEqual([1, []]);
    expect(JSON.stringify(diffs)).toMatch(/schema\.columns\.id/);
  }
});

test("an earlier run's accepted rows are set aside when the data cannot be read", async () => {
  const folder = folderWith({ 'good.csv': 'id\n1\n', 'bad.zip': 'not an archive' });
  const contract = parseContract(contractText('orders'), { location: join(folder, 'orders.yaml') });
  const quarantine = join(folder, 'out');
  const filesAfter = async (name: string, result: string) => {
    expect((await runContract(contract, { data: join(folder, name), quarantine })).result).toBe(result);
    return readdirSync(quarantine).sort();
  };
  const names = ['orders.accepted.parquet', 'orders.rejected.parquet'];
  expect(await filesAfter('good.csv', 'passed')).toEqual(names);
  expect(await filesAfter('bad.zip', 'error')).toEqual(names.map((name) => `${name}.stale`));
});
