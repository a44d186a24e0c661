import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { dump } from 'js-yaml';

export type Files = Record<string, string>;
type Keys = Record<string, unknown>;

export function writeFiles(folder: string, files: Files): void {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

interface ProductParts {
  inputs?: Keys[];
  output: Keys;
  checks?: Keys[];
  sql: string;
  compute?: Keys;
  endpoints?: Keys[];
  metadata?: Keys;
}

export function product(folder: string, name: string, parts: ProductParts): Files {
  const { inputs = [], checks = [], endpoints = [{ type: 'lookup' }, { type: 'analytics' }] } = parts;
  const manifest = (kind: string, body: Keys = {}): string => dump({ apiVersion: 'akili/v1', kind, ...body });
  const metadata = {
    name,
    domain: 'shops',
    version: '1.0.0',
    owner: 'bench',
    description: 'A product for the benchmark.',
    classification: 'internal',
    ...parts.metadata,
  };
  return {
    [`${folder}/product.yaml`]: manifest('DataProduct', { metadata }),
    [`${folder}/inputs.yaml`]: manifest('Inputs', { inputs }),
    [`${folder}/output.yaml`]: manifest('Output', parts.output),
    [`${folder}/serving.yaml`]: manifest('Serving', { endpoints }),
    [`${folder}/quality.yaml`]: manifest('Quality', { checks }),
    [`${folder}/compute.yaml`]: manifest('Compute', parts.compute),
    [`${folder}/logic/transform.sql`]: parts.sql,
  };
}

export const key = (name: string, type: string): Keys => ({ name, type, primary_key: true, role: 'identity' });
const required = (name: string, type: string): Keys => ({ name, type, nullable: false });
const check = (type: string, config: Keys): Keys => ({ name: type, type, config });
const file = (name: string): Keys[] => [{ id: `raw-${name}`, type: 'connector', connector_ref: name }];
const daily = { schedule: { type: 'cron', expression: '0 6 * * *', timezone: 'Africa/Nairobi' } };

const shopsSql = (from: string): string => `SELECT CAST(shop AS UUID) AS shop_id, upper(region) AS region FROM ${from}`;
const receiptsSql = (from: string): string =>
  `SELECT receipt, CAST(shop AS UUID) AS shop_id, CAST(day AS DATE) AS day, CAST(amount AS DECIMAL(18,2)) AS amount FROM ${from}`;
const daysSql = (receipts: string, shops: string, day: string): string =>
  `SELECT shop_id, day, sum(amount) AS revenue, count(*) AS receipts, avg(amount) AS basket, region, now() AS made_at
   FROM ${receipts} JOIN ${shops} USING (shop_id) WHERE day = '${day}' GROUP BY shop_id, day, region`;

const shopDays = {
  schema: [
    key('shop_id', 'uuid'),
    key('day', 'date'),
    required('revenue', 'decimal(18,2)'),
    required('receipts', 'integer'),
    { name: 'basket', type: 'decimal(10,2)' },
    required('region', 'string'),
    required('made_at', 'timestamp'),
  ],
  partitioning: [{ field: 'day' }],
};
const dayChecks = [
  check('completeness', { column: 'revenue', threshold: 0.99 }),
  check('freshness', { column: 'made_at', max_age: '6h' }),
  check('volume', { min_rows: 50 }),
  check('custom_expression', { expression: 'revenue >= 0' }),
  check('uniqueness', { columns: ['shop_id', 'day'] }),
];

export const shopProducts: Files = {
  ...product('products/shops', 'shops', {
    inputs: file('shops'),
    output: { schema: [key('shop_id', 'uuid'), required('region', 'string')] },
    checks: [check('uniqueness', { columns: ['shop_id'] })],
    sql: shopsSql('raw_shops'),
  }),
  ...product('products/receipts', 'receipts', {
    inputs: file('receipts'),
    output: {
      schema: [
        key('receipt', 'string'),
        required('shop_id', 'uuid'),
        required('day', 'date'),
        required('amount', 'decimal(18,2)'),
      ],
    },
    checks: [check('uniqueness', { columns: ['receipt'] })],
    sql: receiptsSql('raw_receipts'),
  }),
  ...product('products/shop-days', 'shop-days', {
    inputs: [
      { id: 'shops', type: 'data_product' },
      { id: 'receipts', type: 'data_product', partition_mapping: 'same_day' },
    ],
    output: shopDays,
    checks: dayChecks,
    sql: daysSql('receipts', 'shops', '{{ partition_key }}'),
    compute: daily,
  }),
};

/** The same tables, with a test for each key, each required column and each check. */
export function dbtProject(day: string): Files {
  const model = (name: string, notNull: string[], unique?: string): Keys => ({
    name,
    columns: notNull.map((column) => ({
      name: column,
      data_tests: ['not_null', ...(column === unique ? ['unique'] : [])],
    })),
  });
  const days = "{{ ref('shop_days') }}";
  return {
    'dbt/dbt_project.yml': dump({
      name: 'shops',
      profile: 'shops',
      models: { '+materialized': 'table' },
      flags: { send_anonymous_usage_stats: false },
    }),
    'dbt/profiles.yml': dump({
      shops: { target: 'bench', outputs: { bench: { type: 'duckdb', path: 'warehouse.duckdb', threads: 2 } } },
    }),
    'dbt/models/shops.sql': shopsSql("read_csv('shops.csv')"),
    'dbt/models/receipts.sql': receiptsSql("read_csv('receipts.csv')"),
    'dbt/models/shop_days.sql': daysSql("{{ ref('receipts') }}", "{{ ref('shops') }}", day),
    'dbt/models/tests.yml': dump({
      version: 2,
      models: [
        model('shops', ['shop_id', 'region'], 'shop_id'),
        model('receipts', ['receipt', 'shop_id', 'day', 'amount'], 'receipt'),
        model('shop_days', ['shop_id', 'day', 'revenue', 'receipts', 'region', 'made_at']),
      ],
    }),
    'dbt/tests/fresh.sql': `SELECT 1 FROM ${days} HAVING max(made_at) < now() - INTERVAL 6 HOUR`,
    'dbt/tests/volume.sql': `SELECT 1 FROM ${days} HAVING count(*) < 50`,
    'dbt/tests/positive.sql': `SELECT 1 FROM ${days} WHERE revenue < 0`,
    'dbt/tests/one_row_each.sql': `SELECT 1 FROM ${days} GROUP BY shop_id, day HAVING count(*) > 1`,
  };
}

/** Each product reads the two before it. */
export function chainedProducts(count: number): Files {
  const products = Array.from({ length: count }, (_, index) => {
    const upstreams = [index - 1, index - 2].filter((earlier) => earlier >= 0).map((earlier) => `step-${earlier}`);
    const first = shopDays.schema.map(({ name }) => `NULL AS ${name}`).join(', ');
    return product(`step-${index}`, `step-${index}`, {
      inputs: upstreams.map((id) => ({ id, type: 'data_product', version: '^1.0.0', partition_mapping: 'same_day' })),
      output: shopDays,
      checks: dayChecks,
      sql: upstreams.map((id) => `FROM ${id.replace('-', '_')}`).join(' UNION ') || `SELECT ${first}`,
      compute: daily,
    });
  });
  return Object.assign({}, ...products);
}
