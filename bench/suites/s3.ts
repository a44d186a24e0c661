import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AwsClient } from 'aws4fetch';
import { dataContractCli } from '../../scripts/python-env.ts';
import { Settings } from '../../src/config/settings.ts';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { LocalStore } from '../../src/storage/local-store.ts';
import type { ObjectStore } from '../../src/storage/object-store.ts';
import { openObjectStore } from '../../src/storage/open-store.ts';
import { mapLimited } from '../../src/support/map-limited.ts';
import { quoteText } from '../../src/support/sql-text.ts';
import { servers, startServers, uniqueName } from '../../test/support/servers.ts';
import { printRace, race, trothCommand, workFolder } from '../harness.ts';
import { ordersContract, ordersQuery } from '../orders.ts';

const { endpoint, region, accessKeyId, secretAccessKey } = servers.seaweedfs;
const env = {
  DATACONTRACT_S3_ACCESS_KEY_ID: accessKeyId,
  DATACONTRACT_S3_SECRET_ACCESS_KEY: secretAccessKey,
  DATACONTRACT_S3_REGION: region,
};

const workloads = [
  { format: 'parquet', rows: 1_000_000, files: 1, rounds: 3 },
  { format: 'parquet', rows: 1_000_000, files: 200, rounds: 3 },
  { format: 'csv', rows: 1_000_000, files: 1, rounds: 1 },
  { format: 'parquet', rows: 10_000_000, files: 10, rounds: 1 },
];

async function uploadOrders(store: ObjectStore, { format, rows, files }: (typeof workloads)[number]): Promise<void> {
  const database = await DuckDb.open();
  const folder = database.scratch.newPath();
  await database.run(
    `COPY (SELECT *, hash(order_id) % ${files} AS part FROM (${ordersQuery(rows)}))
     TO ${quoteText(folder)} (FORMAT ${format}, PARTITION_BY (part))`,
  );
  await mapLimited(await new LocalStore(folder).list(), 4, ({ key }) =>
    store.putFile(key.replace(/[=/]/g, '-'), join(folder, key)),
  );
  database.close();
}

/**
 * The peer's `s3` extra ships DuckDB's extensions, but the peer misses them and would download its own. This installs
 * the shipped ones under `home`. DuckDB checks their signatures.
 */
function installPeerExtensions(home: string): void {
  const script = `import duckdb, pathlib, sysconfig
for file in pathlib.Path(sysconfig.get_path("purelib")).glob("duckdb_extension_*/**/*.duckdb_extension"):
    duckdb.install_extension(str(file))`;
  execFileSync(join(dataContractCli(), 'python'), ['-c', script], { env: { HOME: home } });
}

/** `test` on the orders table in a loopback S3 store, which shares the machine with both contenders. */
export async function run(only: RegExp): Promise<void> {
  startServers('seaweedfs');
  const bucket = uniqueName('bench');
  const s3 = new AwsClient({ accessKeyId, secretAccessKey, region, service: 's3' });
  await s3.fetch(`${endpoint}/${bucket}`, { method: 'PUT' });
  const cwd = workFolder('s3');
  installPeerExtensions(cwd);
  const access = { options: { endpointUrl: endpoint }, settings: new Settings(env), trusted: true };
  const store = await openObjectStore(`s3://${bucket}`, access);
  for (const workload of workloads) {
    const { format, rows, files, rounds } = workload;
    const label = `S3 ${format} ${rows / 1e6}M rows in ${files} file${files > 1 ? 's' : ''}`;
    if (!only.test(label)) continue;
    await uploadOrders(store, workload);
    const server = { type: 's3', location: `s3://${bucket}/*.${format}`, endpointUrl: endpoint, format };
    writeFileSync(join(cwd, 'orders.yaml'), JSON.stringify(ordersContract(server)));
    const own = { name: 'Troth', command: [...trothCommand, 'test', 'orders.yaml'], cwd, env };
    const contenders = [
      own,
      {
        name: 'Data Contract CLI',
        command: [join(dataContractCli(), 'datacontract'), 'test', 'orders.yaml'],
        cwd,
        env: { ...env, HOME: cwd },
      },
    ];
    try {
      printRace(label, race(contenders, rounds));
      const batched = { ...own, name: 'in batches', env: { ...env, TROTH_MAX_SCRATCH_GB: '0.3' } };
      if (rows > 1_000_000) printRace(`${label}, with less disk than data`, race([own, batched], rounds));
    } finally {
      await mapLimited(await store.list(), 4, ({ key }) => store.delete(key));
    }
  }
  await s3.fetch(`${endpoint}/${bucket}`, { method: 'DELETE' });
}
