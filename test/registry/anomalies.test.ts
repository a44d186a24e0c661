import { expect, test } from 'vitest';
import { fewestPoints } from '../../src/checks/history.ts';
import { Settings } from '../../src/config/settings.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { RegistryLink } from '../../src/sdk/registry-link.ts';
import { testAndReport } from '../../src/sdk/test-and-report.ts';
import { folderWith } from '../support/cli.ts';
import { odcs } from '../support/registry.ts';

test('recorded runs become the baseline, and filtered runs have their own', async () => {
  const quality = [{ type: 'custom', engine: 'troth', implementation: { anomaly: 'rowCount' } }];
  const schema = [{ name: 'rows', properties: [{ name: 'id', logicalType: 'integer' }], quality }];
  const servers = [{ server: 'local', type: 'local', path: 'rows.csv', format: 'csv' }];
  const contract = contractFromDocument(odcs('orders', '1.0.0', { schema, servers }), { location: '<test>' });
  const settings = new Settings({ TROTH_HOME: folderWith() });
  const registry = new RegistryLink({ record: true, settings });
  const resultOf = async (length: number, filter?: string) => {
    const data = Array.from({ length }, (_, id) => ({ id }));
    return (await testAndReport(contract, { data, filter, registry, settings })).result;
  };
  for (let count = 0; count < fewestPoints; count++) expect(await resultOf(100)).toBe('warning');
  expect([await resultOf(100), await resultOf(40), await resultOf(100, 'id < 40')]).toEqual([
    'passed',
    'failed',
    'warning',
  ]);
  await registry.close();
});
