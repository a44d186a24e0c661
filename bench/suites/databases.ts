import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import { dataContractCli, pythonEnv, soda } from '../../scripts/python-env.ts';
import { queryTrino, servers, startServers } from '../../test/support/servers.ts';
import { type Contender, printRace, race, trothCommand, workFolder } from '../harness.ts';
import { ordersContract, ordersFile, ordersSodaContract } from '../orders.ts';
import { columns, database, loadPostgres, type OrdersTable, schemaOf } from '../orders-postgres.ts';

/** `troth test` beside the Data Contract CLI and Soda. CPU and memory are the clients'. */

interface Workload extends OrdersTable {
  label: string;
  rounds: number;
}

/** A Hive table over the Parquet file, as in a lake. */
async function loadTrino(workload: Workload): Promise<void> {
  const folder = join(await ordersFile(workload.rows, 'parquet', { dirty: workload.dirty, label: '-trino' }), '..');
  await queryTrino(`DROP TABLE IF EXISTS hive.${schemaOf(workload)}.orders`);
  await queryTrino(`CREATE SCHEMA IF NOT EXISTS hive.${schemaOf(workload)}`);
  await queryTrino(
    `CREATE TABLE hive.${schemaOf(workload)}.orders (${columns}) WITH (format = 'PARQUET', external_location = 'file://${folder}')`,
  );
}

interface Engine {
  server: Record<string, unknown>;
  env: Record<string, string>;
  dataContractBin: string;
  sodaBin: string;
  sodaSource: Record<string, unknown>;
  sodaDataset: string;
}

function contenders(
  { server, env, dataContractBin, sodaBin, sodaSource, sodaDataset }: Engine,
  workload: Workload,
): Contender[] {
  const cwd = workFolder(`databases/${server.type}-${schemaOf(workload)}`);
  writeFileSync(join(cwd, 'orders.odcs.yaml'), dump(ordersContract(server)));
  writeFileSync(join(cwd, 'orders.soda.yml'), dump(ordersSodaContract(sodaDataset)));
  writeFileSync(join(cwd, 'source.yml'), dump({ name: 'ds', ...sodaSource }));
  const shared = { cwd, env, exitCodes: [workload.dirty ? 1 : 0] };
  return [
    { name: 'Troth', command: [...trothCommand, 'test', 'orders.odcs.yaml'], ...shared },
    {
      name: 'Data Contract CLI',
      command: [join(dataContractBin, 'datacontract'), 'test', 'orders.odcs.yaml'],
      ...shared,
    },
    {
      name: 'Soda',
      command: [join(sodaBin, 'soda'), 'contract', 'verify', '-ds', 'source.yml', '-c', 'orders.soda.yml'],
      ...shared,
    },
  ];
}

async function onPostgres(workload: Workload): Promise<Engine> {
  startServers('postgres');
  await loadPostgres(workload);
  const { host, port, user, password } = servers.postgres;
  const schema = schemaOf(workload);
  return {
    server: { type: 'postgres', host, port, database, schema },
    env: { DATACONTRACT_POSTGRES_USERNAME: user, DATACONTRACT_POSTGRES_PASSWORD: password },
    dataContractBin: dataContractCli(),
    sodaBin: soda(),
    sodaSource: { type: 'postgres', connection: { host, port, user, password, database } },
    sodaDataset: `ds/${database}/${schema}/orders`,
  };
}

async function onTrino(workload: Workload): Promise<Engine> {
  startServers('trino');
  await loadTrino(workload);
  const { host, port, user } = servers.trino;
  const schema = schemaOf(workload);
  return {
    server: { type: 'trino', host, port, catalog: 'hive', schema },
    env: { DATACONTRACT_TRINO_USERNAME: user },
    // With a later sqlglot it puts `current_schema` in quotes, and can read no table.
    dataContractBin: pythonEnv('datacontract-trino', ['datacontract-cli[trino]', 'sqlglot<28']),
    sodaBin: pythonEnv('soda-trino', ['soda-trino']),
    sodaSource: {
      type: 'trino',
      connection: {
        host,
        port: String(port),
        user,
        catalog: 'hive',
        http_scheme: 'http',
        auth_type: 'NoAuthentication',
      },
    },
    sodaDataset: `ds/hive/${schema}/orders`,
  };
}

const workloads: [(workload: Workload) => Promise<Engine>, Workload][] = [
  [onPostgres, { label: 'PostgreSQL 1M', rows: 1e6, dirty: false, rounds: 3 }],
  [onPostgres, { label: 'PostgreSQL 1M dirty', rows: 1e6, dirty: true, rounds: 3 }],
  [onPostgres, { label: 'PostgreSQL 10M', rows: 1e7, dirty: false, rounds: 1 }],
  [onPostgres, { label: 'PostgreSQL 10M dirty', rows: 1e7, dirty: true, rounds: 1 }],
  [onPostgres, { label: 'PostgreSQL 1M with a key', rows: 1e6, dirty: false, hasKey: true, rounds: 3 }],
  [onPostgres, { label: 'PostgreSQL 1M with a key, dirty', rows: 1e6, dirty: true, hasKey: true, rounds: 3 }],
  [onPostgres, { label: 'PostgreSQL 10M with a key', rows: 1e7, dirty: false, hasKey: true, rounds: 1 }],
  [onPostgres, { label: 'PostgreSQL 10M with a key, dirty', rows: 1e7, dirty: true, hasKey: true, rounds: 1 }],
  [onTrino, { label: 'Trino 1M', rows: 1e6, dirty: false, rounds: 3 }],
];

/** Warehouses bill by the statement. Trino lists every one that it is sent. */
async function countStatements(contender: Contender): Promise<string> {
  const sent = async (): Promise<string[]> =>
    (await queryTrino(`SELECT query_id FROM system.runtime.queries WHERE query NOT LIKE '%system.runtime%'`)).map(
      String,
    );
  const earlier = new Set(await sent());
  race([contender], 1);
  return `${contender.name} ${(await sent()).filter((id) => !earlier.has(id)).length}`;
}

export async function run(only: RegExp): Promise<void> {
  for (const [prepare, workload] of workloads) {
    if (!only.test(workload.label)) continue;
    const all = contenders(await prepare(workload), workload);
    if (prepare === onTrino) {
      // This also warms the server up for everyone.
      const counts: string[] = [];
      for (const contender of all) counts.push(await countStatements(contender));
      console.log(`Statements sent | ${counts.join(' | ')}`);
    }
    // Whoever came first would otherwise read the table from the disk for the others.
    race(all.slice(0, 1), 1);
    printRace(workload.label, race(all, workload.rounds));
  }
}
