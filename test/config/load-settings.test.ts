import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadSettings } from '../../src/config/load-settings.ts';
import { describeError } from '../../src/support/errors.ts';
import { folderWith } from '../support/cli.ts';

function load(files, env = {}, below = '') {
  const root = folderWith(files);
  return loadSettings({ cwd: join(root, below), env: { HOME: root, ...env } });
}

function problemOf(files) {
  try {
    load(files);
  } catch (error) {
    return describeError(error);
  }
}

test('the config file wins over the environment, which wins over the nearest .env', () => {
  const settings = load(
    {
      '.env': 'DATACONTRACT_POSTGRES_HOST=dot\nDATACONTRACT_POSTGRES_PORT=1\nDATACONTRACT_POSTGRES_SCHEMA=dot',
      'app/.env/pyvenv.cfg': '',
      'app/datacontract-config.yaml': 'postgres: {host: file}\nentropy_data: {host: e}\ntroth: {registry_url: r}',
    },
    { DATACONTRACT_POSTGRES_HOST: 'env', DATACONTRACT_POSTGRES_PORT: '2' },
    'app',
  );
  const values = ['HOST', 'PORT', 'SCHEMA'].map((key) => settings.get(`DATACONTRACT_POSTGRES_${key}`));
  expect(values).toEqual(['file', '2', 'dot']);
  expect([settings.get('ENTROPY_DATA_HOST'), settings.get('TROTH_REGISTRY_URL')]).toEqual(['e', 'r']);
});

test('files as Windows saves them, with merge keys and values that look like numbers', () => {
  const settings = load({
    '.env': '\ufeffFIRST=1\r\n# note\r\nexport SECOND="a b"\r\n',
    '.datacontract/config.yaml':
      '\ufeffpostgres: &p\r\n  password: 00710\r\n  port:\r\nmysql:\r\n  <<: *p\r\n  host: 1.10\r\n',
  });
  const names = [
    'FIRST',
    'SECOND',
    'DATACONTRACT_MYSQL_PASSWORD',
    'DATACONTRACT_MYSQL_HOST',
    'DATACONTRACT_MYSQL_PORT',
  ];
  expect(names.map((name) => settings.get(name))).toEqual(['1', 'a b', '00710', '1.10', undefined]);
});

test('a variable is needed only by the setting that uses it', () => {
  const settings = load({ 'datacontract-config.yaml': 'mysql:\n  host: ${A}\n  port: ${B}' }, { A: 'db' });
  expect(settings.get('DATACONTRACT_MYSQL_HOST')).toBe('db');
  expect(() => settings.get('DATACONTRACT_MYSQL_PORT')).toThrow('B is not set');
});

test('a config file of only comments is empty', () => {
  expect(problemOf({ 'datacontract-config.yaml': '# nothing yet\n' })).toBeUndefined();
});

test('a broken config file is named, and its passwords are not quoted', () => {
  const problem = problemOf({ 'datacontract-config.yaml': 'postgres:\n  password: "hunter2\n x: [' });
  expect(problem).toMatch(/datacontract-config\.yaml:\d/);
  expect(problem).not.toContain('hunter2');
  expect(problemOf({ 'datacontract-config.yaml': 'postgres: {host: [a, b]}' })).toContain('postgres.host');
  expect(() => loadSettings({ cwd: folderWith(), configFile: 'absent.yaml', env: {} })).toThrow('absent.yaml');
});

test.each(['A=1\n  \nB=2', 'A= \nB=2', 'A=1\n\tB = 2 ', 'A=1\rB=2\r', 'a note\nB=2'])(
  'no setting is lost in the .env %j',
  (text) => {
    expect(load({ '.env': text }).get('B')).toBe('2');
  },
);
