import { execFile, spawnSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { contractDocument } from '../engines/test-engine.ts';
import { cleanEnv, folderWith, projectRoot, troth } from '../support/cli.ts';

const run = async (cwd: string, command: string, ...args: string[]) =>
  (await promisify(execFile)(command, args, { cwd, maxBuffer: 2 ** 26 })).stdout;

const program = `
import { DataContractValidator, type Check } from 'troth';

const gate = new DataContractValidator({ contractPath: 'shipments.odcs.yaml', onBreach: 'warn' });
const result = await gate.validate({ data: 'tuesday.csv' });
const failed: Check[] = result.failedChecks;
console.log(result.status, failed.map((check) => check.field).join());
`;

/** Installs the package in an empty folder, and runs the example through the command and through the SDK. */
async function useFrom(specifier: string) {
  const folder = folderWith({ 'package.json': '{"type": "module"}', 'gate.ts': program });
  await run(folder, 'npm', 'install', '--prefer-offline', specifier, '@types/node@20');
  cpSync(join(folder, 'node_modules/troth/examples/shipments'), folder, { recursive: true });
  expect(await run(folder, 'node_modules/.bin/troth', 'test', 'shipments.odcs.yaml')).toContain('PASSED');
  const flags = ['--strict', '--module', 'nodenext', '--target', 'es2022', '--types', 'node', '--skipLibCheck'];
  await run(folder, join(projectRoot, 'node_modules/.bin/tsc'), ...flags, 'gate.ts');
  expect(await run(folder, process.execPath, 'gate.js')).toBe('BREACH weight_kg,carrier\n');
  return folder;
}

test('the packed package installs and runs, with no optional driver', async () => {
  const packed = folderWith();
  const manifest = JSON.parse(await run(projectRoot, 'npm', 'pkg', 'get', 'peerDependencies'));
  // Some npm versions run `prepare` whatever they are told, which would rebuild `dist` under the other tests.
  const copy = folderWith();
  const contents = JSON.parse(await run(projectRoot, 'npm', 'pkg', 'get', 'files')).filter(
    (path) => !path.startsWith('!'),
  );
  for (const path of [...contents, 'package.json', 'README.md', 'LICENSE'])
    cpSync(join(projectRoot, path), join(copy, path), { recursive: true });
  await run(copy, 'npm', 'pkg', 'delete', 'scripts.prepare');
  const [{ filename, files }] = JSON.parse(await run(copy, 'npm', 'pack', '--json', '--pack-destination', packed));
  expect(files.map(({ path }) => path).filter((path) => /\.bytecode$|__pycache__|\.env$|\.troth\//.test(path))).toEqual(
    [],
  );
  await run(projectRoot, 'node_modules/.bin/publint', '--strict', join(packed, filename));

  const folder = await useFrom(join(packed, filename));
  const isClient = (path: string) => Object.keys(manifest).some((name) => path.includes(`node_modules/${name}/`));
  const { packages } = JSON.parse(readFileSync(join(folder, 'package-lock.json'), 'utf8'));
  expect(Object.keys(packages).filter((path) => isClient(`${path}/`))).toEqual([]);
  // A client that was bundled would be in no folder of its own either, but would not be imported by name.
  const chunks = files.filter(({ path }) => /^dist\/.*\.c?js$/.test(path));
  const code = chunks.map(({ path }) => readFileSync(join(copy, path), 'utf8')).join('\n');
  expect(Object.keys(manifest).filter((name) => !new RegExp(`(import|require)\\("${name}`).test(code))).toEqual([]);

  const needs = {
    'snowflake-sdk@3': { type: 'snowflake', account: 'a', host: '127.0.0.1', database: 'd', schema: 's' },
    '@databricks/sql@2': { type: 'databricks', host: '127.0.0.1', catalog: 'c', schema: 's' },
    '@google-cloud/bigquery@8': { type: 'bigquery', project: 'p', dataset: 'd' },
    '@azure/storage-blob@12': { type: 'azure', location: 'az://box/a.csv', format: 'csv' },
  };
  const env = {
    ...cleanEnv,
    DATACONTRACT_SNOWFLAKE_TOKEN: 'test-token',
    DATACONTRACT_DATABRICKS_TOKEN: 'test-token',
    DATACONTRACT_DATABRICKS_HTTP_PATH: '/sql',
    DATACONTRACT_BIGQUERY_API_ENDPOINT: 'http://127.0.0.1:1',
    DATACONTRACT_BIGQUERY_ACCOUNT_INFO_JSON_PATH: 'absent.json',
    DATACONTRACT_AZURE_ENDPOINT_URL: 'http://127.0.0.1:1/account',
  };
  for (const [client, server] of Object.entries(needs)) {
    const input = JSON.stringify(contractDocument(server, [{ name: 'a', properties: [{ name: 'id' }] }]));
    writeFileSync(join(folder, 'cloud.yaml'), input);
    const { status, stdout } = spawnSync('node_modules/.bin/troth', ['test', 'cloud.yaml'], { cwd: folder, env });
    expect([status, String(stdout)]).toEqual([2, expect.stringContaining(`npm install ${client}`)]);
  }
}, 300_000);

test('a clean run on a file loads no driver, though all are installed', async () => {
  const spy = "process.on('exit', () => console.error(JSON.stringify(Object.keys(require.cache))));";
  const env = { NODE_OPTIONS: `--require ${join(folderWith({ 'spy.cjs': spy }), 'spy.cjs')}` };
  const { code, stderr } = await troth(['test', join(projectRoot, 'examples/shipments/shipments.odcs.yaml')], { env });
  const loaded = JSON.parse(stderr).flatMap((path) => /node_modules\/(@[^/]+|[^/]+)/.exec(path)?.[1] ?? []);
  expect([code, [...new Set(loaded)]]).toEqual([0, []]);
});

test('the last commit installs from a git URL', () => useFrom(`git+file://${projectRoot}`), 400_000);
