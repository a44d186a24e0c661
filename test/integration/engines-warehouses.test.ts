import { createPublicKey, generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { jwtVerify } from 'jose';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { ordersContract } from '../../bench/orders.ts';
import { connectDatabricks } from '../../src/engines/databricks/connect.ts';
import { findings } from '../engines/behaviour.ts';
import { parcelCounts, parcelsAsJson, parcelsSchema } from '../engines/parcels.ts';
import {
  contractDocument,
  createTable,
  type EngineSpelling,
  type Kind,
  ownRule,
  quoted,
  runOn,
  sqlRule,
  type TestEngine,
} from '../engines/test-engine.ts';
import { folderWith, troth } from '../support/cli.ts';
import { servers } from '../support/servers.ts';
import { workspace } from './engines/databricks-front.ts';
import { listenForTest } from './engines/fronts.ts';
import { bigquery, databricks, settingsOf, snowflake } from './engines/spellings.ts';

const columns: Record<string, [Kind, unknown]> = {
  order_id: ['text', 'ORD-000000001'],
  customer_id: ['bigint', 7],
  email: ['text', 'desk@example.com'],
  status: ['text', 'paid'],
  country: ['text', 'NO'],
  quantity: ['integer', 2],
  unit_price: ['double', 1.5],
  total: ['double', 3],
  discount: ['double', 0],
  is_gift: ['boolean', true],
  created_at: ['timestamp', '2026-01-01 00:00:00'],
  shipped_at: ['timestamp', '2026-01-02 00:00:00'],
};

/** The benchmark's contract, less its demand for a thousand rows. */
const benchmark = JSON.parse(
  JSON.stringify(ordersContract({}).schema).replace('"mustBeGreaterOrEqualTo":1000', '"mustBeGreaterOrEqualTo":1'),
);
const idOnly = [{ name: 'orders', properties: [{ name: 'order_id', required: true }] }];

function withOrders(spelling: EngineSpelling, fold = (name: string) => name) {
  const engine = {} as TestEngine;
  beforeAll(async () => {
    Object.assign(engine, await spelling.open());
    const part = (index: number) =>
      Object.fromEntries(Object.entries(columns).map(([name, pair]) => [fold(name), pair[index]]));
    await createTable(spelling, engine, fold('orders'), part(0) as Record<string, Kind>, [part(1)]);
  });
  afterAll(() => engine.close?.());

  it('is checked from the command line', async () => {
    const cwd = folderWith({ 'orders.yaml': JSON.stringify(contractDocument(engine.server, benchmark)) });
    const { code, stdout, stderr } = await troth(['test', 'orders.yaml', '--json'], {
      cwd,
      env: { ...engine.env, METADATA_SERVER_DETECTION: 'none' },
    });
    expect([code, JSON.parse(stdout).result], stdout + stderr).toEqual([0, 'passed']);
  });
  return engine;
}

describe('Snowflake', () => {
  const engine = withOrders(snowflake, (name) => name.toUpperCase());

  /** Runs through a relay that keeps each request's body. */
  async function recorded(settings: Record<string, string>, schema = idOnly) {
    const requests = [];
    const relay = createServer(async (request, response) => {
      const bytes = await buffer(request);
      const body = String(request.headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes);
      requests.push({ path: request.url?.split('?')[0], ...JSON.parse(body || '{}') });
      const reply = await fetch(servers.snowflake.url + request.url, {
        method: 'POST',
        headers: { authorization: request.headers.authorization ?? '' },
        body,
      });
      response.writeHead(reply.status, { 'content-type': 'application/json' }).end(await reply.text());
    });
    const all = { HOST: `http://127.0.0.1:${await listenForTest(relay)}`, USERNAME: 'tester', ...settings };
    const env = Object.fromEntries(
      Object.entries(all).map(([name, value]) => [`DATACONTRACT_SNOWFLAKE_${name}`, value]),
    );
    expect((await runOn({ server: engine.server, env }, schema, { samples: true })).result).toBe('passed');
    return { login: requests[0].data, requests };
  }

  it('takes three tagged statements for the benchmark: the catalog, one scan and one key', async () => {
    const { login, requests } = await recorded({ PASSWORD: 'troth-test-password' }, benchmark);
    expect(login).toMatchObject({ PASSWORD: 'troth-test-password', CLIENT_ENVIRONMENT: { PLATFORM: ['disabled'] } });
    const statements = requests.filter(({ sqlText }) => sqlText);
    expect(statements.map(({ parameters }) => parameters)).toMatchObject(
      Array(3).fill({ QUERY_TAG: 'troth', TIMEZONE: 'UTC' }),
    );
    expect(requests.filter(({ path }) => path.includes('telemetry'))).toEqual([]);
  });

  it('signs in as connections.toml says, for its own account only', async () => {
    const toml = '[default]\naccount = "test"\nuser = "x"\npassword = "from-the-file"\n[other]\naccount = "prod"';
    const HOME = folderWith({ 'connections.toml': toml });
    expect((await recorded({ HOME })).login).toMatchObject({ LOGIN_NAME: 'tester', PASSWORD: 'from-the-file' });
    const env = { SNOWFLAKE_HOME: HOME, SNOWFLAKE_DEFAULT_CONNECTION_NAME: 'other' };
    expect((await runOn({ ...engine, env }, idOnly)).checks[0]?.reason).toContain('for the account prod, not test');
  });

  it('keeps every digit of a float', async () => {
    await createTable(snowflake, engine, 'FLOATS', { X: 'double' }, [{ X: 100.00000000000004 }, { X: 1 }]);
    const quality = [ownRule('top', { expression: 'X <= X.max()' }), ownRule('over', { expression: 'X.max() <= 100' })];
    const { checks } = await runOn(engine, [{ name: 'floats', properties: [{ name: 'X' }], quality }]);
    expect(checks.filter(({ qualityId }) => qualityId).map(({ result }) => result)).toEqual(['passed', 'failed']);
  });

  it('signs in with a token, or with an encrypted key', async () => {
    expect((await recorded({ TOKEN: 'an-oauth-token' })).login).toMatchObject({
      AUTHENTICATOR: 'OAUTH',
      TOKEN: 'an-oauth-token',
    });
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const pem = privateKey.export({
      type: 'pkcs8',
      format: 'pem',
      cipher: 'aes-256-cbc',
      passphrase: 'key-passphrase',
    });
    const fromFile = {
      PRIVATE_KEY_FILE: join(folderWith({ 'key.p8': pem }), 'key.p8'),
      PRIVATE_KEY_FILE_PWD: 'key-passphrase',
    };
    for (const settings of [
      fromFile,
      { PRIVATE_KEY: privateKey.export({ type: 'pkcs8', format: 'der' }).toString('base64') },
    ]) {
      const { login } = await recorded(settings);
      expect((await jwtVerify(login.TOKEN, createPublicKey(privateKey))).payload.sub).toBe('TEST.TESTER');
    }
  });
});

describe('BigQuery', () => {
  const engine = withOrders(bigquery);

  it('takes an empty array for a missing one, unless the contract allows it', async () => {
    await engine.run('CREATE TABLE tagged (tags ARRAY<STRING>)');
    await engine.run("INSERT INTO tagged VALUES (['a']), ([])");
    const result = async (logicalTypeOptions: object) =>
      (
        await runOn(engine, [
          { name: 'tagged', properties: [{ name: 'tags', logicalType: 'array', required: true, logicalTypeOptions }] },
        ])
      ).result;
    expect([await result({}), await result({ minItems: 0 })]).toEqual(['failed', 'passed']);
  });

  const list = async () =>
    (await (await fetch(`${servers.bigquery.url}/bigquery/v2/projects/test-project/jobs`)).json()).jobs.filter(
      ({ configuration }) => configuration.query.defaultDataset.datasetId === engine.server.dataset,
    );

  async function jobsOf(settings: Record<string, string>, schema = idOnly, result = 'passed') {
    const earlier = (await list()).length;
    const env = {
      ...engine.env,
      ...Object.fromEntries(Object.entries(settings).map(([name, value]) => [`DATACONTRACT_BIGQUERY_${name}`, value])),
    };
    expect((await runOn({ server: engine.server, env }, schema, { samples: true })).result).toBe(result);
    return (await list()).slice(earlier);
  }

  it('takes two labelled, capped jobs for the benchmark: one scan and one key', async () => {
    const jobs = await jobsOf({ MAXIMUM_BYTES_BILLED: '1e9', BILLING_PROJECT: 'payer' }, benchmark);
    const job = {
      jobReference: { projectId: 'payer' },
      configuration: { labels: { application: 'troth' }, query: { maximumBytesBilled: '1000000000' } },
    };
    expect(jobs).toMatchObject([job, job]);
  });

  it('does not try a job over the cap again in parts', async () => {
    expect(await jobsOf({ MAXIMUM_BYTES_BILLED: '1000' }, benchmark, 'error')).toHaveLength(2);
  });

  // Impersonation is left out: the client would call Google's own token service for it.
  it('signs in with default credentials', async () => {
    vi.stubEnv('GOOGLE_APPLICATION_CREDENTIALS', engine.env.DATACONTRACT_BIGQUERY_ACCOUNT_INFO_JSON_PATH);
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(await jobsOf({ ACCOUNT_INFO_JSON_PATH: '' })).toHaveLength(1);
  });

  it('signs in with a key given as text, and never shows one that it cannot read', async () => {
    const key = readFileSync(engine.env.DATACONTRACT_BIGQUERY_ACCOUNT_INFO_JSON_PATH, 'utf8');
    expect(await jobsOf({ ACCOUNT_INFO_JSON_PATH: 'absent.json', SERVICE_ACCOUNT_KEY: key })).toHaveLength(1);
    const env = { ...engine.env, DATACONTRACT_BIGQUERY_SERVICE_ACCOUNT_KEY: key.slice(0, -9) };
    expect((await runOn({ server: engine.server, env }, idOnly)).checks).toMatchObject([
      { reason: "DATACONTRACT_BIGQUERY_SERVICE_ACCOUNT_KEY is not the JSON of a service account's key" },
    ]);
  });

  it('counts the same in JSON as in structs and arrays', async () => {
    for (const sql of parcelsAsJson('JSON', 'PARSE_JSON')) await engine.run(sql);
    expect(findings(await runOn(engine, parcelsSchema), parcelCounts)).toEqual(parcelCounts);
  });

  it('sends no job under a cap of 0', async () => {
    expect(await jobsOf({ MAXIMUM_BYTES_BILLED: '0' }, idOnly, 'error')).toEqual([]);
  });

  /** A relay to the stand-in. It shows `intercept` each request for results, and fails it for the reason returned. */
  async function relayed(intercept: () => string | undefined) {
    const relay = createServer(async (request, response) => {
      const body = await buffer(request);
      const reason = request.url?.includes('/queries/') ? intercept() : undefined;
      const reply = reason
        ? Response.json({ error: { code: 400, message: reason, errors: [{ reason }] } }, { status: 400 })
        : await fetch(servers.bigquery.url + request.url, {
            method: request.method,
            headers: { authorization: request.headers.authorization ?? '' },
            body: request.method === 'POST' ? body : undefined,
          });
      response.writeHead(reply.status, { 'content-type': 'application/json' }).end(await reply.text());
    });
    return { API_ENDPOINT: `http://127.0.0.1:${await listenForTest(relay)}` };
  }

  it('starts a job anew after a passing fault, and not after a lasting one', async () => {
    const reasons = ['jobBackendError'];
    expect(await jobsOf(await relayed(() => reasons.shift()))).toHaveLength(2);
    expect(await jobsOf(await relayed(() => 'quotaExceeded'), idOnly, 'error')).toHaveLength(1);
  });

  it('cancels its job when the run is interrupted', async () => {
    const interrupt = new AbortController();
    const { API_ENDPOINT } = await relayed(() => void interrupt.abort());
    const env = { ...engine.env, DATACONTRACT_BIGQUERY_API_ENDPOINT: API_ENDPOINT };
    await runOn({ server: engine.server, env }, idOnly, { signal: interrupt.signal }).catch(() => {});
    expect((await list()).at(-1).cancelled).toBe(true);
  });

  it('finds the samples of many failed checks in one more job', async () => {
    await engine.run(`INSERT INTO orders (${quoted(bigquery, 'order_id')}, quantity) VALUES ('ORD-000000001', 0)`);
    expect(await jobsOf({}, benchmark, 'failed')).toHaveLength(3);
  });
});

describe('Databricks', () => {
  const engine = withOrders(databricks);

  it('takes neither NaN nor a second column of the same name for what a rule gives', async () => {
    const quality = [
      sqlRule('nan', "SELECT CAST('NaN' AS DOUBLE)"),
      sqlRule('twins', 'SELECT a.n, b.n FROM (SELECT 1 AS n) AS a CROSS JOIN (SELECT 0 AS n) AS b'),
    ];
    const { checks } = await runOn(engine, [{ ...idOnly[0], quality }]);
    expect(checks.filter(({ qualityId }) => qualityId)).toMatchObject([
      { result: 'error' },
      { result: 'error', reason: expect.stringContaining('two columns named n') },
    ]);
  });

  it('reads a result of several pages', async () => {
    const { server, env } = engine;
    const connection = await connectDatabricks(settingsOf({ server, env }), String(server.catalog), 'default');
    onTestFinished(() => connection.close());
    // The client asks for 100,000 rows at a time.
    const { rows } = await connection.query('SELECT CAST(id AS INT) FROM range(100002)');
    expect([rows.length, rows.at(-1)]).toEqual([100_002, ['100001']]);
  });

  it('signs in as a service principal, and reports a refusal without the secret', async () => {
    const as = (secret: string) =>
      runOn(
        {
          server: engine.server,
          env: {
            ...engine.env,
            DATACONTRACT_DATABRICKS_TOKEN: '',
            DATACONTRACT_DATABRICKS_CLIENT_ID: workspace.clientId,
            DATACONTRACT_DATABRICKS_CLIENT_SECRET: secret,
          },
        },
        idOnly,
      );
    expect((await as(workspace.clientSecret)).result).toBe('passed');
    const refused = await as('not-the-secret');
    expect(refused.checks).toMatchObject([
      { result: 'error', reason: expect.stringMatching(/service principal was refused/) },
    ]);
    expect(JSON.stringify(refused)).not.toContain('not-the-secret');
  });
});
