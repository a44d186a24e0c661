import mysql from 'mysql2/promise';
import { expect, onTestFinished, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { parseContract } from '../../src/contract/read-contract.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { servers, startServers, uniqueName } from '../support/servers.ts';

test.each(['mariadb', 'mysql'] as const)('on %s, a 32-bit float is a multiple when it is the nearest', async (name) => {
  startServers(name);
  const { host, port, user, password } = servers[name];
  const database = uniqueName('floats');
  const client = await mysql.createConnection({ host, port, user, password, multipleStatements: true });
  onTestFinished(() => client.query(`DROP DATABASE ${database}`).then(() => client.end()));
  await client.query(
    `CREATE DATABASE ${database}; USE ${database}; CREATE TABLE t (f FLOAT); INSERT INTO t VALUES (0.1), (0.3), (0.35)`,
  );
  const contract = parseContract(
    `apiVersion: v3.1.0
kind: DataContract
id: t
version: 1.0.0
status: active
servers: [{server: test, type: mysql, host: ${host}, port: ${port}, database: ${database}}]
schema: [{name: t, properties: [{name: f, logicalType: number, logicalTypeOptions: {multipleOf: 0.1}}]}]`,
    { location: 't.yaml' },
  );
  const settings = new Settings({ DATACONTRACT_MYSQL_USERNAME: user, DATACONTRACT_MYSQL_PASSWORD: password });
  const { checks } = await runContract(contract, { settings });
  expect(checks.find(({ key }) => key === 't__f__field_multiple_of')?.reason).toMatch(/^1 row holds/);
});
