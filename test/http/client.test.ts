import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { type AddressInfo, connect, Socket } from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { ScopedSettings } from '../../src/config/scoped-settings.ts';
import { Settings } from '../../src/config/settings.ts';
import { send } from '../../src/http/client.ts';
import { guardingNetwork } from '../../src/http/network-guard.ts';
import { proxyFor } from '../../src/http/proxy.ts';
import { sendFollowing } from '../../src/http/redirects.ts';
import { withRetries } from '../../src/http/retry.ts';
import { postJson } from '../../src/notify/post-json.ts';
import { openObjectStore } from '../../src/storage/open-store.ts';
import { findAwsKeys } from '../../src/storage/remote/s3-credentials.ts';
import { serve } from '../storage/loopback.ts';
import { selfSignedCertificate } from '../support/certificate.ts';
import { folderWith } from '../support/cli.ts';

// No name is really looked up: `inside.test` is on loopback, and the others are known only to the proxy.
vi.mock('node:dns/promises', () => ({
  lookup: async (host) => (host === 'inside.test' ? [{ address: '127.0.0.1' }] : Promise.reject(new Error('unknown'))),
}));

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined);
});
afterEach(() => vi.unstubAllEnvs());

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

// The test's proxy runs in this process, where the guard would see its sockets too.
const unguardedConnect = Socket.prototype.connect;

/** Answers plain requests itself, and leads every tunnel to that port on loopback. */
async function startProxy(answer = 'from the proxy') {
  const asked: string[] = [];
  const logins: string[] = [];
  const onEnd = [];
  const note = ({ method, url, headers }) => {
    asked.push(`${method} ${url}`);
    logins.push(headers['proxy-authorization']);
  };
  const server = createServer((request, response) => {
    note(request);
    response.end(answer);
  }).on('connect', (request, client) => {
    note(request);
    const target = unguardedConnect.call(new Socket(), Number(request.url.split(':').at(-1)), '127.0.0.1', () => {
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      client.pipe(target).pipe(client);
    });
    for (const socket of [client, target]) onEnd.push(socket.on('error', () => {}));
  });
  onTestFinished(() => void onEnd.map((socket) => socket.destroy()));
  const port = await listen(server);
  for (const name of ['HTTP_PROXY', 'HTTPS_PROXY']) vi.stubEnv(name, `http://troth:proxy-secret@127.0.0.1:${port}`);
  return { asked, logins, port };
}

const textAt = async (url, request?) => (await sendFollowing(url, request)).text();

describe('the client', () => {
  test('decodes a reply unless its bytes are wanted', async () => {
    const packed = gzipSync('a,b');
    const url = await serve((_, response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(packed));
    expect(await textAt(url)).toBe('a,b');
    expect(Buffer.from(await (await send(url, { raw: true })).arrayBuffer())).toEqual(packed);
  });

  test('fails on a reply that is cut short or falls silent', async () => {
    const url = await serve((request, response) => {
      response
        .writeHead(200, { 'content-length': 10 })
        .write('abc', () => request.url === '/cut' && response.destroy());
    });
    await expect(textAt(`${url}/cut`)).rejects.toThrow();
    await expect(textAt(url, { idleTimeoutMs: 50 })).rejects.toThrow('no answer within 0.05 s');
  });

  test.each([
    [403, { 'retry-after': '0' }, 'rows'],
    [403, { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1700000000' }, 'rows'],
    [429, { 'ratelimit-remaining': '0', 'ratelimit-reset': '0' }, 'rows'],
    [403, { 'x-ratelimit-remaining': '41', 'x-ratelimit-reset': '0' }, 'refused'],
  ])('waits out a rate limit, and nothing else: %i %j', async (status, headers, text) => {
    let requests = 0;
    const url = await serve((_, response) =>
      requests++ === 0 ? response.writeHead(status, headers).end('refused') : response.end('rows'),
    );
    const read = (response) => response.text();
    expect(await withRetries(url, () => send(url), read, { firstDelayMs: 1e6 })).toBe(text);
  });

  test('takes headers and a body through a redirect only within the origin', async () => {
    const echo = async (request, response) => {
      const body = (await request.toArray()).join('');
      response.end(`${request.method} ${request.headers.authorization} ${body}`);
    };
    const other = await serve(echo);
    const home = await serve((request, response) => {
      const [, status, where] = request.url.split('/');
      if (status === 'echo') return echo(request, response);
      response.writeHead(Number(status), { location: where === 'away' ? other : '/echo' }).end();
    });
    const post = { method: 'POST', headers: { authorization: 'key' }, body: 'rows' };
    expect(await textAt(`${home}/307`, post)).toBe('POST key rows');
    expect(await textAt(`${home}/303`, post)).toBe('GET key ');
    expect(await textAt(`${home}/307/away`, post)).toBe('POST undefined ');
  });
});

describe('a proxy', () => {
  test.each([
    ['http://data.test', '', true],
    ['http://localhost:8000', '', false],
    ['http://127.0.0.2', '', false],
    ['http://[::1]', '', false],
    ['https://data.test', '*', false],
    ['https://a.data.test', 'other.test, DATA.test', false],
    ['https://a.data.test', '.data.test', false],
    ['https://metadata.test', 'data.test', true],
    ['https://data.test', 'data.test:443', false],
    ['https://data.test', 'data.test:80', true],
    ['https://192.0.2.7', '<local>,192.0.2.0/24', false],
    ['https://192.0.2.7', '2.7', true],
  ])('%s with NO_PROXY=%s', (url, exemptions, isProxied) => {
    for (const name of ['http_proxy', 'HTTPS_PROXY']) vi.stubEnv(name, 'proxy.test:3128');
    vi.stubEnv('NO_PROXY', exemptions);
    expect(proxyFor(new URL(url))?.href).toBe(isProxied ? 'http://proxy.test:3128/' : undefined);
  });

  test('carries HTTPS in a tunnel, and the certificate is still checked', async () => {
    const proxy = await startProxy();
    const { cert, key } = selfSignedCertificate(folderWith(), 'DNS:data.test');
    const port = await listen(createTlsServer({ cert, key }, (_, response) => response.end('rows')));
    expect(await textAt(`https://data.test:${port}`, { tls: { ca: cert } })).toBe('rows');
    expect(proxy.asked).toEqual([`CONNECT data.test:${port}`]);
    expect(proxy.logins).toEqual([`Basic ${btoa('troth:proxy-secret')}`]);
    await expect(textAt(`https://data.test:${port}`)).rejects.toThrow('self-signed');
    await expect(textAt(`https://other.test:${port}`, { tls: { ca: cert } })).rejects.toThrow('altnames');
  });

  test('carries alerts and S3', async () => {
    const proxy = await startProxy();
    await postJson('http://hooks.test/alert', '{}');
    const settings = new Settings({
      DATACONTRACT_S3_ENDPOINT_URL: 'http://s3.test',
      DATACONTRACT_S3_ACCESS_KEY_ID: 'test-key',
      DATACONTRACT_S3_SECRET_ACCESS_KEY: 'test-secret',
    });
    const store = await openObjectStore('s3://lake/a', { options: {}, settings, trusted: true });
    expect(String(await store.get('b.csv'))).toBe('from the proxy');
    expect(proxy.asked).toEqual(['POST http://hooks.test/alert', 'GET http://s3.test/lake/a/b.csv']);
  });

  test("carries the exchange of a web identity for AWS's keys", async () => {
    const keys = '<AccessKeyId>ASIATEST</AccessKeyId><SecretAccessKey>test-secret</SecretAccessKey>';
    const result = `<AssumeRoleWithWebIdentityResult><Credentials>${keys}</Credentials></AssumeRoleWithWebIdentityResult>`;
    const proxy = await startProxy(`<AssumeRoleWithWebIdentityResponse>${result}</AssumeRoleWithWebIdentityResponse>`);
    const folder = folderWith();
    writeFileSync(join(folder, 'token'), 'test-token');
    for (const name of Object.keys(process.env)) if (/^AWS_(?!EC2)/.test(name)) vi.stubEnv(name, undefined);
    for (const name of ['AWS_CONFIG_FILE', 'AWS_SHARED_CREDENTIALS_FILE']) vi.stubEnv(name, join(folder, 'none'));
    vi.stubEnv('AWS_WEB_IDENTITY_TOKEN_FILE', join(folder, 'token'));
    vi.stubEnv('AWS_ROLE_ARN', 'arn:aws:iam::123456789012:role/test');
    vi.stubEnv('AWS_ENDPOINT_URL_STS', 'http://sts.test');
    const settings = new Settings({});
    const found = await findAwsKeys(new ScopedSettings('S3', { settings, trusted: true }), settings);
    expect(await found()).toMatchObject({ accessKeyId: 'ASIATEST' });
    expect(proxy.asked).toEqual(['POST http://sts.test/']);
  });
});

describe("a tenant's network guard", () => {
  const refused = { code: 'address-not-allowed' };

  test('is not passed on a connection that was opened before it', async () => {
    let requests = 0;
    const url = await serve((_, response) => response.end(String(++requests)));
    await textAt(url);
    await expect(guardingNetwork('acme', [], () => textAt(url))).rejects.toMatchObject(refused);
    expect(await guardingNetwork('acme', [new URL(url).host], () => textAt(url))).toBe('2');
    await expect(guardingNetwork('other', [], () => textAt(url))).rejects.toMatchObject(refused);
  });

  test('has the proxy connect only to an address that it has checked', async () => {
    const proxy = await startProxy();
    const { port } = new URL(
      await serve(({ url, headers }, response) =>
        url === '/away'
          ? response.writeHead(302, { location: 'http://hidden.test' }).end()
          : response.end(headers.host),
      ),
    );
    const read = (url, allowed = []) => guardingNetwork('acme', allowed, () => textAt(url));
    await expect(read(`http://inside.test:${port}`)).rejects.toMatchObject(refused);
    await expect(read(`https://hidden.test:${port}`)).rejects.toMatchObject(refused);
    expect(proxy.asked).toEqual([]);
    expect(await read(`http://inside.test:${port}`, ['inside.test'])).toBe(`inside.test:${port}`);
    expect(await read(`http://hidden.test:${port}`, ['hidden.test'])).toBe(`hidden.test:${port}`);
    await expect(read(`http://inside.test:${port}/away`, ['inside.test'])).rejects.toMatchObject(refused);
    expect(proxy.asked).toEqual(['127.0.0.1', 'hidden.test', '127.0.0.1'].map((host) => `CONNECT ${host}:${port}`));
  });

  test('keeps the proxy from any other client, even on an allowed network', async () => {
    const { port, asked } = await startProxy();
    const open = () => once(connect(port, '127.0.0.1'), 'connect');
    const byAlias = () => textAt(`http://inside.test:${port}`);
    for (const reach of [open, byAlias]) {
      await expect(guardingNetwork('acme', ['127.0.0.0/8'], reach)).rejects.toMatchObject(refused);
    }
    expect(asked).toEqual([]);
  });
});

test('a busy server may be given more tries than one that cannot be reached', async () => {
  const options = { attempts: 2, attemptsWhileBusy: 6, firstDelayMs: 0 };
  let tries = 0;
  const busy = async () => new Response('', { status: ++tries < 6 ? 503 : 200 });
  expect(await withRetries('url', busy, async ({ status }) => status, options)).toBe(200);
  const gone = () => Promise.reject(new Error(`try ${++tries}`));
  await expect(withRetries('url', gone, async () => {}, options)).rejects.toThrow('try 8');
});
