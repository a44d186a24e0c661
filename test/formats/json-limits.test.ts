import { expect, test } from 'vitest';
import { checkText, column, reasons, rowsRead } from '../run/harness.ts';

const id = [column('id', 'integer')];
const record = (bytes: number) => `{"id":1,"s":"${'x'.repeat(bytes - 16)}"}\n`;
const megabytes = 2 ** 20;

test.each([20, 15 * megabytes])(
  'a line of 16 MB is read after %d bytes, and one past 32 MB is refused',
  async (lead) => {
    const check = (size: number) =>
      checkText('t.jsonl', [20, lead, size, 20].map(record).join(''), id, { keys: { format: 'json' } });
    expect(await check(16 * megabytes)).toMatchObject({ result: 'passed', datasets: [{ rowCount: 4 }] });
    const refused = await check(33 * megabytes);
    expect([refused.result, reasons(refused)]).toEqual(['error', expect.stringContaining('Keep a line to 16 MB')]);
  },
);

test('a long first line has the limits of a document', async () => {
  const run = await checkText('t.jsonl', record(40 * megabytes) + record(20), id);
  expect(run).toMatchObject({ result: 'passed', datasets: [{ rowCount: 2 }] });
});

test('keys past the limit are refused', async () => {
  const keys = Array.from({ length: 10_000 }, (_, index) => `"k${index}":0`);
  expect(reasons(await checkText('t.jsonl', `{"id":1,${keys}}`, id))).toContain('10001 keys; the limit is 10000');
});

test('undeclared keys are read as their text', async () => {
  const line = String.raw`{"id":1,"a":"é\n\"","b":"","c":9007199254740993,"d":[1],"e":null,"f":"null"}`;
  const { rows } = await rowsRead((extras) => checkText('t.jsonl', line, id, extras));
  expect(rows[0].slice(1)).toEqual(['é\n"', '', '9007199254740993', '[1]', null, 'null']);
});
