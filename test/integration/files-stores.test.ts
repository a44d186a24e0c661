import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import * as azureSdk from '@azure/storage-blob';
import { AwsClient } from 'aws4fetch';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { pythonReaders } from '../../scripts/python-env.ts';
import { server as azuriteServer } from '../../scripts/servers/azurite.ts';
import { Settings } from '../../src/config/settings.ts';
import { DeltaTable } from '../../src/formats/delta/delta-table.ts';
import { stageRows } from '../../src/formats/delta/stage-rows.ts';
import { openData } from '../../src/formats/open-data.ts';
import { runContract } from '../../src/run/run-contract.ts';
import type { FileRequest } from '../../src/storage/data-file.ts';
import { LocalStore } from '../../src/storage/local-store.ts';
import { describeError } from '../../src/support/errors.ts';
import { mapLimited } from '../../src/support/map-limited.ts';
import { Scratch } from '../../src/support/scratch.ts';
import { contractDocument } from '../engines/test-engine.ts';
import { database, ids, write } from '../formats/delta/table-kit.ts';
import { loopbackCertificate, serve } from '../storage/loopback.ts';
import { contractFor, parquetRows, requestFor, scratch } from '../storage/request.ts';
import { cleanEnv, folderWith, troth } from '../support/cli.ts';
import { servers, startServers, uniqueName } from '../support/servers.ts';
import { listenForTest } from './engines/fronts.ts';

const bucket = uniqueName('files');
const { endpoint, accessKeyId, secretAccessKey, region } = servers.seaweedfs;
const { host, port, account, accountKey } = servers.azurite;
const s3 = new AwsClient({ accessKeyId, secretAccessKey, region, service: 's3' });
const connectionString = (credential: string, base = `http://${host}:${port}`) =>
  `DefaultEndpointsProtocol=http;AccountName=${account};${credential};BlobEndpoint=${base}/${account}`;

const stores = {
  s3: (secret: string) => ({ S3_ENDPOINT_URL: endpoint, S3_ACCESS_KEY_ID: accessKeyId, S3_SECRET_ACCESS_KEY: secret }),
  gs: (secret: string) => ({ GCS_ENDPOINT_URL: endpoint, GCS_KEY_ID: accessKeyId, GCS_SECRET: secret }),
  az: (secret: string) => ({ AZURE_CONNECTION_STRING: connectionString(`AccountKey=${secret}`) }),
};
const settingsOf = (values: Record<string, string>) =>
  new Settings(Object.fromEntries(Object.entries(values).map(([name, value]) => [`DATACONTRACT_${name}`, value])));
const contentOf = ({ files }: { files: { path: string }[] }) => files.map(({ path }) => readFileSync(path, 'utf8'));
const awkward = "t/city=S%C3%A3o/é +&'(1)#%.csv";

beforeAll(async () => {
  startServers('seaweedfs', 'azurite');
  const local = folderWith();
  const wide =
    'SELECT i AS id, md5(i::VARCHAR) AS a, {\'x\': -i} AS "My, struct", sha256(i::VARCHAR) AS b FROM range(400000) t(i)';
  await database.run(`COPY (${wide}) TO '${local}/wide.parquet' (COMPRESSION uncompressed)`);
  const table = new DeltaTable(new LocalStore(join(local, 'delta')));
  for (const id of [1, 2]) await write(table, `SELECT ${id} AS id, 'a b' AS p`, 'table', ['p']);
  const objects: [string, string | Buffer][] = [
    ...(await new LocalStore(local).list()).map(({ key }): [string, Buffer] => [key, readFileSync(join(local, key))]),
    ...[awkward, 't/b.csv', 't/o[1].csv', 't/_SUCCESS', 't/_temporary/x.csv', 'tt/c.csv'].map(
      (key): [string, string] => [key, key],
    ),
    ['stream/events', gzipSync('{}')],
  ];
  const container = new azureSdk.ContainerClient(connectionString(`AccountKey=${accountKey}`), bucket);
  await Promise.all([s3.fetch(`${endpoint}/${bucket}`, { method: 'PUT' }), container.create()]);
  await mapLimited(objects, 4, async ([key, body]) => {
    await s3.fetch(`${endpoint}/${bucket}/${key.split('/').map(encodeURIComponent).join('/')}`, {
      method: 'PUT',
      body,
    });
    await container.getBlockBlobClient(key).upload(body, Buffer.byteLength(body));
  });
  return () => container.delete();
});

describe.each([
  ['s3', secretAccessKey],
  ['gs', secretAccessKey],
  ['az', accountKey],
] as const)('%s://', (scheme, secret) => {
  const open = (key: string, more: Partial<FileRequest> = {}) =>
    openData(requestFor(`${scheme}://${bucket}/${key}`, { settings: settingsOf(stores[scheme](secret)), ...more }));

  test('an object, a prefix and a glob', async () => {
    expect(contentOf(await open(awkward))).toEqual([awkward]);
    expect(contentOf(await open('t/o[1].csv'))).toEqual(['t/o[1].csv']);
    for (const key of ['t', 't/', 't/**/*.csv'])
      expect(contentOf(await open(key))).toEqual(['t/b.csv', awkward, 't/o[1].csv']);
    expect(contentOf(await open('t*/?.csv'))).toEqual(['t/b.csv', 'tt/c.csv']);
    const [file] = (await open('t/city=*/*')).files;
    expect(file).toMatchObject({ name: `${scheme}://${bucket}/${awkward}`, partition: { city: 'São' } });
    expect(Math.abs(Date.now() - Number(file.modifiedAt))).toBeLessThan(600_000);
    expect((await open('stream/', { format: 'json' })).files[0].compression).toBe('gzip');
  });

  test('a contract runs against a partly fetched file', async () => {
    const type = { s3: 's3', gs: 'gcs', az: 'azure' }[scheme];
    const contract = contractFor({ type, location: `${scheme}://${bucket}/wide.parquet`, format: 'parquet' });
    const settings = settingsOf(stores[scheme](secret)).with({ TROTH_MAX_SCRATCH_GB: '0.01' });
    expect(await runContract(contract, { settings, samples: true })).toMatchObject({
      result: 'passed',
      datasets: [{ rowCount: 400000 }],
    });
  });

  test('a Delta table, declared or not', async () => {
    for (const format of ['delta', undefined])
      expect(await parquetRows(await open('delta', { format }))).toEqual([{ id: 2 }]);
  });

  test('of Parquet, only the wanted columns are fetched', async () => {
    const totals = 'count(*) AS n, sum(id) AS ids, sum("My, struct".x) AS xs';
    const expected = [{ n: '400000', ids: '79999800000', xs: '-79999800000' }];
    const whole = await open('wide.parquet');
    expect(await parquetRows(whole, `${totals}, count(DISTINCT b) AS bs`)).toEqual([{ ...expected[0], bs: '400000' }]);
    const partial = await open('*.parquet', { parquetColumns: ['ID', 'my, struct'] });
    expect(await parquetRows(partial, totals)).toEqual(expected);
    expect(statSync(partial.files[0].path).blocks * 512).toBeLessThan(whole.files[0].size / 5);
    await expect(parquetRows(partial, 'count(DISTINCT b)')).rejects.toThrow();
  });

  test('a missing object, a wrong key and too much data are errors', async () => {
    for (const key of ['absent.csv', 'absent/', 't/*.json'])
      await expect(open(key)).rejects.toMatchObject({ code: 'data-missing' });
    const wrong = btoa('not-the-right-one');
    const refusal = await open('t/b.csv', { settings: settingsOf(stores[scheme](wrong)) }).catch(describeError);
    expect(refusal).toMatch(/was refused \(HTTP 403/);
    expect(refusal).not.toContain(wrong);
    const small = {
      scratch: new Scratch(),
      settings: settingsOf(stores[scheme](secret)).with({ TROTH_MAX_SCRATCH_GB: '0.02' }),
    };
    onTestFinished(() => small.scratch.remove());
    await expect(open('wide.parquet', small)).rejects.toThrow('the limit is 0.02 GB');
    await open('wide.parquet', { ...small, parquetColumns: ['id'] });
  });
});

describe('S3', () => {
  const access = { options: {}, settings: settingsOf(stores.s3(secretAccessKey)), trusted: true };

  test('a listing of several pages', async () => {
    const { store } = await DeltaTable.open(`s3://${bucket}/many`, access);
    const names = Array.from({ length: 1100 }, (_, index) => `${1000 + index}.csv`);
    await mapLimited(names, 16, (name) => store.put(name, name));
    expect(contentOf(await openData(requestFor(store.location, access)))).toEqual(names);
    expect((await store.list('', '2097.csv')).map(({ key }) => key)).toEqual(['2098.csv', '2099.csv']);
  });

  test('a large file goes up and comes down in parts', async () => {
    const { store } = await DeltaTable.open(`s3://${bucket}/large`, access);
    const content = randomBytes(65 * 2 ** 20);
    await store.putFile('a', join(folderWith({ a: content }), 'a'));
    const [path] = await store.localPaths(await store.list(), scratch);
    await store.delete('a');
    expect(readFileSync(path).equals(content)).toBe(true);
  });

  test('a Delta table has one winner per version, and deltalake reads it', async () => {
    const location = `s3://${bucket}/lake/orders`;
    const table = await DeltaTable.open(location, access);
    for (let version = 0; version < 11; version++) {
      const base = await table.latest();
      const attempts = [1, 2, 3].map(async (writer) => {
        const rows = await stageRows(database, `SELECT ${version * 10 + writer} AS id, 'é/ +' AS p`, ['p']);
        return { rows, own: await DeltaTable.open(location, access) };
      });
      const outcomes = await Promise.allSettled(
        (await Promise.all(attempts)).map(({ rows, own }) => own.commit({ base, rows, replace: 'table' })),
      );
      const codes = outcomes.map((outcome) => (outcome.status === 'fulfilled' ? 'won' : outcome.reason.code));
      expect(codes.toSorted()).toEqual(['delta-conflict', 'delta-conflict', 'won']);
      expect(await ids(table)).toEqual([version * 10 + codes.indexOf('won') + 1]);
    }
    await table.restore(9);
    expect(await table.cleanUp({ retainMs: 0 })).toEqual({ oldestRetained: 11, deletedFiles: 10 });
    const storage = {
      endpoint,
      region,
      access_key_id: accessKeyId,
      secret_access_key: secretAccessKey,
      allow_http: 'true',
    };
    const script = `import deltalake, json, os
print(json.dumps(deltalake.DeltaTable("${location}", storage_options=${JSON.stringify(storage)}).to_pyarrow_table().to_pylist()), flush=True)
os._exit(0)`;
    const seen = execFileSync(join(pythonReaders(), 'python'), ['-W', 'ignore', '-c', script], {
      env: cleanEnv,
      encoding: 'utf8',
    });
    expect(JSON.parse(seen)).toEqual([{ id: (await ids(table, 9))[0], p: 'é/ +' }]);
  });
});

describe('Azure', () => {
  const open = (location: string, settings: Settings, more: Partial<FileRequest> = {}) =>
    openData(requestFor(location, { settings, ...more }));

  function signature() {
    const grant = {
      containerName: bucket,
      permissions: azureSdk.ContainerSASPermissions.parse('rl'),
      expiresOn: new Date(Date.now() + 600_000),
    };
    return azureSdk.generateBlobSASQueryParameters(grant, new azureSdk.StorageSharedKeyCredential(account, accountKey));
  }

  test('a shared access signature', async () => {
    const settings = settingsOf({ AZURE_CONNECTION_STRING: connectionString(`SharedAccessSignature=${signature()}`) });
    expect(contentOf(await open(`abfss://${bucket}@${account}.dfs.core.windows.net/tt`, settings))).toEqual([
      'tt/c.csv',
    ]);
  });

  test("a listing of several pages, without a Data Lake account's folders, after a fault and a cut", async () => {
    const container = new azureSdk.ContainerClient(connectionString(`AccountKey=${accountKey}`), bucket);
    for (const name of ['a', 'b', 'c']) await container.getBlockBlobClient(`lake/${name}.csv`).upload(`${name}123`, 4);
    await container.getBlockBlobClient('lake/empty.csv').upload('', 0, { metadata: { hdi_isfolder: 'true' } });
    const faults = ['busy', 'cut'];
    let pages = 0;
    const relay = await serve(async ({ url = '' }, response) => {
      const isListing = url.includes('comp=list');
      if (isListing && faults[0] === 'busy') return void response.writeHead(503).end(faults.shift());
      const reply = await fetch(`http://${host}:${port}${url}${isListing ? '&maxresults=2' : ''}`);
      const body = await reply.text();
      response.writeHead(reply.status, Object.fromEntries(reply.headers));
      if (isListing) pages++;
      if (isListing || !faults.shift()) response.end(body);
      else response.write(body.slice(0, 2), () => response.destroy());
    });
    const settings = settingsOf({ AZURE_ENDPOINT_URL: `${relay}/${account}`, AZURE_SAS_TOKEN: `?${signature()}` });
    expect(contentOf(await open(`az://${bucket}/lake/`, settings))).toEqual(['a123', 'b123', 'c123']);
    expect([faults, pages]).toEqual([[], 2]);
  });

  test("a fetched contract's endpoint gets no credentials", async () => {
    const sent: unknown[] = [];
    const endpointUrl = await serve(({ url, headers }, response) => {
      sent.push(url, headers);
      response.writeHead(403).end();
    });
    const settings = settingsOf({ AZURE_STORAGE_ACCOUNT: account, AZURE_STORAGE_ACCOUNT_KEY: accountKey });
    const refusal = open(`az://${bucket}/*.csv`, settings, {
      options: { endpointUrl: `${endpointUrl}/${account}` },
      trusted: false,
    });
    expect(await refusal.catch(describeError)).toContain('TROTH_TRUSTED_HOSTS');
    expect(sent).toEqual([
      expect.stringContaining(bucket),
      expect.not.objectContaining({ authorization: expect.anything() }),
    ]);
  });

  test('a service principal', async () => {
    // Azurite takes tokens only over TLS, so this test runs one of its own.
    const cwd = folderWith();
    const { cert, key } = loopbackCertificate();
    const { command, args, env } = azuriteServer.launch(azuriteServer.install(), cwd);
    const flags = [
      ...args.filter((flag) => !flag.startsWith('--blobPort')),
      '--blobPort=0',
      '--oauth=basic',
      `--cert=${cert}`,
      `--key=${key}`,
    ];
    const child = spawn(command, flags, { cwd, env: { ...cleanEnv, ...env } });
    onTestFinished(() => void child.kill('SIGKILL'));
    const base = await new Promise<string>((resolve, reject) => {
      child.once('exit', reject).stdout.on('data', (line) => {
        const url = /listens on (\S+)/.exec(line)?.[1];
        if (url) resolve(url);
      });
    });
    const ca = readFileSync(cert);
    const agentOptions = { requestOptions: {}, tlsOptions: { ca } };
    const container = new azureSdk.ContainerClient(
      connectionString(`AccountKey=${accountKey}`, base),
      bucket,
      agentOptions,
    );
    await container.create();
    await container.getBlockBlobClient('a.csv').upload('id\n1', 4);

    const now = Math.floor(Date.now() / 1000);
    const claims = {
      aud: 'https://storage.azure.com',
      iss: 'https://sts.windows.net/tenant/',
      iat: now - 60,
      nbf: now - 60,
      exp: now + 3600,
    };
    const token = [{ alg: 'HS256', typ: 'JWT' }, claims, 'unchecked']
      .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
      .join('.');
    let signIns = 0;
    const entra = createServer({ cert: ca, key: readFileSync(key) }, async (request, response) => {
      const reply = (status: number, body: object) =>
        response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
      const tenant = `https://${request.headers.host}/tenant`;
      if (request.url === '/tenant/v2.0/.well-known/openid-configuration') {
        return reply(200, {
          issuer: `${tenant}/v2.0`,
          authorization_endpoint: `${tenant}/oauth2/v2.0/authorize`,
          token_endpoint: `${tenant}/oauth2/v2.0/token`,
          jwks_uri: `${tenant}/discovery/v2.0/keys`,
        });
      }
      signIns++;
      const form = new URLSearchParams(await text(request));
      if (form.get('client_secret') === 'right&secret') reply(200, { access_token: token, expires_in: 3599 });
      else reply(401, { error: 'invalid_client' });
    });
    const AZURE_AUTHORITY_HOST = `https://127.0.0.1:${await listenForTest(entra)}`;
    const server = { type: 'azure', location: `az://${bucket}/*.csv`, format: 'csv' };
    const contract = contractDocument(server, [{ name: 'a', properties: [{ name: 'id', required: true }] }]);
    // In a process of its own, since Node reads which certificates to trust as it starts.
    const signIn = (secret: string) =>
      troth(['test', 'a.yaml'], {
        cwd: folderWith({ 'a.yaml': JSON.stringify(contract) }),
        env: {
          NODE_EXTRA_CA_CERTS: cert,
          AZURE_AUTHORITY_HOST,
          DATACONTRACT_AZURE_ENDPOINT_URL: `${base}/${account}`,
          DATACONTRACT_AZURE_TENANT_ID: 'tenant',
          DATACONTRACT_AZURE_CLIENT_ID: 'app',
          DATACONTRACT_AZURE_CLIENT_SECRET: secret,
        },
      });
    expect(await signIn('right&secret')).toMatchObject({ code: 0, stdout: expect.stringContaining('PASSED') });
    expect(signIns).toBe(1);
    const { code, stdout, stderr } = await signIn('wrong-secret');
    expect([code, stdout]).toEqual([2, expect.stringMatching(/could not sign in to Microsoft Entra: invalid_client/)]);
    expect(stdout + stderr).not.toContain('wrong-secret');
  });
});
