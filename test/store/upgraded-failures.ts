import { expect } from 'vitest';
import { standings } from '../../src/registry/health.ts';
import { subjectsDue } from '../../src/registry/incidents/alert-claims.ts';
import { failingPartitions } from '../../src/registry/incidents/queries.ts';
import { recordRun, runRow } from '../../src/registry/record-runs.ts';
import type { Backend } from '../../src/store/backend.ts';
import { migrate } from '../../src/store/migrate.ts';
import { migrations } from '../../src/store/migrations/index.ts';
import { tenantScope } from '../../src/store/tenant-scope.ts';
import { runAt } from '../support/registry.ts';

const day = (number: number) => Date.UTC(2026, 0, number);

function runOn(name, at, result, server, location = '/prod.csv') {
  const datasets = [{ model: 'rows', location, rowCount: 1, notes: [] }];
  return runAt(name, day(at), result, { model: 'rows' }, { server, datasets });
}

/** Fills a store as schema version 6 had it, and upgrades it. */
export async function expectFailuresToSurviveUpgrade(backend: Backend) {
  await migrate(backend, migrations.slice(0, 6));
  const db = backend.system.withPlugin(tenantScope('default'));
  const names = ['lasting', 'mended', 'retired', 'loaded', 'late', 'daily', 'unreached'];
  const contracts = names.map((name) => ({ name, search_text: '', missed_alert_at: name === 'late' ? day(3) : null }));
  await db.insertInto('contracts').values(contracts).execute();
  async function store(report) {
    const { run: _run, scope: _scope, ...row } = runRow(report);
    const { id } = await db.insertInto('runs').values(row).returning('id').executeTakeFirstOrThrow();
    const key = { contract_name: row.contract_name, server: row.server ?? '' };
    await db
      .deleteFrom('newest_runs')
      .where((where) => where.and(key))
      .execute();
    await db
      .insertInto('newest_runs')
      .values({ ...key, run_id: id, validated_at: row.validated_at })
      .execute();
  }
  for (const run of [
    ['lasting', 1, 'passed', 'prod'],
    ['lasting', 2, 'failed', 'prod'],
    ['lasting', 3, 'failed', 'prod'],
    ['lasting', 4, 'passed', 'staging'],
    ['mended', 1, 'failed', 'prod'],
    ['mended', 2, 'passed', 'prod'],
    ['retired', 1, 'failed', 'old'],
    ['retired', 60, 'passed', 'prod'],
    ['loaded', 1, 'error', 'prod', '/tmp/troth-a1B2c3/1.parquet'],
  ]) {
    await store(runOn(...run));
  }
  for (const [at, partition_key, status] of [
    [1, 'may-1', 'failed'],
    [2, 'may-2', 'failed'],
    [3, 'may-1', 'published'],
  ]) {
    const report = runAt('daily', day(at), status === 'failed' ? status : 'passed');
    await store(report);
    const attempt = { id: report.runId, product: 'daily', version: '1.0.0', attempt: 1, inputs: '[]' };
    await db
      .insertInto('product_runs')
      .values({ ...attempt, partition_key, status, started_at: day(at) })
      .execute();
  }
  await store(runAt('unreached', day(1), 'error', { key: 'general', type: 'general' }, { server: 'prod' }));
  for (const version of ['1.0.0', '2.0.0']) {
    const published = { name: 'mended', version, content: '{}', published_at: 0, published_by: 'local', forced: 0 };
    await db.insertInto('contract_versions').values(published).execute();
  }
  const throughApi = { at: 0, actor: 'token:local', action: 'contract.publish', subject: 'mended@2.0.0' };
  await db.insertInto('audit_log').values(throughApi).execute();
  await db.insertInto('stale_products').values({ product: 'daily', major: 1 }).execute();

  await migrate(backend);
  const states = async () => Object.fromEntries((await standings(db)).map(({ name, state }) => [name, state]));
  expect(await states()).toEqual({
    lasting: 'breach',
    mended: 'compliant',
    retired: 'compliant',
    loaded: 'error',
    late: 'overdue',
    daily: 'breach',
    unreached: 'error',
  });
  const publishers = await db.selectFrom('contract_versions').select('published_by').orderBy('id').execute();
  expect(publishers).toEqual([{ published_by: 'local' }, { published_by: 'token:local' }]);
  expect(await subjectsDue(db, Date.now())).toEqual([]);
  expect(await subjectsDue(db, Date.now() + 86_400_000)).toHaveLength(5);
  expect(await standings(db, { name: 'lasting' })).toMatchObject([
    { server: 'prod', failing_since: '2026-01-02T00:00:00.000Z' },
  ]);
  expect([...(await failingPartitions(db, 'daily', 1)).keys()]).toEqual(['may-2']);

  await recordRun(db, runOn('lasting', 5, 'passed', 'prod', '/sample.csv'));
  await recordRun(db, runOn('loaded', 5, 'passed', 'prod', 'bronze.rows'));
  await recordRun(db, runAt('daily', day(5), 'passed', {}, { product: { major: 1, partition: 'may-2' } }));
  expect(await states()).toMatchObject({ lasting: 'breach', loaded: 'compliant', daily: 'overdue' });
  await recordRun(db, runOn('lasting', 6, 'passed', 'prod'));
  expect((await states()).lasting).toBe('compliant');
  await recordRun(db, { ...runOn('unreached', 5, 'passed', 'prod', '/sample.csv'), givenData: '/sample.csv' });
  expect((await states()).unreached).toBe('error');
  await recordRun(db, runOn('unreached', 6, 'passed', 'prod'));
  expect((await states()).unreached).toBe('compliant');
  await backend.close();
}
