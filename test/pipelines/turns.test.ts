import { chmodSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cleanEnv, folderWith, troth } from '../support/cli.ts';

test('no run takes the warehouse between another run’s load and the end of its dbt', async () => {
  const cwd = folderWith({
    'a.csv': 'id\n1\n',
    'dbt/dbt_project.yml': '',
    'bin/dbt': '#!/bin/sh\ntouch ../started\nwhile [ -e ../started ] && [ ! -e ../finish ]; do sleep 0.05; done\n',
    'pipeline.yml':
      'source: {kind: file, resources: [{name: t, path: a.csv}]}\nwarehouse: {lock_timeout_seconds: 0}\n' +
      'transform: {enabled: true, dbt_project_dir: dbt}\n',
  });
  chmodSync(join(cwd, 'bin/dbt'), 0o755);
  const first = troth(['run'], { cwd, env: { PATH: `${cwd}/bin:${cleanEnv.PATH}` } });
  await expect.poll(() => existsSync(join(cwd, 'started')), { timeout: 20_000 }).toBe(true);
  const second = await troth(['run', '--skip-transforms'], { cwd });
  writeFileSync(join(cwd, 'finish'), '');
  expect(second).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('warehouse.duckdb is in use by another run'),
  });
  expect((await first).code).toBe(0);
  expect((await troth(['run', '--skip-transforms'], { cwd })).code).toBe(0);
}, 40_000);
