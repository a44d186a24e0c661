// Twenty rules with filters, groups, tolerances and statistics, beside the same checks in Soda, on 10M rows.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { soda } from '../../scripts/python-env.ts';
import { quoteText } from '../../src/support/sql-text.ts';
import { servers, startServers } from '../../test/support/servers.ts';
import { type Contender, printRace, race, trothCommand, workFolder } from '../harness.ts';
import { ordersFile } from '../orders.ts';
import { database, loadPostgres, schemaOf } from '../orders-postgres.ts';
import { sodaOnViews } from '../peers/soda.ts';

type Pair = [troth: Record<string, unknown>, soda: Record<string, unknown>];

const positive = { threshold: { must_be_greater_than: 0 } };
const paid = "status = 'paid'";

const measured = (rule: Record<string, unknown>, expression: string, filter?: string): Pair => [
  { ...rule, where: filter, mustBeGreaterThan: 0 },
  { metric: { expression, filter, ...positive } },
];
const tolerated = (predicate: string, filter?: string): Pair => [
  { predicate, where: filter, unit: 'percent', mustBeLessThan: 60 },
  {
    failed_rows: { expression: `NOT (${predicate})`, filter, threshold: { metric: 'percent', must_be_less_than: 60 } },
  },
];
/** Soda has no check for each group, so it takes the lowest in a query. */
const inEachGroup = (rule: Record<string, unknown>, expression: string, group: string): Pair => [
  { ...rule, groupBy: [group], mustBeGreaterThan: 0 },
  {
    metric: { query: `SELECT min(x) FROM (SELECT ${expression} AS x FROM TABLE GROUP BY ${group}) AS g`, ...positive },
  },
];
const quantile = (column: string, fraction: number): string =>
  `percentile_cont(${fraction}) WITHIN GROUP (ORDER BY ${column})`;
const share = (condition: string): string => `100.0 * count(*) FILTER (WHERE ${condition}) / count(*)`;

const pairs: Pair[] = [
  measured({ statistic: 'sum', column: 'total' }, 'sum(total)'),
  measured({ statistic: 'sum', column: 'quantity' }, 'sum(quantity)', paid),
  measured({ statistic: 'stddev', column: 'total' }, 'stddev_samp(total)'),
  measured({ statistic: 'stddev', column: 'unit_price' }, 'stddev_samp(unit_price)'),
  measured({ statistic: 'mean', column: 'total' }, 'avg(total)', paid),
  measured({ statistic: 'max', column: 'discount' }, 'max(discount)', 'is_gift'),
  measured({ statistic: 'median', column: 'total' }, quantile('total', 0.5)),
  measured({ statistic: 'percentile', percentile: 95, column: 'total' }, quantile('total', 0.95)),
  measured({ statistic: 'percentile', percentile: 99, column: 'quantity' }, quantile('quantity', 0.99)),
  measured({ statistic: 'distinctCount', column: 'country' }, 'count(DISTINCT country)'),
  measured({ statistic: 'distinctCount', column: 'customer_id' }, 'count(DISTINCT customer_id)'),
  measured({ share: ['paid'], column: 'status' }, share(paid)),
  measured({ share: ['US', 'CA'], column: 'country' }, share("country IN ('US', 'CA')")),
  tolerated('quantity <= 15'),
  tolerated('total < 5000', paid),
  tolerated('shipped_at IS NOT NULL', "status = 'delivered'"),
  tolerated('unit_price BETWEEN 5 AND 450'),
  inEachGroup({ metric: 'rowCount' }, 'count(*)', 'country'),
  inEachGroup({ statistic: 'sum', column: 'total' }, 'sum(total)', 'country'),
  inEachGroup({ statistic: 'mean', column: 'quantity' }, 'avg(quantity)', 'status'),
];

function troth(cwd: string, server: Record<string, unknown>): Contender {
  const quality = pairs.map(([implementation]) => ({ type: 'custom', engine: 'troth', implementation }));
  const head = { apiVersion: 'v3.1.0', kind: 'DataContract', id: 'orders', version: '1.0.0', status: 'active' };
  const contract = { ...head, servers: [{ server: 'bench', ...server }], schema: [{ name: 'orders', quality }] };
  writeFileSync(join(cwd, 'contract.yaml'), JSON.stringify(contract));
  return { name: 'Troth', command: [...trothCommand, 'test', 'contract.yaml'], cwd };
}

function sodaContract(path: string[]): Record<string, unknown> {
  const checks = pairs.map(([, check], index) =>
    Object.fromEntries(
      Object.entries(check).map(([kind, keys]) => [kind, { ...Object(keys), qualifier: `q${index}` }]),
    ),
  );
  const text = JSON.stringify({ dataset: `ds/${path.join('/')}`, columns: [], checks });
  return JSON.parse(text.replaceAll('TABLE', path.slice(-2).join('.')));
}

export async function run(only: RegExp): Promise<void> {
  const [cwd, table] = [workFolder('rules'), { rows: 1e7, dirty: false }];
  if (only.test('Parquet')) {
    const path = await ordersFile(table.rows, 'parquet');
    const peer = sodaOnViews(cwd, { orders: quoteText(path) }, sodaContract(['main', 'orders']));
    printRace('Parquet', race([troth(cwd, { type: 'local', format: 'parquet', path }), peer]));
  }
  if (only.test('PostgreSQL')) {
    startServers('postgres');
    await loadPostgres(table);
    const [{ host, port, user, password }, schema] = [servers.postgres, schemaOf(table)];
    const connection = { host, port, user, password, database };
    writeFileSync(join(cwd, 'ds.yml'), JSON.stringify({ name: 'ds', type: 'postgres', connection }));
    writeFileSync(join(cwd, 'soda.yml'), JSON.stringify(sodaContract([database, schema, 'orders'])));
    const env = { DATACONTRACT_POSTGRES_USERNAME: user, DATACONTRACT_POSTGRES_PASSWORD: password };
    const command = [join(soda(), 'soda'), 'contract', 'verify', '-ds', 'ds.yml', '-c', 'soda.yml'];
    const own = { ...troth(cwd, { type: 'postgres', host, port, database, schema }), env };
    printRace('PostgreSQL', race([own, { name: 'Soda', command, cwd }], 1));
  }
}
