import { execFileSync } from 'node:child_process';
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { openConnection } from '../../src/connections/connections.ts';
import { Pipeline } from '../../src/pipelines/pipeline.ts';
import { withLocalContext } from '../../src/products/context.ts';
import { queryWarehouse } from '../pipelines/support.ts';
import { folderWith, projectRoot, troth } from '../support/cli.ts';
import { caller, spawnServer } from '../support/registry.ts';

const fixtures = join(projectRoot, 'test/fixtures');
const archives = readdirSync(fixtures).filter((name) => /^stored-data-.*\.tar\.gz$/.test(name));

test('there is stored data to open', () => expect(archives).not.toEqual([]));

// Made by scripts/make-stored-data.ts. A released version's archive is never made again.
describe.each(archives)('%s', { timeout: 60_000 }, (archive) => {
  const unpack = () => {
    const cwd = folderWith();
    execFileSync('tar', ['-xzf', join(fixtures, archive), '--no-same-owner', '-C', cwd]);
    return cwd;
  };

  test('the registry keeps its tenants, tokens, versions, runs and states', async () => {
    const cwd = unpack();
    const server = await spawnServer(cwd);
    try {
      const [api, acme] = ['default', 'acme'].map((name) =>
        caller(server.url, readFileSync(join(cwd, `${name}.token`), 'utf8').trim()),
      );
      const versions = (await api.get('/contracts/readings/versions')).body;
      expect(versions.map(({ version }) => version)).toEqual(['1.1.0', '1.0.0']);
      const health = (await api.get('/api/contracts/readings/health')).body;
      expect(health).toMatchObject({ state: 'breach', server: 'live' });
      const runs = (await api.get('/validation-results')).body;
      expect(runs).toHaveLength(13);
      for (const { id } of runs) expect((await api.get(`/validation-results/${id}`)).status).toBe(200);
      expect(await acme.get('/contracts')).toMatchObject({ status: 200, body: [] });
    } finally {
      await server.stop();
    }
  });

  test('the lake reads at each end, and its product runs on from the kept rows and cursor', async () => {
    const cwd = unpack();
    const settings = new Settings({ TROTH_HOME: join(cwd, '.troth') });
    const connection = await withLocalContext({ settings }, (context) => openConnection(context, 'api'));
    expect(connection.config.token).toBe('test-token');
    const total = async (...flags) => {
      const sql = 'SELECT count(*) AS days, sum(kwh) AS kwh FROM daily_use';
      return JSON.parse((await troth(['query', sql, '--output', 'json', ...flags], { cwd })).stdout);
    };
    expect(await total('--as-of', '0')).toEqual([{ days: 1, kwh: 1.25 }]);

    writeFileSync(join(cwd, 'new.csv'), 'id,day,kwh\n11,2026-01-11,11.25\n12,2026-01-11,100\n');
    const replace = 'connection create --replace --name meter --connector-type file --config {"path":"new.csv"}';
    expect((await troth(replace.split(' '), { cwd })).code).toBe(0);
    // Later versions note where the rows came from, and that has just changed.
    const moved = archive.includes('0.1.0') ? [] : ['--force-reload'];
    expect(
      (await troth(['run', 'daily-use', '--from', '2026-01-10', '--to', '2026-01-11', ...moved], { cwd })).code,
    ).toBe(0);
    expect(await total()).toEqual([{ days: 11, kwh: 168.75 }]);
  });

  test('the warehouse takes only what is new, and its payloads rebuild it', async () => {
    const cwd = unpack();
    const run = (path, options) => {
      const { pipeline, source } = Pipeline.fromFile('pipeline.yml', { cwd, env: { HOME: cwd }, warehouse: { path } });
      return pipeline.run(source, options);
    };
    const contents = async (path) => {
      const tables = ['bronze.events__tags', 'bronze.readings', 'bronze.checked', 'bronze_quarantine.checked'];
      const found = await queryWarehouse(
        join(cwd, path),
        "SELECT string_agg(user_id || user_id_2, ' ' ORDER BY id) FROM bronze.events",
        ...tables.map((table) => `SELECT count(*) FROM ${table}`),
      );
      return found.flat(2);
    };
    for (const replay of readdirSync(join(cwd, 'data/raw_vault/meters'))) await run('rebuilt.duckdb', { replay });
    expect(await contents('rebuilt.duckdb')).toEqual(['aA bB cC', '3', '11', '1', '1']);

    appendFileSync(join(cwd, 'events.ndjson'), '{"id": 4, "user_id": "D", "userId": "d"}\n');
    appendFileSync(join(cwd, 'readings.csv'), '12,2026-01-10,1\n');
    await run('data/warehouse.duckdb');
    expect(await contents('data/warehouse.duckdb')).toEqual(['aA bB cC dD', '3', '12', '1', '1']);
  });
});
