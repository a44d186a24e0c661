import { expect, it } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { ServerSettings } from '../../src/engines/common/server-settings.ts';
import { connectTrino } from '../../src/engines/trino/connect.ts';
import { serve } from '../storage/loopback.ts';

it('sends no credentials with a next page that is on another origin', async () => {
  const seen: Record<string, unknown> = {};
  const cluster = await serve((request, response) => {
    seen.cluster = request.headers.authorization;
    response.end(JSON.stringify({ columns: [{ name: 'n' }], data: [[1]] }));
  });
  const gateway = await serve((request, response) => {
    seen.gateway = request.headers.authorization;
    response.end(JSON.stringify({ nextUri: `${cluster}/v1/statement/executing/1` }));
  });
  const server = { name: 'lake', type: 'trino', options: { host: '127.0.0.1', port: new URL(gateway).port } };
  const settings = new Settings({ DATACONTRACT_TRINO_JWT_TOKEN: 'test-token', DATACONTRACT_TRINO_SSLMODE: 'disable' });
  const trino = connectTrino(new ServerSettings('TRINO', server, { settings, fetched: false }), 'hive', 'shop');

  expect((await trino.query('SELECT 1 AS n')).rows).toEqual([['1']]);
  expect(seen).toEqual({ gateway: 'Bearer test-token', cluster: undefined });
});
