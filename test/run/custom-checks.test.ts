import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { compareContracts } from '../../src/contract/diff/contract-diff.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { odcsDocument } from '../../src/convert/export/odcs/export-odcs.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { folderWith } from '../support/cli.ts';
import { column, contractOf } from './harness.ts';

const counting = (condition: string, args: object = {}, rest: object = { mustBe: 0 }) =>
  JSON.stringify({
    arguments: args,
    queries: { default: `SELECT count(*) FROM \${table} WHERE ${condition}` },
    ...rest,
  });

const folder = folderWith({
  'above.yaml': counting(
    '${column} > 0 -${arguments.by}',
    { by: { type: 'number', default: -5 } },
    { mustBe: 0, description: '${column} is at most minus ${arguments.by}', dimension: 'accuracy' },
  ),
  'among.yml': counting('${arguments.key} IN (${arguments.values})', { key: { type: 'identifier' }, values: null }),
  'like.yaml': counting("name LIKE '%${arguments.part}%'", { part: null }),
  'open.yaml': counting('true', {}, {}),
  'typo.yaml': counting('true', {}, { mustbe: 0 }),
  'leaks.yaml': counting("name = '${PLANTED}'"),
  'writes.yaml': 'queries: {default: "DELETE FROM ${table}"}\nmustBe: 0',
  'dialects.yaml': 'queries: {default: SELECT 1, duckdb: SELECT 2, postgres: SELECT 3}\nmustBe: 0',
  'top.yaml': `arguments: {of: {type: identifier}}\nqueries: {default: "SELECT max('\${arguments.of}') FROM {table}"}\nmustBe: x`,
});
const data = [
  { name: "O'Neil", size: 7, 'home town': 'Cork' },
  { name: 'planted', size: 3, 'home town': 'Oslo' },
];
const settings = new Settings({ DATACONTRACT_CUSTOM_QUALITY_CHECKS: folder, PLANTED: 'planted', NAME: "O'Neil" });
const use = (check: string, args?: object, rest: object = {}) => ({
  type: 'custom',
  engine: 'datacontract-cli',
  implementation: { check, arguments: args },
  ...rest,
});
const contractWith = (quality: object[], others: object[] = []) =>
  contractOf([{ name: 't', properties: [column('size', 'integer', { quality }), ...others] }], undefined, {
    apiVersion: 'v3.2.0',
  });
const customChecksOf = async (contract, options = {}) =>
  (await runContract(contract, { data, settings, ...options })).checks.filter(({ category }) => category === 'quality');

test('arguments are written as literals and names, and a bad use breaks its own rule alone', async () => {
  const cases: [object, string][] = [
    [use('above'), 'failed 1'],
    [use('above', { by: '-1' }), 'failed 2'],
    [use('above', { by: -1 }, { mustBeLessThan: 3 }), 'passed 2'],
    [use('among', { key: 'home town', values: ['Cork', "x') OR ('1' = '1"] }), 'failed 1'],
    [use('among', { key: 'name', values: ['${NAME}', '${PLANTED}'] }), 'failed 2'],
    [use('like', { part: "'N" }), 'failed 1'],
    [use('dialects'), 'failed 2'],
    [use('above', { by: '${PLANTED}' }), 'error The argument "by" must be a number'],
    [use('above', { by: [1, 2] }), 'error The argument "by" must be one value'],
    [use('above', { bye: 1 }), 'error above has no argument "bye"'],
    [use('like'), 'error like needs the argument "part"'],
    [use('like', { part: '{object}' }), 'cannot hold a placeholder'],
    [use('open'), 'error Neither the rule nor open has an operator'],
    [use('typo'), 'Did you mean "mustBe"?'],
    [use('leaks'), 'uses ${PLANTED}, which is not one of its arguments'],
    [use('writes'), 'error The query was not run'],
    [use('./above'), 'has no custom check "./above"'],
  ];
  const checks = await customChecksOf(contractWith(cases.map(([rule]) => rule)));
  expect(checks.map(({ result, observed, reason }) => `${result} ${observed ?? reason}`)).toEqual(
    cases.map(([, outcome]) => expect.stringContaining(outcome)),
  );
  expect(checks[0]).toMatchObject({
    key: 't__size__field_quality_custom',
    name: 'size is at most minus -5',
    dimension: 'accuracy',
  });
  expect(JSON.stringify(checks)).not.toMatch(/planted|Neil/);
});

test('a rule is an error when no folder is named', async () => {
  const [check] = await customChecksOf(contractWith([use('above')]), { settings: new Settings() });
  expect(check).toMatchObject({ result: 'error', reason: expect.stringContaining('--custom-quality-checks') });
});

test('a sensitive column is withheld, also behind a quoted argument or placeholder', async () => {
  const quality = [{ type: 'sql', query: "SELECT max('{column}') FROM {table}", mustBe: 'x' }];
  const name = column('name', 'string', { classification: 'pii', quality });
  const checks = await customChecksOf(contractWith([use('top', { of: 'name' })], [name]));
  expect(checks.map(({ observed }) => observed)).toEqual(['withheld', 'withheld']);
});

test('a rule survives an export, and diff sees its arguments and its limit', () => {
  const old = contractWith([use('above', { by: 1 }, { mustBeLessThan: 3 }), use('among', { values: [null, 'a'] })]);
  const exported = contractFromDocument(odcsDocument(old), { location: 'c.yaml' });
  expect(compareContracts(old, exported).changes).toEqual([]);
  const changesTo = (rule: object) =>
    compareContracts(old, contractWith([rule, use('among', { values: [null, 'a'] })])).changes.map(
      ({ message }) => message,
    );
  expect(changesTo(use('above', { by: 1 }, { mustBeLessThan: 9 }))).toEqual(['changed from < 3 to < 9']);
  expect(changesTo(use('above', { by: 2 }, { mustBeLessThan: 3 }))).toEqual(['what the rule measures changed']);
});
