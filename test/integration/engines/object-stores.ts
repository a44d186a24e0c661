import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ContainerClient } from '@azure/storage-blob';
import { AwsClient } from 'aws4fetch';
import { DuckDb } from '../../../src/duckdb/duckdb.ts';
import { duckDbTables } from '../../engines/duckdb-tables.ts';
import type { EngineSpelling, TestEngine } from '../../engines/test-engine.ts';
import { folderWith } from '../../support/cli.ts';
import { servers, startServers, uniqueName } from '../../support/servers.ts';
import { livePlace } from './spellings.ts';

interface Store extends Pick<TestEngine, 'server' | 'env'> {
  put(key: string, content: Buffer): Promise<unknown>;
  remove(key: string): Promise<unknown>;
  /** Set where the bucket is the test's own. */
  drop?: (() => Promise<unknown>) | undefined;
}

const bucketOf = ({ location }: TestEngine['server']) => /\/\/([^/@]+)/.exec(String(location))?.[1];

/** Each table is made in DuckDB, and kept in the store as a Parquet file. */
function inStore(name: string, openStore: () => Promise<Store>): EngineSpelling {
  return {
    name,
    ...duckDbTables,
    missingTable: /nothing at .*makres\.parquet/,
    lacks: { 'declared keys': 'a Parquet file has none' },
    async open() {
      const { server, env, put, remove, drop } = await openStore();
      const folder = uniqueName('troth');
      const database = await DuckDb.open({});
      const path = join(folderWith(), 'table.parquet');
      const keys = new Set<string>();
      return {
        server: { ...server, location: `${server.location}/${folder}/{model}.parquet`, format: 'parquet' },
        env,
        async run(sql) {
          const [, table] = /^(?:CREATE TABLE|INSERT INTO) "?(\w+)/.exec(sql) ?? [];
          await database.run(`${sql}; COPY "${table}" TO '${path}'`);
          const key = `${folder}/${table.toLowerCase()}.parquet`;
          keys.add(key);
          await put(key, readFileSync(path));
        },
        async close() {
          database.close();
          for (const key of keys) await remove(key);
          await drop?.();
        },
      };
    },
  };
}

export const azure = inStore('Azure Blob Storage', async () => {
  const live = livePlace('azure');
  if (!live) startServers('azurite');
  const { host, port, account, accountKey } = servers.azurite;
  const { server, env } = live ?? {
    server: { type: 'azure', location: `abfss://${uniqueName('engines')}@${account}.dfs.core.windows.net` },
    env: {
      DATACONTRACT_AZURE_CONNECTION_STRING: `DefaultEndpointsProtocol=http;AccountName=${account};AccountKey=${accountKey};BlobEndpoint=http://${host}:${port}/${account}`,
    },
  };
  const container = new ContainerClient(env.DATACONTRACT_AZURE_CONNECTION_STRING, bucketOf(server));
  if (!live) await container.create();
  return {
    server,
    env,
    put: (key, content) => container.getBlockBlobClient(key).uploadData(content),
    remove: (key) => container.deleteBlob(key),
    drop: live ? undefined : () => container.delete(),
  };
});

export const gcs = inStore('Google Cloud Storage', async () => {
  const live = livePlace('gcs');
  if (!live) startServers('seaweedfs');
  const { server, env } = live ?? {
    server: { type: 'gcs', location: `gs://${uniqueName('engines')}` },
    env: {
      DATACONTRACT_GCS_ENDPOINT_URL: servers.seaweedfs.endpoint,
      DATACONTRACT_GCS_KEY_ID: servers.seaweedfs.accessKeyId,
      DATACONTRACT_GCS_SECRET: servers.seaweedfs.secretAccessKey,
    },
  };
  const s3 = new AwsClient({
    accessKeyId: env.DATACONTRACT_GCS_KEY_ID,
    secretAccessKey: env.DATACONTRACT_GCS_SECRET,
    region: 'auto',
    service: 's3',
  });
  const bucket = `${env.DATACONTRACT_GCS_ENDPOINT_URL ?? 'https://storage.googleapis.com'}/${bucketOf(server)}`;
  if (!live) await s3.fetch(bucket, { method: 'PUT' });
  return {
    server,
    env,
    put: (key, body) => s3.fetch(`${bucket}/${key}`, { method: 'PUT', body }),
    remove: (key) => s3.fetch(`${bucket}/${key}`, { method: 'DELETE' }),
    drop: live ? undefined : () => s3.fetch(bucket, { method: 'DELETE' }),
  };
});
