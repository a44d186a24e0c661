import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { compareContracts } from '../../src/contract/diff/contract-diff.ts';
import { contractFromDocument, readContractDocument } from '../../src/contract/read-contract.ts';
import { odcsDocument } from '../../src/convert/export/odcs/export-odcs.ts';
import { runContract } from '../../src/run/run-contract.ts';

const data = [{ size: 1 }, { size: 2 }, { size: null }];
const values = { LOW: '1.618', HIGH: '31337', NONE: '0', WORD: 'planted' };
const own = (implementation: object) => ({ type: 'custom', engine: 'troth', implementation });
const documentOf = (quality: object[], apiVersion = 'v3.2.0') => ({
  ...{ apiVersion, kind: 'DataContract', id: 'c', version: '1.0.0', status: 'active' },
  schema: [{ name: 't', properties: [{ name: 'size', logicalType: 'integer', quality }] }],
});
const read = (document, fetched = false) => contractFromDocument(document, { location: 'c.yaml', fetched });
const rulesOf = async (contract, settings = values) =>
  (await runContract(contract, { data, settings: new Settings(settings) })).checks.filter(
    ({ category }) => category === 'quality',
  );
const outcomes = (checks) => checks.map(({ result, reason }) => (reason ? `${result}: ${reason}` : result));
const rows = (limit: unknown) => ({ metric: 'rowCount', mustBeGreaterThan: limit });

test('thresholds take variables, and a report words them as written', async () => {
  const cases: [object, ...string[]][] = [
    [rows('${LOW}'), 'passed'],
    [rows('${HIGH:-1}'), 'failed: The row count is 3; expected > ${HIGH:-1}'],
    [rows('${UNSET:-2}'), 'passed'],
    [{ metric: 'rowCount', mustBeBetween: ['${LOW}', '${HIGH}'] }, 'passed'],
    [{ metric: 'nullValues', mustBe: '${NONE}' }, 'failed: 1 row has no value in size; expected = ${NONE}'],
    [{ metric: 'nullValues', unit: 'percent', mustBeLessThan: '${HIGH}' }, 'passed'],
    [
      own({ statistic: 'max', mustBeLessThan: '${HIGH}', warn: { mustBeLessThan: '${LOW}' } }),
      'passed',
      'warning: The largest value of size is 2; expected < ${LOW}',
    ],
    [
      own({ expression: 'size > 1', mustBeLessThan: '${LOW}' }),
      'failed: 2 rows break the rule size > 1; expected < ${LOW}',
    ],
    [{ type: 'sql', query: "SELECT 'x'", mustNotBe: '${WORD}' }, 'passed'],
    [
      { type: 'sql', query: "SELECT 'x'", mustBe: '${HIGH}' },
      'error: The result is not a number, so it cannot be compared with its limit',
    ],
    [rows('${UNSET}'), 'error: UNSET is not set'],
    [{ metric: 'rowCount', mustNotBe: '${WORD}' }, 'error: The value of WORD is not a number'],
    [{ metric: 'rowCount', mustNotBeBetween: ['${HIGH}', 5] }, 'error: The range ${HIGH} to 5 runs backwards'],
  ];
  const checks = await rulesOf(read(documentOf(cases.map(([rule]) => rule))));
  expect(outcomes(checks)).toEqual(cases.flatMap(([, ...expected]) => expected));
  expect(JSON.stringify(checks.map(({ id, ...check }) => check))).not.toMatch(/1\.618|31337|planted/);
});

test('a fetched contract gets only defaults, and another value gives another digest', async () => {
  const document = documentOf([rows('${HIGH:-1}'), rows('${LOW}')]);
  expect((await rulesOf(read(document, true))).map(({ result }) => result)).toEqual(['passed', 'error']);
  const [[high], [low]] = [await rulesOf(read(document)), await rulesOf(read(document), { ...values, HIGH: '2' })];
  expect(high.variableDigests.HIGH).not.toBe(low.variableDigests.HIGH);
});

test('check finds a bad default, and a variable before ODCS 3.2', async () => {
  const problems = (document) =>
    readContractDocument(document, { location: 'c.yaml' }).problems.map(({ message }) => message);
  expect(problems(documentOf([rows('${LOW}'), rows('${LOW:-1}')]))).toEqual([]);
  expect(problems(documentOf([rows('${LOW:-many}')]))).toEqual(['The default of LOW is not a number']);
  expect(problems(documentOf([rows('1${LOW}')]))).toEqual([expect.stringContaining('must be a number')]);
  const old = documentOf([rows('${LOW}')], 'v3.1.0');
  expect(problems(old)).toEqual(['A variable in a threshold needs ODCS 3.2']);
  expect(outcomes(await rulesOf(read(old)))).toEqual(['error: A variable in a threshold needs ODCS 3.2']);
});

test.each([
  ['${A:-5}', '${A:-9}', false],
  ['${A:-5}', '${A:-1}', true],
  ['${A:-5}', '${B:-9}', true],
  [5, '${A:-9}', true],
])('diff from over %s rows to over %s: breaking is %s', (old, next, isBreaking) => {
  const { changes } = compareContracts(read(documentOf([rows(old)])), read(documentOf([rows(next)])));
  expect(changes.map(({ severity }) => severity === 'BREAKING')).toEqual([isBreaking]);
});

test('an export to ODCS keeps the variables alive', async () => {
  const contract = read(documentOf([rows('${LOW}'), own({ statistic: 'min', mustBeGreaterOrEqualTo: '${HIGH}' })]));
  const exported = read(odcsDocument(contract));
  expect(compareContracts(contract, exported).changes).toEqual([]);
  expect((await rulesOf(exported)).map(({ result }) => result).sort()).toEqual(['failed', 'passed']);
});
