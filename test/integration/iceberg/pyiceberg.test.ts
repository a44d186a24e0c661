import { execFile } from 'node:child_process';
import { cpSync, readFileSync, rmSync, truncateSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { AwsClient } from 'aws4fetch';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { pyIceberg } from '../../../scripts/python-env.ts';
import { Settings } from '../../../src/config/settings.ts';
import { parseConnection } from '../../../src/connections/connection-types.ts';
import { connectServer } from '../../../src/connections/contract-server.ts';
import { openData } from '../../../src/formats/open-data.ts';
import { inferContract } from '../../../src/infer/infer-contract.ts';
import { runContract } from '../../../src/run/run-contract.ts';
import type { FileRequest } from '../../../src/storage/data-file.ts';
import { walkFolder } from '../../../src/storage/walk-folder.ts';
import { contractFor, requestFor } from '../../storage/request.ts';
import { folderWith } from '../../support/cli.ts';
import { servers, startServers, uniqueName } from '../../support/servers.ts';
import { rowsOf } from './kit.ts';

const folder = folderWith();
const python = async (...args: string[]) => (await promisify(execFile)(join(pyIceberg(), 'python'), args)).stdout;
const at = (name: string) => join(folder, 'shop', name);
const read = async (location: string, more?: Partial<FileRequest>) =>
  rowsOf(await openData(requestFor(location, more)));
const ids = async (...args: Parameters<typeof read>) =>
  ((await read(...args)) as { id: number }[]).map(({ id }) => id).sort((a, b) => a - b);
let written: { metadata: string; first: string; firstAt: number };

beforeAll(async () => {
  written = JSON.parse(await python(join(import.meta.dirname, 'write_with_pyiceberg.py'), folder));
}, 300_000);

test('the current snapshot, and an earlier one by its id or its time', async () => {
  expect(await ids(at('orders'))).toEqual([1, 3, 4, 15]);
  expect(await read(written.metadata)).toContainEqual({ id: 1, town: 'city 1' });
  for (const options of [{ versionAsOf: written.first }, { timestampAsOf: new Date(written.firstAt).toISOString() }]) {
    expect(await ids(at('orders'), { options })).toEqual([1, 2, 2, 3]);
    expect(await read(at('orders'), { options })).toContainEqual({ id: 1, city: 'city 1' });
  }
  for (const options of [{ versionAsOf: 'constructor' }, { timestampAsOf: '2001-01-01' }])
    await expect(read(at('orders'), { options })).rejects.toMatchObject({ code: 'iceberg-snapshot-missing' });
});

test('infer gives each type, and a contract that passes', async () => {
  const { contract, text: yaml } = await inferContract(at('typed'));
  expect(yaml).toContain('format: iceberg');
  expect((await runContract(contract)).result).toBe('passed');
  expect(await read(at('typed'))).toMatchObject([
    {
      at: '2026-01-31 09:30:00.123456',
      zoned: '2026-01-31 09:30:00.123456+00',
      clock: '09:30:00.123456',
      amount: 1.5,
      bytes: 'ab',
      key: expect.stringMatching(/^0{8}-.*1$/),
    },
  ]);
});

test('a table that was never written to has its columns', async () => {
  expect(await read(at('empty'))).toEqual([]);
  expect((await runContract(contractFor({ type: 'local', path: at('empty'), format: 'iceberg' }))).result).toBe(
    'passed',
  );
});

test('files without ids are read by the name mapping, and outside the folder only where that is allowed', async () => {
  await expect(read(at('added'))).rejects.toMatchObject({ code: 'path-not-allowed' });
  const settings = new Settings({ DATACONTRACT_ICEBERG_EXTRA_LOCATIONS: join(folder, 'outside') });
  expect(await read(at('added'), { settings })).toEqual([
    { id: 7, town: 'city 1' },
    { id: 8, town: 'city 0' },
  ]);
});

test('a folder in which a table was dropped and made again is not guessed at', async () => {
  await expect(read(at('again'))).rejects.toThrow('more than one table');
});

test('a copy reads its own files, and each one that is lost or cut is an error or does not matter', async () => {
  const needed = walkFolder(at('orders')).filter((path) => !path.endsWith('.json'));
  let errors = 0;
  for (const path of needed) {
    for (const damage of [rmSync, (file: string) => truncateSync(file, readFileSync(file).length - 20)]) {
      const copy = folderWith();
      cpSync(at('orders'), copy, { recursive: true });
      damage(join(copy, path));
      const outcome = await ids(copy).catch((error) => error.code);
      expect([[1, 3, 4, 15], 'data-missing', 'data-unreadable']).toContainEqual(outcome);
      if (typeof outcome === 'string') errors++;
    }
  }
  expect(errors).toBeGreaterThanOrEqual(12);
});

describe('through a REST catalog that lends keys to a store', () => {
  const { endpoint, region, accessKeyId, secretAccessKey } = servers.seaweedfs;
  const bucket = uniqueName('iceberg');
  const config = { 's3.endpoint': endpoint, 's3.access-key-id': accessKeyId, 's3.secret-access-key': secretAccessKey };
  const catalog = createServer(async (request, response) => {
    const answer = (status: number, body: string) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(body);
    const form = new URLSearchParams(await text(request));
    if (
      request.url === '/api/v1/oauth/tokens' &&
      `${form.get('client_id')} ${form.get('client_secret')}` === 'me s3:cret'
    )
      return answer(200, '{"access_token": "lent-token", "token_type": "bearer"}');
    if (
      !/^(Bearer lent-token|AWS4-HMAC-SHA256 Credential=testkey\/\d+\/eu-west-1\/glue\/.*)$/.test(
        request.headers.authorization ?? '',
      )
    )
      return answer(401, '{"error": {"message": "Who are you?"}}');
    if (request.url === '/api/v1/config?warehouse=main')
      return answer(200, '{"defaults": {}, "overrides": {"prefix": "ws/1"}}');
    if (!request.url?.startsWith('/api/v1/ws/1/namespaces/a%1Fb/tables/orders'))
      return answer(404, '{"error": {"message": "No such table"}}');
    const metadata = readFileSync(written.metadata, 'utf8');
    return answer(
      200,
      `{"metadata-location": "${written.metadata}", "metadata": ${metadata}, "config": ${JSON.stringify(config)}}`,
    );
  });
  let catalogUrl: string;
  const contract = (table?: string) =>
    contractFor({ type: 'iceberg', catalog: 'c', catalogUrl, namespace: 'a.b', warehouse: 'main' }, table);
  const run = (values: Record<string, string>, tested = contract()) =>
    runContract(tested, { settings: new Settings(values) });
  const credential = { DATACONTRACT_ICEBERG_CREDENTIAL: 'me:s3:cret' };

  beforeAll(async () => {
    await new Promise<void>((resolve) => catalog.listen(0, '127.0.0.1', resolve));
    catalogUrl = `http://127.0.0.1:${(catalog.address() as AddressInfo).port}/api`;
    startServers('seaweedfs');
    await new AwsClient({ accessKeyId, secretAccessKey, region, service: 's3' }).fetch(`${endpoint}/${bucket}`, {
      method: 'PUT',
    });
    const write = `
import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog
catalog = SqlCatalog("s3", uri="sqlite:///:memory:", warehouse="s3://${bucket}", **${JSON.stringify({ ...config, 's3.region': region })})
catalog.create_namespace("shop")
table = catalog.create_table("shop.orders", pa.schema([("id", pa.int64())]))
table.append(pa.table({"id": [1, 2, 2]}))
table.delete("id = 2")
print(table.metadata.model_dump_json(), file=open("${folder}/remote.json", "w"))`;
    await python('-c', write);
    written.metadata = join(folder, 'remote.json');
  }, 300_000);
  afterAll(() => catalog.close());

  test("PyIceberg's own client takes the stand-in for a catalog", async () => {
    const load = `RestCatalog("c", uri="${catalogUrl}", warehouse="main", credential="me:s3:cret", **{"s3.region": "${region}"}).load_table("a.b.orders")`;
    expect(
      await python('-c', `from pyiceberg.catalog.rest import RestCatalog\nprint(${load}.scan().to_arrow().num_rows)`),
    ).toBe('1\n');
  });

  test('a credential, a token or a signature signs in', async () => {
    const signed = {
      DATACONTRACT_ICEBERG_SIGNING_NAME: 'glue',
      DATACONTRACT_S3_REGION: 'eu-west-1',
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
    };
    for (const values of [credential, { DATACONTRACT_ICEBERG_TOKEN: 'lent-token' }, signed])
      expect((await run(values)).result).toBe('passed');
    expect((await inferContract({ contract: contract() }, { settings: new Settings(credential) })).rowCounts).toEqual({
      orders: 1,
    });
  });

  test('a stored connection supplies the catalog', async () => {
    const connection = parseConnection('iceberg', { catalog_url: catalogUrl, credential: 'me:s3:cret' });
    const fetched = { ...contract(), origin: { ...contract().origin, fetched: true } };
    expect((await run(connectServer(fetched.servers[0] as never, connection).values as never, fetched)).result).toBe(
      'passed',
    );
    expect(JSON.stringify(await run(credential, fetched))).toContain('Your credentials were not sent');
  });

  test("a refusal and a missing table are errors in the catalog's words", async () => {
    expect(JSON.stringify(await run({}))).toContain('answered 401');
    expect(JSON.stringify(await run(credential, contract('other')))).toContain('There is no table a.b.other');
  });

  test('the same table is found by its folder in the store', async () => {
    const settings = new Settings({
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
      AWS_ENDPOINT_URL: endpoint,
    });
    expect(await ids(`s3://${bucket}/shop/orders`, { settings })).toEqual([1]);
  });
});
