import { expect, it } from 'vitest';
import { Settings } from '../../../src/config/settings.ts';
import { parseConnection } from '../../../src/connections/connection-types.ts';
import { connectServer } from '../../../src/connections/contract-server.ts';
import { connectClickHouse } from '../../../src/engines/clickhouse/connect.ts';
import { addressOf } from '../../../src/engines/common/address.ts';
import { basicAuthorization } from '../../../src/http/basic-login.ts';
import { inferContract } from '../../../src/infer/infer-contract.ts';
import { runContract } from '../../../src/run/run-contract.ts';
import { findings } from '../../engines/behaviour.ts';
import { parcelsAsStructs } from '../../engines/parcels.ts';
import { contractOn, type EngineSpelling, ownRule, runOn, sqlRule } from '../../engines/test-engine.ts';
import { servers, startServers, uniqueName } from '../../support/servers.ts';
import { describeParsedEngine } from '../engines/parsed-behaviour.ts';
import { livePlace, prefixed, settingsOf } from '../engines/spellings.ts';

const { host, port, user, password } = servers.clickhouse;
const types = {
  ...{
    integer: 'Int32',
    bigint: 'Int64',
    text: 'String',
    looseText: 'String',
    decimal: 'Decimal(12, 2)',
    single: 'Float32',
  },
  ...{
    double: 'Float64',
    boolean: 'Bool',
    date: 'Date32',
    timestamp: "DateTime64(6, 'UTC')",
    instant: "DateTime64(6, 'Asia/Tokyo')",
  },
};

const clickhouse: EngineSpelling = {
  name: 'ClickHouse',
  types: Object.fromEntries(Object.entries(types).map(([kind, type]) => [kind, `Nullable(${type})`])) as never,
  backslashEscapes: true,
  literal(kind, text) {
    if (kind === 'instant') return `parseDateTime64BestEffort('${text}', 6)`;
    return ['date', 'timestamp', 'decimal'].includes(kind) ? `'${text}'` : undefined;
  },
  storage: 'ENGINE = MergeTree ORDER BY ()',
  endless: 'SELECT sum(number % 7) FROM numbers(10000000000000)',
  parcels: parcelsAsStructs(
    '(id Int32, tags Array(LowCardinality(String)), address Nullable(Tuple(city Nullable(String), zip Int32)), lines Array(Tuple(sku Nullable(String), quantity Int32))) ENGINE = Memory SETTINGS enable_nullable_tuple_type = 1',
    { array: (items) => `[${items}]`, struct: (fields) => `(${fields.map(([, value]) => value)})` },
  ),
  lacks: { 'declared keys': "ClickHouse's primary key only sorts" },
  async open() {
    const live = livePlace('clickhouse');
    if (!live) startServers('clickhouse');
    const database = uniqueName('troth');
    const env = live?.env ?? prefixed('clickhouse', { USERNAME: user, PASSWORD: password });
    const server = { type: 'clickhouse', host, port, ...live?.server, database };
    const address = addressOf(settingsOf({ server, env }), 8123);
    const origin = `${address.host.includes('://') ? '' : 'http://'}${address.host}:${address.port}`;
    const headers = { authorization: basicAuthorization(String(address.user), address.password ?? '') };
    const run = async (body: string, within = database) => {
      const reply = await fetch(`${origin}/?database=${within}&enable_nullable_tuple_type=1`, {
        method: 'POST',
        headers,
        body,
      });
      if (!reply.ok) throw new Error(await reply.text());
    };
    await run(`CREATE DATABASE ${database}`, 'default');
    return { server, env, run, close: () => run(`DROP DATABASE ${database}`) };
  },
};

describeParsedEngine('clickhouse', clickhouse, (engine) => {
  it('reads its own types, and takes no default for a value', async () => {
    await engine().run(`CREATE TABLE own (
      small Int8, large UInt256, code FixedString(4), state Enum8('on' = 1, 'off' = 2), key UUID, ip IPv4, city LowCardinality(Nullable(String)),
      day Date, at DateTime('Asia/Tokyo'), labels Map(String, Int32), money Decimal(38, 18)) ENGINE = ReplacingMergeTree ORDER BY small`);
    const properties = [
      { name: 'small', logicalType: 'integer', unique: true },
      { name: 'large', logicalType: 'integer', logicalTypeOptions: { maximum: '18446744073709551616' } },
      { name: 'code', logicalType: 'string', logicalTypeOptions: { maxLength: 2 } },
      {
        name: 'state',
        logicalType: 'string',
        quality: [{ metric: 'invalidValues', arguments: { validValues: ['on', 'other'] }, mustBe: 0 }],
      },
      ...['key', 'ip', 'city'].map((name) => ({ name, logicalType: 'string', logicalTypeOptions: { minLength: 4 } })),
      { name: 'day', logicalType: 'date', logicalTypeOptions: { minimum: '1000-01-01', maximum: '9999-12-31' } },
      { name: 'at', logicalType: 'timestamp', logicalTypeOptions: { maximum: '2026-01-31T00:00:00Z' } },
      {
        name: 'labels',
        logicalType: 'object',
        properties: [{ name: 'absent', logicalType: 'integer', required: true }],
      },
      { name: 'money', logicalType: 'number', logicalTypeOptions: { maximum: 0.1 } },
    ];
    const schema = [
      {
        name: 'own',
        properties,
        quality: [ownRule('top', { column: 'small', statistic: 'max', mustBeGreaterThan: 0 })],
      },
    ];
    expect(findings(await runOn(engine(), schema), {})).toEqual({});

    await engine().run('SYSTEM STOP MERGES own');
    const row =
      "(1, 18446744073709551617, 'ab', 'on', generateUUIDv4(), '10.0.0.1', 'Oslo', '2026-01-31', '2026-01-31 09:00:00', {'a': 1}, '0.100000000000000001')";
    for (const _ of [1, 2]) await engine().run(`INSERT INTO own VALUES ${row}`);
    const counts = (rows: number) => ({
      'small field_unique': rows - 1,
      'large field_maximum': rows,
      'labels.absent field_required': rows,
      'money field_maximum': rows,
    });
    expect(findings(await runOn(engine(), schema), counts(2))).toEqual(counts(2));
    const env = { ...engine().env, DATACONTRACT_CLICKHOUSE_FINAL: 'true' };
    expect(findings(await runOn({ ...engine(), env }, schema), counts(1))).toEqual(counts(1));
  });

  it('cannot write, and gives nulls where a join finds no row', async () => {
    const settings = settingsOf(engine());
    await expect(connectClickHouse(addressOf(settings, 8123), settings).query('DROP TABLE makers')).rejects.toThrow(
      /readonly/,
    );
    const quality = [
      sqlRule(
        'lost',
        'SELECT count(*) FROM (SELECT 9 AS id) a LEFT JOIN (SELECT 1 AS id) b ON a.id = b.id WHERE b.id IS NULL',
        1,
      ),
    ];
    expect((await runOn(engine(), [{ name: 'makers', quality }])).result).toBe('passed');
  });

  it.skipIf(livePlace('clickhouse'))(
    'is reached by a URL or a stored connection, and not with a wrong password',
    async () => {
      const { database } = engine().server;
      const { rowCounts } = await inferContract(`clickhouse://${user}:${password}@${host}:${port}/${database}`, {
        tables: ['makers'],
      });
      expect(rowCounts).toEqual({ makers: 3 });
      const outcome = async (given: string) => {
        const contract = contractOn(
          { server: { type: 'clickhouse', host: 'elsewhere', port: 1, database } },
          [{ name: 'makers', properties: [{ name: 'id' }] }],
          true,
        );
        const { server, values } = connectServer(
          contract.servers[0] as never,
          parseConnection('clickhouse', { host, port, username: user, password: given }),
        );
        const run = await runContract({ ...contract, servers: [server] }, { settings: new Settings(values) });
        return run.checks[0]?.reason ?? run.result;
      };
      expect([await outcome(password), await outcome('wrong')]).toEqual([
        'passed',
        expect.stringMatching(/^Cannot connect.*Authentication failed/),
      ]);
    },
  );
});
