import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { runOn, sqlRule, type TestEngine } from '../engines/test-engine.ts';
import { servers } from '../support/servers.ts';
import { listenForTest } from './engines/fronts.ts';
import { redshift } from './engines/spellings.ts';

let engine: TestEngine;
const orders = (...quality: unknown[]) => [{ name: 'orders', properties: [{ name: 'id', required: true }], quality }];
const outcomes = ({ checks }: Awaited<ReturnType<typeof runOn>>) =>
  checks.filter(({ qualityId }) => qualityId).map(({ reason, result }) => reason ?? result);

beforeAll(async () => {
  engine = await redshift.open();
  for (const schema of ['spectrum', 'hr']) await engine.run(`CREATE SCHEMA ${schema}`);
  for (const table of ['orders', 'spectrum.orders', 'hr.salaries'])
    await engine.run(`CREATE TABLE ${table} AS SELECT 1 AS id`);
  await engine.run('CREATE TABLE public.orders AS SELECT 2 AS id');
});
afterAll(() => engine.close());

it("never takes a namesake in public for an external schema's table", async () => {
  const rules = ['{schema}.{object}', '{object}', 'orders'].map((table, index) =>
    sqlRule(`r${index}`, `SELECT max(id) FROM ${table}`, 1),
  );
  const run = await runOn({ ...engine, server: { ...engine.server, schema: 'spectrum' } }, orders(...rules));
  expect(outcomes(run)).toEqual(['passed', 'passed', expect.stringContaining('with its schema')]);
});

it('sends a path from an alias, unless it is also a table', async () => {
  const rules = ['o, o.items', 'hr, hr.salaries'].map((rest, index) =>
    sqlRule(`r${index}`, `SELECT count(*) FROM orders ${rest}`),
  );
  // PostgreSQL cannot spread an array so, but its answer shows that the query reached it.
  expect(outcomes(await runOn(engine, orders(...rules)))).toEqual([
    expect.stringMatching(/^Redshift: relation "o.items"/),
    expect.stringContaining('hr.salaries, which the contract does not declare'),
  ]);
});

it.each([
  [{ WORKGROUP: 'w' }, 'redshift-serverless', '"workgroupName":"w"'],
  [{ CLUSTER_IDENTIFIER: 'c' }, 'redshift', 'Action=GetClusterCredentialsWithIAM&'],
  [
    { CLUSTER_IDENTIFIER: 'c', DB_USER: 'ann', DB_GROUPS: 'a, b' },
    'redshift',
    'DbUser=ann&AutoCreate=false&DbGroups.DbGroup.1=a&',
  ],
])('signs in by IAM with %j', async (settings, service, asked) => {
  const { user, password } = servers.postgres;
  const requests: string[] = [];
  const aws = createServer(async (request, response) => {
    const body = await text(request);
    requests.push(String(request.headers.authorization), body);
    const result = `${new URLSearchParams(body).get('Action')}Result`;
    response.end(
      body.startsWith('{')
        ? JSON.stringify({ dbUser: user, dbPassword: password })
        : `<Response><${result}><DbUser>${user}</DbUser><DbPassword>${password}</DbPassword></${result}></Response>`,
    );
  });
  const own = {
    ...settings,
    AUTHENTICATION: 'iam',
    REGION: 'eu-west-1',
    SSLMODE: 'disable',
    ENDPOINT_URL: `http://127.0.0.1:${await listenForTest(aws)}`,
  };
  const env = {
    ...Object.fromEntries(Object.entries(own).map(([name, value]) => [`DATACONTRACT_REDSHIFT_${name}`, value])),
    ...{ AWS_ACCESS_KEY_ID: 'testkey', AWS_SECRET_ACCESS_KEY: 'testsecret' },
  };
  expect((await runOn({ ...engine, env }, orders())).result).toBe('passed');
  expect(requests).toEqual([
    expect.stringMatching(`testkey/\\d+/eu-west-1/${service}/`),
    expect.stringContaining(asked),
  ]);
});
