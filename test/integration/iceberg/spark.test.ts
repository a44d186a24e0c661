import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, expect, test } from 'vitest';
import { installOnce, toolCache } from '../../../scripts/python-env.ts';
import { server as spark } from '../../../scripts/servers/spark.ts';
import { openData } from '../../../src/formats/open-data.ts';
import { runContract } from '../../../src/run/run-contract.ts';
import { contractFor, requestFor } from '../../storage/request.ts';
import { folderWith } from '../../support/cli.ts';
import { comparable, rowsOf } from './kit.ts';

const folder = folderWith();
const runtime = 'iceberg-spark-runtime-4.1_2.13';
let versions: { path: string; version: string | null; rows: { id: number }[] }[];

beforeAll(async () => {
  const [bin, jars] = [spark.install(), join(toolCache, runtime)];
  const copy = 'mvn -q -B dependency:copy -Dartifact="$1" -Dmdep.stripVersion -DoutputDirectory="$0" >&2';
  installOnce(jars, copy, [`org.apache.iceberg:${runtime}:1.12.0`]);
  const env = {
    PATH: `${bin}:${process.env.PATH}`,
    JAVA_HOME: join(bin, '../lib/jvm'),
    SPARK_LOCAL_IP: '127.0.0.1',
    LC_ALL: 'C.UTF-8',
  };
  const args = [join(import.meta.dirname, 'write_with_spark.py'), join(jars, `${runtime}.jar`), folder];
  versions = JSON.parse((await promisify(execFile)(join(bin, 'python'), args, { cwd: folder, env })).stdout);
}, 300_000);

test('deletes, renamed columns and changed partitions give the rows that Spark reads', async () => {
  expect(versions.map(({ rows }) => rows.length)).toEqual([51, 60, 52, 2, 3, 17, 99]);
  for (const { path, version, rows } of versions) {
    const files = await openData(requestFor(join(folder, path), { options: { versionAsOf: version } }));
    expect(await rowsOf(files), `${path} ${version}`).toEqual(comparable(rows));
  }
});

test('a folder is read as the table, so an updated row is no duplicate of its old self', async () => {
  const verdict = async (name: string) =>
    (await runContract(contractFor({ type: 'local', path: join(folder, name), format: 'parquet' }))).result;
  expect([await verdict('orders'), await verdict('keyed')]).toEqual(['passed', 'failed']);
});

test('data files that are not Parquet are refused by name', async () => {
  await expect(openData(requestFor(join(folder, 'avro')))).rejects.toThrow('uses AVRO files');
});
