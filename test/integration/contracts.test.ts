import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { AwsClient } from 'aws4fetch';
import { expect, test } from 'vitest';
import { dataContractCli, noTelemetry } from '../../scripts/python-env.ts';
import { akadHead } from '../contract/kit.ts';
import { cleanEnv, folderWith, troth } from '../support/cli.ts';
import { servers, startServers, uniqueName } from '../support/servers.ts';

test('a contract is read from S3', async () => {
  startServers('seaweedfs');
  const { endpoint, accessKeyId, secretAccessKey, region } = servers.seaweedfs;
  const s3 = new AwsClient({ accessKeyId, secretAccessKey, region, service: 's3' });
  const bucket = uniqueName('contracts');
  await s3.fetch(`${endpoint}/${bucket}`, { method: 'PUT' });
  await s3.fetch(`${endpoint}/${bucket}/team/c.yaml`, { method: 'PUT', body: akadHead });
  const env = {
    DATACONTRACT_S3_ENDPOINT_URL: endpoint,
    DATACONTRACT_S3_ACCESS_KEY_ID: accessKeyId,
    DATACONTRACT_S3_SECRET_ACCESS_KEY: secretAccessKey,
  };
  const { code, stdout, stderr } = await troth(['check', `s3://${bucket}/team/c.yaml`, `s3://${bucket}/absent.yaml`], {
    env,
  });
  expect(stdout).toContain('OK  c v1.0.0');
  expect([code, stderr]).toEqual([2, expect.stringContaining('no such object')]);
});

test("the starter contract passes the Data Contract CLI's strictest lint", async () => {
  const cwd = folderWith();
  await troth(['init', '--contract'], { cwd });
  const env = { ...cleanEnv, ...noTelemetry, HOME: cwd };
  const { status, stdout } = spawnSync(join(dataContractCli(), 'datacontract'), ['lint', '--all-errors'], {
    cwd,
    env,
    encoding: 'utf8',
  });
  expect(status, stdout).toBe(0);
});
