import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { condaEnv } from '../../scripts/server-kit.ts';
import { cleanEnv, folderWith, projectRoot, trothBin } from '../support/cli.ts';
import { brokenOrders, shopContract } from '../support/shop.ts';

let tools: string;
const bin = folderWith();
beforeAll(() => {
  tools = condaEnv('repository-tools', ['actionlint', 'shellcheck', 'pre-commit']);
  writeFileSync(join(bin, 'troth'), `#!/bin/sh\nexec "${process.execPath}" "${trothBin}" "$@"\n`, { mode: 0o755 });
});

function run(cwd: string, command: string, ...args: string[]) {
  const env = { ...cleanEnv, HOME: folderWith(), PATH: [tools, bin, cleanEnv.PATH].join(delimiter) };
  const { status, stdout, stderr } = spawnSync(command, args, { cwd, env, encoding: 'utf8' });
  return { status, output: stdout + stderr };
}

test('actionlint finds nothing in the workflows or their shell scripts', () => {
  const { status, output } = run(projectRoot, 'actionlint', '-verbose');
  expect(output).toContain('Found 0 errors in 2 files');
  expect(output).not.toContain('"shellcheck" was disabled');
  expect(status).toBe(0);
});

test("actionlint finds nothing in the tutorial's workflow", () => {
  const [, workflow] = /```yaml\n(on: .*?)```/s.exec(readFileSync(join(projectRoot, 'docs/tutorial.md'), 'utf8'));
  expect(run(folderWith({ 'contracts.yml': workflow }), 'actionlint', 'contracts.yml')).toEqual({
    status: 0,
    output: '',
  });
});

/** The code blocks under a heading of docs/testing/testing.md. */
function blocksUnder(heading: string) {
  const sections = readFileSync(join(projectRoot, 'docs/testing/testing.md'), 'utf8').split(/^### /m);
  const section = sections.find((text) => text.startsWith(heading));
  return [...section.matchAll(/^```\w+\n(.*?)^```/gms)].map(([, block]) => block);
}

/** A user's repository with one commit, beside a clone of Troth. */
function userRepository(files: Record<string, string>) {
  const root = folderWith({ 'mine/contracts/shop.yaml': shopContract, ...files });
  symlinkSync(projectRoot, join(root, 'troth'));
  const cwd = join(root, 'mine');
  const commit = 'git add . && git -c user.name=test -c user.email=test@example.org commit -qm Start';
  expect(run(cwd, 'sh', '-c', `git init -q && ${commit}`).status).toBe(0);
  return cwd;
}

test("the docs' steps find the action where the docs' commands put it", () => {
  const [copy, steps] = blocksUnder('GitHub Action');
  const job = `on: push\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n${steps.replace(/^(?=.)/gm, '      ')}`;
  const cwd = userRepository({ 'mine/.github/workflows/a.yml': job });
  expect(run(cwd, 'bash', '-eo', 'pipefail', '-c', copy)).toEqual({ status: 0, output: '' });
  expect(run(cwd, 'actionlint')).toEqual({ status: 0, output: '' });
  // Troth's own examples and fixtures are not taken for the user's.
  expect(JSON.parse(run(cwd, 'troth', 'check', '.', '--json').output).contractLocation).toBe('contracts/shop.yaml');
  writeFileSync(join(cwd, '.github/workflows/a.yml'), job.replace('command: diff', 'comand: diff'));
  expect(run(cwd, 'actionlint').output).toContain('input "comand" is not defined in action "Troth"');
});

test("the docs' pre-commit hooks stop bad data and a breaking change", () => {
  const [config] = blocksUnder('pre-commit');
  const cwd = userRepository({ 'mine/.pre-commit-config.yaml': config, 'mine/orders.csv': brokenOrders });
  const verdicts = () => run(cwd, 'pre-commit', 'run', '--all-files').output.match(/(?<=\.{3})(Passed|Failed)$/gm);
  expect(verdicts()).toEqual(['Passed', 'Passed', 'Failed']);
  writeFileSync(join(cwd, 'contracts/shop.yaml'), shopContract.replace('minimum: 0', 'minimum: -500'));
  expect(verdicts()).toEqual(['Passed', 'Failed', 'Passed']);
});

test('the pre-commit hooks format a file and stop an import from a higher layer', () => {
  const cwd = folderWith({ 'src/support/up.ts': "export {usage} from '../cli/command-list.ts'\n" });
  for (const path of [
    '.pre-commit-config.yaml',
    '.gitignore',
    'biome.json',
    'package.json',
    'scripts/check-imports.ts',
  ])
    cpSync(join(projectRoot, path), join(cwd, path));
  symlinkSync(join(projectRoot, 'node_modules'), join(cwd, 'node_modules'));
  run(cwd, 'git', 'init');
  run(cwd, 'git', 'add', 'src');
  const hook = (id: string) => run(cwd, 'pre-commit', 'run', id, '--all-files');

  expect(hook('biome').output).toContain('files were modified by this hook');
  expect(readFileSync(join(cwd, 'src/support/up.ts'), 'utf8')).toBe(
    "export { usage } from '../cli/command-list.ts';\n",
  );
  expect(hook('biome').status).toBe(0);
  expect(hook('imports')).toEqual({ status: 1, output: expect.stringContaining('support may not import from cli') });
});
