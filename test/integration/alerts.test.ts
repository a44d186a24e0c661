import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pythonEnv } from '../../scripts/python-env.ts';
import { folderWith, troth } from '../support/cli.ts';
import { servers, startServers, uniqueName } from '../support/servers.ts';
import { receiver, tripsContract } from '../support/shop.ts';

const data = { 'good.csv': 'id,state\na,RIDING\n', 'bad.csv': 'id,state\na,LOST\n' };
const notify = (cwd, file, env = {}) =>
  troth(['test', 'trips.yaml', '--data', file, '--data-name', 'today', '--notify'], { cwd, env });
const { api, host, smtpPort } = servers.mailpit;
const read = async (path) => (await fetch(`${api}/${path}`)).json();
const mailTo = async (address) => (await read(`search?query=to:${address}`)).messages.toReversed();

test('mail reaches the owner, the consumers and the recipients, and once more on recovery', async () => {
  startServers('mailpit');
  const consumer = `${uniqueName('finance')}@example.org`;
  const contract = tripsContract(`consumers: [{team: Finance, email: ${consumer}}]
notifications:
  email:
    {smtp_host: ${host}, smtp_port: ${smtpPort}, smtp_user: troth@example.org, smtp_password_env: SMTP_PASSWORD,
     recipients: [oncall@example.org, ${consumer}]}`);
  const cwd = folderWith({ ...data, 'trips.yaml': contract });
  for (const file of ['bad.csv', 'bad.csv', 'good.csv', 'good.csv']) {
    expect((await notify(cwd, file, { SMTP_PASSWORD: 'test-password' })).stdout).not.toContain('not sent');
  }
  const mail = await mailTo(consumer);
  expect(mail.map(({ Subject }) => Subject)).toEqual([
    '[Troth BREACH] trips v2.1.0 (INC-1)',
    '[Troth RECOVERED] trips v2.1.0 (INC-1)',
  ]);
  expect(mail[0].To.map(({ Address }) => Address)).toEqual(['mobility@example.org', consumer, 'oncall@example.org']);
  expect((await read(`message/${mail[0].ID}`)).Text).toContain('• [failed] trips.state');
});

test('TROTH_SMTP_URL serves a contract that names no mail server', async () => {
  startServers('mailpit');
  const consumer = `${uniqueName('sales')}@example.org`;
  const cwd = folderWith({ ...data, 'trips.yaml': tripsContract(`consumers: [{team: Sales, email: ${consumer}}]`) });
  await notify(cwd, 'absent.csv', {
    TROTH_SMTP_URL: `smtp://${host}:${smtpPort}`,
    TROTH_SMTP_FROM: 'gate@example.org',
  });
  expect(await mailTo(consumer)).toMatchObject([
    { Subject: '[Troth ERROR] trips v2.1.0 (INC-1)', From: { Address: 'gate@example.org' } },
  ]);
});

test("the Standard Webhooks library accepts a webhook's signature", async () => {
  const { url, requests } = await receiver();
  const secret = `whsec_${btoa('a test key of enough length')}`;
  const cwd = folderWith({ ...data, 'trips.yaml': tripsContract() });
  await notify(cwd, 'bad.csv', { TROTH_WEBHOOK_URL: url, TROTH_WEBHOOK_SECRET: secret });
  const verify = `import json, sys, standardwebhooks
request = json.load(sys.stdin)
print(standardwebhooks.Webhook(sys.argv[1]).verify(request["body"], request["headers"])["event"])`;
  const python = join(pythonEnv('webhooks', ['standardwebhooks']), 'python');
  const event = execFileSync(python, ['-c', verify, secret], { input: JSON.stringify(requests[0]), encoding: 'utf8' });
  expect(event.trim()).toBe('DATA_CONTRACT_BREACH');
});
