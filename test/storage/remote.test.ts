import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { openFiles } from '../../src/formats/open-files.ts';
import { runContract } from '../../src/run/run-contract.ts';
import type { FileRequest } from '../../src/storage/data-file.ts';
import { openObjectStore } from '../../src/storage/open-store.ts';
import { parseAzureLocation } from '../../src/storage/remote/azure-service.ts';
import { describeError } from '../../src/support/errors.ts';
import { zipOf } from '../formats/zip-kit.ts';
import { folderWith } from '../support/cli.ts';
import { serve } from './loopback.ts';
import { contractFor, requestFor } from './request.ts';

const open = (location: string, values: Record<string, string> = {}, more: Partial<FileRequest> = {}) =>
  openFiles(requestFor(location, { settings: new Settings(values), ...more }));
const textOf = ({ files }: { files: { path: string }[] }) =>
  files.map(({ path }) => readFileSync(path, 'utf8')).join('');
const failureOf = (attempt: Promise<unknown>) => attempt.then(() => 'no failure', describeError);
const csv = 'id\n1\n2\n';

function cutShort(response: ServerResponse) {
  response.writeHead(200, { 'content-length': csv.length }).write(csv.slice(0, 5), () => response.destroy());
}

describe('HTTP', () => {
  test.each([
    ['/a.CSV?x=1', {}, csv, 'csv'],
    ['/export', { 'content-type': 'text/csv', 'content-encoding': 'gzip' }, gzipSync(csv), 'csv'],
    ['/export', { 'content-disposition': 'attachment; filename="a b.zip"' }, zipOf({ 'a.csv': csv }), 'csv'],
    ['/v1/orders', { 'content-type': 'text/plain' }, csv, 'json'],
  ])('%s with %o', async (path, headers, body, format) => {
    const set = await open((await serve((_, response) => response.writeHead(200, headers).end(body))) + path);
    expect([set.format, textOf(set)]).toEqual([format, csv]);
  });

  test('every linked page is read, and a page at another origin gets no credentials', async () => {
    const seen: unknown[] = [];
    const other = await serve((request, response) => {
      seen.push(request.headers.authorization);
      response.end('id\n3\n');
    });
    const links: Record<string, string> = { '/a.csv': '?p=2', '/a.csv?p=2': `${other}/c`, '/loop.csv': 'loop.csv' };
    const base = await serve((request, response) => {
      seen.push(request.headers.authorization);
      response.writeHead(200, { link: `</z>; rel="last", <${links[request.url ?? '']}>; rel="next"` }).end(csv);
    });
    expect(textOf(await open(`${base.replace('//', '//u:p@')}/a.csv`))).toBe(`${csv}${csv}id\n3\n`);
    expect(seen).toEqual(['Basic dTpw', 'Basic dTpw', undefined]);
    await expect(open(`${base}/loop.csv`)).rejects.toThrow('link in a circle');
  });

  test('a busy server and a short reply are tried again, and a reply that stays short is an error', async () => {
    const replies = [(response: ServerResponse) => response.writeHead(503, { 'retry-after': '0' }).end(), cutShort];
    expect(
      textOf(
        await open(`${await serve((_, response) => (replies.shift() ?? (() => response.end(csv)))(response))}/a.csv`),
      ),
    ).toBe(csv);
    await expect(open(`${await serve((_, response) => cutShort(response))}/a.csv`)).rejects.toThrow(
      'failed: other side closed',
    );
  });

  test('credentials go to the named origin only, per server, and not for a fetched contract', async () => {
    const seen: unknown[] = [];
    const record = ({ headers }: IncomingMessage) => seen.push([headers.authorization, headers['x-api-key']]);
    const elsewhere = await serve((request, response) => record(request) && response.end('[]'));
    const url = await serve((request, response) => {
      record(request);
      response.writeHead(request.headers.authorization ? 302 : 401, { location: elsewhere }).end();
    });
    const values = {
      DATACONTRACT_API_HEADER_AUTHORIZATION: 'Bearer general',
      DATACONTRACT_API_EU_1_HEADER_AUTHORIZATION: 'Bearer own-one',
      API_KEY: 'key-1234',
    };
    const server = { serverName: 'eu-1', options: { headers: { 'X-Api-Key': '${API_KEY}' } } };
    await open(url, values, server);
    expect(await failureOf(open(url, values, { ...server, trusted: false }))).toContain('TROTH_TRUSTED_HOSTS');
    await open(url, { ...values, TROTH_TRUSTED_HOSTS: 'x, 127.0.0.1' }, { serverName: 'us', trusted: false });
    const none = [undefined, undefined];
    expect(seen).toEqual([
      ['Bearer own-one', 'key-1234'],
      none,
      [undefined, '${API_KEY}'],
      ['Bearer general', undefined],
      none,
    ]);
  });

  test('errors name the cause and no secret', async () => {
    const url = await serve(({ url: path = '' }, response) => {
      if (path.startsWith('/loop')) response.writeHead(302, { location: path }).end();
      else response.writeHead(path.startsWith('/login') ? 200 : 404, { 'content-type': 'text/html' }).end('<html>');
    });
    const withSecrets = `${url.replace('//', '//ann:open-sesame@')}/a.csv?token=abc123`;
    expect(await failureOf(open(withSecrets))).toBe(`${url}/a.csv?token=*** answered HTTP 404`);
    expect(await failureOf(open(`${url}/login`))).toContain('a web page');
    expect(await failureOf(open(`${url}/loop`))).toContain('redirects more than');
    expect(await failureOf(open('ftp://127.0.0.1/a.csv'))).toContain('s3://');
  });
});

describe('S3', () => {
  const keys = { DATACONTRACT_S3_ACCESS_KEY_ID: 'OWNKEY', DATACONTRACT_S3_SECRET_ACCESS_KEY: 'own-secret' };
  afterEach(() => vi.unstubAllEnvs());

  /** The key id that a request for an object is signed with. */
  async function signerOf(values: Record<string, string>, more: Partial<FileRequest> = {}) {
    let signer: string | undefined;
    const endpointUrl = await serve(({ headers }, response) => {
      signer = /Credential=(\w+)/.exec(headers.authorization ?? '')?.[1];
      response.writeHead(200, { 'content-length': csv.length }).end(csv);
    });
    await open('s3://b/a.csv', values, { options: { endpointUrl }, ...more });
    return signer;
  }

  test('credentials are taken in the standard order', async () => {
    const home = folderWith({
      credentials: '[team]\naws_access_key_id = PROFILEKEY\naws_secret_access_key = profile-secret\n',
    });
    for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) vi.stubEnv(name, undefined);
    vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'true');
    vi.stubEnv('AWS_SHARED_CREDENTIALS_FILE', join(home, 'credentials'));
    vi.stubEnv('AWS_CONFIG_FILE', join(home, 'config'));
    const aws = { AWS_ACCESS_KEY_ID: 'ENVKEY', AWS_SECRET_ACCESS_KEY: 'env-secret' };
    const perServer = { DATACONTRACT_S3_EU_ACCESS_KEY_ID: 'EUKEY', DATACONTRACT_S3_EU_SECRET_ACCESS_KEY: 'eu-secret' };
    expect(await signerOf({ ...aws, ...keys, ...perServer }, { serverName: 'eu' })).toBe('EUKEY');
    expect(await signerOf({ ...aws, ...keys })).toBe('OWNKEY');
    expect(await signerOf(aws)).toBe('ENVKEY');
    expect(await signerOf({ AWS_PROFILE: 'team' })).toBe('PROFILEKEY');
    expect(await signerOf({})).toBeUndefined();
    expect(await signerOf({ ...aws, ...keys }, { trusted: false })).toBeUndefined();
    await expect(signerOf({ AWS_PROFILE: 'absent' })).rejects.toThrow('profile absent');
    await expect(signerOf({ DATACONTRACT_S3_ACCESS_KEY_ID: 'HALF' })).rejects.toThrow('SECRET_ACCESS_KEY is not set');

    const role = {
      AccessKeyId: 'ROLEKEY',
      SecretAccessKey: 'role-secret',
      Token: 'role-token',
      Expiration: '2100-01-01T00:00:00Z',
    };
    vi.stubEnv('AWS_CONTAINER_CREDENTIALS_FULL_URI', await serve((_, response) => response.end(JSON.stringify(role))));
    expect(await signerOf({})).toBe('ROLEKEY');
  });

  test("a fetched contract's endpoint gets no credentials, even for data that the user names", async () => {
    const signatures = new Set();
    const endpointUrl = await serve(({ headers }, response) => {
      signatures.add(headers.authorization);
      response.writeHead(200, { 'content-length': csv.length }).end(csv);
    });
    const contract = contractFor({ type: 's3', location: 's3://b/other.csv', endpointUrl });
    contract.origin.fetched = true;
    const run = await runContract(contract, { data: 's3://b/a.csv', settings: new Settings(keys) });
    expect([run.result, ...signatures]).toEqual(['passed', undefined]);
  });

  test("the bucket's own region is followed", async () => {
    const endpointUrl = await serve(({ headers }, response) => {
      const status = headers.authorization?.includes('/eu-west-1/') ? 200 : 301;
      response.writeHead(status, { 'x-amz-bucket-region': 'eu-west-1', 'content-length': csv.length }).end(csv);
    });
    expect(textOf(await open('s3://b/a.csv', keys, { options: { endpointUrl } }))).toBe(csv);
  });

  test.each([
    ['cut short', cutShort, 'other side closed'],
    ['shorter than listed', (response: ServerResponse) => response.end('id\n'), 'changed while'],
    ['replaced', (response: ServerResponse) => response.writeHead(412).end(), 'changed while'],
  ])('an object that is %s is an error', async (_, reply, message) => {
    const endpointUrl = await serve(({ method }, response) =>
      method === 'HEAD' ? response.writeHead(200, { 'content-length': csv.length }).end() : reply(response),
    );
    await expect(open('s3://b/a.csv', keys, { options: { endpointUrl } })).rejects.toThrow(message);
  });

  test.each(['<html></html>', '<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>'])(
    '%s is no listing',
    async (body) => {
      const endpointUrl = await serve((_, response) => response.end(body));
      await expect(open('s3://b/*.csv', keys, { options: { endpointUrl } })).rejects.toThrow('not a complete listing');
    },
  );

  test('a store that ignores conditions is not committed to', async () => {
    const endpointUrl = await serve((request, response) => request.resume().on('end', () => response.end()));
    const store = await openObjectStore('s3://b/t', {
      options: { endpointUrl },
      settings: new Settings(keys),
      trusted: true,
    });
    await expect(store.putIfAbsent('a', 'x')).rejects.toThrow('ignores conditional writes');
  });
});

test.each([
  ['az://box/a/b.csv', undefined],
  ['abfss://box@shop.dfs.core.windows.net/a/b.csv', 'shop.blob.core.windows.net'],
  ['abfss://shop.dfs.core.windows.net/box/a/b.csv', 'shop.blob.core.windows.net'],
  ['https://shop.blob.core.windows.net/box/a/%62.csv', 'shop.blob.core.windows.net'],
])('the Azure location %s', (location, host) => {
  expect(parseAzureLocation(location)).toMatchObject({ host, container: 'box', key: 'a/b.csv' });
});
