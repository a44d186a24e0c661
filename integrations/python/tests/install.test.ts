import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { noTelemetry, toolCache } from '../../../scripts/python-env.ts';
import { buildWheels } from '../../../scripts/python-wheels.ts';
import { folderWith, projectRoot } from '../../../test/support/cli.ts';
import { servers, startServers } from '../../../test/support/servers.ts';
import { pathWithoutNode, run, wheelBuilder } from './environment.ts';

const [wheels, venv] = [folderWith(), folderWith()];
const PATH = `${join(venv, 'bin')}:${pathWithoutNode(folderWith())}`;
const wheelOf = (name: string) =>
  join(
    wheels,
    readdirSync(wheels).find((file) => file.startsWith(`${name}-`)),
  );
const install = (...args: string[]) =>
  run([join(toolCache, 'uv/bin/uv'), 'pip', 'install', '-q', '--system-certs', '--python', venv, ...args], process.env);

function blocksOf(page: string, language: string) {
  const markdown = readFileSync(join(projectRoot, page), 'utf8');
  return [...markdown.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))]
    .map(([, code]) => code)
    .join('');
}

/** In a new folder with a copy of the examples, and with no Node on the path. */
function runWithoutNode(command: string[], env = {}) {
  const cwd = folderWith();
  cpSync(join(projectRoot, 'examples'), join(cwd, 'examples'), { recursive: true });
  return run(command, { ...noTelemetry, PATH, HOME: cwd, ...env }, cwd);
}

beforeAll(async () => {
  buildWheels(['troth', 'mysql'], wheels, wheelBuilder());
  await run([wheelBuilder(), '-m', 'venv', '--without-pip', venv], process.env);
  await install(wheelOf('troth'));
});

test('the wheel alone tests rows', async () => {
  const source = `import shutil, troth
print(shutil.which('node'), troth.validate([{'a': 1}], troth.infer([{'a': 'x'}])).status)`;
  expect(await runWithoutNode(['python', '-c', source])).toBe('None BREACH\n');
});

test('the tutorial runs as written', async () => {
  const script = blocksOf('docs/tutorial.md', 'sh').replace(
    /^(.*?) +# exits (\d)$/gm,
    'code=0; $1 || code=$$?; [ $$code = $2 ]',
  );
  const output = await runWithoutNode(['bash', '-ec', `trap 'kill $(jobs -p) 2> /dev/null || true' EXIT\n${script}`]);
  expect(output).toContain('25.00');
});

test.for(['README.md', 'docs/testing/python.md'])('the Python in %s runs as written', async (page) => {
  await install('pandas', 'polars');
  const source = blocksOf(page, 'python');
  expect(source).toContain('import troth');
  await runWithoutNode(['python', '-c', source]);
});

test('an extra brings its driver', async () => {
  startServers('mysql');
  const { host, port, user, password } = servers.mysql;
  const infer = ['troth', 'infer', `mysql://${user}:${password}@${host}:${port}/mysql`, '--table-name', 'engine_cost'];
  await expect(runWithoutNode(infer)).rejects.toThrow('extra "mysql"');
  await install('--no-index', '--find-links', wheels, `${wheelOf('troth')}[mysql]`);
  expect(await runWithoutNode(infer)).toContain('cost_name');
});
