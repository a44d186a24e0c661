import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Run } from '../../src/checks/run.ts';
import { Settings } from '../../src/config/settings.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { observe } from '../../src/registry/incidents/observation.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { RegistryLink } from '../../src/sdk/registry-link.ts';
import { testAndReport } from '../../src/sdk/test-and-report.ts';
import { folderWith } from '../support/cli.ts';

const contractOf = (implementation: object) => {
  const quality = [{ type: 'custom', engine: 'troth', implementation }];
  const properties = [
    { name: 'v', logicalType: 'integer', quality },
    { name: 'k', logicalType: 'integer' },
  ];
  const head = { apiVersion: 'v3.2.0', kind: 'DataContract', id: 'c', version: '1.0.0', status: 'active' };
  return contractFromDocument({ ...head, schema: [{ name: 't', properties }] }, { location: 'c.yaml', fetched: false });
};
const rowsOf = (...values: number[]) => values.map((v) => ({ v, k: 1 }));

function clears(failed: Run, later: Run): boolean {
  const [{ check, scope }] = observe(failed, null, Date.now()).failures;
  return observe(later, null, Date.now()).clears(check, scope);
}

test.for([
  [{ drift: [1, 1], bins: [5] }, false],
  [{ statistic: 'mean', mustBeLessThan: 6 }, false],
  [{ statistic: 'median', mustBeLessThan: 6 }, false],
  [{ statistic: 'mean', groupBy: ['k'], mustBeLessThan: 6 }, false],
  [{ varies: true }, false],
  [{ expression: 'v.mean() < 6' }, false],
  [{ statistic: 'sum', mustBeLessThan: 11 }, true],
  [{ outside: [0, 8], mustBe: 0 }, true],
] as const)('no rows pass %j, and clear its breach: %s', async ([rule, isCleared]) => {
  const run = (...values: number[]) => runContract(contractOf(rule), { data: rowsOf(...values) });
  const [failed, empty, sound] = [await run(9, 9), await run(), await run(1, 8)];
  expect([empty.result, clears(failed, empty), clears(failed, sound)]).toEqual(['passed', isCleared, true]);
});

test('a report tells nothing of a variable, and so clears nothing when it is posted', async () => {
  const contract = contractOf({ statistic: 'max', mustBeLessThan: '${LIMIT}' });
  const run = (LIMIT: string) => testAndReport(contract, { data: rowsOf(9), settings: new Settings({ LIMIT }) });
  const [failed, passed] = [await run('5'), await run('50')];
  expect(passed.checks.flatMap((check) => check.variableDigests ?? [])).toEqual([{ LIMIT: 'withheld' }]);
  expect([passed.result, clears(failed, passed)]).toEqual(['passed', false]);
});

test("a registry keeps each value's drift history apart, though no report does", async () => {
  const home = { TROTH_HOME: join(folderWith(), 'home') };
  const registry = new RegistryLink({ settings: new Settings(home), record: true });
  const contract = contractOf({ drift: 'history', bins: [5], where: 'v < ${LIMIT}' });
  const run = async (LIMIT: string) =>
    (await testAndReport(contract, { data: rowsOf(1, 9), settings: new Settings({ ...home, LIMIT }), registry }))
      .checks;
  try {
    await run('50');
    const [same, other] = [await run('50'), await run('60')].map((checks) => checks.find((check) => check.reason));
    expect([same.reason, other.reason].map((reason) => reason.endsWith('there are 1'))).toEqual([true, false]);
    expect(same.diagnostics.distribution.rows).toBe('withheld');
  } finally {
    await registry.close();
  }
});
