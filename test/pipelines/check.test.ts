import { expect, test } from 'vitest';
import { folderWith, troth } from '../support/cli.ts';

const pipeline = (resource, more = '') =>
  `source:\n  kind: rest_api\n  base_url: \${UNSET_URL}\n  resources:\n    - {name: t, ${resource}}\n${more}`;

test('a sound pipeline passes by name, by folder and by default, with its variables unset', async () => {
  const cwd = folderWith({ 'pipeline.yml': pipeline('endpoint: t') });
  for (const paths of [['pipeline.yml'], ['.'], []]) {
    expect(await troth(['check', '--strict', ...paths], { cwd })).toMatchObject({ code: 0, stderr: '' });
  }
});

test('each mistake in a pipeline, its settings or its contract is named', async () => {
  const files = {
    'a.yml': pipeline('endpont: t'),
    'b.yml': pipeline('contract: absent.yaml'),
    'c.yml': pipeline('endpoint: t', 'warehouse: {kind: motherduck}'),
    'd.yml': pipeline('endpoint: t', 'transform: {enabled: true, dbt_project_dir: nowhere}'),
    'e.yml': pipeline('load_hints: {write_disposition: merge}'),
  };
  const { code, stdout } = await troth(['check', ...Object.keys(files)], { cwd: folderWith(files) });
  expect(code).toBe(1);
  for (const text of ['a.yml:5', '"endpoint"', 'absent.yaml', 'MotherDuck', 'no dbt_project.yml', 'primary_key']) {
    expect(stdout).toContain(text);
  }
});
