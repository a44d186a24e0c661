import { readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { createServer as createSocketServer } from 'node:net';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { listenForTest } from '../integration/engines/fronts.ts';
import { queryWarehouse, serve } from '../pipelines/support.ts';
import { connector, productFiles } from '../products/kit.ts';
import { query } from '../storage/request.ts';
import { selfSignedCertificate } from '../support/certificate.ts';
import { folderWith, troth } from '../support/cli.ts';
import { serviceAccountFile } from '../support/service-account.ts';

/** Every secret holds the mark, which no escaping changes. Each is its own, so that masking one hides no other. */
const mark = 'Zq7hushQz';
const secret = (name: string) => `${name.toLowerCase().replace(/\W|_/g, '')}+/${mark}`;
const inUrl = (name: string) => encodeURIComponent(secret(name));
const secrets = (...names: string[]) => Object.fromEntries(names.map((name) => [name, secret(name)]));
const inBase64 = ['', '.', '..'].map((shift) => btoa(shift + mark).slice(4, 12));
const traces = new RegExp(`.{0,120}(${[mark, ...inBase64].join('|').replaceAll('+', '\\+')})`, 'gi');

async function contentOf(path: string) {
  if (path.endsWith('.gz')) return gunzipSync(readFileSync(path)).toString();
  if (path.endsWith('.parquet')) return JSON.stringify(await query(`FROM '${path}'`));
  if (!path.endsWith('.duckdb')) return readFileSync(path, 'latin1');
  const [tables] = await queryWarehouse(path, "SELECT schema_name || '.' || table_name FROM duckdb_tables()");
  return JSON.stringify(await queryWarehouse(path, ...tables.map(([name]) => `FROM ${name}`)));
}

/** Where the mark shows, in what commands printed and in all the files that they left in a folder. */
async function leaks(printed: { stdout: string; stderr: string }[], folder: string) {
  const texts = printed.map(({ stdout, stderr }) => ['printed', stdout + stderr]);
  for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' }))
    if (statSync(join(folder, name)).isFile()) texts.push([name, await contentOf(join(folder, name))]);
  return [
    ...new Set(texts.flatMap(([where, text]) => (text.match(traces) ?? []).map((found) => `${where}: ${found}`))),
  ];
}

/** An API that is careless with what it is sent: links, cursors and refusals all repeat it. */
async function carelessServer(works: boolean) {
  return serve(({ url, headers, body }, response) => {
    const heard =
      `${url.search} ${headers.authorization} ${headers['x-credential']} ${headers['x-amz-security-token']} ${body}`.slice(
        0,
        900,
      );
    if (!works) {
      response.writeHead(403, heard.replace(/[^ -~]/g, ''), { 'content-type': 'application/json' });
      return {
        error_description: heard,
        detail: heard,
        message: `<Error><Code>No</Code><Message>${heard}</Message></Error>`,
      };
    }
    response.setHeader('content-type', 'application/json');
    if (url.pathname.endsWith('token')) return { access_token: secret('issued'), expires_in: 600 };
    if (url.pathname === '/v1/statement') return { error: { message: `Access denied for ${heard}` } };
    if (url.searchParams.has('prefix')) return '<Listing></Listing>';
    if (url.pathname.endsWith('.csv'))
      return response.setHeader('content-length', 5).setHeader('etag', '"1"').end('id\n1\n');
    if (url.pathname.endsWith('.yaml')) return contract({ type: 'api', location: `${url.origin}/a.csv` });
    // PHP and others escape the slash.
    return JSON.stringify({ data: [{ id: 1 }], self: url.href, heard }).replaceAll('/', '\\/');
  });
}

/** Asks for the password as PostgreSQL does, and quotes it in the refusal. Other clients are hung up on. */
async function carelessDatabase() {
  const message = (type: string, body: string) =>
    Buffer.concat([
      Buffer.from(type),
      Buffer.from(Int32Array.of(body.length + 4).buffer).reverse(),
      Buffer.from(body, 'latin1'),
    ]);
  const server = createSocketServer((socket) => {
    socket.on('error', () => {}).setTimeout(300, () => socket.destroy());
    socket.on('data', (bytes) => {
      if (bytes.length === 8) socket.write('N');
      else if (bytes.includes('user\0')) socket.write(message('R', '\0\0\0\x03'));
      else socket.end(message('E', `SFATAL\0C28P01\0MNot ${bytes.subarray(5, -1).toString('latin1')}\0\0`));
    });
  });
  return listenForTest(server);
}

function contract(server: object, more: object = {}) {
  const schema = [{ name: 'orders', properties: [{ name: 'id', logicalType: 'integer', primaryKey: true }] }];
  const head = { apiVersion: 'v3.1.0', kind: 'DataContract', id: 'orders', version: '1.0.0', status: 'active' };
  return JSON.stringify({ ...head, servers: [{ server: 'main', ...server }], schema, ...more }, null, 1);
}

test.each([true, false])('testing, recording and alerting show no secret (the servers accept: %s)', async (works) => {
  const [{ url, requests }, port] = [await carelessServer(works), await carelessDatabase()];
  const host = url.slice('http://'.length);
  const database = { host: '127.0.0.1', port, database: 'shop', schema: 'public', catalog: 'shop' };
  const object = { format: 'csv', endpointUrl: url };
  const sql = (connectionString: string) => ({
    type: 'custom',
    customProperties: [
      { property: 'customType', value: 'sql' },
      { property: 'connectionString', value: connectionString },
    ],
  });
  const servers = {
    login: { type: 'api', location: `http://ann:${inUrl('login')}@${host}/a.csv` },
    user: { type: 'api', location: `http://${inUrl('user')}@${host}/a.csv` },
    query: {
      type: 'api',
      location: `${url}/a.csv?api_key=${inUrl('query')}&auth=${inUrl('auth')}&X-Amz-Signature=${inUrl('signed')}`,
    },
    variable: { type: 'api', location: `${url}/a.csv?k=\${VENDOR_APIKEY}` },
    header: { type: 'api', location: `${url}/a.csv`, headers: { 'X-Credential': '${VENDOR}' } },
    s3: { type: 's3', location: 's3://bucket/a.csv', ...object },
    gcs: { type: 'gcs', location: 'gs://bucket/a.csv', ...object },
    ...Object.fromEntries(
      ['key', 'sas', 'text', 'principal'].map((server) => [
        server,
        { server, type: 'azure', location: 'az://box/a.csv', ...object },
      ]),
    ),
    ...Object.fromEntries(['postgres', 'redshift', 'mysql'].map((type) => [type, { type, ...database }])),
    url: sql(`postgresql://ann:${secret('url')}@127.0.0.1:${port}/shop`),
    mistyped: sql(`postgresql://ann:${secret('mistyped')}@127.0.0.1:port/shop`),
    trino: { type: 'trino', ...database, port: Number(new URL(url).port) },
    jwt: { server: 'jwt', type: 'trino', ...database, port: Number(new URL(url).port) },
  };
  const webhook = { url: `${url}/hook`, headers: { 'X-Credential': '${HOOK}' }, secret: '${SIGNING}' };
  const alerts = { customProperties: [{ property: 'notifications', value: { webhook } }] };
  const files = Object.entries(servers).map(([name, server]) => [`${name}.odcs.yaml`, contract(server, alerts)]);
  const inputs = folderWith(Object.fromEntries(files));
  const named = (prefix: string, ...names: string[]) =>
    secrets(...names.map((name) => `DATACONTRACT_${prefix}_${name}`));
  const env = {
    ...secrets(
      'VENDOR',
      'VENDOR_APIKEY',
      'HOOK',
      'SIGNING',
      'TROTH_TOKEN',
      'TROTH_WEBHOOK_SECRET',
      'ENTROPY_DATA_API_KEY',
    ),
    ...named('S3', 'SECRET_ACCESS_KEY', 'SESSION_TOKEN'),
    ...named('GCS', 'SECRET'),
    ...named('AZURE', 'KEY_STORAGE_ACCOUNT_KEY', 'SAS_SAS_TOKEN', 'PRINCIPAL_CLIENT_SECRET'),
    ...named('TRINO', 'PASSWORD', 'JWT_JWT_TOKEN'),
    ...Object.fromEntries(
      ['POSTGRES', 'REDSHIFT', 'MYSQL', 'TRINO'].flatMap((type) => [
        [`DATACONTRACT_${type}_USERNAME`, 'ann'],
        [`DATACONTRACT_${type}_PASSWORD`, secret(type)],
        [`DATACONTRACT_${type}_SSLMODE`, 'disable'],
      ]),
    ),
    DATACONTRACT_API_HEADER_AUTHORIZATION: `Bearer ${secret('api')}`,
    DATACONTRACT_S3_ACCESS_KEY_ID: 'TESTKEY',
    DATACONTRACT_GCS_KEY_ID: 'TESTKEY',
    DATACONTRACT_AZURE_STORAGE_ACCOUNT: 'test',
    DATACONTRACT_AZURE_ENDPOINT_URL: url,
    DATACONTRACT_AZURE_TEXT_CONNECTION_STRING: `AccountName=test;SharedAccessSignature=sv=1&sig=${inUrl('text')}`,
    DATACONTRACT_AZURE_PRINCIPAL_TENANT_ID: 'tenant',
    DATACONTRACT_AZURE_PRINCIPAL_CLIENT_ID: 'client',
    // Microsoft's client refuses an authority without TLS, so this sign-in fails in both runs.
    AZURE_AUTHORITY_HOST: url,
    ENTROPY_DATA_HOST: url,
    TROTH_WEBHOOK_URL: `${url}/hooks/${inUrl('webhook')}`,
    TROTH_SLACK_WEBHOOK_URL: `${url}/services/${inUrl('slack')}`,
  };
  const cwd = folderWith();
  const fetched = `http://ann:${inUrl('fetched')}@${host}/a.yaml?token=${inUrl('contract')}`;
  const run = (...args: string[]) =>
    troth([...args, '--debug'], { cwd, env: { ...env, GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: 'summary.md' } });
  const printed = await Promise.all([
    run(
      'ci',
      inputs,
      fetched,
      '--logs',
      '--record',
      '--notify',
      '--incremental',
      '--quarantine',
      'split',
      '-o',
      'run.json',
      '--publish',
      `${url}/results`,
    ),
    run('test', inputs, '--output-format', 'junit', '-o', 'run.html', '--registry-url', url),
    run('test', inputs, '--json', '-o', 'page.html'),
    run('infer', servers.query.location, '-o', 'query.yaml'),
    run('infer', servers.user.location, '--json'),
    run('infer', `postgresql://ann:${secret('inferred')}@127.0.0.1:${port}/shop`),
  ]);
  const runs = JSON.parse(readFileSync(join(cwd, 'run.json'), 'utf8'));
  expect(runs.filter(({ result }) => result === 'passed')).toHaveLength(works ? 11 : 0);
  expect(JSON.stringify(runs)).toContain('Not ***');
  const sent = JSON.stringify(requests.map(({ url: { href }, headers }) => [href, headers]));
  for (const name of ['VENDOR', 'HOOK', 'TROTH_TOKEN', 'ENTROPY_DATA_API_KEY', 'api'])
    expect(sent).toContain(secret(name));
  const posted = requests.filter(({ url: { pathname } }) => !pathname.endsWith('token')).map(({ body }) => body);
  expect(await leaks([...printed, { stdout: posted.join('\n'), stderr: '' }], cwd)).toEqual([]);
});

/** Refuses each warehouse's client in the form that it reads, quoting the login. It issues a token on request. */
function carelessWarehouse(logins: string[]) {
  return async (request, response) => {
    const bytes = Buffer.concat(await request.toArray());
    if (request.url.endsWith('/token')) return response.end(JSON.stringify({ access_token: secret('issued') }));
    const isSnowflake = request.url.includes('login-request');
    const sent = isSnowflake && JSON.parse(request.headers['content-encoding'] ? gunzipSync(bytes) : bytes).data;
    const heard = sent ? [sent.PASSWORD, sent.PASSCODE, sent.TOKEN].join(' ').trim() : request.headers.authorization;
    logins.push(heard);
    const message = `Not ${heard}`;
    response.writeHead(sent ? 200 : 403, message, {
      'content-type': 'application/json',
      'x-thriftserver-error-message': message,
    });
    response.end(JSON.stringify({ success: false, code: '390100', message, error: { code: 403, message } }));
  };
}

/** Quotes a SASL login in its refusal, as a Thrift server or a Kafka broker. */
function carelessSasl(logins: string[]) {
  const int = (value: number, bytes: number) => Buffer.from(value.toString(16).padStart(bytes * 2, '0'), 'hex');
  const framed = (...parts: Buffer[]) => Buffer.concat([int(Buffer.concat(parts).length, 4), ...parts]);
  return createSocketServer((socket) =>
    socket
      .on('error', () => {})
      .on('data', (bytes) => {
        const heard = /ann\0([!-~]+hushQz)/.exec(bytes.toString('latin1'))?.[1];
        if (heard) logins.push(heard);
        const refusal = Buffer.from(`Not ${heard}`);
        if (bytes[0] > 0) return heard && socket.end(Buffer.concat([int(3, 1), framed(refusal)]));
        // Kafka's handshake offers PLAIN, and then the login gets error 58.
        const reply = heard
          ? [int(58, 3), int(refusal.length + 1, 1), refusal, int(1, 1), int(0, 9)]
          : [int(0, 2), int(1, 4), int(5, 2), Buffer.from('PLAIN')];
        socket.write(framed(bytes.subarray(8, 12), ...reply));
      }),
  );
}

test('a warehouse or broker that quotes a refused login shows no secret', async () => {
  const logins: string[] = [];
  const certificate = selfSignedCertificate(folderWith());
  const host = '127.0.0.1';
  const [http, https, sasl] = await Promise.all(
    [
      createServer(carelessWarehouse(logins)),
      createTlsServer(certificate, carelessWarehouse(logins)),
      carelessSasl(logins),
    ].map(listenForTest),
  );
  const keyFile = serviceAccountFile();
  const key = readFileSync(keyFile, 'utf8');
  // A key in the setting for its path.
  const misplaced = (text: string) => text.replace('KEY-----', `$&${secret('misplaced')}`);
  const snowflake = { type: 'snowflake', account: 'a', host: `http://${host}:${http}`, database: 'd', schema: 's' };
  const bigquery = { type: 'bigquery', project: 'p', dataset: 'd' };
  const databricks = { type: 'databricks', host: `${host}:${https}`, catalog: 'c', schema: 's' };
  const spark = { type: 'spark', host, port: sasl, schema: 's' };
  // Each is a server, and its settings. The ones without a value get a secret.
  const cases: [{ type: string }, Record<string, string>][] = [
    [snowflake, { USERNAME: 'ann', PASSWORD: '', PASSCODE: '' }],
    [snowflake, { TOKEN: '' }],
    [snowflake, { USERNAME: 'ann', PRIVATE_KEY: JSON.parse(key).private_key }],
    [snowflake, { USERNAME: 'ann', PRIVATE_KEY: '', PRIVATE_KEY_PASSPHRASE: '' }],
    [snowflake, { USERNAME: 'ann', PRIVATE_KEY_FILE: misplaced(JSON.parse(key).private_key) }],
    [bigquery, { SERVICE_ACCOUNT_KEY: key }],
    [bigquery, { SERVICE_ACCOUNT_KEY: `{"private_key": ${secret('unquoted')}}` }],
    [bigquery, { ACCOUNT_INFO_JSON_PATH: keyFile }],
    [bigquery, { ACCOUNT_INFO_JSON_PATH: misplaced(key) }],
    [databricks, { TOKEN: '' }],
    [databricks, { CLIENT_ID: 'client', CLIENT_SECRET: '' }],
    [spark, { USERNAME: 'ann', PASSWORD: '' }],
    [
      { ...spark, port: http },
      { USERNAME: 'ann', PASSWORD: '', HTTP_PATH: 'cliservice' },
    ],
    [
      { type: 'kafka', host: `${host}:${sasl}`, topic: 'orders', format: 'json' },
      { SASL_USERNAME: 'ann', SASL_PASSWORD: '', SSLMODE: 'disable', TIMEOUT: '2' },
    ],
  ];
  const nameOf = (index: number) => `s${String(index).padStart(2, '0')}`;
  const inputs = folderWith(
    Object.fromEntries(
      cases.map(([server], index) => [`${nameOf(index)}.odcs.yaml`, contract({ server: nameOf(index), ...server })]),
    ),
  );
  const own = cases.flatMap(([{ type }, settings], index) =>
    Object.entries(settings).map(([name, value]) => [
      `DATACONTRACT_${type}_${nameOf(index)}_${name}`.toUpperCase(),
      value || secret(`${name}${index}`),
    ]),
  );
  const env = {
    ...Object.fromEntries(own),
    DATACONTRACT_BIGQUERY_API_ENDPOINT: `http://${host}:${http}`,
    DATACONTRACT_DATABRICKS_HTTP_PATH: '/sql',
    DATACONTRACT_DATABRICKS_SSLROOTCERT: certificate.path,
    METADATA_SERVER_DETECTION: 'none',
    GITHUB_ACTIONS: 'true',
    GITHUB_STEP_SUMMARY: 'summary.md',
  };
  const cwd = folderWith();
  const printed = await troth(['ci', inputs, '--debug', '--logs', '--record', '-o', 'run.json'], { cwd, env });
  const report = readFileSync(join(cwd, 'run.json'), 'utf8');
  const reasons = JSON.parse(report).map(({ checks }) => checks[0].reason);
  expect(reasons.filter((reason) => /Not (Bearer )?\*{3}/.test(reason))).toHaveLength(6);
  for (const sent of ['Bearer token', 'Bearer issued', 'Basic ', 'saslpassword'])
    expect(logins).toContainEqual(expect.stringContaining(sent));
  expect(await leaks([printed], cwd)).toEqual([]);
  // What a client signs with a key holds no mark, and is as good as a password while it lasts.
  const tokens = new Set(logins.map((login) => login.replace(/^(Bearer|Basic) /, '')));
  for (const token of tokens) expect(printed.stdout + printed.stderr + report).not.toContain(token);
});

test.each([true, false])('pipelines and products keep no secret (the servers accept: %s)', async (works) => {
  const [{ url }, port] = [await carelessServer(works), await carelessDatabase()];
  const oauth = {
    type: 'oauth2_client_credentials',
    token_url: `${url}/token`,
    client_id: 'me',
    client_secret: '${D}',
  };
  const resources = [
    { auth: { type: 'bearer', token: '${A}' } },
    { auth: { type: 'basic', username: 'ann', password: '${B}' } },
    { auth: { type: 'api_key', key: '${C}', in: 'query', name: 'k' } },
    { auth: oauth },
    { headers: { 'X-Credential': '${E}' } },
    { query_params: { apikey: '${F}' } },
    { endpoint: `orders?access_token=${inUrl('written')}` },
  ].map((keys, index) => ({ name: `r${index}`, endpoint: 'orders', ...keys }));
  const sources = {
    api: { kind: 'rest_api', base_url: url, resources },
    download: {
      kind: 'http_file',
      resources: [{ name: 'file', url: `${url.replace('//', `//ann:${inUrl('file')}@`)}/a.csv?k=\${G}` }],
    },
    database: {
      kind: 'postgres',
      host: '127.0.0.1',
      port,
      database: 'shop',
      username: 'ann',
      password: '${H}',
      ssl_mode: 'disable',
      resources: [{ name: 't', load_hints: { write_disposition: 'replace' } }],
    },
  };
  const inputs = folderWith({
    ...Object.fromEntries(Object.entries(sources).map(([name, source]) => [`${name}.yml`, JSON.stringify({ source })])),
    ...productFiles('orders', {
      inputs: [connector('shop', { ingestion_config: { endpoint: 'orders' } })],
      sql: 'SELECT id FROM raw',
    }),
  });
  const cwd = folderWith();
  const run = (...args: string[]) =>
    troth([...args, '--debug'], {
      cwd,
      env: { ...secrets(...'ABCDEFGHIJ'), TROTH_SECRET_KEY: secret('master').repeat(2) },
    });
  const config = JSON.stringify({ base_url: url, token: '${I}', headers: { 'X-Credential': '${J}' } });
  const inTurn = async (...commands: string[][]) => {
    const results = [];
    for (const command of commands) results.push(await run(...command));
    return results;
  };
  const printed = await Promise.all([
    inTurn(...Object.keys(sources).map((name) => ['run', '--config', join(inputs, `${name}.yml`), '--json'])),
    inTurn(
      ['connection', 'create', '--name', 'shop', '--connector-type', 'http', '--config', config, '--json'],
      ['connection', 'list'],
      ['deploy', inputs],
      ['run', 'orders', '--json'],
    ),
  ]);
  const load = works ? 0 : 2;
  expect(printed.flat().map(({ code, stderr }) => code === 0 || stderr)).toEqual(
    [load, load, 2, 0, 0, 0, load].map((code) => code === 0 || expect.any(String)),
  );
  expect(await leaks(printed.flat(), cwd)).toEqual([]);
});
