import pg from 'pg';
import { id } from '../products/kit.ts';
import { type Server, Shop, text } from '../serving/kit.ts';

/** A tenant with `sales`, which has a column of every type, and `staff`, of which a viewer sees two columns. */
export async function stockedShop(server: Server, tenant?: string) {
  const shop = await Shop.open(server, tenant);
  const compute = { schedule: { type: 'manual' } };
  const open = { classification: 'internal' };
  shop.put('sales', {
    metadata: { description: 'One row for each sale.' },
    schema: [
      id,
      { name: 'day', type: 'date', nullable: false, description: "The till's day." },
      text('port'),
      { name: 'amount', type: 'decimal(12,2)' },
      { name: 'weight', type: 'float' },
      { name: 'paid', type: 'boolean' },
      { name: 'sold_at', type: 'timestamp' },
      { name: 'receipt', type: 'uuid' },
      { name: 'extra', type: 'json' },
      { name: 'tags', type: 'array(string)' },
      { name: 'counts', type: 'map(string,integer)' },
    ],
    sql: `FROM (VALUES
      (1, DATE '2026-05-01', 'Oban', 10.01, 0.5, true, TIMESTAMPTZ '2026-05-01 23:30:00.25+00',
        UUID '6f1c2a34-0000-4000-8000-00000000000a', '{"a":1}'::JSON, ['x', 'a "b", c\\', NULL], MAP {'k': 1}),
      (2, '2026-05-01', 'Mull', 20.00, 1.5, false, '2026-05-01 08:00:00+00', NULL, NULL, [], NULL),
      (3, '2026-05-02', 'Oban', -0.50, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
    ) AS sales (id, day, port, amount, weight, paid, sold_at, receipt, extra, tags, counts)`,
    compute,
  });
  shop.put('staff', {
    metadata: { classification: 'confidential' },
    schema: [{ ...id, ...open }, text('team', open), text('email', { classification: 'pii', nullable: false })],
    sql: "SELECT 1 AS id, 'deck' AS team, 'planted@example.org' AS email",
    compute,
  });
  shop.put('secrets', { metadata: { classification: 'confidential' }, sql: 'SELECT 1 AS id', compute });
  await shop.deploy('sales', 'staff', 'secrets');
  for (const name of ['sales', 'staff', 'secrets']) await shop.publish(name);
  return shop;
}

export async function connect(server: Server, token: string, options: pg.ClientConfig = {}) {
  const { hostname: host, port } = new URL(server.sqlUrl);
  const client = new pg.Client({
    host,
    port: Number(port),
    user: 'ana',
    database: 'troth',
    password: token,
    ssl: false,
    ...options,
  });
  client.on('error', () => {});
  await client.connect();
  const values = async (text: string, parameters?: unknown[]) =>
    (await client.query({ text, values: parameters, rowMode: 'array' })).rows;
  return Object.assign(client, { values });
}
