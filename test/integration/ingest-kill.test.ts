import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { Pipeline } from '../../src/pipelines/pipeline.ts';
import { queryWarehouse, seeded, serve } from '../pipelines/support.ts';
import { cleanEnv, folderWith, troth, trothBin } from '../support/cli.ts';

const pipeline = (url) => `
source:
  kind: rest_api
  base_url: ${url}
  resources:
    - {name: events, endpoint: rows, incremental: {cursor_field: version}}
    - {name: snapshot, endpoint: rows, load_hints: {write_disposition: replace}}
    - name: orders
      endpoint: rows
      incremental: {cursor_field: version}
      load_hints: {write_disposition: merge, primary_key: id}
`;

const rowsOf = (version) =>
  Array.from({ length: 300 }, (_, index) => ({
    id: index + version * 100,
    version,
    ...(version === 2 && { added: 'later' }),
    items: Array.from({ length: (index + version) % 3 }, (_, line) => ({ sku: `${version}-${line}` })),
  }));

let version = 1;
let cwd = '';
let loadedOnce = '';
const warehouse = () => join(cwd, 'data/warehouse.duckdb');
const runHere = () => {
  const { pipeline, source } = Pipeline.fromFile('pipeline.yml', { cwd, env: { HOME: cwd } });
  return pipeline.run(source);
};

/** Everything that a reader can see, the cursors included, less ids and times. */
async function contents() {
  if (!existsSync(warehouse())) return 'empty';
  const digest = (
    table,
  ) => `SELECT count(*), (SELECT count(*) FROM bronze.${table}__items), sum(hash(row))::VARCHAR FROM (
    SELECT COLUMNS('^[a-z]') FROM bronze.${table} p LEFT JOIN bronze.${table}__items c ON c._dlt_parent_id = p._dlt_id) row`;
  const cursors = "SELECT table_name, md5(state::JSON->>'cursor') FROM _axiomatic_state.resources ORDER BY ALL";
  try {
    return JSON.stringify(await queryWarehouse(warehouse(), ...['events', 'snapshot', 'orders'].map(digest), cursors));
  } catch (error) {
    const [tables] = await queryWarehouse(warehouse(), "FROM duckdb_tables() WHERE database_name = 'w'");
    if (tables.length > 0) throw error;
    return 'empty';
  }
}

function restore(from) {
  rmSync(join(cwd, 'data'), { recursive: true, force: true });
  if (from) cpSync(from, join(cwd, 'data'), { recursive: true });
}

/** Starts the command, and resolves once it has printed this. */
async function startUntil(anchor) {
  const env = { ...cleanEnv, HOME: cwd, TMPDIR: cwd };
  const child = spawn(process.execPath, [trothBin, 'run'], { cwd, env, stdio: ['ignore', 'ignore', 'pipe'] });
  const ended = once(child, 'close');
  const reached = new Promise((resolve) =>
    child.stderr.on('data', (text) => String(text).includes(anchor) && resolve()),
  );
  await Promise.race([reached, ended]);
  return { child, ended };
}

beforeAll(async () => {
  const api = await serve(() => rowsOf(version));
  cwd = folderWith({ 'pipeline.yml': pipeline(api.url) });
  await runHere();
  loadedOnce = folderWith();
  cpSync(join(cwd, 'data'), loadedOnce, { recursive: true });
  version = 2;
});

test('after SIGKILL at 50 seeded points, readers see the old state or the new one, and a rerun catches up', async () => {
  const scenarios = [];
  for (const [from, anchor] of [
    [loadedOnce, 'Reading events'],
    [loadedOnce, 'Loading into'],
    [undefined, 'Loading into'],
  ]) {
    restore(from);
    const before = await contents();
    const { ended } = await startUntil(anchor);
    const started = performance.now();
    expect((await ended)[0]).toBe(0);
    scenarios.push({ from, anchor, before, span: performance.now() - started, after: await contents() });
  }
  const random = seeded(11);
  const seen = { old: 0, new: 0 };
  for (let point = 0; seen.old + seen.new < 50 || seen.new === 0; point++) {
    const scenario = scenarios[point % scenarios.length];
    restore(scenario.from);
    const { child, ended } = await startUntil(scenario.anchor);
    setTimeout(() => child.kill('SIGKILL'), random() * scenario.span);
    const [, signal] = await ended;
    const found = await contents();
    expect([scenario.before, scenario.after]).toContain(found);
    if (signal === 'SIGKILL') seen[found === scenario.before ? 'old' : 'new']++;
    else scenario.span *= 0.9;
    await runHere();
    expect(await contents()).toBe(scenario.after);
  }
  expect(seen.old).toBeGreaterThan(0);
}, 300_000);

test.each([
  ['a new warehouse', false],
  ['one that exists', true],
])('three runs at once on %s equal one', async (_, exists) => {
  restore(exists && loadedOnce);
  await runHere();
  const expected = await contents();
  restore(exists && loadedOnce);
  const runs = await Promise.all([1, 2, 3].map(() => troth(['run'], { cwd })));
  expect(runs.map(({ code }) => code)).toEqual([0, 0, 0]);
  expect(await contents()).toBe(expected);
});
