import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Pipeline } from '../../src/pipelines/pipeline.ts';
import { describeError } from '../../src/support/errors.ts';
import { folderWith, troth } from '../support/cli.ts';
import { queryWarehouse, serve } from './support.ts';

const source = 'source: {kind: file, resources: [{name: t, path: t.csv}]}\n';
const open = (text, env = {}, options = {}, files = {}) => {
  const cwd = folderWith({ 'pipeline.yml': text, 't.csv': 'id\n1\n', ...files });
  return { cwd, ...Pipeline.fromFile('pipeline.yml', { cwd, env: { HOME: cwd, ...env }, ...options }) };
};
const refusal = (text, env) =>
  Promise.resolve()
    .then(() => open(text, env))
    .catch(describeError);

test('a flag wins over the environment, .env, the file and the default, in that order', () => {
  const text = `${source}schema: {bronze: file, silver: file, gold: "\${GOLD:file}"}`;
  const env = { AXIOMATIC_SCHEMA_BRONZE: 'env', AXIOMATIC_TRANSFORM_ENABLED: ' Yes ' };
  const dotEnv = { '.env': 'AXIOMATIC_SCHEMA_BRONZE=dot\nAXIOMATIC_SCHEMA_SILVER=dot' };
  expect(open(text, env, {}, dotEnv).pipeline.settings).toMatchObject({
    schemas: { bronze: 'env', silver: 'dot', gold: 'file', analytics: 'analytics' },
    transformsEnabled: true,
  });
  expect(open(text, env, { schema: { bronze: 'flag' } }).pipeline.settings.schemas.bronze).toBe('flag');
});

test.each([
  [`${source}warehouse: {kind: motherduck}`, 'A MotherDuck warehouse is not supported'],
  [`${source}warehouse: {path: "md:shop"}`, 'A MotherDuck warehouse is not supported'],
  [`${source}warehouse:\n  paths: x`, /pipeline.yml:3:\d+: Unknown key "paths".*Did you mean "path"/],
  [`${source}warehouse:\n  path: \${WHERE}`, /pipeline.yml:3:\d+: WHERE is not set/],
  [source.replace('}]', '}, {name: T, path: u.csv}]'), 'would clash'],
  [
    source.replace('}]', ', incremental: {cursor_field: id}, load_hints: {write_disposition: replace}}]'),
    'only the newest rows',
  ],
  ['source: {kind: postgres, host: 127.0.0.1, database: shop, resources: [{name: t}]}', 'Each run reads all of t'],
])('%j is refused', async (text, message) => expect(await refusal(text)).toMatch(message));

test('an axiomatic-engine file runs unchanged, keys that it ignores included, and a broken promise exits 1', async () => {
  let docks = [{ dockId: 1 }];
  const api = await serve(({ url }) => (url.pathname === '/v1/docks' ? { data: docks } : []));
  const cwd = folderWith({
    'pipeline.yml': `description: Bikes
source:
  kind: rest_api
  name: bike_feed
  base_url: "\${BIKE_API:http://127.0.0.1:9/v1}"
  resources:
    - name: docks
      endpoint: docks
      load_hints: {write_disposition: merge, primary_key: dock_id, schema_evolution_mode: strict}
warehouse: {kind: duckdb, path: ./data/bikes.duckdb}
transform: {enabled: true, dbt_project_dir: ./dbt, dbt_profiles_dir: ./dbt, dbt_profile_name: bikes}`,
  });
  const run = () =>
    troth(['run', '--config', 'pipeline.yml', '--skip-transforms'], { cwd, env: { BIKE_API: `${api.url}/v1` } });
  expect(await run()).toMatchObject({ code: 0, stdout: expect.stringContaining('bronze.docks  loaded 1 row\n') });
  docks = [{ dockId: 1, slots: 5 }];
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining('the new column docks.slots') });
  const [columns] = await queryWarehouse(
    join(cwd, 'data/bikes.duckdb'),
    'SELECT column_name FROM (DESCRIBE bronze.docks)',
  );
  expect(columns.flat()).toEqual(['dock_id', '_axiomatic_extracted_at_utc', '_dlt_load_id', '_dlt_id']);
});

test('a scaffolded pipeline runs as it is, and staging models spare edits', async () => {
  const root = folderWith();
  expect((await troth(['init', '--pipeline', 'shop'], { cwd: root })).code).toBe(0);
  const cwd = join(root, 'shop');
  expect(existsSync(join(cwd, '.env.example'))).toBe(true);
  expect((await troth(['run'], { cwd })).stdout).toContain('loaded 2 rows');
  await troth(['generate-staging', '--source', 'shop'], { cwd });
  const model = join(cwd, 'dbt_project/models/silver/stg_orders.sql');
  expect(readFileSync(model, 'utf8')).toContain('cast(customer__country as varchar) as customer_country');
  writeFileSync(model, 'edited');
  expect((await troth(['generate-staging'], { cwd })).stdout).toMatch(/^differs/);
  expect(readFileSync(model, 'utf8')).toBe('edited');
});

describe('the program that runs as dbt', () => {
  async function runWith(script, more = '') {
    const bin = folderWith({ dbt: `#!${process.execPath}\n${script}` });
    chmodSync(join(bin, 'dbt'), 0o755);
    const env = { PATH: bin, OTHER_SECRET: 'not-for-dbt', DBT_ENV_SECRET_DB: 'dbt-secret-value' };
    const text = `${source}transform: {enabled: true, dbt_project_dir: dbt, dbt_profile_name: p${more}}`;
    const opened = open(text, env, {}, { 'dbt/dbt_project.yml': '' });
    const lines = [];
    const outcome = await opened.pipeline
      .run(opened.source, { onEvent: ({ message }) => lines.push(message) })
      .catch((error) => error);
    return { outcome, printed: lines.join('\n'), cwd: opened.cwd };
  }

  test('gets only allowed variables and the warehouse in force, and its secrets are masked', async () => {
    const { outcome, printed, cwd } =
      await runWith(`console.log(process.argv.slice(2).join(' '), JSON.stringify(process.env));
      console.error('md_token=abc123 Authorization: Bearer xyz789'); process.exitCode = Number(process.argv[2] === 'test')`);
    expect(outcome).toMatchObject({ code: 'dbt-failed', report: { transform: { commands: ['dbt run', 'dbt test'] } } });
    expect(printed).toContain(`run --project-dir ${cwd}/dbt --profile p`);
    expect(printed).toContain(`"AXIOMATIC_WAREHOUSE_PATH":"${cwd}/data/warehouse.duckdb"`);
    expect(printed).toContain('"DBT_ENV_SECRET_DB":"***"');
    expect(printed + outcome.message).not.toMatch(/OTHER_SECRET|abc123|xyz789/);
  });

  test('is stopped at the timeout', async () => {
    expect((await runWith('setInterval(() => {}, 1000)', ', timeout_seconds: 0.3')).outcome.code).toBe('dbt-timeout');
  });
});
