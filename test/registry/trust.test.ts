import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { LocalRegistry } from '../../src/registry/local-registry.ts';
import { RegistryClient } from '../../src/registry/remote/client.ts';
import { serve } from '../pipelines/support.ts';
import { folderWith, troth } from '../support/cli.ts';
import { spawnServer } from '../support/registry.ts';

const contract = (id, server) =>
  JSON.stringify({
    apiVersion: 'v3.1.0',
    kind: 'DataContract',
    id,
    version: '1.0.0',
    status: 'active',
    servers: [{ server: 'main', ...server }],
    schema: [{ name: 't', properties: [{ name: 'id', logicalType: 'integer' }] }],
  });

test("a published contract reads this machine's variables only if it is the user's own or trusted", async () => {
  const host = await serve(() => [{ id: 1 }]);
  const cwd = folderWith({
    'theirs.json': contract('theirs', { type: 'api', location: `${host.url}/\${PLANTED}.json` }),
    'own.json': contract('own', { type: 'local', path: '${FOLDER}/t.csv', format: 'csv' }),
  });
  await troth(['publish', 'own.json'], { cwd });
  const server = await spawnServer(cwd);
  try {
    const token = await troth(['token', 'create', '--tenant', 'default', '--role', 'developer'], { cwd });
    const env = { TROTH_REGISTRY_URL: server.url, TROTH_TOKEN: token.stdout, PLANTED: 'planted-value' };
    expect((await troth(['publish', 'theirs.json'], { cwd, env })).code).toBe(0);
    const { stdout, stderr } = await troth(['test', '--name', 'theirs'], { cwd, env });
    expect(stdout + stderr).toContain('add theirs to TROTH_TRUSTED_CONTRACTS');
    expect(host.requests.map(({ url }) => url.href).join()).not.toContain('planted-value');
    const trusting = { ...env, TROTH_TRUSTED_CONTRACTS: 'other, theirs' };
    expect((await troth(['test', '--name', 'theirs'], { cwd, env: trusting })).code).toBe(0);
    expect(host.requests.at(-1).url.pathname).toBe('/planted-value.json');

    const settings = new Settings({ TROTH_HOME: join(cwd, '.troth') });
    const fetched = async (registry) => {
      const contracts = [await registry.getContract('own'), await registry.getContract('theirs')];
      await registry.close();
      return contracts.map(({ origin }) => origin.fetched);
    };
    expect(await fetched(new RegistryClient(server.url, { settings }))).toEqual([true, true]);
    expect(await fetched(new LocalRegistry(settings))).toEqual([false, true]);
  } finally {
    await server.stop();
  }
}, 60_000);
