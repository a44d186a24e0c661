import { afterAll, beforeAll, expect, test } from 'vitest';
import { ownRule, runOn, sqlRule } from '../engines/test-engine.ts';
import { createPostgresDatabase, queryPostgres, servers, startServers, type TestDatabase } from '../support/servers.ts';

const { host, port, user, password } = servers.postgres;
let database: TestDatabase;

async function check(table: Record<string, unknown>, options = {}, login = user) {
  const place = {
    server: { type: 'postgres', host, port, database: database.name, schema: 'public' },
    env: { DATACONTRACT_POSTGRES_USERNAME: login, DATACONTRACT_POSTGRES_PASSWORD: password },
  };
  const statements: string[] = [];
  await runOn(place, [table], { ...options, explain: (sql) => statements.push(sql) });
  const { checks } = await runOn(place, [table], { ...options, samples: true });
  return { sql: statements.join('\n'), broken: checks.filter(({ result }) => result !== 'passed') };
}

const mails = (name: string, quality: unknown[] = []) => ({
  name,
  quality,
  properties: [
    { name: 'id', logicalType: 'integer', primaryKey: true },
    { name: 'mail', logicalType: 'string', logicalTypeOptions: { pattern: '^[a-z0-9]+@[^@]+$' } },
  ],
});
const badIds = [1, 70_000, 150_000, 300_000];

beforeAll(async () => {
  startServers('postgres');
  database = await createPostgresDatabase('shortcuts');
  await database.query(`
    CREATE TABLE mails AS SELECT id, CASE id
      WHEN 1 THEN 'no sign' WHEN 70000 THEN E'a@b\\nc@d' WHEN 150000 THEN '' WHEN 300000 THEN repeat('a', 2000)
      WHEN 90000 THEN E'a@line\\nbreak' WHEN 110000 THEN repeat('a', 2000) || '@b' WHEN 200000 THEN 'deleted'
      ELSE CASE WHEN id NOT BETWEEN 20000 AND 30000 THEN 'u' || id || '@example.org' END END AS mail
    FROM generate_series(1, 300000) AS id;
    DELETE FROM mails WHERE id BETWEEN 195000 AND 205000;
    CREATE VIEW viewed AS SELECT * FROM mails;
    CREATE TABLE parent (id integer PRIMARY KEY, mail text);
    CREATE TABLE heir () INHERITS (parent);
    INSERT INTO parent VALUES (1, 'a@b');
    INSERT INTO heir VALUES (1, 'bad');
    CREATE ROLE ${database.name} LOGIN PASSWORD '${password}';
    GRANT SELECT (id, mail) ON mails TO ${database.name}`);
});
afterAll(async () => {
  await database.drop();
  await queryPostgres('postgres', `DROP ROLE ${database.name}`);
});

test('ranges of pages give the counts and samples that a plain scan gives', async () => {
  const rules = [sqlRule('late', 'SELECT count(*) FROM {object} WHERE id > 299990')];
  const [paged, plain] = [await check(mails('mails', rules)), await check(mails('viewed', rules))];
  expect(paged.sql.match(/generate_series/g)?.length).toBeGreaterThan(1);
  expect(plain.sql).not.toContain('ctid');
  for (const { broken } of [paged, plain]) {
    expect(broken.map(({ diagnostics }) => diagnostics?.value)).toEqual([4, 10]);
    expect(broken[0]?.failedSamples?.map(({ id }) => id).sort()).toEqual(badIds.toSorted());
    expect(broken[1]?.failedSamples).toHaveLength(5);
  }
});

test('a broken rule, a filter and a grant on columns leave the counts right', async () => {
  const divides = ownRule('divides', { predicate: '1 / (id - 5) < 9' });
  const { broken } = await check(mails('mails', [divides]));
  expect(broken.map(({ result, diagnostics }) => diagnostics?.value ?? result)).toEqual([4, 'error']);
  expect((await check(mails('mails'), { filter: 'id > 100000' })).broken[0]?.diagnostics?.value).toBe(2);
  expect((await check(mails('mails'), {}, database.name)).broken[0]?.diagnostics?.value).toBe(4);
});

test("a table's heirs are read, and its key proves nothing about them", async () => {
  expect((await check(mails('parent'))).broken.map(({ result }) => result)).toEqual(['failed', 'failed']);
});

const keyed = (name: string) => ({ name, properties: [{ name: 'a', logicalType: 'string', unique: true }] });

test.each([
  ['a constraint', 'ALTER TABLE t ADD UNIQUE (a)'],
  ['an index that includes more', 'CREATE UNIQUE INDEX ON t (a) INCLUDE (b)'],
])('%s proves a key', async (_, statement) => {
  await database.query(
    `DROP TABLE IF EXISTS t; CREATE TABLE t (a text, b int); INSERT INTO t VALUES ('x', 1); ${statement}`,
  );
  expect(await check(keyed('t'))).toEqual({ broken: [], sql: expect.not.stringContaining('troth_repeated') });
});

test.each([
  ['on more columns', 'CREATE UNIQUE INDEX ON t (a, b)'],
  ['on some rows', 'CREATE UNIQUE INDEX ON t (a) WHERE b = 1'],
  ['with an expression', 'CREATE UNIQUE INDEX ON t (a, (b + 1))'],
  ['that is not unique', 'CREATE INDEX ON t (a)'],
  ['that failed to build', 'CREATE UNIQUE INDEX CONCURRENTLY ON t (a)'],
])('an index %s proves nothing', async (name, statement) => {
  await database.query(
    "DROP TABLE IF EXISTS t; CREATE TABLE t (a text, b int); INSERT INTO t VALUES ('x', 1), ('x', 2)",
  );
  await database.query(statement).catch((error) => expect(name, error.message).toBe('that failed to build'));
  expect(await database.query("SELECT 1 FROM pg_index WHERE indrelid = 't'::regclass")).toHaveLength(1);
  expect((await check(keyed('t'))).broken.map(({ result }) => result)).toEqual(['failed']);
});

test('an index from another version of its collation proves nothing', async () => {
  await database.query(`
    CREATE COLLATION aged (provider = builtin, locale = 'C.UTF-8', version = '0');
    CREATE TABLE upgraded (a text COLLATE aged UNIQUE);
    INSERT INTO upgraded VALUES ('x')`);
  expect(await check(keyed('upgraded'))).toEqual({ broken: [], sql: expect.stringContaining('troth_repeated') });
});

test('an index on arrays proves nothing', async () => {
  await database.query("CREATE TABLE arrays (a int[] UNIQUE); INSERT INTO arrays VALUES ('{1,2}'), ('[0:1]={1,2}')");
  const { broken } = await check({ name: 'arrays', properties: [{ name: 'a', logicalType: 'array', unique: true }] });
  expect(broken.map(({ result }) => result)).toEqual(['failed']);
});

test('a unique index says nothing about nulls that a rule counts', async () => {
  await database.query('CREATE TABLE nulls (a text UNIQUE); INSERT INTO nulls VALUES (NULL), (NULL)');
  const quality = [ownRule('surplus', { metric: 'surplusRows', column: 'a', mustBe: 0 })];
  expect((await check({ ...keyed('nulls'), quality })).broken.map(({ result }) => result)).toEqual(['failed']);
});
