import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, troth } from '../support/cli.ts';
import { brokenOrders, cleanOrders, receiver, shopContract, tripsContract } from '../support/shop.ts';

const shop = (orders = brokenOrders, files = {}) =>
  folderWith({ 'shop.yaml': shopContract, 'orders.csv': orders, ...files });
const read = (cwd, name) => readFileSync(join(cwd, name), 'utf8');

test('a failure shows its line and its rows, which a saved report holds only when asked', async () => {
  const cwd = shop();
  const { code, stdout } = await troth(['test', 'shop.yaml', '--output', 'out/run.json'], { cwd });
  expect(code).toBe(1);
  expect(stdout).toMatch(/✗ orders\.total[\s\S]*shop\.yaml:17\S* +minimum: 0[\s\S]*│ 3 +2 +-7\.25/);
  expect(read(cwd, 'out/run.json')).not.toContain('-7.25');
  expect(existsSync(join(cwd, '.troth'))).toBe(false);
  const json = await troth(['test', 'shop.yaml', '--json', '--include-failed-samples'], { cwd });
  const failed = JSON.parse(json.stdout).checks.find((check) => check.result === 'failed');
  expect([failed.failedSamples, failed.failed_samples]).toEqual(Array(2).fill([{ id: 2, total: -7.25 }]));
});

test('a report never replaces the contract', async () => {
  const cwd = shop();
  const { code, stderr } = await troth(['test', 'shop.yaml', '--output', 'shop.yaml', '--output-format', 'json'], {
    cwd,
  });
  expect([code, stderr]).toEqual([2, expect.stringContaining('not overwritten')]);
  expect(read(cwd, 'shop.yaml')).toBe(shopContract);
});

test('a warning exits 0 unless --fail-on says otherwise', async () => {
  const cwd = shop('id,total,note\n1,5,\n');
  const runs = [[], ['--fail-on', 'warning']].map((flags) => troth(['test', 'shop.yaml', ...flags], { cwd }));
  expect((await Promise.all(runs)).map(({ code }) => code)).toEqual([0, 1]);
});

test('a folder runs side by side, and a contract that will not load spares the rest', async () => {
  const cwd = shop(cleanOrders, { 'c/a.odcs.yaml': shopContract, 'c/b.odcs.yaml': `${shopContract}sttatus: x\n` });
  const { code, stdout } = await troth(['test', 'c', '--output', 'junit.xml'], { cwd });
  expect(code).toBe(2);
  expect(stdout).toMatch(/sttatus[\s\S]*✓ shop 1\.2\.0[\s\S]*1 of 2 contracts held/);
  expect(read(cwd, 'junit.xml').match(/<testsuite /g)).toHaveLength(2);
});

test.each([[['absent.yaml']], [['shop.yaml', '--config-file', 'absent.yaml']]])(
  '%j still writes a report',
  async (args) => {
    const cwd = shop();
    const { code, stdout } = await troth(['test', ...args, '--output', 'run.json'], { cwd });
    expect([code, JSON.parse(read(cwd, 'run.json')).result]).toEqual([2, 'error']);
    expect(stdout).toContain('absent.yaml');
  },
);

test.each([
  [['--output', 'json'], '--json'],
  [['--checks', 'qualty'], 'quality'],
  [['--filter', ''], 'empty'],
  [['--memory-limit', '12'], '512MB'],
])('%j is refused with a hint', async (flags, hint) => {
  const { code, stderr } = await troth(['test', 'shop.yaml', ...flags], { cwd: shop() });
  expect([code, stderr]).toEqual([2, expect.stringContaining(hint)]);
});

test('ci annotates the line and writes a step summary, keeping stdout for JSON', async () => {
  const cwd = shop();
  const env = { GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: join(cwd, 'summary.md') };
  const { code, stdout, stderr } = await troth(['ci', 'shop.yaml', '--json', '--fail-on', 'never'], { cwd, env });
  expect([code, JSON.parse(stdout).location]).toEqual([0, 'shop.yaml']);
  expect(stdout).not.toContain('null,');
  expect(stderr).toContain('::error file=shop.yaml,line=17,');
  expect(read(cwd, 'summary.md')).toContain('shop 1.2.0: failed');
});

test("validate prints Akad's JSON, and alerts only with --notify", async () => {
  const { url, bodies } = await receiver();
  const cwd = folderWith({
    'trips.yaml': tripsContract('notifications: {webhook: {url: "${HOOK}"}}'),
    'trips.csv': 'id,state\na,LOST\n',
    '.env': `HOOK=${url}`,
  });
  const args = ['validate', '-c', 'trips.yaml', '--data', 'trips.csv'];
  const { code, stdout, stderr } = await troth([...args, '-o', 'json'], { cwd });
  expect([code, bodies(), stderr]).toEqual([1, [], expect.stringContaining('No alerts were sent')]);
  expect(JSON.parse(stdout)).toMatchObject({
    status: 'BREACH',
    row_count: 1,
    failed_clauses: [{ clause_type: 'schema.allowed_values', clause_target: 'state', status: 'FAIL' }],
  });
  expect((await troth([...args, '--notify'], { cwd })).stdout).toContain('✗ trips v2.1.0: BREACH');
  expect(bodies()).toMatchObject([{ event: 'DATA_CONTRACT_BREACH' }]);
});

test('--publish sends each key only to its own host, and no rows', async () => {
  const own = await receiver([], { 'location-html': 'https://example.org/run/1' });
  const other = await receiver();
  const settings = { entropy_data_api_key: 'key-1234', entropy_data_host: own.url, troth_token: 'token-1234' };
  const publish = ({ url }) =>
    troth(['test', '--json', '--stdin-json'], {
      cwd: shop(),
      input: JSON.stringify({ settings, contract: shopContract, publish: `${url}/api/test-results` }),
    });
  const [{ stdout }] = await Promise.all([publish(own), publish(other)]);
  expect(JSON.parse(stdout).resultsUrl).toBe('https://example.org/run/1');
  expect(own.requests[0].headers['x-api-key']).toBe('key-1234');
  expect(own.bodies()).toMatchObject([{ dataContractId: 'shop', result: 'failed' }]);
  expect(JSON.stringify(other.requests)).not.toMatch(/key-1234|token-1234|-7\.25/);
});
