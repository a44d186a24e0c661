// The files of the starter products.

import type { FileTexts } from '../manifest/product-files.ts';

const manifest = (kind: string, body: string): string => `apiVersion: akili/v1\nkind: ${kind}\n${body}`;

const orderColumns = `    # Declared columns are typed on arrival, and let \`troth validate\` check the SQL against them.
    columns:
      - { name: order_id, type: string }
      - { name: ordered_at, type: timestamp }
      - { name: status, type: string }
      - { name: amount, type: "decimal(12,2)" }
    fitness:
      - { type: row_count_min, threshold: 1 }
`;

const orders = `order_id,ordered_at,status,amount
A-1001,2026-03-01T09:15:00Z,paid,19.90
A-1002,2026-03-01T17:40:00Z,paid,5.10
A-1003,2026-03-01T18:05:00Z,cancelled,42.00
A-1004,2026-03-02T08:30:00Z,paid,12.50
`;

function common(name: string): FileTexts {
  return {
    'product.yaml': manifest(
      'DataProduct',
      `metadata:
  name: ${/^[a-z]/.test(name) && !/^(true|false|null)$/.test(name) ? name : JSON.stringify(name)}
  domain: sales
  version: 1.0.0
  owner: data-team
  description: Paid orders and their revenue for each day.
  tags: [orders, daily]
  classification: internal
`,
    ),
    'output.yaml': manifest(
      'Output',
      `schema:
  - { name: order_date, type: date, primary_key: true, role: identity }
  - { name: orders, type: integer, nullable: false, role: measure }
  - { name: revenue, type: "decimal(18,2)", nullable: false, role: measure }
`,
    ),
    'serving.yaml': manifest('Serving', 'endpoints:\n  - type: lookup\n  - type: analytics\n'),
    'quality.yaml': manifest(
      'Quality',
      `checks:
  - { name: has_days, type: volume, config: { min_rows: 1 }, severity: error }
  - { name: revenue_not_negative, type: range, config: { column: revenue, min: 0 }, severity: error }
fixtures:
  - name: leaves out cancelled orders
    inputs: { orders: orders.csv }
    expected: daily.csv
`,
    ),
    'compute.yaml': manifest(
      'Compute',
      'runtime: sql\nschedule: { type: cron, expression: "0 6 * * *", timezone: UTC }\nentrypoint: logic/transform.sql\n',
    ),
    'logic/transform.sql': `SELECT
    CAST(ordered_at AS DATE) AS order_date,
    count(*) AS orders,
    sum(amount) AS revenue
FROM orders
WHERE status = 'paid'
GROUP BY order_date
`,
    'tests/fixtures/orders.csv': orders,
    'tests/fixtures/daily.csv': 'order_date,orders,revenue\n2026-03-01,2,25.00\n2026-03-02,1,12.50\n',
  };
}

export function fileStarter(name: string): FileTexts {
  const inputs = `inputs:
  - id: orders
    type: connector
    # This file is deployed with the product. For live data, run \`troth connection create\` and name it in connector_ref.
    connection: { type: file, path: data/orders.csv }
    ingestion_strategy: full_refresh
${orderColumns}`;
  return { ...common(name), 'inputs.yaml': manifest('Inputs', inputs), 'data/orders.csv': orders };
}

const sampleApi = `// A stand-in for your API. Start it with: node sample-api.mjs [PORT]
import { createServer } from 'node:http';

const hour = 3_600_000;
const latest = Math.floor(Date.now() / hour);
const orders = Array.from({ length: 168 }, (_, index) => {
  const number = latest - 167 + index;
  const time = new Date(number * hour).toISOString();
  const status = number % 9 === 0 ? 'cancelled' : 'paid';
  return { order_id: \`A-\${number}\`, ordered_at: time, updated_at: time, status, amount: 5 + (number % 40) / 4 };
});

const server = createServer((request, response) => {
  const url = new URL(request.url, \`http://\${request.headers.host}\`);
  const matching = orders.filter((order) => order.updated_at >= (url.searchParams.get('updated_since') ?? ''));
  const page = Number(url.searchParams.get('page') ?? 1);
  url.searchParams.set('page', page + 1);
  if (page * 50 < matching.length) response.setHeader('link', \`<\${url}>; rel="next"\`);
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ data: matching.slice((page - 1) * 50, page * 50) }));
});
server.listen(Number(process.argv[2] ?? 8787), '127.0.0.1', () => {
  console.log(\`Orders are at http://127.0.0.1:\${server.address().port}/orders\`);
});
`;

export function restStarter(name: string, url: string | undefined): FileTexts {
  const inputs = `inputs:
  - id: orders
    type: connector
    # For an API that needs credentials, run \`troth connection create\` and name it in connector_ref.
    connection: { type: http, base_url: ${JSON.stringify(url ?? '${ORDERS_API_URL:-http://127.0.0.1:8787}')} }
    # Each run asks only for what changed. The logic sees the latest state of every order.
    ingestion_strategy: incremental
    ingestion_config:
      endpoint: orders
      primary_key: order_id
      incremental: { cursor_field: updated_at, param: updated_since }
${orderColumns}`;
  return {
    ...common(name),
    'inputs.yaml': manifest('Inputs', inputs),
    ...(url === undefined && { 'sample-api.mjs': sampleApi }),
  };
}
