import { expect, onTestFinished, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { createPostgresDatabase, servers, startServers } from '../support/servers.ts';

test('domains and enums resolve at any depth, and a stated zone must match', async () => {
  startServers('postgres');
  const database = await createPostgresDatabase('types');
  onTestFinished(async () => void (await database.drop()));
  await database.query(`
    CREATE TYPE mood AS ENUM ('calm', 'cross');
    CREATE DOMAIN feeling AS mood;
    CREATE DOMAIN feelings AS feeling[];
    CREATE DOMAIN code AS varchar(3);
    CREATE DOMAIN short_code AS code;
    CREATE TABLE t (moods mood[], felt feelings, code short_code, codes short_code[], sizes numeric(4,1)[],
      naive timestamp, zoned timestamptz, spot point, indexed int2vector);
    INSERT INTO t VALUES ('{calm}', '{calm,cross}', 'abc', '{abc}', '{1.5}', now(), now(), '(1,2)', '1 2')`);
  const calm = { logicalType: 'array', items: { logicalType: 'string', enum: ['calm'] } };
  const properties = [
    { name: 'moods', ...calm },
    { name: 'felt', ...calm },
    { name: 'code', logicalType: 'string', physicalType: 'varchar(3)' },
    { name: 'codes', physicalType: 'varchar(3)[]' },
    { name: 'sizes', physicalType: 'numeric(4,1)[]' },
    { name: 'naive', physicalType: 'timestamptz' },
    { name: 'zoned', physicalType: 'timestamp' },
    { name: 'spot', physicalType: 'point' },
    { name: 'indexed', physicalType: 'int2vector' },
  ];
  const { host, port, user, password } = servers.postgres;
  const server = { server: 'test', type: 'postgres', host, port, database: database.name, schema: 'public' };
  const head = { apiVersion: 'v3.2.0', kind: 'DataContract', id: 't', version: '1.0.0' };
  const contract = contractFromDocument(
    { ...head, servers: [server], schema: [{ name: 't', properties }] },
    { location: 't' },
  );
  const settings = new Settings({ DATACONTRACT_POSTGRES_USERNAME: user, DATACONTRACT_POSTGRES_PASSWORD: password });
  const { checks } = await runContract(contract, { settings });
  expect(checks.filter(({ result }) => result !== 'passed').map(({ field, result }) => `${field} ${result}`)).toEqual([
    'felt[] failed',
    'naive failed',
  ]);
});
