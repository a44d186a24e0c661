import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { load } from 'js-yaml';
import { describe, expect, onTestFinished, test } from 'vitest';
import { jsonSchemaFiles } from '../../scripts/json-schemas.ts';
import { findContracts, loadContract } from '../../src/contract-files/load-contract.ts';
import { cleanEnv, folderWith, projectRoot, troth } from '../support/cli.ts';
import { akadHead, odcs, odcsHead } from './kit.ts';

const good = odcs(['{name: a, required: true}']);
const loose = odcs(['{name: a}']);

describe('check', () => {
  const cwd = folderWith({
    'good.yaml': good,
    'typo.yaml': odcs(['{name: a, requierd: true}']),
    'legacy.yaml': odcs(['{name: a, isUnique: true}']),
    'extra/c.yaml': `${odcsHead}review: done\n`,
    'extra/schema.json': '{"required": ["review"], "properties": {"review": {"enum": ["done"]}}}',
  });

  test('names the place, code and fix, and goes on to the other files', async () => {
    const { code, stdout } = await troth(['check', '*.yaml', '--output', 'out/report.xml'], { cwd });
    expect(code).toBe(1);
    expect(stdout).toMatch(
      /typo.yaml:9:19: error: Unknown key "requierd".*\[misspelt-key\]\n {2}Did you mean "required"\?/,
    );
    expect(stdout).toContain('3 checked: 2 valid, 1 invalid');
    expect(readFileSync(join(cwd, 'out/report.xml'), 'utf8')).toContain('tests="3" failures="1"');
  });

  test.each([
    [['check', '--contract', 'legacy.yaml'], 0],
    [['lint', 'legacy.yaml', '--strict', '--all-errors'], 1],
    [['check', 'absent.yaml', 'good.yaml'], 2],
    [['check'], 2],
    [['check', 'good.yaml', '--output', 'json'], 2],
    [['check', 'extra/c.yaml', '--json-schema', 'extra/schema.json'], 0],
    [['check', 'good.yaml', '--json-schema', 'extra/schema.json'], 1],
  ])('%j exits %i', async (args, code) => {
    expect((await troth(args, { cwd })).code).toBe(code);
  });

  test('reads stdin and prints JSON', async () => {
    const { stdout } = await troth(['check', '-', '--json'], { input: odcs(['{name: a, uniqe: true}']) });
    expect(JSON.parse(stdout)).toMatchObject({
      result: 'failed',
      checks: [{ type: 'lint', place: { file: '<stdin>', line: 9 }, diagnostics: { code: 'misspelt-key' } }],
    });
  });

  test('never loads DuckDB', async () => {
    const spy = "process.dlopen = () => { throw new Error('a native module was loaded'); };";
    const env = { NODE_OPTIONS: `--require ${join(folderWith({ 'spy.cjs': spy }), 'spy.cjs')}` };
    expect((await troth(['check', 'good.yaml'], { cwd, env })).code).toBe(0);
  });
});

describe('loading', () => {
  test('a folder gives its contracts, broken ones included, and nothing else', async () => {
    const folder = folderWith({
      'a.yaml': good,
      'deep/b.YML': akadHead,
      'c.json': JSON.stringify(load(good)),
      'empty.odcs.yaml': '',
      'pipeline.yml': 'name: x',
      'data.json': '[{"kind": "x"}]',
      'node_modules/d.yaml': good,
    });
    expect((await findContracts([folder])).map((path) => path.slice(folder.length + 1))).toEqual([
      'a.yaml',
      'c.json',
      'deep/b.YML',
      'empty.odcs.yaml',
    ]);
    await expect(findContracts([join(folder, '*.txt')])).rejects.toMatchObject({ code: 'no-contracts' });
  });

  test('UTF-16 is read, and another encoding is refused at its line', async () => {
    const text = `${odcsHead}name: Zürich\n`;
    const folder = folderWith({ wide: Buffer.from(`\uFEFF${text}`, 'utf16le'), latin: Buffer.from(text, 'latin1') });
    expect((await loadContract(join(folder, 'wide'))).title).toBe('Zürich');
    await expect(loadContract(join(folder, 'latin'))).rejects.toMatchObject({
      code: 'yaml-encoding',
      place: { line: 6 },
    });
  });

  test('a URL is fetched with its login, retried, and shown without the password', async () => {
    let requests = 0;
    const server = createServer((request, response) => {
      const isKnown = request.headers.authorization === `Basic ${btoa('me:p@ss-word')}`;
      response.writeHead(requests++ === 0 ? 503 : isKnown ? 200 : 404, { 'retry-after': '0' }).end(good);
    });
    await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
    onTestFinished(() => void server.close());
    const address = `127.0.0.1:${server.address().port}/c.yaml`;
    const { origin } = await loadContract(`http://me:p%40ss-word@${address}`);
    expect(origin).toMatchObject({ fetched: true, location: `http://me:***@${address}` });
    await expect(loadContract(`http://${address}`)).rejects.toThrow('404');
  });
});

describe('diff', () => {
  test('prints the changes and the version that they need', async () => {
    const cwd = folderWith({ 'old.yaml': good, 'new.yaml': loose, 'major.yaml': loose.replace('1.0.0', '2.0.0') });
    const [text, json, major, usage] = await Promise.all([
      troth(['diff', 'old.yaml', 'new.yaml'], { cwd }),
      troth(['diff', '--old', 'new.yaml', '--new', 'old.yaml', '--output', 'json'], { cwd }),
      troth(['diff', 'old.yaml', 'major.yaml', '--fail-on', 'version'], { cwd }),
      troth(['diff', 'old.yaml'], { cwd }),
    ]);
    expect([text.code, json.code, major.code, usage.code]).toEqual([1, 0, 0, 2]);
    expect(text.stdout).toMatch(/✗ BREAKING +schema.columns.a.nullable: became nullable\n.*use 2.0.0/);
    expect(JSON.parse(json.stdout)).toEqual([
      { severity: 'NON_BREAKING', path: 'schema.columns.a.nullable', message: 'became non-nullable' },
    ]);
  });

  test('compares a folder with a git ref', async () => {
    const named = (id: string, text = good) => text.replace('id: c', `id: ${id}`);
    const cwd = folderWith(Object.fromEntries(['moved', 'deleted', 'changé'].map((id) => [`c/${id}.yaml`, named(id)])));
    const git = (...args: string[]) =>
      execFileSync('git', args, { cwd, env: { ...cleanEnv, HOME: cwd }, stdio: 'pipe' });
    git('init');
    git('add', '.');
    git('-c', 'user.name=test', '-c', 'user.email=test@example.org', 'commit', '-m', 'first');
    renameSync(join(cwd, 'c/moved.yaml'), join(cwd, 'c/elsewhere.yaml'));
    rmSync(join(cwd, 'c/deleted.yaml'));
    writeFileSync(
      join(cwd, 'c/changé.yaml'),
      named('changé', odcs(['{name: a, required: true}', '{name: "<b>|@all"}'])),
    );
    const against = (...args: string[]) => troth(['diff', '--against', ...args], { cwd });

    const [json, markdown, oneFile, glob, badRef] = await Promise.all([
      against('HEAD', 'c', '--output', 'full-json'),
      against('HEAD', '--output', 'markdown'),
      against('HEAD', 'c/changé.yaml'),
      against('HEAD', 'c/d*.yaml'),
      against('nowhere'),
    ]);
    expect([json, markdown, oneFile, glob, badRef].map(({ code }) => code)).toEqual([1, 1, 0, 1, 2]);
    expect(
      JSON.parse(json.stdout)
        .contracts.map(({ contract, status }) => `${contract} ${status}`)
        .sort(),
    ).toEqual(['changé changed', 'deleted deleted', 'moved unchanged']);
    expect(markdown.stdout).toContain('contract deleted');
    expect(markdown.stdout).not.toMatch(/<b>|@all/);

    // Another branch has since removed every file, which the merge base still has.
    const tree = String(git('mktree')).trim();
    const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.org'];
    git('branch', 'ahead', String(git(...author, 'commit-tree', tree, '-p', 'HEAD', '-m', 'empty')).trim());
    expect((await against('ahead...', 'c', '--output', 'full-json')).stdout).toContain('"deleted"');

    rmSync(join(cwd, 'c'), { recursive: true });
    expect(JSON.parse((await against('HEAD', 'c', '--json')).stdout)).toHaveLength(3);
  });
});

describe('editors', () => {
  test('the shipped JSON Schemas are current (npm run schemas)', () => {
    for (const [name, text] of Object.entries(jsonSchemaFiles())) {
      expect(readFileSync(join(projectRoot, 'schemas', name), 'utf8') === text, name).toBe(true);
    }
  });

  test('init writes a contract that passes check and the schema that it links, and keeps an existing file', async () => {
    const cwd = folderWith();
    mkdirSync(join(cwd, 'node_modules'));
    symlinkSync(projectRoot, join(cwd, 'node_modules/troth'));
    expect((await troth(['init', '--contract', 'sales/my orders'], { cwd })).code).toBe(0);
    const text = readFileSync(join(cwd, 'sales/my orders.odcs.yaml'), 'utf8');
    const link = '../node_modules/troth/schemas/odcs.schema.json';
    expect(text.split('\n')[0]).toBe(`# yaml-language-server: $schema=${link}`);
    const schema = readFileSync(join(cwd, 'sales', link), 'utf8');
    const validate = new Ajv({ strict: false }).compile(JSON.parse(schema));
    expect([validate(load(text)), validate(load(text.replace('required', 'requierd')))]).toEqual([true, false]);
    expect((await troth(['check', 'sales', '--strict'], { cwd })).code).toBe(0);
    expect((await troth(['init', '--contract', 'sales/my orders'], { cwd })).stderr).toContain('--overwrite');
  });
});
