import { join } from 'node:path';
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { locateStore, rememberDatabaseUrl } from '../../src/store/locate-store.ts';
import { migrate } from '../../src/store/migrate.ts';
import { migrations } from '../../src/store/migrations/index.ts';
import { openStore } from '../../src/store/open-store.ts';
import { openSqlite } from '../../src/store/sqlite.ts';
import { folderWith, troth } from '../support/cli.ts';

test('a failed migration leaves nothing, and a store from a later release is refused', async () => {
  const backend = await openSqlite(join(folderWith(), 'troth.db'));
  const addTable = (db) => db.schema.createTable('later').addColumn('id', 'integer').execute();
  await migrate(backend);
  await expect(migrate(backend, [...migrations, addTable, () => Promise.reject(new Error('broken'))])).rejects.toThrow(
    'broken',
  );
  await migrate(backend, [...migrations, addTable]);
  await expect(migrate(backend)).rejects.toMatchObject({ code: 'store-too-new' });
  await backend.close();
});

test('processes that start together on a new store all succeed', async () => {
  const cwd = folderWith();
  const results = await Promise.all(['a', 'b', 'c'].map((slug) => troth(['tenant', 'create', slug], { cwd })));
  expect(results.map(({ code, stderr }) => `${code}${stderr}`)).toEqual(['0', '0', '0']);
  expect((await troth(['tenant', 'list'], { cwd })).stdout).toBe('a\nb\nc\ndefault\n');
});

test("local commands leave an application's DATABASE_URL alone until a server has used it", () => {
  const settings = new Settings({ TROTH_HOME: folderWith(), DATABASE_URL: 'postgresql+psycopg://ann@db/shop' });
  expect(locateStore(settings).kind).toBe('sqlite');
  expect(locateStore(settings, true)).toEqual({ kind: 'postgres', address: 'postgresql://ann@db/shop' });
  rememberDatabaseUrl(settings);
  expect(locateStore(settings).kind).toBe('postgres');
  expect(locateStore(settings.with({ DATABASE_URL: 'postgresql://ann@db/other' })).kind).toBe('sqlite');
});

test("a tenant's handle refuses what it cannot confine", async () => {
  const store = await openStore({ settings: new Settings({ TROTH_HOME: folderWith() }) });
  const db = store.tenant('default');
  await expect(sql`select * from runs`.execute(db)).rejects.toThrow('cannot be confined');
  await expect(db.selectFrom(sql`runs`.as('r')).selectAll().execute()).rejects.toThrow('cannot be confined');
  await store.close();
});

test('a damaged file is named', async () => {
  const settings = new Settings({ TROTH_HOME: folderWith({ 'troth.db': 'not a database, '.repeat(100) }) });
  await expect(openStore({ settings })).rejects.toThrow(/Cannot use the store at .*troth\.db: .*not a database/);
});
