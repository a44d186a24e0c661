import { expect, test, vi } from 'vitest';
import { patternOfFormat } from '../../src/contract/foreign/soda-formats.ts';
import { translateSodaCl } from '../../src/contract/foreign/sodacl.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { odcsDocument } from '../../src/convert/export/odcs/export-odcs.ts';
import { importContract } from '../../src/convert/import/import-contract.ts';
import { runContract } from '../../src/run/run-contract.ts';

const data = [
  { id: 1, code: '12', mail: 'ana@example.com', day: '2026-01-01' },
  { id: 2, code: 'n/a', mail: 'bo@example.museum', day: '2026-01-02' },
  { id: 3, code: null, mail: null, day: null },
];

const imported = (text: string) => importContract('sodacl', text, { file: 'checks.yml' });
const checksFor = (check: string): string => `checks for t:\n  - ${check}\n`;
const variable = (name: string): string => `\${${name}}`;

async function resultOf(text: string): Promise<string> {
  const contract = contractFromDocument(odcsDocument(imported(text).contract), { location: 't' });
  return (await runContract(contract, { data, now: new Date('2026-01-03T00:00:00Z') })).result;
}

test.each([
  ['invalid_count(mail) = 1: {valid format: email}', 'passed'],
  ['invalid_count(mail) = 2: {valid format: email, valid regex: "^b"}', 'passed'],
  ['invalid_count(mail) = 2: {valid format: email, include null: true}', 'passed'],
  ['invalid_count(code) = 0: {invalid format: integer}', 'failed'],
  ['missing_count(code) = 2: {missing format: integer}', 'passed'],
  ['invalid_count(id) = 1: {valid min: "2"}', 'passed'],
  ['missing_count([code]) = 1', 'passed'],
  ['min_length(code) = 2', 'passed'],
  ['max_length(code): {warn: when between 3 and 4}', 'warning'],
  ['avg_length(code) > 2.5', 'failed'],
  ['values in id must exist in t id', 'passed'],
  ['values in (id, code) must exist in t (id, code)', 'failed'],
  ['values in (mail, code) must exist in t (mail, code)', 'passed'],
  ['schema: {fail: {when forbidden column present: [mai]}}', 'failed'],
  ['schema: {fail: {when forbidden column present: [ail]}}', 'passed'],
  ['freshness(day) < 2d', 'passed'],
  ['freshness(day) < 23h', 'failed'],
])('%s', async (check, result) => {
  expect(imported(checksFor(check)).notes).toEqual([]);
  expect(await resultOf(checksFor(check))).toBe(result);
});

test.each([
  ['missing_count(code) = 0: {warn: when > 5}', 'failed', 'Soda ignores "warn: when > 5"'],
  ['row_count: {warn: when > 9 when < 5}', 'passed', 'Soda ignores "warn: when < 5"'],
  [
    'schema: {warn: {when schema changes: any}, fail: {when required column missing: [gone]}}',
    'failed',
    '"warn: when schema changes" has no equivalent',
  ],
])('part of %s is listed, and the rest is run', async (check, result, note) => {
  expect(imported(checksFor(check)).notes).toMatchObject([{ message: expect.stringContaining(note) }]);
  expect(await resultOf(checksFor(check))).toBe(result);
});

test.each([
  ['freshness(day, END) < 1d', 'an age at the time END'],
  ['invalid_count(code) = 0: {valid format: integer, valid min: 1}', 'bounds on the number'],
  ['schema: {fail: {when forbidden column present: ["a|b"]}}', 'the forbidden pattern'],
  ['schema: {warn: {when schema changes: any}}', 'when schema changes'],
  [`row_count > 0: {filter: "day < '${variable('NOW')}'"}`, variable('NOW')],
  [`failed rows: {fail query: "SELECT 1 FROM ${variable('table')}"}`, variable('table')],
  [`row_count > 0: {filter: "id = ${variable('1 + n')}"}`, variable('1 + n')],
  [`missing_count(${variable('name')}) = 0`, variable('name')],
])('%s is left out', (check, reason) => {
  const { contract, notes } = imported(`${checksFor(check)}  - row_count > 0`);
  expect(notes).toMatchObject([{ message: expect.stringContaining(reason) }]);
  expect(contract.tables[0].rules).toHaveLength(1);
});

test("a column's configuration adds to its checks", async () => {
  const configured = (check: string): string =>
    `configurations for t: {missing values for code: [n/a], valid values for id: [1, 2]}\n${checksFor(check)}`;
  expect(await resultOf(configured('missing_count(code) = 2'))).toBe('passed');
  expect(await resultOf(configured('invalid_count(id) = 1'))).toBe('passed');
  expect(await resultOf(configured('invalid_count(id) = 0: {valid values: [3]}'))).toBe('passed');
  expect(imported(`${configured('max(id) = 2')}  - row_count > 0`).notes).toHaveLength(1);
});

test('the variables that a file defines are written in', async () => {
  const text = `variables: {name: t, rows: "2"}\nchecks for ${variable('name')}:\n  - row_count = ${variable(' rows ')}`;
  expect(imported(text).contract.tables).toMatchObject([{ name: 't' }]);
  expect(odcsDocument(imported(text).contract).apiVersion).toBe('v3.1.0');
  expect(await resultOf(text)).toBe('failed');
});

test("another variable in SQL becomes the contract's, but not in an embedded check", async ({ onTestFinished }) => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const text = `filter t [new]:\n  where: day > '${variable(' SINCE ')}'\nchecks for t [new]: [row_count = 1]`;
  vi.stubEnv('SINCE', '2026-01-01');
  expect(await resultOf(text)).toBe('passed');
  vi.stubEnv('SINCE', '2025-12-31');
  expect(await resultOf(text)).toBe('failed');
  expect(translateSodaCl({ 'row_count = 1': { filter: `day > '${variable('SINCE')}'` } })).toMatchObject([
    { obstacle: 'it has a variable' },
  ]);
});

test.each([
  ['checks: [failed rows: {fail query: SELECT 1}]\nchecks for t: [attributes: {team: a}, row_count > 0]', ['t']],
  ['for each dataset T: {datasets: [lake.a, include b, c, exclude C], checks: [row_count > 0]}', ['a', 'b']],
  ['checks for "mart"."daily": [row_count > 0]', ['mart.daily']],
])('the tables of %s', (text, names) => {
  const { contract, notes } = imported(text);
  expect([contract.tables.map(({ name }) => name), notes]).toEqual([names, []]);
});

test.each([
  ['negative integer', [' - 5', '00'], ['5', '-1.0']],
  ['positive decimal comma', ['+1,5', ',5', '7'], ['1.5', '1,', '-1']],
  ['percentage', ['1.5 %', '-2%'], ['2']],
  ['date eu', ['31.12.99', '1/2/2024'], ['12/31/2024']],
  ['date iso 8601', ['2024-02-30', '2024W101', '20240101T1230Z'], ['2024-13-01']],
  ['time 12h nosec', ['12:05'], ['13:05', '1:05:00']],
  ['ip address', ['999.1.1.1'], ['1.1.1']],
  ['phone number', ['+1 (555) 010-0000', '010 0000'], ['5550100000']],
])('the format %s', (name, valid, invalid) => {
  const pattern = new RegExp(patternOfFormat(name));
  expect([...valid, ...invalid].filter((value) => pattern.test(value))).toEqual(valid);
});
