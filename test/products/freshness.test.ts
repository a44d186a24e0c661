import { expect, test } from 'vitest';
import { keepsAbsentPartitions } from '../../src/products/logic/template.ts';
import { filesInMemory } from '../../src/products/manifest/product-files.ts';
import { loadProduct } from '../../src/products/manifest/read-product.ts';
import { rollBack } from '../../src/products/table-versions.ts';
import { connector, id, productFiles, Site, type Spec, upstream } from './kit.ts';

const byDay = { schema: [id, { name: 'day', type: 'date' }], output: { partitioning: [{ field: 'day' }] } };
const bronze: Spec = { ...byDay, inputs: [connector('rows.csv')], sql: 'FROM raw' };
const ofItsDay = "FROM bronze WHERE day = '{{ partition_key }}'";
const csv = (...rows: string[]) => ['id,day', ...rows.map((row) => row.replace(',', ',2026-05-0'))].join('\n');

test('only the partitions that read changed rows are stale, and --stale rebuilds them', async () => {
  const site = new Site({
    bronze,
    mapped: { ...byDay, inputs: [upstream('bronze', { partition_mapping: 'same_day' })], sql: 'FROM bronze' },
    whole: { ...byDay, inputs: [upstream('bronze')], sql: ofItsDay },
    snapshot: {
      schema: [
        { ...id, name: 'day', type: 'date' },
        { name: 'total', type: 'integer' },
      ],
      output: byDay.output,
      inputs: [upstream('bronze')],
      sql: "SELECT DATE '{{ partition_key }}' AS day, count(*) AS total FROM bronze",
    },
  });
  await site.source('rows.csv', csv('1,1', '2,2'));
  await site.deploy('bronze', 'mapped', 'whole', 'snapshot');
  await site.publish('mapped', { from: '2026-05-01', to: '2026-05-02', upstream: true });
  for (const name of ['whole', 'snapshot']) await site.publish(name, { partition: '2026-05-01' });

  site.write('data/rows.csv', csv('3,3', '2,2', '1,1'));
  await site.publish('bronze');
  expect(await site.health()).toMatchObject({ 'mapped@1': 'stale, 2026-05-03 missing', 'whole@1': 'healthy' });

  site.write('data/rows.csv', csv('3,3', '2,2'));
  await site.publish('bronze');
  expect(await site.health()).toEqual({
    'bronze@1': 'healthy',
    'mapped@1': 'stale, 2026-05-01 stale, 2026-05-03 missing',
    'whole@1': 'stale, 2026-05-01 stale',
    'snapshot@1': 'healthy',
  });
  expect((await site.runAll('mapped', { stale: true })).map((run) => run.partition)).toEqual([
    '2026-05-01',
    '2026-05-03',
  ]);
  expect(await site.values('SELECT id FROM mapped ORDER BY id')).toEqual([[2], [3]]);

  await site.use((context) => rollBack(context, 'bronze'));
  expect((await site.health())['bronze@1']).toMatch(/^stale, 2026-05-01 rolled_back/);
  expect((await site.health())['mapped@1']).toBe('stale, 2026-05-01 stale');
  expect(await site.runAll('bronze', { stale: true })).toEqual([]);
});

test('a failed day makes its major failing and holds up only the consumers of that major', async () => {
  const days: Spec = { ...bronze, sql: "FROM raw WHERE day = '{{ partition_key }}'" };
  const reader = { ...byDay, inputs: [upstream('bronze', { partition_mapping: 'same_day' })], sql: 'FROM bronze' };
  const site = new Site({ bronze: days, early: reader, late: reader });
  await site.source('rows.csv', csv('1,1', '2,2', '2,2', '3,3'));
  await site.deploy('bronze', 'early');
  await site.runAll('early', { from: '2026-05-01', to: '2026-05-03', upstream: true });
  const [{ notes }] = await site.put('bronze', { ...days, metadata: { version: '2.0.0' } }).deploy('bronze', 'late');
  expect(notes).toEqual([expect.stringMatching(/^early stays on bronze@1 until it is deployed again/)]);
  await site.publish('late', { partition: '2026-05-01', upstream: true });
  expect(await site.health()).toEqual({
    'bronze@2': 'healthy',
    'bronze@1': 'failing, 2026-05-02 failed',
    'early@1': 'blocked',
    'late@1': 'healthy',
  });
  expect(await site.deploy('early')).toMatchObject([
    { outcome: 'deployed', notes: ['It now reads bronze@2, in place of bronze@1.'] },
  ]);
  expect(await site.deploy('early')).toMatchObject([{ outcome: 'unchanged' }]);
});

test('a deploy that would break a deployed consumer, or that is of earlier code, is refused', async () => {
  const site = new Site({
    source: { sql: 'SELECT 1 AS id' },
    reader: { inputs: [upstream('source')], sql: 'FROM source' },
  });
  await site.deploy('source', 'reader');
  const wider = {
    schema: [id, { name: 'note', type: 'string' }],
    sql: "SELECT 1 AS id, 'a' AS note",
    metadata: { version: '1.1.0' },
  };
  await expect(site.put('source', wider, 'wider').deploy('wider')).rejects.toThrow(
    'reader 1.0.0 could not run on 1.1.0',
  );
  await site.put('reader', { ...wider, inputs: [upstream('source')], sql: 'FROM source' }).deploy('wider', 'reader');
  await expect(site.deploy('source')).rejects.toThrow('troth rollback source@1 --deployment 1.0.0');
  await expect(site.operate('deployment-rollback', { product: 'source' })).rejects.toThrow(
    'reader 1.1.0 could not run on it',
  );
});

test.each([
  ['SELECT id, day FROM raw -- as of now()', false],
  ['SELECT id, day, now() AS loaded_at FROM raw', false],
  ['SELECT id, current_date AS day FROM raw', true],
  ['SELECT id, CAST(now() AS DATE) AS day FROM raw', true],
  ['SELECT id, day FROM raw WHERE day > current_date - 7', true],
  ['SELECT id, day FROM raw__changes', true],
])('by default, %s keeps the partitions that it has no rows for: %s', (sql, keeps) => {
  expect(keepsAbsentPartitions(loadProduct(filesInMemory('p', productFiles('days', { ...bronze, sql }))))).toBe(keeps);
});
