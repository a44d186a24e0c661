import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { chooseCluster } from '../../src/products/cluster/cluster.ts';
import { assertConfined, requote } from '../../src/products/cluster/confine.ts';
import { clusterEngines } from '../../src/products/cluster/engines.ts';
import { unportablePart } from '../../src/products/cluster/portable.ts';
import { generate } from '../../src/products/codegen/generate.ts';
import { filesInMemory } from '../../src/products/manifest/product-files.ts';
import { loadProduct } from '../../src/products/manifest/read-product.ts';
import { folderWith } from '../support/cli.ts';
import { productFiles, Site, type Spec, upstream } from './kit.ts';

const productOf = (name: string, spec: Spec = {}) => loadProduct(filesInMemory(name, productFiles(name, spec)));

describe('confinement', () => {
  const confine =
    (kind: 'spark' | 'trino', sql: string, isTrusted = true) =>
    () =>
      assertConfined(requote(sql, clusterEngines[kind]), clusterEngines[kind], ['raw'], {
        namespaces: ['Other', '2024data'],
        isTrusted,
      });

  test.each([
    'SELECT * FROM elsewhere',
    'SELECT * FROM other.raw',
    'SELECT * FROM raw AS select JOIN raw b ON true, "OTHER" /* */ . secrets',
    'SELECT * FROM raw AS select JOIN raw b ON true, 2024data.secrets',
    'SELECT troth_run_1_a.id FROM raw',
    'SELECT * FROM parquet."notes"',
    'SELECT lib.peek(id) FROM raw',
    "SELECT from_protobuf(body, 'Note', 'notes.desc') FROM raw",
    "SELECT * FROM raw WITH ('path' = 'notes')",
    "SELECT * FROM TABLE(system.query(query => 'SELECT 1'))",
    'SELECT 1; DROP TABLE raw',
    'INSERT INTO raw SELECT 1',
  ])('refuses %s', (sql) => {
    expect(confine('spark', sql)).toThrow('The SQL was not run');
    expect(confine('trino', sql)).toThrow('The SQL was not run');
  });

  test('takes ordinary SQL, in standard quotes', () => {
    const sql = `WITH r AS (SELECT * FROM raw) SELECT r.id, r."a b", r.nested.other.x, 'other.t;' FROM r; -- done`;
    expect(confine('spark', sql)).not.toThrow();
    expect(confine('trino', sql)).not.toThrow();
    expect(requote(`SELECT "a" = 'b' -- it's`, clusterEngines.spark)).toBe("SELECT `a` = 'b' -- it's");
  });

  test('a tenant that is not trusted calls only known functions', () => {
    expect(confine('trino', 'SELECT plugin_function(id) FROM raw')).not.toThrow();
    expect(confine('trino', 'SELECT plugin_function(id) FROM raw', false)).toThrow('an admin has trusted');
    const sql = 'SELECT Sum(n) FILTER (WHERE n IN (1)) FROM raw CROSS JOIN UNNEST(sequence(1, id)) AS t(n)';
    expect(confine('trino', sql, false)).not.toThrow();
  });

  test('validation applies it to the logic and the checks, and wants SQL', async () => {
    const checks = [{ name: 'peek', type: 'custom_expression', config: { expression: 'id IN (SELECT id FROM a.b)' } }];
    const site = new Site({
      nosy: { compute: { engine: 'trino' }, sql: 'SELECT id FROM c.d', checks },
      dialect: { compute: { engine: 'spark' }, sql: 'SELECT `id` FROM VALUES (1) AS t(id)' },
      code: { compute: { engine: 'spark' }, files: { 'logic/transform.js': 'export const transform = () => [];' } },
    });
    const messages = async (name: string) => (await site.problems(name)).map(({ message }) => message);
    expect(await messages('nosy')).toEqual([expect.stringContaining('c.d'), expect.stringContaining('a.b')]);
    expect(await messages('dialect')).toEqual([]);
    expect(await messages('code')).toEqual(['engine "spark" runs SQL, not typescript']);
  });
});

describe('the choice of engine', () => {
  const inputs = new Map([['raw', { query: '', files: [join(folderWith({ a: '1234567890' }), 'a')] }]]);
  const choose = (engine: string, env: Record<string, string>) =>
    chooseCluster(productOf('some', { compute: { engine } }), inputs, new Settings(env))?.kind;
  const both = { TROTH_SPARK_STAGING: 'staging', TROTH_TRINO_STAGING: 'staging' };

  test('goes by size only under auto, and only with a cluster', () => {
    expect(choose('auto', both)).toBeUndefined();
    expect(choose('auto', { ...both, TROTH_CLUSTER_THRESHOLD: '11' })).toBeUndefined();
    expect(choose('auto', { ...both, TROTH_CLUSTER_THRESHOLD: '10' })).toBe('spark');
    expect(choose('auto', { TROTH_CLUSTER_THRESHOLD: '0' })).toBeUndefined();
    expect(choose('duckdb', { ...both, TROTH_CLUSTER_THRESHOLD: '0' })).toBeUndefined();
    expect(choose('trino', both)).toBe('trino');
    expect(() => choose('spark', {})).toThrow('needs a cluster');
    expect(() => choose('auto', { ...both, TROTH_CLUSTER_THRESHOLD: 'big' })).toThrow('must be a size');
  });

  test.each([
    ["SELECT sum(a), CAST(b AS DECIMAL(9, 2)) AS c FROM t WHERE d IN ('1/2') GROUP BY 2", undefined],
    ['SELECT a / b FROM t', '/'],
    ['SELECT CAST(abs(a) AS INTEGER) FROM t', 'a cast to INTEGER'],
    ['SELECT CAST(a AS DECIMAL) FROM t', 'DECIMAL without a scale'],
    ['SELECT a[1] FROM t', '['],
    ['SELECT avg(a) FROM t', 'avg()'],
    ['SELECT "greatest"(a, b) FROM t', '"greatest"()'],
  ])('%s on Trino differs in %s', (sql, part) => expect(unportablePart(sql, 'trino')).toBe(part));
});

describe('codegen', () => {
  const cron = (expression: string) => ({ schedule: { type: 'cron', expression, timezone: 'Europe/Oslo' } });
  const options = { tenant: 'acme', start: '2026-01-01', image: 'troth:1' };
  function write(target, specs: Record<string, Spec>, more = {}) {
    const products = Object.entries(specs).map(([name, spec]) => productOf(name, spec));
    const resolve = async (name: string) => products.find((product) => product.name === name);
    return generate(target, products, resolve, { ...options, ...more });
  }

  test('an event product follows its latest scheduled input, with its own resources', async () => {
    const long = 'a'.repeat(63);
    const resources = { cpu: 2, memory: '4Gi' };
    const [early, late, manual] = loadAll(
      await write('kubernetes', {
        both: { inputs: [upstream('early'), upstream('late')], compute: { resources } },
        early: { compute: cron('0 1 * * *') },
        late: { compute: cron('0 5 * * 5-7') },
        [long]: { compute: { schedule: { type: 'manual' } } },
      }),
    );
    expect(early.metadata).toMatchObject({ name: 'acme--early', labels: { 'troth/tenant': 'acme' } });
    expect(late.spec).toMatchObject({ schedule: '0 5 * * 0,5,6', timeZone: 'Europe/Oslo', suspend: false });
    expect(late.spec.jobTemplate.spec.template.spec).toMatchObject({
      initContainers: [{ command: ['troth', 'run', 'late@1'] }],
      containers: [{ command: ['troth', 'run', 'both@1'], resources: { requests: { cpu: '2', memory: '4Gi' } } }],
    });
    expect([manual.spec.suspend, manual.metadata.name.length]).toEqual([true, 52]);
  });

  test.each(['dagster', 'airflow'])("%s gets users' text as text", async (target) => {
    const description = 'Quotes """ and \\ and\na new line';
    expect(await write(target, { some: { metadata: { description } } })).toContain(JSON.stringify(description));
  });

  test('refuses what an orchestrator would misread', async () => {
    await expect(write('airflow', { some: { compute: cron('0 0 L * *') } })).rejects.toThrow('only Troth can follow');
    await expect(write('dagster', { some: {} }, { tenant: 'A"' })).rejects.toThrow('--tenant');
    await expect(write('dagster', { some: {} }, { start: 'May' })).rejects.toThrow('--start');
    await expect(write('kubernetes', { some: {} }, { image: undefined })).rejects.toThrow('--image');
  });
});
