import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { eraseTable } from '../../src/operations/erase/pipeline.ts';
import { Pipeline } from '../../src/pipelines/pipeline.ts';
import { withLocalContext } from '../../src/products/context.ts';
import { merge, project } from './support.ts';

const planted = 'zq-planted';
const contract = `apiVersion: v3.0.2\nkind: DataContract\nid: c\nversion: 1.0.0\nstatus: active
schema: [{name: t, properties: [{name: age, logicalType: integer, logicalTypeOptions: {minimum: 0}}]}]`;

function holders(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => {
    if (!statSync(join(folder, name)).isFile()) return false;
    const bytes = readFileSync(join(folder, name));
    return (name.endsWith('.gz') ? gunzipSync(bytes) : bytes).includes(planted);
  });
}

function erase(cwd: string, source, where: string, dryRun = false) {
  const env = { HOME: cwd, TROTH_HOME: `${cwd}/.troth` };
  return withLocalContext({ settings: new Settings(env) }, async (context) =>
    eraseTable(context, await new Pipeline({ cwd, env }).connect(source), { where, dryRun }),
  );
}

test('no table, quarantine or payload of a pipeline holds an erased record in any of its versions', async () => {
  const { cwd, path, load, query, run } = project({ 'c.yaml': contract });
  const resource = { ...merge(), contract: 'c.yaml', on_breach: 'quarantine' };
  const source = { kind: 'rest_api', base_url: 'http://127.0.0.1', resources: [{ name: 't', ...resource }] };
  const person = (id, email, age = 1) => ({
    id,
    age,
    contact: { eMail: email },
    tags: [{ of: email, parts: [email] }],
  });
  await load([person(1, `${planted}-old`), person(2, 'bo-old')], resource);
  await load([person(1, `${planted}-bad`, -1), person(3, 'cy', -1), person(4, 'di')], resource);
  await load([person(1, planted)], resource);
  await load([person(2, 'bo')], resource);
  const database = await DuckDb.open();
  await database.run(
    `ATTACH '${path}' AS warehouse; CREATE SCHEMA warehouse.gold; CREATE VIEW warehouse.gold.v AS SELECT id FROM warehouse.bronze.t; DETACH warehouse`,
  );
  database.close();

  const where = `contact__e_mail = '${planted}'`;
  await expect(erase(cwd, source, 'emial = 1')).rejects.toThrow('does not fit t');
  const plan = await erase(cwd, source, where, true);
  expect(plan.copies.map(({ rows }) => rows)).toEqual([3, 1, 1]);
  expect(plan.messages.join()).toContain('gold.v may hold rows');
  expect(holders(join(cwd, 'data'))).toHaveLength(4);
  await erase(cwd, source, where);
  expect(holders(cwd)).toEqual([]);
  expect(await query('SELECT list(id ORDER BY id) FROM bronze.t')).toEqual([[['2', '4']]]);
  expect(await query('SELECT list(value ORDER BY value) FROM bronze.t__tags__parts')).toEqual([[['bo', 'di']]]);
  expect(await query("SELECT record->>'id' FROM bronze_quarantine.t")).toEqual([['3']]);
  expect(await query("SELECT view_name FROM duckdb_views() WHERE schema_name = 'gold'")).toEqual([['v']]);

  const [first] = readdirSync(join(cwd, 'data/raw_vault/rest_api_source'));
  await expect(run(source, { replay: first })).rejects.toThrow('was erased');
  expect((await run(source, { replay: 'latest' })).status).toBe('succeeded');
});

test('the payloads of loads that failed are erased, and a row that only used to match stays', async () => {
  const { cwd, run, query } = project({ 'c.yaml': contract, 'in.csv': `id,age,name\n1,-1,${planted}\n` });
  const source = { kind: 'file', resources: [{ name: 't', path: 'in.csv', ...merge(), contract: 'c.yaml' }] };
  await expect(run(source)).rejects.toThrow();
  writeFileSync(join(cwd, 'in.csv'), `id,age,name\n1,1,${planted},too many\n2,2,bo\n`);
  await expect(run(source)).rejects.toThrow();
  expect((await erase(cwd, source, `name = '${planted}'`)).messages.join()).toContain('with 1 that cannot be searched');
  expect(holders(join(cwd, 'data'))).toEqual([]);

  for (const name of ['new', 'done']) {
    writeFileSync(join(cwd, 'in.csv'), `id,age,name\n2,2,${name}\n`);
    await run(source);
  }
  expect((await erase(cwd, source, "name = 'new'")).copies.map(({ rows }) => rows)).toEqual([1, 0, 0]);
  expect(await query('SELECT name FROM bronze.t')).toEqual([['done']]);
});
