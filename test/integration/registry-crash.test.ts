import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { readLocalCredentials } from '../../src/registry/local-credentials.ts';
import { RegistryClient } from '../../src/registry/remote/client.ts';
import { folderWith } from '../support/cli.ts';
import { caller, odcs, runAt, spawnServer, testServer } from '../support/registry.ts';
import { createPostgresDatabase, servers, startServers, uniqueName } from '../support/servers.ts';

test.each([
  ['SQLite', 'SIGKILL'],
  ['PostgreSQL', 'SIGKILL'],
  ['SQLite', 'SIGTERM'],
])('on %s, %s during concurrent posts loses no acknowledged run', async (kind, signal) => {
  if (kind === 'PostgreSQL') startServers('postgres');
  const database = kind === 'PostgreSQL' ? await createPostgresDatabase('registry') : undefined;
  const cwd = folderWith();
  const env = { TROTH_HOME: cwd, ...(database && { DATABASE_URL: database.url }) };
  let server = await spawnServer(cwd, [], env);
  try {
    const { token } = readLocalCredentials(new Settings(env));
    const acknowledged = new Map<number, string>();
    let sent = 0;
    let stopped: Promise<number> | undefined;
    const post = async () => {
      for (;;) {
        const reply = await caller(server.url, token)
          .record(runAt('orders', sent++ * 1000))
          .catch(() => undefined);
        if (!reply) return;
        expect(reply.status).toBe(200);
        acknowledged.set(reply.body.id, reply.body.validated_at);
        if (acknowledged.size >= 300) stopped ??= server.stop(signal);
      }
    };
    await Promise.all(Array.from({ length: 24 }, post));
    expect(await stopped).toBe(signal === 'SIGTERM' ? 0 : null);

    server = await spawnServer(cwd, [], env);
    const runs = await new RegistryClient(server.url, { token }).listRuns({ limit: sent });
    const stored = new Map(runs.map((run) => [run.id, run.validated_at]));
    expect([...acknowledged].filter(([id, at]) => stored.get(id) !== at)).toEqual([]);
    // A graceful stop answers whatever it stores.
    if (signal === 'SIGTERM') expect(stored.size).toBe(acknowledged.size);
  } finally {
    await server.stop();
    await database?.drop();
  }
});

test("the server mails a missed run to the contract's owner and consumers", async () => {
  startServers('mailpit');
  const { host, smtpPort, api } = servers.mailpit;
  const server = await testServer({
    TROTH_SMTP_URL: `smtp://${host}:${smtpPort}`,
    TROTH_MISSED_RUN_CHECK_SECONDS: '0.2',
  });
  try {
    const name = uniqueName('orders');
    const team = { name: 'Shop', members: [{ username: 'shop@example.org', role: 'owner' }] };
    const customProperties = [
      { property: 'expectedRunInterval', value: '1s' },
      { property: 'consumers', value: [{ team: 'Finance', email: 'finance@example.org' }] },
    ];
    await (await server.newTenant()).publish(odcs(name, '1.0.0', { team, customProperties }));
    const mails = async () => (await (await fetch(`${api}/search?query=${name}`)).json()).messages;
    await expect.poll(mails, { timeout: 20_000, interval: 300 }).toMatchObject([
      {
        Subject: `[Troth MISSED RUN] ${name} v1.0.0 (INC-1)`,
        To: [{ Address: 'shop@example.org' }, { Address: 'finance@example.org' }],
      },
    ]);
  } finally {
    await server.close();
  }
});
