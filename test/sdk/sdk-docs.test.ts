import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { transformSync } from 'esbuild';
import { expect, test } from 'vitest';
import { cleanEnv, folderWith, projectRoot } from '../support/cli.ts';

test('the programs on the SDK page run against the built package', () => {
  const page = readFileSync(join(projectRoot, 'docs/testing/sdk.md'), 'utf8');
  const cwd = folderWith({ 'node_modules/.keep': '' });
  symlinkSync(projectRoot, join(cwd, 'node_modules/troth'));
  symlinkSync(join(projectRoot, 'examples'), join(cwd, 'examples'));
  const outputs = [...page.matchAll(/```ts\n(.*?)```/gs)].map(([, source]) => {
    const input = transformSync(source, { loader: 'ts' }).code;
    return execFileSync(process.execPath, ['--input-type=module'], { cwd, env: cleanEnv, input, encoding: 'utf8' });
  });
  expect(outputs).toEqual([expect.stringMatching(/^weight_kg /), 'COMPLIANT\n', 'breach shipments\n']);
});
