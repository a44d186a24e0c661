import { expect, test, vi } from 'vitest';
import { Deployments } from '../../src/products/deployments.ts';
import { rollBack } from '../../src/products/table-versions.ts';
import { readState } from '../../src/serving/lookup/load.ts';
import { openLookupDatabase } from '../../src/serving/lookup/open-database.ts';
import { id } from '../products/kit.ts';
import { lookup, type Server, Shop, text } from './kit.ts';

/** A slow machine may still be loading when a lookup stops waiting. */
export const soon = (check: () => Promise<void>) => vi.waitFor(check, { timeout: 15_000, interval: 50 });

/** What both lookup stores must do alike. */
export function lookupSuite(server: () => Server) {
  test('finds rows by any spelling of a value, with every digit', async () => {
    const shop = await Shop.open(server());
    const schema = [
      id,
      text('note'),
      { name: 'price', type: 'decimal(20,2)' },
      { name: 'seen', type: 'timestamp' },
      { name: 'open', type: 'boolean' },
      text('other'),
    ];
    await shop.offer('items', { schema, endpoints: [lookup({ index_columns: ['note', 'price', 'seen', 'open'] })] });
    expect((await shop.get('items/data')).body.code).toBe('rows-not-found');
    const [long, odd] = ['é'.repeat(4000), `it's \\ "a";\n$1 --`];
    await shop.stock(
      'items',
      `id,note,price,seen,open,other
9007199254740993,${long},123456789012345678.90,2026-05-01T10:00:00.5Z,true,x
10,"${odd.replaceAll('"', '""')}",0.50,2026-05-01T10:00:00Z,false,x
2,,1.50,,false,x\n`,
    );
    const ids = async (query: string) => (await shop.rows(`items/data?${query}`)).map((row) => row.id);
    const big = await shop.get('items/data?id=9007199254740993');
    expect(big.text).toMatch(
      /"id":9007199254740993,.*"price":123456789012345678.90,"seen":"2026-05-01T10:00:00.500000Z"/,
    );
    expect(big.body.meta).toEqual({ product: 'items', version: '1.0.0', table_version: 0, masked: [] });
    expect(await ids('id=9007199254740992')).toEqual([]);
    expect(await ids('id=010&id=2')).toEqual([2, 10]);
    expect(await ids('price=.5&open=FALSE')).toEqual([10]);
    expect(await ids('price=1.501')).toEqual([]);
    expect(await ids('seen=2026-05-01T12:00:00%2B02:00')).toEqual([10]);
    expect(await ids(`note=${long.slice(0, 300)}`)).toEqual([]);
    expect(await shop.rows(`items/latest?filter=note:${encodeURIComponent(odd)}`)).toMatchObject([
      { id: 10, note: odd },
    ]);
    for (const query of ['id=1.5', 'id=99999999999999999999', 'other=x', 'idd=1', 'limit=0', 'filter=id', 'cursor=x']) {
      expect((await shop.get(`items/data?${query}`)).status, query).toBe(422);
    }

    const first = await shop.get('items/data?limit=2');
    const rest = `items/data?limit=2&cursor=${first.body.meta.next_cursor}`;
    expect([first.body.data.length, (await shop.rows(rest)).length]).toEqual([2, 1]);
    await shop.stock('items', `id,note,price,seen,open,other\n1,${long.slice(0, 300)},,,,\n`);
    await soon(async () => expect(await ids(`note=${long.slice(0, 300)}`)).toEqual([1]));
    expect((await shop.get(rest)).status).toBe(409);
  });

  test('follows publishes, rollbacks and new columns, and never a failed gate', async () => {
    const shop = await Shop.open(server());
    const day = { name: 'day', type: 'date', primary_key: true };
    const spec = {
      schema: [id, day, text('state', { nullable: false })],
      output: { partitioning: [{ field: 'day' }] },
      endpoints: [lookup()],
    };
    await shop.offer('visits', spec);
    const matchesLake = () =>
      soon(async () =>
        expect(await shop.rows('visits/data')).toEqual(await shop.query('FROM visits ORDER BY id, day')),
      );
    const many = Array.from({ length: 30 }, (_, index) => `${index},2026-05-01,old`).join('\n');
    await shop.stock('visits', `id,day,state\n${many}\n1,2026-05-02,a\n2,2026-05-02,b\n`);
    await matchesLake();
    await shop.stock('visits', 'id,day,state\n2,2026-05-02,changed\n3,2026-05-02,new\n');
    await matchesLake();
    shop.fill('visits', 'id,day,state\n2,2026-05-02,\n');
    expect((await shop.run('visits')).status).toBe('failed');
    expect(await shop.rows('visits/data?id=2&day=2026-05-02')).toMatchObject([{ state: 'changed' }]);
    await shop.use((context) => rollBack(context, 'visits'));
    await matchesLake();
    expect(await shop.rows('visits/data?day=2026-05-02')).toMatchObject([{ state: 'a' }, { state: 'b' }]);
    await shop.offer('visits', { ...spec, metadata: { version: '1.1.0' }, schema: [...spec.schema, text('extra')] });
    await matchesLake();
  });

  test('keeps history, also of versions that no lookup saw', async () => {
    const shop = await Shop.open(server());
    const schema = [id, text('tier'), text('note')];
    const modes = { two: 'type_2', three: 'type_3' };
    for (const [name, history_mode] of Object.entries(modes)) {
      await shop.offer(name, { schema, endpoints: [lookup({ history_mode, tracked_columns: ['tier'] })] });
      for (const rows of ['1,bronze,a\n2,gold,a', '1,silver,a\n2,gold,b', '1,silver,c\n3,tin,c']) {
        shop.fill(name, `id,tier,note\n${rows}\n`);
        await shop.publish(name);
      }
    }
    await soon(async () =>
      expect(await shop.rows('three/data')).toEqual([
        { id: 1, tier: 'silver', note: 'c', _previous_tier: 'bronze' },
        { id: 3, tier: 'tin', note: 'c', _previous_tier: null },
      ]),
    );
    await soon(async () => expect((await shop.get('two/data')).body.meta.table_version).toBe(2));
    const [now, before] = await shop.rows('two/history?id=1');
    expect([now, before]).toMatchObject([
      { tier: 'silver', note: 'c', _effective_to: null },
      { tier: 'bronze', _effective_to: now._effective_from },
    ]);
    expect(before._effective_from < now._effective_from).toBe(true);
    expect(await shop.rows('two/data?id=1')).toEqual([now]);
    const [added] = await shop.rows('two/data?id=3');
    expect(await shop.rows('two/history?id=2')).toEqual([
      { id: 2, tier: 'gold', note: 'b', _effective_from: before._effective_from, _effective_to: added._effective_from },
    ]);
    expect((await shop.get('two/history')).status).toBe(422);
    expect((await shop.get('three/history?id=1')).status).toBe(404);
  });

  test("drops a major's tables when it retires, and loads them again if its window is extended", async () => {
    const shop = await Shop.open(server());
    const spec = (version: string, deprecation_window: string) => ({
      metadata: { version },
      product: { versioning: { deprecation_window } },
      endpoints: [lookup()],
    });
    shop.now = new Date(Date.now() - 2 * 86_400_000);
    await shop.offer('orders', spec('1.0.0', '1d'));
    await shop.stock('orders', 'id\n1\n');
    const stateOf = (major: string) =>
      shop.use(async (context) => {
        const database = await openLookupDatabase(
          context,
          await (await Deployments.open(context.db)).require('orders', major),
        );
        return readState(database).finally(() => database.close());
      });
    await soon(async () => expect(await shop.rows('orders/data')).toEqual([{ id: 1 }]));
    expect(await stateOf('1')).toMatchObject({ version: 0 });
    await shop.offer('orders', spec('2.0.0', '1d'));
    await shop.stock('orders', 'id\n2\n');
    await soon(async () => expect([await stateOf('1'), await stateOf('2')]).toMatchObject([undefined, { version: 0 }]));
    expect((await shop.sql('FROM orders_v1', { as_of: 0 })).body).toEqual([{ id: 1 }]);
    await shop.offer('orders', spec('1.1.0', '30d'));
    await soon(async () => expect(await shop.rows('orders@1/data')).toEqual([{ id: 1 }]));
  });

  test('no lookup fails or mixes versions during publishes', async () => {
    const shop = await Shop.open(server());
    await shop.offer('wave', { schema: [id, { name: 'round', type: 'integer' }], endpoints: [lookup()] });
    const csv = (round: number) => `id,round\n${Array.from({ length: 6000 }, (_, at) => `${at},${round}\n`).join('')}`;
    await shop.stock('wave', csv(0));
    const seen = new Set();
    const reading = Array.from({ length: 2 }, async () => {
      while (!seen.has(2)) {
        const { body } = await shop.get('wave/data?id=0&id=3000&id=5999');
        expect(body.data.map((row) => row.round)).toEqual(Array(3).fill(body.meta.table_version));
        seen.add(body.meta.table_version);
      }
    });
    await Promise.all([shop.stock('wave', csv(1)).then(() => shop.stock('wave', csv(2))), ...reading]);
    expect(seen).toContain(0);
  });

  test('tenants with the same product see only their own rows, on every route', async () => {
    const [ours, theirs, empty] = [await Shop.open(server()), await Shop.open(server()), await Shop.open(server())];
    const schema = [id, text('who'), { name: 'day', type: 'date' }];
    const endpoints = [
      lookup({ history_mode: 'type_2', tracked_columns: ['who'] }),
      { type: 'realtime' },
      { type: 'timeseries' },
    ];
    for (const shop of [ours, theirs]) {
      await shop.offer('people', { schema, endpoints });
      await shop.stock('people', `id,who,day\n1,${shop.tenant},2026-05-01\n`);
    }
    for (const path of ['data', 'history?id=1', 'realtime/1', 'timeseries']) {
      for (const shop of [ours, theirs]) {
        expect([await shop.rows(`people/${path}`)].flat()).toMatchObject([{ who: shop.tenant }]);
      }
      expect((await empty.get(`people/${path}`)).status).toBe(404);
    }
    expect((await ours.sql('SELECT who FROM people')).body).toEqual([{ who: ours.tenant }]);
    expect((await empty.sql('SELECT who FROM people')).status).toBe(404);
    const files = `${server().settings.home}/lake/${theirs.tenant}/**/*.parquet`;
    for (const sql of [`FROM read_parquet('${files}')`, `FROM '${files}'`, `FROM glob('${files}')`]) {
      expect([404, 422], sql).toContain((await ours.sql(sql)).status);
    }
  });
}
