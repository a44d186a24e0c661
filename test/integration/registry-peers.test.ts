import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { akadEnv } from '../../scripts/akad-env.ts';
import { dataContractCli, noTelemetry } from '../../scripts/python-env.ts';
import { cleanEnv, folderWith, troth } from '../support/cli.ts';
import { odcs, testServer } from '../support/registry.ts';

let server: Awaited<ReturnType<typeof testServer>>;
beforeAll(async () => {
  server = await testServer();
});
afterAll(() => server.close());

/** A command's outcome, whatever its exit code. */
const run = (program: string, args: string[], cwd: string, env = {}) =>
  promisify(execFile)(program, args, { cwd, env: { ...cleanEnv, ...noTelemetry, HOME: cwd, ...env } }).catch(
    (failure) => failure,
  );

const akadContract = (version: string, minRows: number) => `apiVersion: datacontract/v1
kind: DataContract
metadata: {name: trips, version: "${version}", owner: {team: Mobility, email: mobility@example.org}}
dataset: {format: parquet, location: trips.parquet}
schema: {columns: [{name: km, type: float}]}
volume: {min_rows: ${minRows}}
`;

const akadSession = `
import sys, pandas
from akad import DataContractValidator
from akad.contract_loader import load_contract
from akad.registry_client import RegistryClient
pandas.DataFrame({"km": [1.5, 2.5]}).to_parquet("trips.parquet")
client = RegistryClient(sys.argv[1])
client.publish_contract(load_contract("v2.yaml"))
print(client.get_contract("trips") == load_contract("v2.yaml"), client.get_contract_version("trips", "1.0.0") == load_contract("v1.yaml"))
print(DataContractValidator(contract_name="trips", registry_url=sys.argv[1], notifiers=[]).validate().overall_status.value)`;

test("Akad's client works with the token as its URL's password", async () => {
  const api = await server.newTenant();
  const cwd = folderWith({ 'v1.yaml': akadContract('1.0.0', 1), 'v2.yaml': akadContract('1.1.0', 5) });
  const url = server.url.replace('//', `//token:${api.token}@`);
  expect((await troth(['publish', 'v1.yaml', '-r', url], { cwd })).stdout).toBe('Published trips v1.0.0\n');
  expect(await run(join(akadEnv(), 'python'), ['-c', akadSession, url], cwd)).toEqual({
    stdout: 'True True\nBREACH\n',
    stderr: '',
  });
  // Akad has sent this version with every default written out.
  expect((await troth(['publish', 'v2.yaml', '-r', url], { cwd })).stdout).toBe('Unchanged trips v1.1.0\n');

  const akad = (...args: string[]) => run(join(akadEnv(), 'akad'), args, cwd);
  expect((await akad('list', '-r', url)).stdout).toMatch(/trips +v1\.1\.0/);
  expect((await akad('history', '-n', 'trips', '-r', url)).stdout).toMatch(/✗ .*BREACH/);
  expect((await akad('list', '-r', server.url)).code).toBe(1);
});

test('the Data Contract CLI publishes with ENTROPY_DATA_HOST and ENTROPY_DATA_API_KEY', async () => {
  const api = await server.newTenant();
  const contract = odcs('orders', '1.0.0', {
    servers: [{ server: 'local', type: 'local', path: 'rows.csv', format: 'csv' }],
  });
  const cwd = folderWith({
    'orders.yaml': JSON.stringify(contract),
    'rows.csv': 'id,email\n1,a@example.org\n,b@example.org\n',
  });
  const args = ['test', 'orders.yaml', '--include-failed-samples', '--publish', `${server.url}/api/test-results`];
  const { stdout } = await run(join(dataContractCli(), 'datacontract'), args, cwd, {
    ENTROPY_DATA_HOST: server.url,
    ENTROPY_DATA_API_KEY: api.token,
  });
  const runs = (await api.get('/validation-results')).body;
  expect(runs, stdout).toMatchObject([
    { contract_name: 'orders', overall_status: 'BREACH', row_count: 2, server: 'local' },
  ]);
  const { checks } = (await api.get(`/validation-results/${runs[0].id}`)).body.run;
  expect(checks.find((check) => check.result === 'failed')).toMatchObject({
    type: 'field_required',
    failedSamples: [{ id: null }],
  });
  expect((await api.get(`/ui/runs/${runs[0].id}`)).text).toContain('<caption>1 ');
});
