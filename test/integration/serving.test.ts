import { text as readText } from 'node:stream/consumers';
import { Consumer, stringDeserializers } from '@platformatic/kafka';
import { Redis } from 'ioredis';
import { CompiledQuery } from 'kysely';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { rollBack } from '../../src/products/table-versions.ts';
import { id, upstream } from '../products/kit.ts';
import { lookup, type Server, Shop, text } from '../serving/kit.ts';
import { lookupSuite, soon } from '../serving/lookup-suite.ts';
import { serve } from '../storage/loopback.ts';
import { testServer } from '../support/registry.ts';
import { createPostgresDatabase, servers, startServers, type TestDatabase, uniqueName } from '../support/servers.ts';

let database: TestDatabase;
let server: Server;
let redis: Redis;
const often = { TROTH_SERVING_POLL_SECONDS: '0.3' };
const brokers = `${servers.kafka.host}:${servers.kafka.port}`;

beforeAll(async () => {
  startServers('postgres', 'valkey', 'kafka');
  database = await createPostgresDatabase('serving');
  server = await testServer({ DATABASE_URL: database.url });
  redis = new Redis(servers.valkey.url);
});
afterAll(async () => {
  redis.disconnect();
  await server.close();
  await database.drop();
});

describe('on PostgreSQL', () => {
  lookupSuite(() => server);

  test("tables lie in the domain's schema, and row-level security hides them from other tenants", async () => {
    const [ours, theirs] = [await Shop.open(server), await Shop.open(server)];
    await ours.offer('parts', { metadata: { domain: 'spare-parts' }, endpoints: [lookup()] });
    await ours.stock('parts', 'id\n1\n');
    expect(await ours.rows('parts/data')).toEqual([{ id: 1 }]);
    const tables = await database.query("select tablename from pg_tables where schemaname = 'troth_spare_parts'");
    const count = async ({ tenant }: Shop) => {
      const sql = tables.map(({ tablename }) => `select 1 from troth_spare_parts."${tablename}"`).join(' union all ');
      return (await server.store.tenant(tenant).executeQuery(CompiledQuery.raw(sql))).rows.length;
    };
    expect([await count(ours), await count(theirs)]).toEqual([2, 0]);
  });

  test('a load that dies midway leaves the old version, and another server finishes it unasked', async () => {
    const shop = await Shop.open(server);
    await shop.offer('stock', { metadata: { domain: 'crash' }, endpoints: [lookup()] });
    await shop.stock('stock', 'id\n1\n');
    await shop.rows('stock/data');
    const [{ state }] = await database.query(
      "select 'troth_crash.' || tablename as state from pg_tables where schemaname = 'troth_crash' and tablename like '%state'",
    );
    // The last step of a load ends its own connection.
    await database.query(`
      create function troth_crash.die() returns trigger language plpgsql as
        'begin perform pg_terminate_backend(pg_backend_pid()); perform pg_sleep(5); return new; end';
      create trigger die before update on ${state} for each row execute function troth_crash.die()`);
    await shop.stock('stock', 'id\n2\n3\n');
    expect((await shop.get('stock/data')).body).toMatchObject({ data: [{ id: 1 }], meta: { table_version: 0 } });
    await database.query('drop function troth_crash.die cascade');
    const second = await testServer({
      DATABASE_URL: database.url,
      TROTH_LAKE: `${server.settings.home}/lake`,
      ...often,
    });
    onTestFinished(() => second.close());
    await soon(async () => expect(await database.query(`select version::int from ${state}`)).toEqual([{ version: 1 }]));
    expect(await shop.rows('stock/data')).toEqual([{ id: 2 }, { id: 3 }]);
  });
});

test('realtime keys in Valkey follow the lake, with their TTL and columns', async () => {
  const own = await testServer({ TROTH_REDIS_URL: servers.valkey.url, ...often });
  onTestFinished(() => own.close());
  const [shop, other] = [await Shop.open(own, uniqueName('a')), await Shop.open(own, uniqueName('b'))];
  const spec = {
    schema: [id, text('site', { primary_key: true }), text('price'), text('note')],
    endpoints: [
      { type: 'realtime', config: { key_template: '{site}:{id}', ttl: '10m', include_columns: ['id', 'price'] } },
    ],
  };
  const prefix = `${shop.tenant}:shop:prices`;
  const held = (mark: string) => soon(async () => expect(await redis.get(prefix)).toBe(mark));
  await shop.offer('prices', spec);
  await other.offer('prices', spec);
  await shop.stock('prices', 'id,site,price,note\n1,north,low,x\n2,a:b,high,x\n');
  await held('1.0.0:0');
  expect(await redis.mget(`${prefix}:north:1`, `${prefix}:a%3Ab:2`)).toEqual([
    '{"id":1,"price":"low"}',
    '{"id":2,"price":"high"}',
  ]);
  expect(await redis.ttl(`${prefix}:north:1`)).toBeCloseTo(580, -2);
  await other.stock('prices', 'id,site,price,note\n9,east,low,x\n');
  expect((await other.get('prices/realtime/north:1')).body.code).toBe('row-not-found');

  await redis.set(`${prefix}:north:1`, '{"id":1,"price":"from the cache"}');
  expect(await shop.rows('prices/realtime/north:1')).toEqual({ id: 1, price: 'from the cache' });
  await redis.del(`${prefix}:north:1`);
  expect(await shop.rows('prices/realtime/north:1')).toEqual({ id: 1, price: 'low' });

  await shop.stock('prices', 'id,site,price,note\n1,north,lower,x\n');
  await held('1.0.0:1');
  expect(await redis.keys(`${prefix}:*`)).toEqual([`${prefix}:north:1`]);
  // As a crash in the middle of a write leaves them.
  await redis.multi().del(prefix).set(`${prefix}:north:1`, '{"id":1,"price":"old"}').exec();
  expect(await shop.rows('prices/realtime/north:1')).toEqual({ id: 1, price: 'lower' });
  await held('1.0.0:1');
  expect(await redis.get(`${prefix}:north:1`)).toBe('{"id":1,"price":"lower"}');

  await shop.offer('prices', { ...spec, metadata: { version: '2.0.0' }, endpoints: [] });
  await shop.stock('prices', 'id,site,price,note\n1,north,low,x\n');
  await soon(async () => expect(await redis.keys(`${prefix}*`)).toEqual([]));
});

test('events of runs that no server saw reach Kafka and OpenLineage once, after an outage too', async () => {
  const store = await createPostgresDatabase('events');
  onTestFinished(async () => void (await store.drop()));
  const quiet = await testServer({ DATABASE_URL: store.url });
  const shop = await Shop.open(quiet, uniqueName('c'));
  await shop.offer('orders', {});
  shop.put('totals', { inputs: [upstream('orders')], sql: 'FROM orders', compute: { schedule: { type: 'manual' } } });
  await shop.deploy('totals');
  await shop.stock('orders', 'id\n1\n');
  await shop.stock('orders', 'id\n2\n');
  await shop.publish('totals');
  shop.fill('orders', 'id\n3\n3\n');
  const failed = await shop.run('orders');
  await shop.use((context) => rollBack(context, 'orders'));
  await quiet.close();

  const lineage = [];
  let refusals = 3;
  const url = await serve(async (request, response) => {
    const event = JSON.parse(await readText(request));
    const isTaken =
      refusals-- <= 0 && request.url === '/api/v1/lineage' && request.headers.authorization === 'Bearer test-key';
    if (isTaken) lineage.push(event);
    response.writeHead(isTaken ? 201 : 503).end();
  });
  const settings = {
    ...often,
    DATABASE_URL: store.url,
    TROTH_HOME: quiet.settings.home,
    TROTH_KAFKA_BROKERS: brokers,
    TROTH_OPENLINEAGE_URL: url,
    TROTH_OPENLINEAGE_API_KEY: 'test-key',
  };
  const pair = [await testServer(settings), await testServer(settings)];
  const db = pair[0].store.tenant(shop.tenant);
  await soon(async () =>
    expect(
      await db.selectFrom('product_runs').select(['sent_to_kafka', 'sent_to_lineage']).distinct().execute(),
    ).toEqual([{ sent_to_kafka: 1, sent_to_lineage: 1 }]),
  );
  await Promise.all(pair.map((each) => each.close()));

  const topic = `${shop.tenant}.shop.orders.events`;
  const consumer = new Consumer({
    clientId: 'test',
    groupId: shop.tenant,
    bootstrapBrokers: [brokers],
    deserializers: stringDeserializers,
  });
  onTestFinished(() => consumer.close(true));
  expect((await consumer.listOffsets({ topics: [topic] })).get(topic).reduce((sum, end) => sum + end)).toBe(4n);
  const events = [];
  for await (const { value } of await consumer.consume({ topics: [topic], mode: 'earliest', maxWaitTime: 200 })) {
    if (events.push(JSON.parse(value)) === 4) break;
  }
  expect(events.filter(({ event_type }) => event_type === 'data.available')).toMatchObject([
    { tenant_id: shop.tenant, payload: { product: 'orders', table_version: 0 } },
    { payload: { table_version: 1 } },
    { payload: { table_version: 2, restored: 0 } },
  ]);
  expect(events.find(({ event_type }) => event_type === 'quality.check.failed')).toMatchObject({
    correlation_id: failed.runId,
    payload: { downstream_affected: ['totals'] },
  });

  const endings = ['COMPLETE', 'COMPLETE', 'COMPLETE', 'FAIL'];
  expect(lineage.map(({ eventType }) => eventType)).toEqual(endings.flatMap((ending) => ['START', ending]));
  const { outputFacets, ...written } = lineage[3].outputs[0];
  expect([lineage[5].job.name, lineage[5].inputs, outputFacets.outputStatistics.rowCount]).toEqual([
    'shop.totals.v1',
    [written],
    1,
  ]);
});
