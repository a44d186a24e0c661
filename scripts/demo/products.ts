import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createConnection } from '../../src/connections/connections.ts';
import type { ProductContext } from '../../src/products/context.ts';
import { deployProducts } from '../../src/products/deploy.ts';
import { filesInMemory, type ProductFiles } from '../../src/products/manifest/product-files.ts';
import { runProduct } from '../../src/products/run/run-product.ts';
import { formatValidation } from '../../src/products/validate/format-validation.ts';

interface Sketch {
  about: [name: string, domain: string, description: string];
  reads: string[];
  /** `name type`, then `key`, `measure` or `pii`. */
  columns: string[];
  sql: string;
  metadata?: object;
  serving?: object;
  checks?: object[];
  partitionBy?: string;
}

const sources = ['till-export', 'store-list', 'crm-export'];
const lookup = { type: 'lookup' };
const confidential = { classification: 'confidential' };

const stores: Sketch = {
  about: ['stores', 'retail', 'Every store, with its region.'],
  reads: ['store-list'],
  columns: ['store string key', 'region string'],
  sql: 'FROM store_list',
};

const sketches: Sketch[] = [
  stores,
  {
    about: ['sales', 'retail', 'One row for each sale at a till.'],
    reads: ['till-export'],
    columns: ['sale_id integer key', 'day date', 'store string', 'member_id integer', 'amount decimal(10,2) measure'],
    sql: 'SELECT sale_id::BIGINT AS sale_id, day::DATE AS day, store, member_id::BIGINT AS member_id, amount FROM till_export',
  },
  {
    about: ['members', 'loyalty', 'Members of the loyalty scheme.'],
    reads: ['crm-export'],
    columns: ['member_id integer key', 'email string pii', 'tier string'],
    sql: 'SELECT member_id::BIGINT AS member_id, email, tier FROM crm_export',
    metadata: confidential,
    checks: [{ name: 'known_tier', type: 'accepted_values', config: { column: 'tier', values: ['silver', 'gold'] } }],
  },
  {
    about: ['daily-revenue', 'finance', 'Revenue and baskets by region and day, for the morning report.'],
    reads: ['sales', 'stores'],
    columns: ['day date key', 'region string key', 'revenue decimal(14,2) measure', 'baskets integer measure'],
    sql: 'SELECT day, region, sum(amount) AS revenue, count(*) AS baskets FROM sales JOIN stores USING (store) GROUP BY ALL',
    partitionBy: 'day',
    serving: {
      endpoints: [{ ...lookup, config: { index_columns: ['region'] } }, { type: 'analytics' }, { type: 'timeseries' }],
      visualization: { enabled: true, dashboard_template: 'revenue-overview', refresh_interval: '15m' },
    },
  },
  {
    about: ['member-value', 'loyalty', 'What each member has spent.'],
    reads: ['members', 'sales'],
    columns: ['member_id integer key', 'spent decimal(14,2) measure'],
    sql: 'SELECT member_id, sum(amount) AS spent FROM members JOIN sales USING (member_id) GROUP BY ALL',
    metadata: confidential,
    serving: { endpoints: [lookup, { type: 'realtime', config: { ttl: '1d' } }] },
  },
  {
    about: ['campaign-audience', 'loyalty', "The members to write to in next week's campaign."],
    reads: ['member-value', 'members'],
    columns: ['member_id integer key', 'email string pii'],
    sql: 'SELECT member_id, email FROM member_value JOIN members USING (member_id) WHERE spent > 500',
    metadata: confidential,
  },
];

function filesOf({ about: [name, domain, description], reads, columns, sql, ...more }: Sketch): ProductFiles {
  const manifest = (kind: string, body: object): string => JSON.stringify({ apiVersion: 'akili/v1', kind, ...body });
  const metadata = { name, domain, description, version: '1.0.0', owner: `${domain}-data`, classification: 'internal' };
  const inputs = reads.map((id) =>
    sources.includes(id) ? { id, type: 'connector', connector_ref: id } : { id, type: 'data_product' },
  );
  const isClassified = columns.some((column) => column.endsWith(' pii'));
  const schema = columns.map((column) => {
    const [name, type, mark] = column.split(' ');
    const role = mark === 'key' ? 'identity' : mark === 'measure' ? mark : 'attribute';
    return {
      name,
      type,
      role,
      primary_key: mark === 'key',
      ...(isClassified && { classification: mark === 'pii' ? mark : 'internal' }),
    };
  });
  return filesInMemory(name, {
    'product.yaml': manifest('DataProduct', { metadata: { ...metadata, ...more.metadata } }),
    'inputs.yaml': manifest('Inputs', { inputs }),
    'output.yaml': manifest('Output', { schema, partitioning: more.partitionBy ? [{ field: more.partitionBy }] : [] }),
    'serving.yaml': manifest('Serving', more.serving ?? { endpoints: [lookup] }),
    'quality.yaml': manifest('Quality', { checks: more.checks ?? [] }),
    'compute.yaml': manifest('Compute', { schedule: { type: 'manual' } }),
    'logic/transform.sql': sql,
  });
}

function salesCsv(): string {
  const lines = ['sale_id,day,store,member_id,amount'];
  for (let ago = 42; ago > 0; ago--) {
    const day = new Date(Date.now() - ago * 86_400_000);
    const count = 120 - ago + (day.getUTCDay() === 6 ? 45 : 0) + ((ago * 37) % 17);
    for (let index = 0; index < count; index++) {
      const id = lines.length;
      lines.push(`${id},${day.toISOString().slice(0, 10)},S${id % 3},${id % 50},${(500 + ((id * 7919) % 6000)) / 100}`);
    }
  }
  return lines.join('\n');
}

/** A shop's products, run on generated data. One has since failed its gate, and one has a second major. */
export async function fillWithProducts(context: ProductContext): Promise<void> {
  const folder = join(context.workFolder, 'demo-data');
  const write = (name: string, csv: string): void => writeFileSync(join(folder, `${name}.csv`), csv);
  const members = Array.from({ length: 50 }, (_, id) => `${id},member${id}@example.org,${id % 4 ? 'silver' : 'gold'}`);
  mkdirSync(folder, { recursive: true });
  write('till-export', salesCsv());
  write('store-list', 'store,region\nS0,north\nS1,south\nS2,south\n');
  write('crm-export', ['member_id,email,tier', ...members].join('\n'));
  for (const name of sources) {
    await createConnection(context, { name, type: 'file', config: { path: join(folder, `${name}.csv`) } });
  }
  async function deployAndRun(some: Sketch[]): Promise<void> {
    const { deployed, validations } = await deployProducts(context, some.map(filesOf));
    if (deployed.length === 0) throw new Error(validations.map(formatValidation).join('\n'));
    for (const { about } of some) await runProduct(context, { product: about[0] });
  }
  await deployAndRun(sketches);
  await deployAndRun([{ ...stores, metadata: { version: '2.0.0' }, serving: { endpoints: [{ type: 'analytics' }] } }]);
  write('crm-export', ['member_id,email,tier', ...members, '50,member50@example.org,platinum'].join('\n'));
  await runProduct(context, { product: 'members' });
}
