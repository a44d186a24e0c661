import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { int64, tableFromArrays, tableToIPC } from '@uwdata/flechette';
import { expect, test } from 'vitest';
import { parseContract } from '../../src/contract/read-contract.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { cleanEnv, folderWith, trothBin } from '../support/cli.ts';

const document = (path: string) =>
  JSON.stringify({
    apiVersion: 'v3.1.0',
    kind: 'DataContract',
    id: 'orders',
    version: '1.0.0',
    status: 'active',
    servers: [{ server: 'local', type: 'local', format: 'parquet', path }],
    schema: [
      {
        name: 'orders',
        properties: [{ name: 'id', logicalType: 'integer', logicalTypeOptions: { maximum: 2 ** 53 } }],
      },
    ],
  });
const table = tableFromArrays({ id: [1n, 2n ** 53n + 1n] }, { types: { id: int64() } });
const stream = tableToIPC(table, { format: 'stream' });

function runOnFile(name: string, bytes: Uint8Array) {
  const data = join(folderWith({ [name]: bytes }), name);
  return runContract(parseContract(document('unused'), { location: 'orders.yaml' }), { data, samples: true });
}

test.for(['file', 'stream'] as const)(
  'an Arrow %s keeps every digit, and one that is cut off is an error',
  async (format) => {
    const bytes = tableToIPC(table, { format });
    expect((await runOnFile('orders.arrow', bytes)).checks.at(-1)).toMatchObject({
      result: 'failed',
      failedSamples: [{ id: '9007199254740993' }],
      sampleLocations: [{ row: 2 }],
    });
    const cut = await runOnFile('orders.feather', bytes.subarray(0, -8));
    expect([cut.result, cut.checks[0]?.reason]).toEqual(['error', expect.stringMatching(/orders.feather .* cut off/)]);
  },
);

function pipe(input: string | Uint8Array, ...args: string[]) {
  const cwd = folderWith({ 'orders.yaml': document('-') });
  const command = [trothBin, 'test', 'orders.yaml', '--json', ...args];
  return JSON.parse(spawnSync(process.execPath, command, { cwd, input, env: cleanEnv, encoding: 'utf8' }).stdout);
}

test.for([
  ['CSV', 'id\n1\n9007199254740993\n'],
  ['packed NDJSON', gzipSync('{"id": 1}\n{"id": 9007199254740993}\n')],
  ['Arrow', stream],
] as const)('--data - tells %s by its first bytes', ([, input]) => {
  const { result, datasets } = pipe(input, '--data', '-');
  expect([result, datasets]).toMatchObject(['failed', [{ location: '<stdin>', rowCount: 2 }]]);
});

test('an empty stdin is an error, and a contract cannot ask for stdin', () => {
  expect(pipe('', '--data', '-').checks[0].reason).toBe('Nothing was piped to stdin');
  expect(pipe('id\n1\n').result).toBe('error');
});
